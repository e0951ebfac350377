from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import documents, is_set, save_options
from portal.api.schema import DRY_RUN, KEEP_BINDINGS, documented
from portal.common.bindings import binding_warnings
from portal.common.shortcuts import actor_of
from tenants.actions.bundles import Outcome, apply_bundle
from tenants.declared.bundle import read_bundle
from tenants.declared.spec import DeclaredManifest
from tenants.queries.lookups import Record

_ALLOW_LOSSY = {"allowLossy": "`true` imports Capsule's Tenants without the restrictions that have no equal."}


class Applied(Record):
    dry_run: bool
    results: list[Outcome]
    warnings: list[str]


class Apply(APIView):
    @documented(
        "apply",
        "Create or replace what the manifests describe, all or nothing. It also reads Capsule's Tenants",
        {200: Applied},
        body=DeclaredManifest,
        query=DRY_RUN | _ALLOW_LOSSY | KEEP_BINDINGS,
    )
    def post(self, request: Request) -> Response:
        bundle = read_bundle(documents(request), allow_lossy=is_set(request, "allowLossy"))
        applied = apply_bundle(actor_of(request), bundle, **save_options(request))
        applied.warnings += binding_warnings(request, applied.access, dry_run=applied.dry_run)
        return Response(Applied.model_validate(applied).as_json())
