from datetime import datetime

from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.schema import documented
from portal.common.shortcuts import user_of
from tenants.queries.lookups import Record


class Identity(Record):
    name: str = Field(validation_alias="handle")
    display_name: str
    groups: list[str] = Field(validation_alias="current_groups")
    groups_lapse_at: datetime | None
    """A login puts this off, and so does each time that the identity provider confirms the groups."""
    is_admin: bool
    sees_all: bool


class Me(APIView):
    @documented("getMe", "See who this token acts as", {200: Identity})
    def get(self, request: Request) -> Response:
        return Response(Identity.model_validate(user_of(request)).as_json())
