from datetime import timedelta

import jwt
import pytest
from django.contrib.auth import get_user
from django.contrib.sessions.models import Session
from django.utils import timezone

from portal.auth import provider as discovery
from portal.cli.doctor import services
from portal.cli.doctor.finding import ProblemError
from tenants.models import Tenant, User
from tests.support.provider import new_key

KEYCLOAK = {
    "sub": "5f1c0b7e-6d0a-4b61-9d55-0c2f6f1f7a10",
    "typ": "ID",
    "aud": ["allotment", "account"],
    "azp": "allotment",
    "sid": "a1",
    "preferred_username": "alice",
    "name": "Alice Archer",
    "email": "alice@example.com",
    "email_verified": True,
    "groups": ["/oil/leads"],
}
GUID = "0b9d6c1e-3f5a-4c77-8a52-7e1d2b9c4f03"
ENTRA = {
    "sub": "AAAAAAAAAAAAAAAAAAAAAIkzqFVrSaSaFHy782bbtaQ",
    "oid": "9a4e2d70-1c3b-4f8e-b6a5-2d7c8e9f0a11",
    "tid": "3c1f7b52-8e64-4d09-a7c3-5b2e6f8d9e22",
    "ver": "2.0",
    "preferred_username": "alice@corp.example.com",
    "name": "Alice Archer",
    "email": "alice@example.com",
    "groups": [GUID],
}


def test_a_keycloak_login_names_the_person_as_the_api_server_would(client, log_in, configure):
    configure(
        oidc_username_claim="preferred_username", oidc_username_prefix="oidc:", oidc_groups_prefix="oidc:"
    )
    assert log_in(KEYCLOAK, "/oidc/authenticate/?next=/tenants/oil/")["Location"] == "/tenants/oil/"
    assert get_user(client).principals == {("User", "oidc:alice"), ("Group", "oidc:/oil/leads")}


def test_a_login_never_leads_to_another_site(log_in):
    assert log_in(KEYCLOAK, "/oidc/authenticate/?next=https://elsewhere.test/")["Location"] == "/"


def test_entra_groups_count_but_its_addresses_only_when_trusted(client, log_in, configure, oil):
    log_in(ENTRA)
    assert get_user(client).principals == {("Group", GUID)}
    assert "ALLOTMENT_OIDC_TRUST_EMAIL" in client.get("/tenants/").text
    assert not Tenant.objects.visible_to(get_user(client))
    configure(oidc_trust_email=True)
    log_in(ENTRA)
    assert list(Tenant.objects.visible_to(get_user(client))) == [oil]


def test_entra_leaving_out_too_many_groups_is_explained(client, log_in):
    log_in(ENTRA | {"groups": None, "_claim_names": {"groups": "src1"}})
    assert "more groups than your identity provider will list" in client.get("/tenants/").text


def test_accounts_are_keyed_by_subject_and_not_by_address(client, log_in):
    log_in(KEYCLOAK)
    first = get_user(client)
    log_in(KEYCLOAK | {"email": "renamed@example.com"})
    assert (get_user(client), get_user(client).name_in_cluster) == (first, "renamed@example.com")
    log_in(KEYCLOAK | {"sub": "another", "email": "renamed@example.com"})
    assert get_user(client) != first


def test_system_names_from_the_provider_are_ignored(client, log_in, configure):
    configure(oidc_username_claim="preferred_username")
    log_in(KEYCLOAK | {"preferred_username": "system:admin", "groups": ["system:masters", "devs", 7]})
    assert get_user(client).principals == {("Group", "devs")}


def test_groups_and_admin_rights_refresh_at_each_login(client, log_in):
    log_in(KEYCLOAK | {"groups": "allotment-admins"})
    assert get_user(client).is_admin
    log_in(KEYCLOAK | {"groups": []})
    assert not get_user(client).is_admin


def test_the_id_token_wins_and_userinfo_only_fills_gaps(client, log_in, provider):
    provider.userinfo = {"sub": KEYCLOAK["sub"], "email": "other@example.com", "groups": ["from-userinfo"]}
    log_in(KEYCLOAK)
    assert "me" not in provider.asked
    log_in(KEYCLOAK | {"groups": None})
    assert get_user(client).principals == {("User", "alice@example.com"), ("Group", "from-userinfo")}
    log_in(KEYCLOAK | {"email": None})
    assert get_user(client).name_in_cluster == "", (
        "the token's email_verified says nothing of userinfo's address"
    )


