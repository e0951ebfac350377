"""Logins through LemonLDAP::NG's own pages, in Chromium."""

import base64
import hashlib
import json
import re
import secrets
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
import requests
from playwright.sync_api import expect

from portal.cli.sandbox.home import HOST, free_port
from portal.cli.sandbox.people import ADMIN_GROUP
from tenants.cluster import resources as kinds
from tests.neighbours.lemonldap import CLIENT_SECRET, KUBECTL_REDIRECT, PASSWORD, LemonLdap
from tests.neighbours.server import Server
from tests.support.objects import unique
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

SCOPES = "openid email profile groups offline_access"


@pytest.fixture(scope="module")
def portal_port():
    return free_port()


@pytest.fixture(scope="module")
def provider(tmp_path_factory, portal_port):
    with LemonLdap(tmp_path_factory.mktemp("lemonldap"), f"http://{HOST}:{portal_port}") as running:
        yield running


@pytest.fixture(scope="module")
def portal(sandbox, provider, portal_port):
    """A second web process on the sandbox's database, with the settings of docs/oidc.md."""
    url = f"http://{HOST}:{portal_port}"
    settings = {
        "public_url": url,
        "oidc_issuer": provider.issuer,
        "oidc_ca_file": provider.ca_file,
        "oidc_client_secret": CLIENT_SECRET,
        "oidc_scopes": SCOPES,
        "kubectl_client_id": "kubectl",
        "kubeconfig": "",
    }
    with sandbox.another("web", f"--port={portal_port}", **settings):
        eventually(lambda: requests.get(f"{url}/ready", timeout=5).ok)
        yield url


@pytest.fixture(scope="module")
def api_server(sandbox, provider, tmp_path_factory):
    """A second API server on the sandbox's etcd, which trusts this provider."""
    port = free_port()
    command = Path(f"/proc/{sandbox['pids']['apiserver']}/cmdline").read_text().rstrip("\0").split("\0")
    command += [
        f"--secure-port={port}",
        f"--oidc-issuer-url={provider.issuer}",
        f"--oidc-ca-file={provider.ca_file}",
        "--oidc-client-id=kubectl",
    ]
    with Server(command, port, tmp_path_factory.mktemp("apiserver") / "log"):
        yield f"https://{HOST}:{port}"


@pytest.fixture(scope="module")
def owned(platform):
    """A tenant that the group `<its name>-leads` owns."""
    name = unique("t")
    return platform.team({"owners": [{"kind": "Group", "name": f"{name}-leads"}]}, namespaces=1, name=name)


@pytest.fixture
def page(chromium, portal):
    with chromium.new_context(base_url=portal, ignore_https_errors=True) as context:
        yield context.new_page()


@pytest.fixture
def log_in(page, provider):
    def as_new_user(*groups):
        provider.save_user(login := unique("u"), groups)
        page.goto("/")
        page.get_by_role("link", name="Log in with single sign-on").click()
        enter_password(page, login)
        expect(page.get_by_role("button", name="Log out")).to_be_visible()
        return login

    return as_new_user


@pytest.fixture
def ten_minutes_pass(sandbox):
    code = """
from datetime import timedelta
from django.db.models import F
ago = timedelta(minutes=11)
User.objects.update(last_login=F("last_login") - ago, groups_checked_at=F("groups_checked_at") - ago)
RefreshToken.objects.update(due_at=F("due_at") - ago)
"""
    return lambda: sandbox.shell(code)


def enter_password(page, login, password=PASSWORD):
    page.locator("input[name=user]").fill(login)
    page.locator("input[name=password]").fill(password)
    page.get_by_role("button", name="Connect").click()


def status(page, path):
    return page.goto(path).status


def is_logged_in(page):
    page.goto("/tenants/")
    return urlsplit(page.url).path == "/tenants/"


def test_a_group_makes_an_admin(page, log_in):
    log_in(ADMIN_GROUP)
    expect(page.locator(".who")).to_contain_text("Zoë Łukasz")
    expect(page.locator(".notice.warning")).to_have_count(0)
    assert status(page, "/new-tenant/") == 200


def test_a_group_makes_an_owner_who_can_create_a_namespace(page, log_in, owned, platform):
    log_in("staff", f"{owned.name}-leads")
    assert status(page, "/new-tenant/") == 403
    page.goto(f"/tenants/{owned.name}/new-namespace/")
    page.get_by_label("Name").fill(f"{owned.name}-web")
    page.get_by_role("button", name="Create namespace").click()
    eventually(lambda: platform.admin.get(kinds.NAMESPACES, f"{owned.name}-web"))


