"""The rights of sessions and API tokens after a user has left a group at the identity provider."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Event

import pytest
from django.db import connection
from django.db.models import F
from django.test import Client
from django.utils import timezone

from tenants.actions.tokens import TokenDraft, create_token, issue_service_token
from tenants.models import AuditEntry, RefreshToken, User
from tenants.permissions import Actor, SystemActor
from tests.support.waiting import eventually

ADMIN = {"sub": "ada", "email": "ada@example.com", "email_verified": True, "groups": ["allotment-admins"]}
LEFT = ADMIN | {"groups": ["devs"]}


def time_passes(**span):
    ago = timedelta(**span)
    User.objects.update(last_login=F("last_login") - ago, groups_checked_at=F("groups_checked_at") - ago)
    RefreshToken.objects.update(due_at=F("due_at") - ago)


@pytest.fixture
def call(provider, log_in, api):
    provider.scopes = ["openid", "offline_access"]
    log_in(ADMIN)
    provider.asked.clear()
    return api(User.objects.get())


def is_admin(call):
    return call("GET", "me/").json()["isAdmin"]


def test_a_token_and_a_login_lose_a_group_within_ten_minutes(call, provider, client):
    provider.claims = LEFT
    time_passes(minutes=9)
    assert (is_admin(call), client.get("/people/").status_code, provider.asked) == (True, 200, [])
    time_passes(minutes=2)
    assert (client.get("/people/").status_code, is_admin(call), provider.asked) == (403, False, ["token"])
    assert str(AuditEntry.objects.first()) == "Allotment learned the new groups of ada@example.com"
    assert [each.name for each in User.objects.get().provider_groups.all()] == ["devs"]


def test_someone_who_stays_keeps_their_groups_through_each_rotation_without_a_login(call, provider):
    for _ in range(3):
        time_passes(days=5)
        assert is_admin(call)
    (current,) = provider.refresh_tokens
    assert current not in str(RefreshToken.objects.values())


def test_a_refused_refresh_token_ends_the_groups_and_the_login_until_the_next(call, provider, client, log_in):
    provider.refresh_tokens.clear()
    time_passes(minutes=11)
    assert (is_admin(call), client.get("/tenants/")["Location"]) == (False, "/login/?next=/tenants/")
    log_in(ADMIN)
    assert is_admin(call)


def test_through_an_outage_groups_last_a_day_and_the_provider_is_asked_once_a_minute(call, provider):
    provider.broken = ("token",)
    time_passes(hours=23)
    assert (is_admin(call), is_admin(call), provider.asked) == (True, True, ["token"])
    time_passes(hours=2)
    assert not is_admin(call)
    provider.broken = ()
    time_passes(minutes=1)
    assert is_admin(call)


def test_a_provider_that_hangs_is_left_alone_for_a_while(call, provider, settings):
    settings.OIDC_TIMEOUT, over = 0.1, Event()
    provider.on_refresh = lambda answer: over.wait() and answer
    for _ in range(2):
        time_passes(minutes=11)
        assert is_admin(call)
    over.set()
    assert provider.asked == ["token"]


@pytest.mark.parametrize(
    ("claims", "userinfo", "stays"),
    [
        (None, ADMIN, True),
        (None, LEFT, False),
        (None, {"sub": "ada"}, False),
        (None, ADMIN | {"sub": "another"}, False),
        (ADMIN | {"groups": None}, ADMIN, True),
        (ADMIN | {"groups": None}, {"sub": "ada"}, False),
        (ADMIN | {"sub": "another"}, ADMIN, False),
        (ADMIN | {"aud": "another-client"}, ADMIN, False),
    ],
)
def test_only_a_valid_answer_about_this_user_renews_groups(call, provider, claims, userinfo, stays):
    provider.claims, provider.userinfo = claims or ADMIN, userinfo
    provider.on_refresh = lambda answer: answer if claims else answer | {"id_token": None}
    time_passes(days=2)
    assert is_admin(call) is stays
    provider.claims, provider.userinfo = ADMIN, ADMIN
    time_passes(minutes=11)
    assert is_admin(call) or not User.objects.get().groups, "the rotated token was kept"


@pytest.mark.parametrize(
    ("offered", "chosen"), [([], {}), (["offline_access"], {"oidc_scopes": "openid email"})]
)
def test_without_a_refresh_token_groups_expire_as_configured(
    provider, log_in, api, configure, offered, chosen
):
    configure(group_rights_days=3, **chosen)
    provider.scopes = offered
    log_in(ADMIN)
    call = api(User.objects.get())
    time_passes(days=2)
    assert (is_admin(call), provider.refresh_tokens) == (True, set())
    time_passes(days=1)
    assert not is_admin(call)


def test_a_new_secret_key_drops_the_refresh_token(call, settings):
    settings.SECRET_KEY = "another"
    time_passes(days=2)
    assert (is_admin(call), RefreshToken.objects.exists()) == (False, False)


def test_service_tokens_work_only_while_their_maker_is_an_admin(provider, log_in):
    def made_with(secret, name):
        body, bearer = {"name": name, "role": "admin"}, {"Authorization": f"Bearer {secret}"}
        return Client().post("/api/v1/tokens/", body, "application/json", headers=bearer)

    def answers():
        return [Client().get("/api/v1/me/", headers={"Authorization": f"Bearer {each}"}) for each in secrets]

    provider.scopes = ["offline_access"]
    log_in(ADMIN)
    first = create_token(Actor(User.objects.get(), "portal"), TokenDraft(name="ci", role="admin")).secret
    from_the_command = issue_service_token(SystemActor("command"), "robot", timedelta(days=9))
    secrets = [first, made_with(first, "child").json()["secret"], from_the_command]
    time_passes(days=2)
    assert [each.status_code for each in answers()] == [200, 200, 200]
    provider.claims = LEFT
    time_passes(minutes=11)
    assert [each.status_code for each in answers()] == [401, 401, 200]
    assert "made by ada@example.com, who is not known to be an admin" in answers()[1].text


@pytest.mark.django_db(transaction=True)
def test_concurrent_requests_spend_the_refresh_token_once_and_all_get_its_answer(call, provider):
    def ask(_):
        try:
            return is_admin(call)
        finally:
            connection.close()

    answered = Event()
    provider.on_refresh = lambda answer: answered.wait() and answer
    time_passes(days=2)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(ask, range(4))
        eventually(lambda: provider.asked)
        answered.set()
        assert (list(answers), provider.asked) == ([True] * 4, ["token"])
    assert RefreshToken.objects.get().due_at > timezone.now()


@pytest.mark.parametrize(("code", "stays"), [("invalid_request", False), ("invalid_client", True)])
def test_an_unknown_token_is_revoked_but_a_wrong_client_secret_is_an_outage(call, provider, code, stays):
    provider.on_refresh = lambda _: {"error": code}
    time_passes(minutes=11)
    assert is_admin(call) is stays
