from collections.abc import Iterable
from datetime import datetime
from http import HTTPStatus

from pydantic import AliasPath, Field
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import keeps_bindings
from portal.api.groups import Group
from portal.api.operations import OperationState, answer
from portal.api.paging import paged
from portal.api.schema import BY_NAME, KEEP_BINDINGS, documented
from portal.api.tokens import Token
from portal.common.bindings import removal_warnings
from portal.common.shortcuts import actor_of, authorize, param, user_of
from tenants import permissions
from tenants.actions.lookups import look_up
from tenants.actions.operations import unbind_person
from tenants.actions.people import readmit_person, remove_person
from tenants.models import Operation
from tenants.queries.lookups import Bindings, Record
from tenants.queries.people import find_person, known_names, with_accounts

_BINDINGS = {200: Bindings, 202: OperationState}


class Account(Record):
    display_name: str
    is_active: bool
    last_login: datetime | None


class PersonRow(Record):
    name: str
    account: Account | None
    """Null until their first login."""


class Role(Record):
    tenant_name: str = Field(validation_alias=AliasPath("tenant", "name"), serialization_alias="tenant")
    role: str
    kind: str
    through: str
    namespaces: list[str]
    environments: list[str]
    """If both are empty, the role is held in every namespace of the tenant."""
    outlives_removal: bool


class Named(Record):
    name: str


class PersonAccess(PersonRow):
    groups: list[Group]
    teams: list[Named]
    reach: list[Role]
    tokens: list[Token]
    sole_owner_of: list[str]
    """The tenants that their removal would leave with no owner."""


class RemovedPerson(PersonAccess):
    warnings: list[str] = []


class Identity(Record):
    name: str = Field(validation_alias="handle")
    display_name: str
    groups: list[str] = Field(validation_alias="current_groups")
    groups_lapse_at: datetime | None
    """When the groups expire. Each login, and each confirmation by the identity provider, extends it."""
    is_admin: bool
    sees_all: bool


def _with_accounts(names: list[str]) -> Iterable[object]:
    return ({"name": name, "account": account} for name, account in with_accounts(names))


class Me(APIView):
    @documented("getMe", "See who this token acts as", {200: Identity})
    def get(self, request: Request) -> Response:
        return Response(Identity.model_validate(user_of(request)).as_json())


class PersonList(APIView):
    @documented("listPeople", "List everyone who has logged in or is named", page_of=PersonRow, query=BY_NAME)
    def get(self, request: Request) -> Response:
        authorize(request, permissions.READ_ALL)
        return paged(request, known_names(param(request, "q")), PersonRow, _with_accounts)


class PersonDetail(APIView):
    @documented("getPerson", "See all that a person can reach", {200: PersonAccess})
    def get(self, request: Request, person: str) -> Response:
        authorize(request, permissions.READ_ALL)
        return Response(PersonAccess.model_validate(find_person(person)).as_json())

    @documented(
        "removePerson",
        "Remove a person everywhere. The answer is what remains",
        {200: RemovedPerson},
        query=KEEP_BINDINGS,
    )
    def delete(self, request: Request, person: str) -> Response:
        before = find_person(person)
        unbinding = remove_person(actor_of(request), person, keep_bindings=keeps_bindings(request))
        removed = RemovedPerson.model_validate(find_person(person))
        removed.warnings = removal_warnings(before, unbinding)
        return Response(removed.as_json())


class Readmission(APIView):
    @documented("readmitPerson", "Let a removed person log in again")
    def post(self, request: Request, person: str) -> Response:
        readmit_person(actor_of(request), person)
        return Response(status=HTTPStatus.NO_CONTENT)


class PersonBindings(APIView):
    @documented("listBindings", "List the RoleBindings that owners made for a person", _BINDINGS)
    def get(self, request: Request, person: str) -> Response:
        authorize(request, permissions.READ_ALL)
        return answer(request, look_up(actor_of(request), Operation.Kind.FIND_BINDINGS, target=person))

    @documented("clearBindings", "Take a person out of those RoleBindings", _BINDINGS)
    def delete(self, request: Request, person: str) -> Response:
        return answer(request, unbind_person(actor_of(request), person))
