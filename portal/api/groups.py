from collections.abc import Iterable
from http import HTTPStatus

from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import body, body_or_manifest, check_same_name, keeps_bindings
from portal.api.paging import paged
from portal.api.preconditions import based_on, etag
from portal.api.schema import KEEP_BINDINGS, documented
from portal.common.bindings import binding_warnings
from portal.common.shortcuts import actor_of, authorize, existing, param
from tenants import permissions
from tenants.actions.groups import GroupNaming, delete_team, name_group, save_team
from tenants.declared.bundle import team_draft
from tenants.declared.drafts import TeamDraft
from tenants.models import ProviderGroup, Team
from tenants.queries.lookups import Record
from tenants.queries.people import search_groups, search_teams, with_tenants


class StoredTeam(Record):
    name: str
    description: str
    members: list[str] = Field(validation_alias="member_names")


class WrittenTeam(StoredTeam):
    warnings: list[str] = []


class Group(Record):
    name: str
    display_name: str


class GroupRow(Group):
    people_count: int = Field(validation_alias="size")
    """How many were in it at their last login."""
    tenants: list[str]


def _with_tenants(groups: list[ProviderGroup]) -> Iterable[object]:
    return ({"size": 0} | vars(group) | {"tenants": tenants} for group, tenants in with_tenants(groups))


class TeamList(APIView):
    @documented(
        "listTeams", "List the teams", page_of=StoredTeam, query={"q": "Part of its name or a member's."}
    )
    def get(self, request: Request) -> Response:
        authorize(request, permissions.READ_ALL)
        return paged(request, search_teams(param(request, "q")), StoredTeam)


class TeamDetail(APIView):
    @documented("getTeam", "Read a team", {200: StoredTeam})
    def get(self, request: Request, name: str) -> Response:
        authorize(request, permissions.READ_ALL)
        team = existing(Team.objects, name=name)
        return Response(StoredTeam.model_validate(team).as_json(), headers=etag(team.revision))

    @documented(
        "putTeam",
        "Create or replace a team, and update its tenants",
        {200: WrittenTeam, 201: WrittenTeam},
        body=TeamDraft,
        query=KEEP_BINDINGS,
        if_match=True,
    )
    def put(self, request: Request, name: str) -> Response:
        authorize(request, permissions.CHANGE_TEAM)
        draft = body_or_manifest(request, TeamDraft, team_draft)
        check_same_name("name", draft.name, name)
        seen = based_on(request, Team.objects.filter(name=name).values_list("revision", flat=True).first())
        saved = save_team(actor_of(request), draft, seen, keep_bindings=keeps_bindings(request))
        written = WrittenTeam.model_validate(saved.team)
        written.warnings = saved.warnings + binding_warnings(request, saved.access)
        status = HTTPStatus.CREATED if saved.created else HTTPStatus.OK
        return Response(written.as_json(), status, headers=etag(saved.team.revision))

    @documented("deleteTeam", "Delete a team that no tenant names", if_match=True)
    def delete(self, request: Request, name: str) -> Response:
        authorize(request, permissions.DELETE_TEAM)
        team = existing(Team.objects, name=name)
        based_on(request, team.revision)
        delete_team(actor_of(request), team)
        return Response(status=HTTPStatus.NO_CONTENT)


class GroupList(APIView):
    @documented(
        "listGroups",
        "List the groups seen at logins or named by tenants",
        page_of=GroupRow,
        query={"q": "Part of either name."},
    )
    def get(self, request: Request) -> Response:
        authorize(request, permissions.READ_ALL)
        return paged(request, search_groups(param(request, "q")), GroupRow, _with_tenants)


class GroupDetail(APIView):
    @documented("nameGroup", "Give a group a display name", {200: Group}, body=GroupNaming)
    def put(self, request: Request, group: str) -> Response:
        authorize(request, permissions.NAME_GROUP)
        found = existing(ProviderGroup.objects, name=group)
        name_group(actor_of(request), found, body(request, GroupNaming))
        return Response(Group.model_validate(found).as_json())
