"""Opens and decides quota requests, and ends the grants that approvals create."""

import time
from collections.abc import Iterator
from copy import deepcopy
from datetime import UTC, datetime
from typing import Annotated, Literal

from django.db import transaction
from django.utils import timezone
from pydantic import AfterValidator

from tenants import permissions
from tenants.actions.base import EditConflictError, audit
from tenants.actions.notices import notify
from tenants.actions.revisions import revise
from tenants.actions.tenants import lock_tenant
from tenants.config import config
from tenants.declared.limits import Amounts, by_counter, counter_of, limits_in_spec, lower_caps, plain_limits
from tenants.models import AuditEntry, QuotaRequest, Tenant
from tenants.permissions import Actor, AnyActor, SystemActor
from tenants.queries.expansion import expand, over_plan, with_grants
from tenants.queries.people import owner_emails
from tenants.spec import quantity
from tenants.spec.base import InvalidField, SpecModel
from tenants.spec.errors import FieldError, InvalidError, invalid
from tenants.spec.rollout import Moment, end_of
from tenants.spec.scalars import Text

_MAX_NOTE_LENGTH = 2000
_LATEST_END = datetime(3000, 1, 1, tzinfo=UTC).timestamp()


def _check_note(text: str) -> str:
    if len(text) > _MAX_NOTE_LENGTH:
        raise ValueError(f"must be at most {_MAX_NOTE_LENGTH} characters")
    return text.strip()


Note = Annotated[Text, AfterValidator(_check_note)]


class QuotaRequestDraft(SpecModel):
    limits: Amounts
    """The new limits, under a quota's keys or `namespaces`."""
    reason: Note

    def invalid_fields(self) -> Iterator[InvalidField]:
        if not self.limits:
            yield InvalidField(("limits",), self.limits, "raise at least one limit")
        if not self.reason:
            yield InvalidField(("reason",), self.reason, "say what it is for")


class Decision(SpecModel):
    verdict: Literal["approve", "decline", "withdraw", "end"]
    """`end` takes back what an approval has granted."""
    limits: Amounts = {}
    """To approve other amounts than were asked for."""
    until: Moment | None = None
    """When what is approved ends: an RFC 3339 time, or a date, which lasts through that day in UTC."""
    answer: Note = ""

    def invalid_fields(self) -> Iterator[InvalidField]:
        if self.until and self.verdict != "approve":
            yield InvalidField(("until",), self.until, "is only for an approval")
        elif self.until and not time.time() < end_of(self.until) < _LATEST_END:
            yield InvalidField(("until",), self.until, "must be in the future, and before the year 3000")
        if self.verdict == "decline" and not self.answer:
            yield InvalidField(("answer",), self.answer, "say why it is declined")


def _not_increases(amounts: dict[str, str], limits: dict[str, str]) -> Iterator[FieldError]:
    for key, text in amounts.items():
        limit = limits.get(counter_of(key))
        if limit is None:
            yield invalid(f"limits[{key}]", text, "the tenant has no such limit")
        elif quantity.parse(text) <= quantity.parse(limit):
            yield invalid(f"limits[{key}]", text, f"must be above the present limit of {limit}")


def _is_under_ceiling(request: QuotaRequest) -> bool:
    ceiling = by_counter(request.tenant.ceiling)
    return all(
        key in ceiling and quantity.parse(text) <= quantity.parse(ceiling[key])
        for key, text in request.asked.items()
    )


def _notify_requester(request: QuotaRequest, event: str, subject: str, body: str) -> None:
    recipients = [request.requester.email, *config().notice_emails]
    notify(f"request.{event}", request.tenant, subject, body, request.get_absolute_url(), recipients)


def _close(actor: AnyActor, request: QuotaRequest, state: QuotaRequest.State, answer: str) -> None:
    request.state, request.answer = state, answer
    request.decided_at, request.decided_by = timezone.now(), str(actor)
    request.save()
    end = f", until {request.until:%Y-%m-%d %H:%M} UTC" if request.until else ""
    tenant, body = request.tenant, f"{request.summary}{end}\n\n{answer}".strip()
    audit(actor, "withdrew" if state == QuotaRequest.State.WITHDRAWN else state, str(request), tenant, body)
    _notify_requester(request, state, f"Quota request of {tenant.name} {state} by {actor}", body)


def _approve(actor: AnyActor, request: QuotaRequest, amounts: dict[str, str], answer: str) -> None:
    """The grant is kept outside the declared spec, so no applied file or edit of the plan undoes it."""
    tenant, request.granted, request.is_in_force = request.tenant, amounts, True
    request.save()
    if expand(tenant.declared, tenant).spec != tenant.spec:
        revise(actor, "raised the limits of", tenant, tenant.declared)
    if tenant.source == Tenant.Source.MANIFEST:  # its manifest already has the limits
        if request.until:
            raise InvalidError([FieldError("until", "a manifest's limits end when the manifest is changed")])
        request.is_in_force = False
    _close(actor, request, QuotaRequest.State.APPROVED, answer)


