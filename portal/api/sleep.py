from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import is_dry_run
from portal.api.operations import OperationState, answer
from portal.api.schema import documented
from portal.common.shortcuts import actor_of, visible_namespace
from tenants.actions.sleep import preview_sleep, sleep_namespace, wake_namespace
from tenants.queries.lookups import SleepState

_ANSWERS = {200: SleepState, 202: OperationState}


class NamespaceSleep(APIView):
    @documented(
        "sleepNamespace",
        "Put a namespace to sleep, until it is woken or its window next starts",
        _ANSWERS,
        query={"dryRun": "`true` changes nothing, and adds which pods would go and which keep running."},
    )
    def post(self, request: Request, name: str, namespace: str) -> Response:
        row = visible_namespace(request, name, namespace)
        action = preview_sleep if is_dry_run(request) else sleep_namespace
        return answer(request, action(actor_of(request), row))


class NamespaceWake(APIView):
    @documented("wakeNamespace", "Wake a namespace, until its window next ends", _ANSWERS)
    def post(self, request: Request, name: str, namespace: str) -> Response:
        return answer(request, wake_namespace(actor_of(request), visible_namespace(request, name, namespace)))
