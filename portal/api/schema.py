"""The OpenAPI description. Its schemas are the Pydantic models that views read and write."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, create_model
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import refuse_unsupported
from tenants.queries.lookups import Record

Method = TypeVar("Method", bound=Callable[..., Any])

BY_NAME = {"q": "Part of a name."}
DRY_RUN = {"dryRun": "`true` checks everything and saves nothing."}
KEEP_BINDINGS = {"keepBindings": "`true` leaves whoever is removed in the RoleBindings that others made."}


class Error(Record):
    field: str
    message: str


class Errors(Record):
    errors: list[Error]


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "portal.api.authentication.BearerToken"
    name = "token"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


@cache
def _page_of(item: Any) -> type[BaseModel]:
    links = {"next": (str | None, ...), "previous": (str | None, ...)}
    fields: dict[str, Any] = {"count": (int, ...), **links, "results": (list[item], ...)}
    return create_model(f"{item.__name__}Page", **fields)


def documented(
    operation_id: str,
    summary: str,
    responses: dict[Any, Any] | None = None,
    *,
    body: Any = None,
    page_of: type[BaseModel] | None = None,
    query: dict[str, str] | None = None,
    if_match: bool = False,
) -> Callable[[Method], Method]:
    """Describes a route for OpenAPI, and makes it refuse parameters and preconditions that are not listed."""
    parameters = [OpenApiParameter(name, description=text) for name, text in (query or {}).items()]
    if page_of:
        responses = {200: _page_of(page_of)}
        parameters += [OpenApiParameter(name, OpenApiTypes.INT) for name in ("page", "pageSize")]
    supported = [each.name for each in parameters]
    if if_match:
        hint = "The ETag that you read. The answer is 412 if it has changed since."
        parameters.append(OpenApiParameter("If-Match", location="header", description=hint))
    describe = extend_schema(
        operation_id,
        parameters=parameters,
        request=body and {"application/json": body, "application/yaml": body},
        responses={**(responses or {204: None}), "4XX": Errors},
        summary=summary,
    )

    def decorator(method: Method) -> Method:
        @wraps(method)
        def checked(view: APIView, request: Request, **parts: Any) -> Any:
            refuse_unsupported(request, supported, if_match=if_match)
            return method(view, request, **parts)

        return cast(Method, describe(checked))

    return decorator


@cache
def _description() -> Any:
    return SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]


class Description(APIView):
    """The OpenAPI document. It needs no token, so it is cached to keep requests cheap."""

    permission_classes = ()

    @extend_schema(exclude=True)
    def get(self, request: Request) -> Response:
        return Response(_description())
