from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import AliasPath, Field
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import filters
from portal.api.paging import paged
from portal.api.preconditions import based_on, etag
from portal.api.schema import documented
from portal.api.tenants import SavedTenant, represent
from portal.common.bindings import binding_warnings
from portal.common.shortcuts import actor_of, existing, user_of, visible_tenant
from portal.status.tenants import live_status
from tenants.actions.tenants import revert_tenant
from tenants.models import AuditEntry
from tenants.queries.lookups import Record

FILTERS = {
    "q": "Words that must all appear, in any field.",
    "actor": "An actor's whole name.",
    "tenant": "A tenant's whole name.",
    "source": "`portal`, `api`, `command` or `cluster`.",
}


class Entry(Record):
    id: int
    at: datetime
    actor: str = Field(validation_alias="actor_name")
    source: str
    action: str
    tenant: str = Field(validation_alias="tenant_name")
    target: str
    detail: str
    """A diff, or the reason for a refusal."""
    revision_id: UUID | None = Field(
        None, validation_alias=AliasPath("revision", "uuid"), serialization_alias="revision"
    )


class PastRevision(Record):
    revision: UUID = Field(validation_alias="uuid")
    created_at: datetime
    declared: dict[str, Any]
    effective: dict[str, Any]


class AuditLog(APIView):
    @documented("listAudit", "Search the audit log, newest first", page_of=Entry, query=FILTERS)
    def get(self, request: Request) -> Response:
        wanted = filters(request, FILTERS, source=AuditEntry.Source.values)
        return paged(request, AuditEntry.objects.visible_to(user_of(request)).search(**wanted), Entry)


class RevisionList(APIView):
    @documented("listRevisions", "List a tenant's revisions, newest first", page_of=PastRevision)
    def get(self, request: Request, name: str) -> Response:
        return paged(request, visible_tenant(request, name).revisions.order_by("-id"), PastRevision)


class Revert(APIView):
    @documented("revertTenant", "Save an earlier revision as a new one", {200: SavedTenant}, if_match=True)
    def post(self, request: Request, name: str, revision: UUID) -> Response:
        tenant = visible_tenant(request, name)
        earlier = existing(tenant.revisions, uuid=revision)
        saved = revert_tenant(actor_of(request), earlier, based_on(request, tenant.revision))
        warnings = {"warnings": [*map(str, saved.warnings), *binding_warnings(request, saved.access)]}
        return Response(represent(live_status(saved.tenant)) | warnings, headers=etag(saved.tenant.revision))
