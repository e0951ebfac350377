from http import HTTPStatus
from typing import Any, Literal
from uuid import UUID

from django.http import Http404
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import body, check_same_name, filters, is_dry_run, save_options
from portal.api.operations import OperationState, answer
from portal.api.paging import paged_with
from portal.api.preconditions import based_on, etag
from portal.api.schema import DRY_RUN, KEEP_BINDINGS, documented
from portal.common.bindings import binding_warnings
from portal.common.shortcuts import actor_of, user_of, visible_tenant
from portal.status.tenants import LiveStatus, live_status, live_statuses
from tenants import permissions
from tenants.actions.operations import SourceChoice, delete_tenant, switch_source
from tenants.actions.tenants import save_tenant
from tenants.declared.spec import DeclaredManifest, DeclaredSpec
from tenants.manifests.tenant import Manifest, TenantManifest, TenantMetadata
from tenants.models import Tenant
from tenants.queries.delegation import find_parent
from tenants.queries.lookups import Record
from tenants.spec.selector_text import parse_selector

_FILTERS = {
    "q": "Part of the name of the tenant, or of one of its namespaces, owners or members.",
    "plan": "A plan's name.",
    "source": "`portal` or `manifest`.",
    "parent": "A tenant's name, to list its children.",
    "labelSelector": "As kubectl's, such as `cost-centre=4711,tier!=free`.",
}


class QuotaUse(Record):
    hard: dict[str, str]
    used: dict[str, str]
    """The whole tenant's usage, under the keys as written. A key is missing until it has been counted."""
    fullest: dict[str, str] = {}
    """Under `scope: Namespace`: the most that any one namespace uses."""


class Guarantee(Record):
    key: str
    guaranteed: str
    used: str
    """What the tenant and its descendants use. Empty while that is unknown."""
    met: bool
    """False while others use the room that is guaranteed."""


class TenantState(Record):
    ready: bool
    """True once this revision is in force everywhere."""
    message: str
    """Why the tenant is not ready."""
    source: str
    revision: UUID
    namespaces: list[str]
    quotas: list[QuotaUse]
    guarantees: list[Guarantee] = []
    notices: list[str]


class StoredTenant(Manifest):
    kind: Literal["Tenant"]
    metadata: TenantMetadata
    spec: DeclaredSpec
    status: TenantState | None = None
    """Missing only after a dry run that would change the tenant."""


class SavedTenant(StoredTenant):
    warnings: list[str]


def represent(status: LiveStatus) -> dict[str, Any]:
    tenant = status.tenant
    state = TenantState(
        ready=status.state == "ready",
        message=status.message,
        source=tenant.source,
        revision=tenant.revision,
        namespaces=[each.row.name for each in status.namespaces],
        quotas=[QuotaUse.model_validate(each) for each in status.quotas],
        guarantees=[Guarantee.model_validate(each) for each in status.guarantees],
        notices=tenant.reported.notices,
    )
    shown = state.model_dump(mode="json", exclude_defaults=True)
    return tenant.as_manifest(tenant.declared) | {"status": shown}


class TenantList(APIView):
    @documented("listTenants", "List the tenants that you may see", page_of=StoredTenant, query=_FILTERS)
    def get(self, request: Request) -> Response:
        given = filters(request, _FILTERS, source=Tenant.Source.values)
        selector = parse_selector(given.pop("labelSelector"), "labelSelector")
        tenants = Tenant.objects.visible_to(user_of(request)).search(**given).labelled(selector)
        return paged_with(request, tenants, lambda page: map(represent, live_statuses(page)))


class TenantDetail(APIView):
    @documented("getTenant", "Read a tenant as it was declared, with its status", {200: StoredTenant})
    def get(self, request: Request, name: str) -> Response:
        tenant = visible_tenant(request, name)
        return Response(represent(live_status(tenant)), headers=etag(tenant.revision))

    @documented(
        "putTenant",
        "Create or replace a tenant",
        {200: SavedTenant, 201: SavedTenant},
        body=DeclaredManifest,
        query=DRY_RUN | KEEP_BINDINGS,
        if_match=True,
    )
    def put(self, request: Request, name: str) -> Response:
        actor, sent = actor_of(request), body(request, DeclaredManifest)
        before = Tenant.objects.visible_to(actor.user).filter(name=name).first()
        if not (
            before
            or permissions.CREATE_TENANT.allows(actor.user)
            or find_parent(actor.user, sent.spec.parent)
        ):
            raise Http404("no such tenant")
        check_same_name("metadata.name", sent.metadata.name, name)
        seen = based_on(request, before.revision if before else None)
        options = save_options(request)
        saved = save_tenant(actor, name, sent.spec, seen, metadata=sent.metadata.kept, **options)
        bindings = binding_warnings(request, saved.access, dry_run=is_dry_run(request))
        stored = Tenant.objects.filter(name=name, revision=saved.tenant.revision).first()
        found = represent(live_status(stored)) if stored else saved.tenant.as_manifest(saved.tenant.declared)
        return Response(
            found | {"warnings": [*map(str, saved.warnings), *bindings]},
            HTTPStatus.CREATED if saved.result == "created" else HTTPStatus.OK,
            headers=etag(stored.revision) if stored else None,
        )

    @documented(
        "deleteTenant",
        "Delete a tenant that has no namespaces",
        {204: None, 202: OperationState},
        if_match=True,
    )
    def delete(self, request: Request, name: str) -> Response:
        tenant = visible_tenant(request, name)
        based_on(request, tenant.revision)
        return answer(request, delete_tenant(actor_of(request), tenant))


class EffectiveTenant(APIView):
    @documented(
        "getEffectiveTenant",
        "Read a tenant as published, with plan and teams expanded",
        {200: TenantManifest},
    )
    def get(self, request: Request, name: str) -> Response:
        tenant = visible_tenant(request, name)
        return Response(tenant.as_manifest(tenant.effective))


class Source(APIView):
    @documented(
        "switchSource",
        "Hand a tenant to its manifest, or to the portal",
        {200: SourceChoice, 202: OperationState},
        body=SourceChoice,
    )
    def put(self, request: Request, name: str) -> Response:
        tenant = visible_tenant(request, name)
        return answer(request, switch_source(actor_of(request), tenant, body(request, SourceChoice)))
