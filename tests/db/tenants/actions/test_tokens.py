import re
from datetime import timedelta

from django.utils import timezone

from tenants.models import ApiToken, AuditEntry, User
from tests.support.html import submit


def me(client, secret):
    return client.get("/api/v1/me/", headers={"Authorization": f"Bearer {secret}"})


def test_a_token_is_shown_once_stored_hashed_and_revocable(pages, owner, client):
    browser = pages(owner)
    (secret,) = re.findall(r"allot_[-\w]+", submit(browser, "/new-token/", name="laptop").text)
    assert me(client, secret).json()["name"] == "alice@example.com"
    kept = [*ApiToken.objects.values(), *AuditEntry.objects.values(), browser.get("/account/").text]
    assert secret not in str(kept)
    browser.post(f"/tokens/{ApiToken.objects.get().pk}/revoke/")
    assert me(client, secret).status_code == 401


def test_a_token_can_neither_last_too_long_nor_renew_itself(api, owner):
    call = api(owner)
    assert "must be at most 365" in call("POST", "tokens/", {"name": "a", "days": 366}).text
    assert call("POST", "tokens/", {"name": "a", "days": 365}).status_code == 201
    assert len(set(ApiToken.objects.values_list("expires_at"))) == 1


def test_a_personal_token_follows_its_holders_rights(api, admin, person):
    call = api(admin)
    assert call("GET", "me/").json()["isAdmin"]
    User.objects.update(last_login=timezone.now() - timedelta(hours=25))
    assert not call("GET", "me/").json()["isAdmin"]
    person("admin", "allotment-admins")
    assert call("GET", "me/").json()["isAdmin"]
    person("admin")
    assert not call("GET", "me/").json()["isAdmin"]


def test_only_admins_make_service_tokens_and_a_service_keeps_its_role(api, admin, auditor, client):
    reader = {"name": "reports", "role": "auditor"}
    assert "only admins can make a service token" in api(auditor)("POST", "tokens/", reader).text
    identity = me(client, api(admin)("POST", "tokens/", reader).json()["secret"]).json()
    assert (identity["name"], identity["seesAll"], identity["isAdmin"]) == ("service:reports", True, False)
    assert "has the role auditor" in api(admin)("POST", "tokens/", reader | {"role": "admin"}).text


def test_each_account_has_its_own_rate_limit(api, admin, owner, configure, monkeypatch):
    configure(api_requests_per_minute=3)
    monkeypatch.setattr("portal.api.throttling._WINDOW_SECONDS", 10**9)  # so that none ends in the test
    answers = [api(owner)("GET", "me/") for _ in range(4)]
    assert [each.status_code for each in answers] == [200, 200, 200, 429]
    assert (
        int(answers[-1]["Retry-After"]) > 0,
        "throttled" in answers[-1].json()["errors"][0]["message"],
    ) == (
        True,
        True,
    )
    assert api(admin)("GET", "me/").status_code == 200


def test_a_token_takes_those_that_it_made_with_it(api, owner, client):
    first, unrelated = api(owner), api(owner)
    made = first("POST", "tokens/", {"name": "second"}).json()
    bearer = {"Authorization": f"Bearer {made['secret']}"}
    third = client.post("/api/v1/tokens/", {"name": "third"}, "application/json", headers=bearer)
    assert (third.status_code, "cannot make more" in third.text) == (403, True)
    assert me(client, made["secret"]).status_code == 200
    unrelated("DELETE", f"tokens/{ApiToken.objects.earliest('id').pk}/")
    assert (me(client, made["secret"]).status_code, unrelated("GET", "me/").status_code) == (401, 200)
    assert AuditEntry.objects.first().detail == "with it, second for alice@example.com"


def test_the_default_lifetime_is_never_too_long(api, owner, configure):
    configure(max_token_days=7)
    assert api(owner)("POST", "tokens/", {"name": "a"}).status_code == 201