def test_userinfo_about_someone_else_is_refused(log_in, provider):
    provider.userinfo = {"sub": "mallory", "groups": ["allotment-admins"]}
    assert "userinfo is about someone else" in log_in(KEYCLOAK | {"groups": None}).text


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"aud": "another-client"}, "Audience"),
        ({"azp": "another-client"}, "issued to another client"),
        ({"iss": "https://elsewhere.test"}, "Invalid issuer"),
        ({"exp": 1}, "expired"),
        ({"exp": None}, "missing the &quot;exp&quot; claim"),
        ({"nonce": "replayed"}, "belongs to another login"),
        ({"email_verified": False}, "has not verified the address"),
        ({"email": None}, "sent no email claim"),
    ],
)
def test_a_token_with_a_wrong_or_missing_claim_is_refused(client, log_in, change, reason):
    response = log_in(KEYCLOAK | change)
    assert (response.status_code, reason in response.text) == (403, True), response.text
    assert get_user(client).is_anonymous


@pytest.mark.parametrize(
    ("key", "algorithm"), [(new_key, "RS256"), (lambda: "s" * 32, "HS256"), (lambda: None, "none")]
)
def test_a_token_that_the_provider_did_not_sign_is_refused(client, log_in, provider, key, algorithm):
    provider.sign = lambda claims: jwt.encode(claims, key(), algorithm, {"kid": provider.key_id})
    assert "the ID token is not valid" in log_in(KEYCLOAK).text
    assert get_user(client).is_anonymous


def test_keys_are_cached_until_the_provider_rotates_them(client, log_in, provider):
    discovery._key_client.cache_clear()
    log_in(KEYCLOAK)
    log_in(KEYCLOAK)
    assert (provider.asked.count("keys"), provider.asked.count("openid-configuration")) == (1, 1)
    provider.key, provider.key_id = new_key(), "second"
    assert log_in(KEYCLOAK).status_code == 302


@pytest.mark.parametrize("key_id", [None, "unchanged"])
def test_a_rotation_is_followed_when_the_kid_is_missing_or_reused(log_in, provider, key_id):
    for _ in range(2):
        provider.key, provider.key_id = new_key(), key_id
        assert log_in(KEYCLOAK).status_code == 302


def test_a_bad_signature_costs_one_fetch_and_a_failed_fetch_keeps_the_cached_keys(log_in, provider):
    log_in(KEYCLOAK)
    provider.asked.clear()
    provider.broken, usual_key, provider.key = ("keys",), provider.key, new_key()
    assert f"did not answer at {provider.issuer}/keys" in log_in(KEYCLOAK).text
    provider.key = usual_key
    assert (log_in(KEYCLOAK).status_code, provider.asked.count("keys")) == (302, 1)


def test_keys_that_move_to_a_new_url_are_found(log_in, provider, monkeypatch):
    log_in(KEYCLOAK)
    document = provider._openid_configuration(None) | {"jwks_uri": f"{provider.issuer}/new-keys"}
    monkeypatch.setattr(provider, "_openid_configuration", lambda _: document)
    monkeypatch.setattr(provider, "_new_keys", provider._keys, raising=False)
    provider.broken, provider.key, provider.key_id = ("keys",), new_key(), "moved"
    assert log_in(KEYCLOAK).status_code == 302


def test_the_doctor_names_the_status_of_an_error_page(provider):
    provider.broken = ("openid-configuration",)
    discovery._fetch.cache_clear()
    with pytest.raises(ProblemError, match="500 Server Error"):
        services.login()


def test_an_outage_of_the_provider_is_explained_and_ends_no_login(client, log_in, provider):
    log_in(KEYCLOAK)
    provider.broken = ("token",)
    assert "would not exchange the login code" in log_in(KEYCLOAK).text
    provider.broken = ("openid-configuration",)
    discovery._fetch.cache_clear()
    assert "did not answer" in client.get("/oidc/authenticate/").text
    assert client.get("/tenants/").status_code == 200


@pytest.mark.parametrize("query", ["code=c&state=forged", "error=access_denied", ""])
def test_a_callback_that_we_did_not_start_changes_nothing(client, log_in, query):
    log_in(KEYCLOAK)
    assert "That login failed" in client.get(f"/oidc/callback/?{query}").text
    assert get_user(client).is_authenticated


