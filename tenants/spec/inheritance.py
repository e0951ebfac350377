"""How its ancestors' specs bind a tenant.

Most rules are not merged: the engine runs each ancestor's as well, with that ancestor's modes and exceptions,
so nothing in a descendant's spec can loosen them. This merges the fields that no rule of the engine reads.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self, get_args

from tenants.spec.ancestry import Ancestry, ancestry
from tenants.spec.common import UnreservedMetadata
from tenants.spec.namespaces import NamespaceOptions
from tenants.spec.network_policies import NetworkPolicy
from tenants.spec.networking import IngressOptions
from tenants.spec.scalars import fullmatch
from tenants.spec.tenant import Ancestor, TenantSpec

_WIDEST_LAST = get_args(IngressOptions.model_fields["hostname_collision_scope"].annotation)


def reopens(policy: NetworkPolicy, above: Sequence[NetworkPolicy]) -> bool:
    """NetworkPolicies are additive, so traffic allowed in a direction that an ancestor limits loosens it."""
    limited = {direction for each in above for direction in each.native()["policyTypes"]}
    return bool((policy.ingress and "Ingress" in limited) or (policy.egress and "Egress" in limited))


def _network_policies(lineage: Sequence[TenantSpec]) -> list[NetworkPolicy]:
    kept: list[NetworkPolicy] = []
    for spec in reversed(lineage):
        kept += [each for each in spec.network_policies.items if not reopens(each, kept)]
    return kept


def _namespace_metadata(lineage: Sequence[NamespaceOptions]) -> UnreservedMetadata:
    """An ancestor's value wins. What it forbids to owners is left out, since nobody checks the worker."""
    parts: dict[str, dict[str, str]] = {"labels": {}, "annotations": {}}
    for options in lineage:
        for part, denied in zip(
            parts, (options.forbidden_labels, options.forbidden_annotations), strict=True
        ):
            patterns = getattr(options.required_metadata, part)
            below = {
                key: value
                for key, value in parts[part].items()
                if not denied.denies(key) and (not patterns.get(key) or fullmatch(patterns[key], value))
            }
            parts[part] = below | getattr(options.additional_metadata, part)
    return UnreservedMetadata.model_construct(labels=parts["labels"], annotations=parts["annotations"])


def _ingress_options(lineage: Sequence[IngressOptions]) -> IngressOptions:
    everywhere = set.intersection(*({name.lower() for name in each.shared_hostnames} for each in lineage))
    scope = max((each.hostname_collision_scope for each in lineage), key=_WIDEST_LAST.index)
    changes = {"shared_hostnames": sorted(everywhere), "hostname_collision_scope": scope}
    return lineage[0].model_copy(update=changes)


def _under(spec: TenantSpec, ancestors: Sequence[Ancestor]) -> TenantSpec:
    if not ancestors:
        return spec
    lineage = [spec, *(each.spec for each in ancestors)]
    ranges = [item for each in lineage for item in each.limit_ranges.items]
    metadata = _namespace_metadata([each.namespace_options for each in lineage])
    changes = {
        "cordoned": any(each.cordoned for each in lineage),
        "force_tenant_prefix": any(each.force_tenant_prefix for each in lineage),
        "backup": all(each.backup for each in lineage),
        "limit_ranges": spec.limit_ranges.model_copy(update={"items": ranges}),
        "network_policies": spec.network_policies.model_copy(update={"items": _network_policies(lineage)}),
        "namespace_options": spec.namespace_options.model_copy(update={"additional_metadata": metadata}),
        "ingress_options": _ingress_options([each.ingress_options for each in lineage]),
    }
    return spec.model_copy(update=changes).with_ancestors(ancestors)


def ancestry_in(specs: Mapping[str, TenantSpec], name: str) -> Ancestry:
    return ancestry(
        name, specs[name].parent, lambda each: specs[each].parent or "" if each in specs else None
    )


class Lineage(NamedTuple):
    own: TenantSpec
    ancestors: Sequence[Ancestor] = ()
    """The parent first, each with its own spec."""

    @classmethod
    def of(cls, name: str, specs: Mapping[str, TenantSpec]) -> Self:
        return cls(specs[name], [Ancestor(each, specs[each]) for each in ancestry_in(specs, name).names])

    def in_environment(self, environment: str = "") -> TenantSpec:
        """All that applies in a namespace of that environment, or of none.

        Each ancestor's rules are those of its environment of the same name, or else of its default one. So
        a child is no way around the environments that its parent's owners must choose from.
        """
        name = environment if environment in self.own.environments else ""
        above = [
            Ancestor(
                whose, spec.in_environment(name if name in spec.environments else spec.default_environment)
            )
            for whose, spec in self.ancestors
        ]
        return _under(self.own.in_environment(name), above)

    def by_environment(self) -> dict[str, TenantSpec]:
        return {name: self.in_environment(name) for name in ("", *self.own.environments)}
