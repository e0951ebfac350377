from datetime import datetime
from http import HTTPStatus

from pydantic import AliasPath, Field
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import body
from portal.api.paging import paged
from portal.api.schema import documented
from portal.common.shortcuts import actor_of, existing, param, user_of
from tenants.actions.tokens import TokenDraft, create_token, revoke_token
from tenants.models import ApiToken
from tenants.queries.lookups import Record


class Token(Record):
    id: int
    name: str
    holder: str = Field(validation_alias=AliasPath("user", "handle"))
    role: str = Field(validation_alias=AliasPath("user", "service_role"))
    """Empty for a personal token."""
    created_at: datetime
    expires_at: datetime
    last_used_at: datetime | None


class NewToken(Token):
    secret: str = ""
    """Shown only this once."""


class TokenList(APIView):
    @documented(
        "listTokens",
        "List your tokens. Admins and auditors see all",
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
        token, secret = create_token(actor_of(request), body(request, TokenDraft), request.auth)
        return Response(NewToken.model_validate(token).as_json() | {"secret": secret}, HTTPStatus.CREATED)


class TokenDetail(APIView):
    @documented("revokeToken", "Revoke a token")
    def delete(self, request: Request, token_id: int) -> Response:
        token = existing(ApiToken.objects.visible_to(user_of(request)), pk=token_id)
        revoke_token(actor_of(request), token)
        return Response(status=HTTPStatus.NO_CONTENT)
