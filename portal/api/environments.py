from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import body, is_dry_run
from portal.api.operations import OperationState, answer
from portal.api.paging import paged
from portal.api.schema import documented
from portal.common.shortcuts import actor_of, reachable_tenant, user_of, visible_namespace
from portal.status.environments import live_environments
from portal.status.tenants import live_status
from tenants import permissions
from tenants.actions.lookups import preview_environment
from tenants.actions.transfers import change_environment
from tenants.queries.lookups import Record
from tenants.spec.base import SpecModel


class EnvironmentRow(Record):
    name: str
    size: int
    """How many namespaces it has."""
    hard: dict[str, str]
    used: dict[str, str]
    """A key is missing while it is being counted."""


class EnvironmentChoice(SpecModel):
    environment: str
    """One of the tenant's environments, or the empty string for none."""


class EnvironmentList(APIView):
    @documented("listEnvironments", "List a tenant's environments, with their usage", page_of=EnvironmentRow)
    def get(self, request: Request, name: str) -> Response:
        tenant, user = reachable_tenant(request, name), user_of(request)
        found = live_environments(live_status(tenant))
        shown = [each for each in found if permissions.sees_environment(user, tenant, each.name)]
        return paged(request, shown, EnvironmentRow)


class NamespaceEnvironment(APIView):
    @documented(
        "changeEnvironment",
        "Put a namespace in another environment",
        {200: EnvironmentChoice, 202: OperationState},
        body=EnvironmentChoice,
        query={"dryRun": "`true` changes nothing, and answers with a scan of what the change would do."},
    )
    def put(self, request: Request, name: str, namespace: str) -> Response:
        row = visible_namespace(request, name, namespace, permissions.CHANGE_ENVIRONMENT)
        action = preview_environment if is_dry_run(request) else change_environment
        return answer(request, action(actor_of(request), row, body(request, EnvironmentChoice).environment))
