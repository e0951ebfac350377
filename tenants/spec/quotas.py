"""ResourceQuota specs, checked as the API server checks them."""

from collections.abc import Iterator
from typing import Annotated, Literal

from tenants.spec import quantity, quota_keys
from tenants.spec.base import InvalidField, Path, SpecModel, on_save, raise_invalid_fields
from tenants.spec.common import Operator, invalid_operands
from tenants.spec.scalars import LabelValue, Quantity

ScopeName = Literal[
    "Terminating",
    "NotTerminating",
    "BestEffort",
    "NotBestEffort",
    "PriorityClass",
    "CrossNamespacePodAffinity",
    "VolumeAttributesClass",
]

_NAMED_SCOPES = ("PriorityClass", "VolumeAttributesClass")
_OPPOSITES = (("Terminating", "NotTerminating"), ("BestEffort", "NotBestEffort"))
_POD_KEYS = ("pods", "cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory")
_KEYS_IN_SCOPE = {"BestEffort": ("pods",), "VolumeAttributesClass": (quota_keys.CLAIMS, "requests.storage")}


def _invalid_amounts(hard: dict[str, str]) -> Iterator[InvalidField]:
    for key, text in hard.items():
        fractional = quantity.parse(text) % quantity.ONE
        if quota_keys.is_count(key) and (fractional or quantity.is_binary(text)):
            yield InvalidField((key,), text, "must be a whole number, since it counts objects")
        elif fractional and quota_keys.is_extended(key) and not key.startswith("requests."):
            yield InvalidField((key,), text, "must be a whole number")


QuotaKey = Annotated[str, on_save(quota_keys.check_key)]
Hard = Annotated[dict[QuotaKey, Quantity], on_save(lambda hard: raise_invalid_fields(_invalid_amounts(hard)))]


class ScopeRequirement(SpecModel):
    scope_name: ScopeName
    """The scope to look at."""
    operator: Operator
    """How the scope relates to the values."""
    values: list[LabelValue] = []
    """Class names, for In and NotIn."""

    @property
    def resource(self) -> str:
        """The only kind of object that can meet the requirement."""
        return quota_keys.CLAIMS if self.scope_name == "VolumeAttributesClass" else quota_keys.PODS

    def invalid_fields(self) -> Iterator[InvalidField]:
        if self.scope_name not in _NAMED_SCOPES and self.operator != "Exists":
            yield InvalidField(
                ("operator",), self.operator, f"must be Exists for the scope {self.scope_name}"
            )
        else:
            yield from invalid_operands(self.operator, self.values)


class ScopeSelector(SpecModel):
    match_expressions: list[ScopeRequirement] = []
    """Requirements that an object must all meet to be counted."""


class QuotaItem(SpecModel):
    hard: Hard = {}
    """The limit for each resource, under the keys of a native ResourceQuota."""
    scopes: list[ScopeName] = []
    """Scopes that an object must all be in to be counted."""
    scope_selector: ScopeSelector = ScopeSelector()
    """Further scopes, written with operators and values."""

    def requirements(self) -> list[ScopeRequirement]:
        plain = [ScopeRequirement.model_construct(scope_name=name, operator="Exists") for name in self.scopes]
        return plain + self.scope_selector.match_expressions

    def invalid_fields(self) -> Iterator[InvalidField]:
        selected = [each.scope_name for each in self.scope_selector.match_expressions]
        places: list[tuple[Path, list[ScopeName]]] = [
            (("scopes",), self.scopes),
            (("scopeSelector", "matchExpressions"), selected),
        ]
        for path, names in places:
            for one, other in _OPPOSITES:
                if one in names and other in names:
                    yield InvalidField(path, names, f"no pod is both {one} and {other}")
        for scope in dict.fromkeys(self.scopes + selected):
            allowed = _KEYS_IN_SCOPE.get(scope, _POD_KEYS)
            for key in self.hard:
                if "/" not in key and key not in allowed:
                    reason = f"cannot be limited in the scope {scope}, which takes {', '.join(allowed)}"
                    yield InvalidField(("hard", key), key, reason)


class ResourceQuotas(SpecModel):
    scope: Literal["Tenant", "Namespace"] = "Tenant"
    """With Tenant, the default, all namespaces share each limit. With Namespace, each gets all of it."""
    items: list[QuotaItem] = []
    """The limits, each written as the spec of a native ResourceQuota."""
    guaranteed: Hard = {}
    """Amounts of the parent's limits that neither the tenant's siblings nor the parent itself can take."""
