"""Lists of what a tenant may use. One that is present and empty allows nothing."""

import re
from typing import Annotated

from tenants.spec.base import SpecModel, on_save
from tenants.spec.common import LabelRequirement, LabelSelector
from tenants.spec.scalars import DnsSubdomain, LabelKey, LabelValue, Regex, check_dns_subdomain, fullmatch

_REGISTRY = re.compile(
    r"([A-Za-z0-9]([-.A-Za-z0-9]*[A-Za-z0-9])?|\[[0-9A-Fa-f:]+\])(:\d+)?(/[-_.a-z0-9]+)*/?"
)


def _check_registry(text: str) -> None:
    if not _REGISTRY.fullmatch(text):
        raise ValueError(
            "must be a host, with its port and a path if any, such as ghcr.io/acme; no scheme, tag or *"
        )


def _check_hostname(text: str) -> None:
    try:
        check_dns_subdomain(text.lower().removeprefix("*."))
    except ValueError:
        raise ValueError("must be a hostname, such as app.example.com or *.example.com") from None


SharedHostname = Annotated[str, on_save(lambda text: None if text == "*" else _check_hostname(text))]


class AllowList(SpecModel):
    allowed: list[str] = []
    allowed_regex: Regex = ""
    """An RE2 regex that allows further values. It must match the whole value."""

    def matches(self, value: str) -> bool:
        return bool(self.allowed_regex) and fullmatch(self.allowed_regex, value)

    def descriptions(self) -> list[str]:
        return self.allowed + ([f"anything matching {self.allowed_regex}"] if self.allowed_regex else [])

    def describe(self) -> str:
        return f"allowed: {', '.join(dict.fromkeys(self.descriptions())) or 'none'}"


class RegistryList(AllowList):
    allowed: list[Annotated[str, on_save(_check_registry)]] = []
    """Hosts, each with an optional path that matches whole segments. The regex sees only the host."""


class HostnameList(AllowList):
    allowed: list[Annotated[str, on_save(_check_hostname)]] = []
    """Hostnames. In *.example.com, the star stands for one label."""


class ClassList(LabelSelector, AllowList):
    allowed: list[DnsSubdomain] = []
    """Names of classes."""
    match_labels: dict[LabelKey, LabelValue] = {}
    """Also allows the classes that have all these labels."""
    match_expressions: list[LabelRequirement] = []
    """Further requirements on a class's labels."""
    default: DnsSubdomain | None = None
    """The class to fill in when an object has none, or has the cluster's default. It is always allowed."""

    @property
    def has_selector(self) -> bool:
        return bool(self.match_labels or self.match_expressions)

    def descriptions(self) -> list[str]:
        selector = [f"{key}={value}" for key, value in self.match_labels.items()]
        selector += [
            f"{each.key} {each.operator} {'|'.join(each.values)}".rstrip() for each in self.match_expressions
        ]
        by_labels = [f"classes labelled {' and '.join(selector)}"] if selector else []
        return ([self.default] if self.default else []) + super().descriptions() + by_labels
