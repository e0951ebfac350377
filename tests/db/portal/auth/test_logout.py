import jwt
import pytest
from django.contrib.sessions.models import Session
from yarl import URL

from portal.auth import provider as discovery

ALICE = {"sub": "alice", "email": "alice@example.com", "email_verified": True}


@pytest.fixture(autouse=True)
def can_end_sessions(provider, configure):
    provider.metadata = {"end_session_endpoint": "https://login.example.com/end?realm=main"}
    configure(kubectl_client_id="kubectl")


def log_out(client):
    response = client.post("/logout/")
    assert client.get("/tenants/")["Location"].startswith("/login/")
    return response


def sent_to(response):
    return URL(response["Refresh"].removeprefix("0; url="))


def test_logging_out_leads_to_the_provider_with_a_hint_that_was_stored_encrypted(client, log_in):
    log_in(ALICE)
    stored = str(Session.objects.get().get_decoded())
    url = sent_to(log_out(client))
    hint = url.query["id_token_hint"]
    assert (url.host, url.query["realm"], url.query["client_id"]) == (
        "login.example.com",
        "main",
        "allotment",
    )
    assert jwt.decode(hint, options={"verify_signature": False})["sub"] == "alice"
    assert hint not in stored


@pytest.mark.parametrize(
    ("kubectl", "name"), [("", "A"), ("allotment", "A"), ("kubectl", "A" * 6000)], ids=len
)
def test_a_token_that_kubectl_could_use_or_a_long_one_is_no_hint(client, log_in, configure, kubectl, name):
    configure(kubectl_client_id=kubectl)
    log_in(ALICE | {"name": name})
    assert list(sent_to(log_out(client)).query) == ["realm", "client_id"]


def test_a_setting_keeps_the_providers_session(client, log_in, configure):
    configure(oidc_end_session=False)
    log_in(ALICE)
    assert log_out(client)["Location"] == "/login/"


def test_a_provider_without_the_endpoint_is_left_alone(client, log_in, provider):
    provider.metadata = {}
    log_in(ALICE)
    assert log_out(client)["Location"] == "/login/"


def test_the_portals_session_ends_while_the_provider_is_down(client, log_in, provider):
    log_in(ALICE)
    provider.broken = ["openid-configuration"]
    discovery._fetch.cache_clear()
    assert "you may still be logged in there" in log_out(client).text