def test_a_login_expires_at_a_fixed_time_for_every_method(client, log_in):
    log_in(KEYCLOAK)
    end = Session.objects.get().expire_date
    assert timedelta(hours=7.9) < end - timezone.now() <= timedelta(hours=8)
    client.get("/oidc/authenticate/")  # writes to the session
    assert Session.objects.get().expire_date == end
    Session.objects.update(expire_date=timezone.now())
    assert client.post("/new-tenant/")["Location"].startswith("/login/")
    assert client.get("/tenants/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"


def test_an_account_that_is_switched_off_loses_its_login(client, log_in):
    log_in(KEYCLOAK)
    User.objects.update(is_active=False)
    assert client.get("/tenants/")["Location"].startswith("/login/")
    assert "switched off" in log_in(KEYCLOAK).text


def test_a_button_pressed_after_a_login_expired_leads_back_to_its_page(client, log_in):
    pressed = client.post("/tokens/1/revoke/", headers={"Referer": "http://testserver/account/"})
    start = pressed["Location"].replace("/login/", "/oidc/authenticate/")
    assert log_in(KEYCLOAK, start)["Location"] == "http://testserver/account/"
    assert client.get("/login/")["Location"] == "/"


def test_a_login_deletes_expired_sessions(log_in):
    for key, hours in (("expired", -1), ("current", 1)):
        Session.objects.create(pk=key, expire_date=timezone.now() + timedelta(hours=hours))
    log_in(KEYCLOAK)
    assert [each.pk for each in Session.objects.filter(pk__in=("expired", "current"))] == ["current"]


OKTA = {"sub": "00u1", "email": "alice@example.com", "groups": ["Everyone"]}


@pytest.mark.parametrize(
    ("userinfo", "name"),
    [
        ({"email": "alice@example.com", "email_verified": True}, "alice@example.com"),
        ({"email": "other@example.com", "email_verified": True}, ""),
        ({"email": "alice@example.com"}, ""),
    ],
)
def test_userinfo_can_verify_only_the_address_in_the_id_token(client, log_in, provider, userinfo, name):
    provider.userinfo = {"sub": OKTA["sub"], **userinfo}
    log_in(OKTA)
    assert get_user(client).name_in_cluster == name


def test_an_address_that_userinfo_calls_unverified_does_not_log_in(log_in, provider):
    provider.userinfo = OKTA | {"email_verified": False}
    assert "has not verified the address alice@example.com" in log_in(OKTA).text


def test_admins_are_warned_of_groups_that_kubectl_never_sees(client, log_in, provider, api, pages, admin):
    provider.userinfo = {"sub": KEYCLOAK["sub"], "groups": ["oil-leads"]}
    log_in(KEYCLOAK | {"groups": None})
    assert "lacks the claim groups, which kubectl needs" in client.get("/tenants/").text
    (concern,) = api(admin)("GET", "dashboard/").json()["attention"]
    assert "the ID token of alice@example.com lacks the claim groups" in concern["message"]
    assert "never in kubectl" in pages(admin).get("/").text
    log_in(KEYCLOAK)
    assert api(admin)("GET", "dashboard/").json()["attention"] == []


def test_reloading_the_callback_while_logged_in_is_not_an_error(client, log_in):
    first = log_in(KEYCLOAK).wsgi_request.get_full_path()
    assert (client.get(first)["Location"], get_user(client).is_authenticated) == ("/", True)
    client.logout()
    assert "started too long ago" in client.get(first).text


def test_a_dash_is_no_username_prefix(client, log_in, configure):
    configure(oidc_username_claim="preferred_username", oidc_username_prefix="-")
    log_in(KEYCLOAK)
    assert get_user(client).name_in_cluster == "alice"


def test_admins_can_be_named_where_the_provider_sends_no_groups(client, log_in, configure):
    configure(admin_users="alice@example.com", auditor_users="bob@example.com")
    google = {"sub": "1089", "email": "alice@example.com", "email_verified": True}
    for claims, rights in (
        (google, (True, True)),
        (google | {"email": "bob@example.com"}, (False, True)),
        (google | {"email_verified": None}, (False, False)),
    ):
        log_in(claims)
        assert (get_user(client).is_admin, get_user(client).sees_all) == rights
