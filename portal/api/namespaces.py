from datetime import datetime
from functools import cache, partial
from http import HTTPStatus

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import body, is_dry_run
from portal.api.operations import OperationState, answer, represent
from portal.api.paging import paged
from portal.api.schema import BY_NAME, documented
from portal.common.shortcuts import (
    actor_of,
    inspect_namespace,
    param,
    reachable_tenant,
    user_of,
    visible_namespace,
    visible_tenant,
)
from portal.common.waiting import await_results
from portal.status.sleep import sleep_status
from portal.status.tenants import State, live_status
from tenants import permissions
from tenants.actions.lookups import look_up
from tenants.actions.operations import (
    FinalizerChoice,
    NewNamespace,
    create_namespace,
    delete_namespace,
    remove_finalizer,
)
from tenants.actions.transfers import Adoption, adopt_namespaces, move_namespace, release_namespace
from tenants.models import Operation
from tenants.queries.allowances import Allowance, allowances
from tenants.queries.copies import CopyState, copies_in
from tenants.queries.lookups import Candidates, Inspection, Record, SleepState
from tenants.spec.base import SpecModel
from tenants.spec.scalars import DnsLabel

_ACCEPTED = {202: OperationState}
_FILTERS = BY_NAME | {"environment": "Only the namespaces of this environment."}


class NamespaceRow(Record):
    name: str
    state: State
    problem: str
    environment: str
    asleep: bool
    created_at: datetime
    expires: datetime | None


class NamespaceReport(Inspection):
    environment: str
    expires: datetime | None
    sleep: SleepState
    cap: dict[str, str]
    may_use: list[Allowance]
    copies: list[CopyState]
    """The copies and objects that the spec gives it."""


class Adopted(Record):
    results: list[OperationState]


class Move(SpecModel):
    destination: DnsLabel
    """The tenant that takes the namespace."""


class NamespaceList(APIView):
    @documented("listNamespaces", "List a tenant's namespaces", page_of=NamespaceRow, query=_FILTERS)
    def get(self, request: Request, name: str) -> Response:
        tenant = reachable_tenant(request, name)
        is_shown = cache(partial(permissions.sees_environment, user_of(request), tenant))
        rows = [
            NamespaceRow(
                name=row.name,
                state=state,
                problem=problem,
                environment=row.environment,
                asleep=row.asleep,
                created_at=row.created_at,
                expires=row.expires,
            )
            for row, state, problem in live_status(tenant).namespaces
            if is_shown(row.environment)
            if param(request, "q") in row.name and param(request, "environment") in ("", row.environment)
        ]
        return paged(request, rows, NamespaceRow)

    @documented("createNamespace", "Create a namespace", {201: OperationState} | _ACCEPTED, body=NewNamespace)
    def post(self, request: Request, name: str) -> Response:
        tenant = reachable_tenant(request, name)
        permissions.CREATE_NAMESPACE.require(actor_of(request), tenant)  # before the body is parsed
        return answer(request, create_namespace(actor_of(request), tenant, body(request, NewNamespace)))


class NamespaceDetail(APIView):
    @documented(
        "getNamespace", "See what a namespace holds, uses and may use", {200: NamespaceReport} | _ACCEPTED
    )
    def get(self, request: Request, name: str, namespace: str) -> Response:
        row = visible_namespace(request, name, namespace)
        response, spec = answer(request, inspect_namespace(request, row)), row.spec
        if response.status_code == HTTPStatus.OK:
            cap = spec.namespace_options.caps.get(namespace)
            own: dict[str, object] = {"cap": cap.hard if cap else {}, "mayUse": allowances(spec, namespace)}
            own |= {"environment": row.environment, "expires": row.expires}
            own |= {"sleep": SleepState.model_validate(sleep_status(row).wanted)}
            own |= {"copies": copies_in(row)}
            response.data = NamespaceReport.model_validate(response.data | own).as_json()
        return response

    @documented("deleteNamespace", "Delete a namespace and all that is in it", {204: None} | _ACCEPTED)
    def delete(self, request: Request, name: str, namespace: str) -> Response:
        row = visible_namespace(request, name, namespace)
        return answer(request, delete_namespace(actor_of(request), row))


class NamespaceFinalizer(APIView):
    @documented(
        "removeFinalizer",
        "Remove a finalizer that holds up a namespace's deletion",
        {200: FinalizerChoice} | _ACCEPTED,
        body=FinalizerChoice,
    )
    def post(self, request: Request, name: str, namespace: str) -> Response:
        row = visible_namespace(request, name, namespace)
        permissions.MANAGE_NAMESPACES.require(actor_of(request), row.tenant)  # before the body is parsed
        return answer(request, remove_finalizer(actor_of(request), row, body(request, FinalizerChoice)))


class NamespaceMove(APIView):
    @documented("moveNamespace", "Move a namespace to another tenant", {200: Move} | _ACCEPTED, body=Move)
    def post(self, request: Request, name: str, namespace: str) -> Response:
        row = visible_namespace(request, name, namespace)
        return answer(request, move_namespace(actor_of(request), row, body(request, Move).destination))


class NamespaceRelease(APIView):
    @documented(
        "releaseNamespace", "Take a namespace out of its tenant, and keep it", {204: None} | _ACCEPTED
    )
    def post(self, request: Request, name: str, namespace: str) -> Response:
        row = visible_namespace(request, name, namespace)
        return answer(request, release_namespace(actor_of(request), row))


class Adoptions(APIView):
    @documented("listAdoptable", "List the namespaces that are in no tenant", {200: Candidates} | _ACCEPTED)
    def get(self, request: Request, name: str) -> Response:
        visible_tenant(request, name, permissions.ADOPT_NAMESPACE)
        return answer(request, look_up(actor_of(request), Operation.Kind.LIST_ADOPTABLE))

    @documented(
        "adoptNamespaces",
        "Adopt existing namespaces. Each succeeds or fails by itself",
        {200: Adopted},
        body=Adoption,
        query={"dryRun": "`true` adopts nothing, and answers with `namespaces`: what each would bring."},
    )
    def post(self, request: Request, name: str) -> Response:
        tenant, actor = visible_tenant(request, name, permissions.ADOPT_NAMESPACE), actor_of(request)
        names = sorted(set(body(request, Adoption).names))
        if is_dry_run(request):
            return answer(request, look_up(actor, Operation.Kind.PREVIEW_ADOPTION, tenant, names=names))
        operations = await_results(adopt_namespaces(actor, tenant, dict.fromkeys(names, "")))
        return Response({"results": [represent(each) for each in operations]})
