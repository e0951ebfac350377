"""A namespace's members and cap go with it. They would otherwise apply to the next one of its name."""

import logging
from collections.abc import Collection
from copy import deepcopy

from django.db import transaction

from tenants.actions.base import Actor, audit
from tenants.actions.revisions import lock_specs, revise
from tenants.declared.patches import Spec
from tenants.models import AuditEntry, Tenant
from tenants.queries.departed_namespaces import LOST_NAMESPACE, namespaces_named
from tenants.spec.errors import InvalidError
from tenants.spec.people import account_namespace

log = logging.getLogger(__name__)

_CLUSTER = Actor(None, AuditEntry.Source.CLUSTER)


def _staying(member: Spec, gone: Collection[str]) -> Spec | None:
    # Whoever has the namespace next could act as its service accounts.
    if account_namespace(member["kind"], member["name"]) in gone:
        return None
    if not member.get("namespaces"):
        return member
    left = [each for each in member["namespaces"] if each not in gone]
    return member | {"namespaces": left} if left else None  # with no list, the role would be in all


def _without(declared: Spec, gone: Collection[str]) -> Spec:
    spec = deepcopy(declared)
    if spec.get("members"):
        spec["members"] = [kept for each in spec["members"] if (kept := _staying(each, gone))]
        if not spec["members"]:
            del spec["members"]
    options = spec.get("namespaceOptions") or {}
    if options.get("caps"):
        options["caps"] = {name: cap for name, cap in options["caps"].items() if name not in gone}
        if not options["caps"]:
            del options["caps"]
        if not options:
            del spec["namespaceOptions"]
    return spec


@transaction.atomic
def drop_members_and_caps(name: str, departed: Collection[str]) -> None:
    """Where the spec cannot be changed, the audit entry remains, and the tenant's page warns from it."""
    lock_specs()
    tenant = Tenant.objects.select_for_update().filter(name=name, held=False).first()
    gone = sorted(namespaces_named(tenant.spec).intersection(departed)) if tenant else []
    if tenant is None or not gone:
        return
    for namespace in gone:
        audit(_CLUSTER, LOST_NAMESPACE, namespace, tenant)
    if tenant.source == Tenant.Source.PORTAL:
        try:
            revise(
                _CLUSTER, "dropped a namespace's members and cap in", tenant, _without(tenant.declared, gone)
            )
        except InvalidError as error:  # such as for a team that came from a backup
            log.warning("cannot drop the members and caps of %s: %s", ", ".join(gone), error)