def _grantable(request: QuotaRequest, amended: dict[str, str]) -> dict[str, str]:
    """The amounts to grant. Skips limits that no longer exist, and those that the admin did not raise."""
    limits = plain_limits(request.tenant.spec)
    amounts = {
        key: text
        for key, text in (request.asked | amended).items()
        if key in limits
        and quantity.parse(text) > min(map(quantity.parse, (limits[key], request.before[key])))
    }
    if not amounts:
        is_gone = limits.keys().isdisjoint(request.asked)
        cause = "the tenant no longer has these limits" if is_gone else "no amount is above its limit"
        raise EditConflictError(f"approving {request} would raise nothing, since {cause}. Decline it instead")
    return amounts


def _end_grant(actor: AnyActor, request: QuotaRequest, answer: str) -> None:
    """Evicts nothing. A namespace's cap that exceeds the lowered limit is lowered too."""
    tenant, request.is_in_force, request.until = request.tenant, False, timezone.now()
    request.save()
    declared = deepcopy(tenant.declared)
    remaining = with_grants(over_plan(tenant.plan, declared, tenant.name), tenant)
    lower_caps((declared.get("namespaceOptions") or {}).get("caps") or {}, limits_in_spec(remaining))
    if expand(declared, tenant).spec != tenant.spec:
        revise(actor, "lowered the limits of", tenant, declared)
    body = f"It had raised {request.summary}.\n\n{answer}".strip()
    audit(actor, "ended the grant of", str(request), tenant, body)
    _notify_requester(request, "ended", f"A quota grant of {tenant.name} has ended", body)


@transaction.atomic
def end_expired_grants(tenant: Tenant) -> None:
    tenant = lock_tenant(tenant)
    for request in tenant.quota_requests.expired():
        _end_grant(SystemActor(AuditEntry.Source.COMMAND), request, "")


@transaction.atomic
def request_quota(actor: Actor, tenant: Tenant, draft: QuotaRequestDraft) -> QuotaRequest:
    tenant = lock_tenant(tenant)
    permissions.REQUEST_QUOTA.require(actor, tenant)
    permissions.PASS_CORDON.require(actor, tenant)
    if earlier := tenant.quota_requests.open().first():
        raise EditConflictError(f"{earlier} of tenant {tenant.name} is still open. Withdraw it first")
    limits, asked = plain_limits(tenant.spec), by_counter(draft.limits)
    if errors := list(_not_increases(draft.limits, limits)):
        raise InvalidError(errors)
    request = tenant.quota_requests.create(
        requester=actor.user, reason=draft.reason, asked=asked, before={key: limits[key] for key in asked}
    )
    body = f"{request.summary}\n\n{request.reason}"
    audit(actor, "asked for more quota in", str(request), tenant, body)
    if _is_under_ceiling(request):
        _approve(SystemActor(actor.source), request, asked, f"Within the ceiling of plan {tenant.plan}.")
    else:
        subject = f"{actor} asks for more quota for {tenant.name}"
        recipients = [*next(filter(None, map(owner_emails, tenant.ancestors)), ()), *config().notice_emails]
        notify("request.opened", tenant, subject, body, request.get_absolute_url(), recipients)
    return request


@transaction.atomic
def decide_request(actor: Actor, request: QuotaRequest, decision: Decision) -> QuotaRequest:
    """An approval never lowers a limit, even one that has been raised further meanwhile."""
    tenant = lock_tenant(request.tenant)
    permission = (
        permissions.WITHDRAW_REQUEST if decision.verdict == "withdraw" else permissions.DECIDE_REQUEST
    )
    permission.require(actor, tenant)
    if decision.verdict != "withdraw":
        permissions.PASS_CORDON.require(actor, tenant)
    request = tenant.quota_requests.get(pk=request.pk)
    if decision.verdict == "end":
        if not request.is_in_force:
            raise EditConflictError(f"{request} has no grant in force")
        _end_grant(actor, request, decision.answer)
        return request
    if request.state != QuotaRequest.State.OPEN:
        raise EditConflictError(f"{request} has already been {request.state} by {request.decided_by}")
    if decision.verdict != "approve":
        state = QuotaRequest.State.DECLINED if decision.verdict == "decline" else QuotaRequest.State.WITHDRAWN
        _close(actor, request, state, decision.answer)
        return request
    errors = []
    for key, text in decision.limits.items():
        before = request.before.get(counter_of(key))
        if before is None:
            errors.append(invalid(f"limits[{key}]", text, "was not asked for"))
        elif quantity.parse(text) < quantity.parse(before):
            errors.append(invalid(f"limits[{key}]", text, f"must not be below the earlier limit of {before}"))
    if errors:
        raise InvalidError(errors)
    request.until = datetime.fromtimestamp(end_of(decision.until), UTC) if decision.until else None
    _approve(actor, request, _grantable(request, by_counter(decision.limits)), decision.answer)
    return request
