"""Concurrent edits, the audit log, and reverting to a revision."""

import pytest

from tenants.manifests.tenant import manifest
from tests.support.html import submit
from tests.support.objects import quota


@pytest.mark.parametrize(
    ("path", "first", "second"),
    [
        ("tenants/oil/", manifest("oil", {}), manifest("oil", {"cordoned": True})),
        ("plans/small/", {"name": "small"}, {"name": "small", "description": "new"}),
        ("teams/crew/", {"name": "crew"}, {"name": "crew", "members": ["zed"]}),
    ],
)
def test_if_match_lets_only_the_first_of_two_writers_in(api, admin, path, first, second):
    call, anew = api(admin), {"If-None-Match": "*"}
    assert [call("PUT", path, first, **anew).status_code for _ in range(2)] == [201, 412]
    seen = {"If-Match": call("GET", path)["ETag"]}
    refused = call("PUT", path, second, **{"If-None-Match": seen["If-Match"]})
    assert (refused.status_code, "must be * on a write" in refused.text) == (400, True)
    won = call("PUT", path, second, **seen)
    assert [
        won.status_code,
        *(call(verb, path, first, **seen).status_code for verb in ("PUT", "DELETE")),
    ] == [
        200,
        412,
        412,
    ]
    assert call("GET", path)["ETag"] == won["ETag"] != seen["If-Match"]


def test_the_log_is_searched_by_diff_actor_and_source(api, admin, oil, outsider):
    call = api(admin)
    call("PUT", "tenants/oil/", manifest("oil", oil.declared | quota({"pods": "4242"})))

    def found(query, call=call):
        return [(each["action"], each["source"]) for each in call("GET", f"audit/?{query}").json()["results"]]

    assert found("q=4242+PODS") == [("changed tenant", "api")]
    assert found("tenant=oil&source=portal") == [("created tenant", "portal")]
    assert found("actor=bob@example.com") == [("logged in", "portal")]
    assert found("q=4242", api(outsider)) == []


def test_reverting_makes_a_new_revision_of_the_old_spec(api, pages, admin, oil, make_tenant):
    make_tenant("oil", quota({"pods": 1}))
    client, url = pages(admin), f"/tenants/oil/revisions/{oil.revision}/revert/"
    assert url in client.get("/audit/").text
    assert submit(client, url).status_code == 302
    newest, middle, oldest = api(admin)("GET", "tenants/oil/revisions/").json()["results"]
    assert (newest["declared"], newest["revision"] != oldest["revision"]) == (oil.declared, True)
    assert (
        api(admin)("POST", f"tenants/oil/revisions/{middle['revision']}/revert/").json()["spec"]
        == middle["declared"]
    )
