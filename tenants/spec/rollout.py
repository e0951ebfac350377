"""Custom rules, and the ways to relax a rule: modes and exceptions."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tenants.spec.base import SpecModel, on_save
from tenants.spec.scalars import DnsLabel, PlainName, Text, check_dns_subdomain

Mode = Literal["Enforce", "Warn", "Audit"]

RULES_WITH_MODES = (
    "containerRegistries",
    "imagePullPolicies",
    "priorityClasses",
    "runtimeClasses",
    "storageClasses",
    "ingressOptions",
    "gatewayOptions",
    "serviceOptions",
    "podOptions",
    "podSecurity",
    "nodeSelector",
    "scheduling",
)


def end_of(text: str) -> float:
    if len(text) == len("2030-01-31"):
        return datetime.combine(
            date.fromisoformat(text) + timedelta(days=1), datetime.min.time(), UTC
        ).timestamp()
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _check_moment(text: str) -> str:
    try:
        end_of(text)
    except (ValueError, OverflowError):
        raise ValueError("must be a date or a time, such as 2030-01-31 or 2030-01-31T17:00:00Z") from None
    return text


def _check_expression(text: str) -> None:
    if not text.strip():
        raise ValueError("must not be empty")


Moment = Annotated[str, AfterValidator(_check_moment)]


class RuleException(SpecModel):
    rule: PlainName
    """The rule to lift: a field at the top of the spec, or a custom rule's name."""
    namespace: DnsLabel
    """The namespace in which the rule is lifted."""
    reason: PlainName
    """Why the exception was made."""
    until: Moment | None = None
    """When the exception ends: an RFC 3339 time, or a date, which lasts through that day in UTC."""

    @property
    def end(self) -> float:
        return end_of(self.until) if self.until else float("inf")


class CustomRule(SpecModel):
    name: DnsLabel
    """The rule's name, which ruleModes and exceptions refer to."""
    resources: list[Annotated[str, on_save(check_dns_subdomain)]] = Field(min_length=1)
    """The kinds to check, each as <plural>.<group>, such as pods or deployments.apps."""
    expression: Annotated[Text, on_save(_check_expression)]
    """A CEL expression, as in a ValidatingAdmissionPolicy. It must be true for `object`."""
    message: PlainName | None = None
    """The message that a refusal shows."""

    @property
    def covers_scale(self) -> bool:
        """Whether the rule reads only the replicas, which is all that the scale subresource holds."""
        mentions = re.findall(r"\b(?:object|oldObject)\b(\.\??spec\.\??replicas\b)?", self.expression)
        return bool(mentions) and all(mentions)
