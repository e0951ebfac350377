from datetime import datetime
from http import HTTPStatus

from pydantic import AliasPath, Field
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import body
from portal.api.paging import paged
from portal.api.schema import documented
from portal.common.shortcuts import actor_of, existing, param, tenant_with_environment, user_of
from tenants import permissions
from tenants.actions.tokens import (
    EnvironmentTokenDraft,
    Issued,
    TokenDraft,
    create_environment_token,
    create_token,
    revoke_token,
)
from tenants.models import ApiToken
from tenants.queries.lookups import Record


class Token(Record):
    id: int
    name: str
    holder: str = Field(validation_alias=AliasPath("user", "handle"))
    role: str = Field(validation_alias=AliasPath("user", "service_role"))
    """admin, auditor, or creator for an environment's token. Empty for a personal token."""
    created_at: datetime
    expires_at: datetime
    last_used_at: datetime | None


class NewToken(Token):
    secret: str = ""
    """Shown only this once."""


def _made(issued: Issued) -> Response:
    shown = NewToken.model_validate(issued.token).as_json()
    return Response(shown | {"secret": issued.secret}, HTTPStatus.CREATED)


class TokenList(APIView):
    @documented(
        "listTokens",
        "List your tokens, and those of your tenants' environments. Admins and auditors see all",
        page_of=Token,
        query={"q": "Part of its name or its holder's."},
    )
    def get(self, request: Request) -> Response:
        found = ApiToken.objects.visible_to(user_of(request)).search(param(request, "q"))
        return paged(request, found, Token)

    @documented(
        "createToken",
        "Make a token. It ends, at the latest, with the one that asks",
        {201: NewToken},
        body=TokenDraft,
    )
    def post(self, request: Request) -> Response:
        assert isinstance(request.auth, ApiToken)
        return _made(create_token(actor_of(request), body(request, TokenDraft), request.auth))


class EnvironmentTokenList(APIView):
    @documented("listEnvironmentTokens", "List an environment's tokens", page_of=Token)
    def get(self, request: Request, name: str, environment: str) -> Response:
        tenant = tenant_with_environment(request, name, environment, permissions.READ_TOKENS)
        return paged(request, tenant.tokens.filter(environment=environment).select_related("user"), Token)

    @documented(
        "createEnvironmentToken",
        "Make a token that has only the rights of the environment's creators",
        {201: NewToken},
        body=EnvironmentTokenDraft,
    )
    def post(self, request: Request, name: str, environment: str) -> Response:
        assert isinstance(request.auth, ApiToken)
        tenant = tenant_with_environment(request, name, environment, permissions.MANAGE_TOKENS)
        draft = body(request, EnvironmentTokenDraft)
        return _made(create_environment_token(actor_of(request), tenant, environment, draft, request.auth))


class TokenDetail(APIView):
    @documented("revokeToken", "Revoke a token")
    def delete(self, request: Request, token_id: int) -> Response:
        token = existing(ApiToken.objects.visible_to(user_of(request)), pk=token_id)
        revoke_token(actor_of(request), token)
        return Response(status=HTTPStatus.NO_CONTENT)
