"""No one caller holds up the others."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import OperationalError, connection
from django.test import Client

from tenants.actions import tenants as actions
from tenants.actions.tokens import TokenDraft, create_token
from tenants.manifests.tenant import manifest
from tenants.models import Tenant
from tenants.permissions import Actor
from tests.support.html import submit
from tests.support.objects import user


def members(count, width=20, role="view"):
    return [user(str(number).rjust(width, "x")) | {"role": role} for number in range(count)]


def put(call, spec, **headers):
    return call("PUT", "tenants/oil/", json.dumps(manifest("oil", spec)), **headers)


def test_a_spec_that_could_not_be_published_is_refused_at_saving(api, admin, owner, oil):
    refusal = put(api(owner), oil.declared | {"members": members(2000, 250)})
    assert (refusal.status_code, "KiB as JSON, and the limit is 500 KiB" in refusal.text) == (400, True)
    assert Tenant.objects.get().revision == oil.revision
    assert put(api(owner), oil.declared | {"members": members(1700, 250)}).status_code == 200


def test_a_team_named_over_and_over_is_refused_before_it_is_written_out(api, admin, oil):
    call = api(admin)
    assert (
        call("PUT", "teams/crew/", {"name": "crew", "members": list(map(str, range(200)))}).status_code == 201
    )
    entry = {"kind": "Team", "name": "crew", "role": "view"}
    assert "its teams may stand for 30000 people" in put(call, {"members": [entry] * 151}).text
    assert put(call, {"members": [entry]}).status_code == 200


def test_an_owner_cannot_reserve_another_tenants_names(api, owner, oil, make_tenant):
    gas = make_tenant("gas", {})
    gas.namespaces.create(name="gas-ci", uid="1", created_at=gas.created_at)

    def add(namespace):
        member = {"kind": "ServiceAccount", "name": f"system:serviceaccount:{namespace}:ci", "role": "view"}
        return put(api(owner), oil.declared | {"members": [member]})

    assert "only an admin can add an account of this namespace" in add("gas-prod").text
    assert [add(each).status_code for each in ("gas-ci", "oil-ci", "tools")] == [200] * 3


def test_errors_are_cut_short(api, admin):
    errors = put(api(admin), {f"field{number}": 1 for number in range(2000)}).json()["errors"]
    assert (len(errors), errors[-1]["message"]) == (101, "there are more errors than these 100")


@pytest.mark.django_db(transaction=True)
def test_of_racing_creates_one_wins_and_the_rest_get_412(api, admin, monkeypatch):
    calls, barrier, lock = [api(admin) for _ in range(3)], Barrier(3), actions.save_tenant

    def once_all_have_looked(*arguments, **options):
        barrier.wait(30)
        return lock(*arguments, **options)

    def create(call):
        try:
            return put(call, {}, **{"If-None-Match": "*"}).status_code
        finally:
            connection.close()

    monkeypatch.setattr("portal.api.tenants.save_tenant", once_all_have_looked)
    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(create, calls)) == [201, 412, 412]


def test_a_busy_database_is_a_503_with_retry_after(admin, oil, monkeypatch):
    def busy():
        raise OperationalError("database is locked")

    secret = create_token(Actor(admin, "portal"), TokenDraft(name="t")).secret
    client = Client(raise_request_exception=False, headers={"Authorization": f"Bearer {secret}"})
    client.force_login(admin)
    monkeypatch.setattr(actions, "lock_specs", busy)
    by_api = client.put("/api/v1/tenants/oil/", manifest("oil", {}), content_type="application/json")
    by_form = submit(client, "/tenants/oil/yaml/", spec="{}")
    for answer in (by_api, by_form):
        assert (answer.status_code, answer["Retry-After"], "busy" in answer.text) == (503, "5", True)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        (
            "tenants/oil/usage/csv/?from=2026-11-01&to=2026-11-30",
            "is not supported on this route, which takes period",
        ),
        ("tenants/oil/?page=2", "is not supported on this route"),
        ("tenants/?q=a&q=b", "is given more than once"),
        ("tenants/?pageSize=1001", 'Invalid value: "1001": must be a number from 1 to 1000'),
    ],
)
def test_a_read_refuses_a_parameter_that_it_would_not_heed(api, admin, oil, query, cause):
    answer = api(admin)("GET", query)
    assert (answer.status_code, answer.json()["errors"][0]["message"]) == (400, cause)
    assert api(admin)("GET", query.partition("?")[0], **{"If-None-Match": '"x"'}).status_code == 200


def test_so_does_the_portals_csv(pages, admin, oil):
    codes = [
        pages(admin).get(f"/tenants/oil/usage/csv/?{each}").status_code
        for each in ("from=1", "period=x", "period=day")
    ]
    assert codes == [400, 400, 200]
