"""Drops a departed namespace's members and cap, which would otherwise apply to the next one of its name."""

import logging
from collections.abc import Collection
from copy import deepcopy

from django.db import transaction

from tenants.actions.base import audit
from tenants.actions.revisions import lock_specs, revise
from tenants.models import Tenant
from tenants.permissions import CLUSTER_ACTOR
from tenants.queries.departed_namespaces import LOST_NAMESPACE, namespaces_named
from tenants.spec.errors import InvalidError
from tenants.spec.merging import Spec
from tenants.spec.people import account_namespace

log = logging.getLogger(__name__)


def _remaining_member(member: Spec, gone: Collection[str]) -> Spec | None:
    # Whoever has the namespace next could act as its service accounts.
    if account_namespace(member["kind"], member["name"]) in gone:
        return None
    if not member.get("namespaces"):
        return member
    left = [each for each in member["namespaces"] if each not in gone]
    return member | {"namespaces": left} if left else None  # no list would mean every namespace


def _without(declared: Spec, gone: Collection[str]) -> Spec:
    spec = deepcopy(declared)
    if spec.get("members"):
        spec["members"] = [kept for each in spec["members"] if (kept := _remaining_member(each, gone))]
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
    """If the spec cannot be changed, the audit entry still lets the tenant's page show a warning."""
    lock_specs()
    tenant = Tenant.objects.select_for_update().filter(name=name, held=False).first()
    gone = sorted(namespaces_named(tenant.spec).intersection(departed)) if tenant else []
    if tenant is None or not gone:
        return
    for namespace in gone:
        audit(CLUSTER_ACTOR, LOST_NAMESPACE, namespace, tenant)
    if tenant.source == Tenant.Source.PORTAL:
        declared = _without(tenant.declared, gone)
        try:
            revise(CLUSTER_ACTOR, "dropped a namespace's members and cap in", tenant, declared)
        except InvalidError as error:  # for example, a team of the tenant came from a backup
            log.warning("cannot drop the members and caps of %s: %s", ", ".join(gone), error)
