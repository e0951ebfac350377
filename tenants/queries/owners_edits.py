"""Checks a save by one of the tenant's own owners, who may change only its members, caps and copies."""

from collections.abc import Callable, Iterator
from itertools import chain

from tenants.declared.copies import without_copies
from tenants.declared.delegation import subject_obstacle
from tenants.declared.owners_copies import forbidden_copies
from tenants.declared.patches import overrides
from tenants.declared.spec import DeclaredSpec
from tenants.models import Tenant
from tenants.permissions import CHANGE_TENANT, Actor, NotAllowedError
from tenants.spec.base import STORED
from tenants.spec.errors import FieldError, InvalidError, invalid
from tenants.spec.merging import Spec


def _clears_options(declared: Spec) -> bool:
    return declared.get("namespaceOptions", {}) is None


def _admin_only_fields(declared: Spec, tenant: Tenant) -> object:
    if not declared.get("plan"):
        spec = DeclaredSpec.model_validate(declared, context=STORED)
        return spec.model_dump(exclude={"members": True, "namespace_options": {"caps"}})
    # Compared as written: repeating one of the plan's values would shield it from later edits of the plan.
    options = declared.get("namespaceOptions", {})
    if options is None:  # adding a cap brings the section back, with each of the plan's values cleared
        base = tenant.plan.spec_for(tenant.name) if tenant.plan else {}
        options = overrides(base.get("namespaceOptions", {}), {}, {})
    return declared | {"members": None, "namespaceOptions": options | {"caps": None}}


def _admin_only_members(tenant: Tenant, after: Spec, reserved: Callable[[str], bool]) -> Iterator[FieldError]:
    before = {each.model_dump_json() for each in tenant.declared_spec.members}
    for index, member in enumerate(DeclaredSpec.model_validate(after).members):
        if member.model_dump_json() not in before and (
            reason := subject_obstacle(member.principal, reserved)
        ):
            yield invalid(f"spec.members[{index}].name", member.name, reason)


def check_owners_edit(actor: Actor, tenant: Tenant, declared: Spec, reserved: Callable[[str], bool]) -> None:
    """`reserved` tells whether a name is another tenant's."""
    plan = tenant.plan.spec_for(tenant.name) if tenant.plan else {}
    before, after = (
        _admin_only_fields(without_copies(each, plan), tenant) for each in (tenant.declared, declared)
    )
    if before != after or (_clears_options(declared) and not _clears_options(tenant.declared)):
        raise NotAllowedError("owners can change only spec.members, spec.namespaceOptions.caps and copies")
    CHANGE_TENANT.require(actor, tenant)
    of_copies = forbidden_copies(
        plan, tenant.declared, declared, tenant.namespaces.values_list("name", flat=True)
    )
    if (error := InvalidError(chain(_admin_only_members(tenant, declared, reserved), of_copies))).errors:
        raise error