def test_someone_in_no_group_gets_in_and_sees_no_tenant(page, log_in, owned):
    log_in()
    assert (status(page, "/new-tenant/"), status(page, f"/tenants/{owned.name}/")) == (403, 404)


def test_a_wrong_password_stays_at_the_provider(page, provider):
    provider.save_user(login := unique("u"), [])
    page.goto("/oidc/authenticate/")
    enter_password(page, login, "wrong")
    expect(page.get_by_text("Wrong credentials")).to_be_visible()
    enter_password(page, login)
    expect(page.get_by_role("button", name="Log out")).to_be_visible()


def test_a_removed_group_is_noticed_without_a_login(page, log_in, provider, owned, ten_minutes_pass):
    def access():
        return status(page, "/new-tenant/"), status(page, f"/tenants/{owned.name}/")

    login = log_in(ADMIN_GROUP, f"{owned.name}-leads")
    provider.save_user(login, [f"{owned.name}-leads"])
    assert access() == (200, 200)
    ten_minutes_pass()
    assert access() == (403, 200)
    provider.save_user(login, [])
    ten_minutes_pass()
    assert access() == (403, 404)


@pytest.mark.parametrize("revoke", [LemonLdap.delete_user, LemonLdap.delete_offline_sessions])
def test_someone_whom_the_provider_revokes_is_logged_out(page, log_in, provider, ten_minutes_pass, revoke):
    login = log_in(ADMIN_GROUP)
    ten_minutes_pass()
    assert is_logged_in(page)
    revoke(provider, login)
    ten_minutes_pass()
    assert not is_logged_in(page)


def test_an_outage_of_the_provider_logs_nobody_out(page, log_in, provider, ten_minutes_pass, sandbox):
    log_in(ADMIN_GROUP)
    with provider.server.stopped():
        ten_minutes_pass()
        assert status(page, "/new-tenant/") == 200
    assert "could not recheck the groups of" in sandbox.log("web")


def test_logging_out_ends_the_portals_session_and_the_providers(page, log_in, provider):
    log_in("staff")
    page.goto("/oidc/authenticate/")  # the provider's session needs no password
    expect(page.get_by_role("button", name="Log out")).to_be_visible()
    cookies = page.context.cookies()

    page.get_by_role("button", name="Log out").click()
    expect(page).to_have_url(re.compile(f"^{provider.issuer}/.*id_token_hint="))
    page.get_by_role("button", name="Accept").click()
    expect(page.locator("input[name=password]")).to_be_visible()

    page.context.add_cookies(cookies)  # both sessions have ended on the servers, not just in the browser
    assert not is_logged_in(page)
    page.get_by_role("link", name="Log in with single sign-on").click()
    expect(page.locator("input[name=password]")).to_be_visible()


def kubectls_token(page, provider):
    """As kubelogin gets it, in a browser that has a session at the provider."""
    verifier = secrets.token_urlsafe(40)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=")
    client = {"client_id": "kubectl", "redirect_uri": KUBECTL_REDIRECT}
    query = client | {
        "response_type": "code",
        "scope": SCOPES,
        "code_challenge": challenge,
        "code_challenge_method": "S256",
    }
    granted = page.request.get(f"{provider.issuer}/oauth2/authorize?{urlencode(query)}", max_redirects=0)
    (code,) = parse_qs(urlsplit(granted.headers["location"]).query)["code"]
    exchange = client | {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
    answer = requests.post(f"{provider.issuer}/oauth2/token", exchange, verify=provider.ca_file, timeout=30)
    return answer.json()["id_token"]


def test_the_api_server_sees_the_same_user_and_groups(
    page, log_in, provider, owned, sandbox, platform, api_server
):
    groups = ["staff", f"{owned.name}-leads"]
    login = log_in(*groups)
    token = kubectls_token(page, provider)

    def kubectl(*arguments):
        return sandbox.kubectl(f"--server={api_server}", f"--token={token}", *arguments)

    whoami = eventually(lambda: json.loads(kubectl("auth", "whoami", "-ojson").stdout), 90)
    user = whoami["status"]["userInfo"]
    assert (user["username"], user["groups"]) == (f"{login}@example.com", [*groups, "system:authenticated"])
    page.goto("/account/")
    for name in (user["username"], *groups):
        expect(page.locator("main")).to_contain_text(name)
    assert eventually(lambda: kubectl("get", "pods", "-n", owned.namespaces[0]).returncode == 0)
    assert "cannot list resource" in kubectl("get", "pods", "-n", "kube-system").stderr
