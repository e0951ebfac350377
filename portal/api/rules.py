"""The refusal log, compliance scans, and previews of a change."""

from datetime import datetime

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import body, check_same_name, filters
from portal.api.operations import OperationState, answer
from portal.api.paging import paged
from portal.api.schema import documented
from portal.common.shortcuts import actor_of, user_of, visible_tenant
from tenants import models, permissions
from tenants.actions.lookups import preview_change, scan_compliance
from tenants.actions.tenants import save_tenant
from tenants.declared.spec import DeclaredManifest
from tenants.queries.lookups import Record, Scan

_FILTERS = {
    "q": "Words that must all appear, in any field.",
    "namespace": "A namespace's whole name.",
    "rule": "A rule's whole name.",
    "mode": "`Enforce`, `Warn` or `Audit`.",
}
_SCAN = {200: Scan, 202: OperationState}


class Refusal(Record):
    namespace: str
    who: str
    resource: str
    name: str
    rule: str
    mode: str
    """Under Warn and Audit the request went through."""
    message: str
    times: int
    first_at: datetime
    last_at: datetime


class RefusalList(APIView):
    @documented("listRefusals", "List refusals and warnings, latest first", page_of=Refusal, query=_FILTERS)
    def get(self, request: Request, name: str) -> Response:
        seen = models.Refusal.objects.seen_by(user_of(request), visible_tenant(request, name))
        wanted = filters(request, _FILTERS, mode=models.Refusal.Mode.values)
        return paged(request, seen.search(**wanted), Refusal)


class Compliance(APIView):
    @documented("getCompliance", "Find the live objects that break a tenant's rules", _SCAN)
    def get(self, request: Request, name: str) -> Response:
        return answer(request, scan_compliance(actor_of(request), visible_tenant(request, name)))


class Preview(APIView):
    @documented("previewTenant", "See what saving a tenant would do", _SCAN, body=DeclaredManifest)
    def post(self, request: Request, name: str) -> Response:
        tenant = visible_tenant(request, name, permissions.PREVIEW_CHANGE)
        sent = body(request, DeclaredManifest)
        check_same_name("metadata.name", sent.metadata.name, name)
        actor = actor_of(request)
        dry_run = save_tenant(actor, name, sent.spec, dry_run=True)
        scan = preview_change(actor, tenant, dry_run.tenant, dry_run.diff, dry_run.warnings)
        return answer(request, scan)
