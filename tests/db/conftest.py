"""One cast for all these tests: an admin, oil's owner and member, and an outsider who owns gas."""

import pytest
import requests
from django.core.cache import cache
from django.test import Client

from portal.auth import provider as discovery
from tenants.actions.accounts import Profile, record_login
from tenants.actions.tenants import save_tenant
from tenants.actions.tokens import TokenDraft, create_token
from tenants.database.high_water import mark_file
from tenants.database.trust import check_database
from tenants.declared.spec import DeclaredSpec
from tenants.models import Namespace
from tenants.permissions import Actor
from tests.settings import PROVIDER_PORT
from tests.support.objects import quota, user
from tests.support.provider import Provider


@pytest.fixture(autouse=True)
def _services(db, redis):
    cache.clear()
    if file := mark_file():  # it would outlive the last test's database
        file.unlink(missing_ok=True)
    check_database()


@pytest.fixture
def person():
    def make(login, *groups):
        email = f"{login}@example.com"
        return record_login(Profile(f"issuer#{login}", email, login.title(), list(groups), "", email))

    return make


@pytest.fixture
def admin(person):
    return person("admin", "allotment-admins")


@pytest.fixture
def auditor(person):
    return person("erin", "allotment-auditors")


@pytest.fixture
def owner(person):
    return person("alice")


@pytest.fixture
def member(person):
    return person("dave", "oil-devs")


@pytest.fixture
def outsider(person, make_tenant):
    make_tenant("gas", {"owners": [user("bob@example.com")]})
    return person("bob")


@pytest.fixture
def make_tenant(admin):
    def make(name, spec):
        return save_tenant(Actor(admin, "portal"), name, DeclaredSpec.model_validate(spec)).tenant

    return make


@pytest.fixture
def oil(make_tenant):
    people = {
        "owners": [user("alice@example.com")],
        "members": [{"kind": "Group", "name": "oil-devs", "role": "edit"}],
    }
    tenant = make_tenant("oil", people | quota({"pods": "10", "requests.cpu": "8"}))
    Namespace.objects.create(tenant=tenant, name="oil-dev", uid="uid-1", created_at=tenant.created_at)
    return tenant


@pytest.fixture
def pages():
    """`pages(user)` is a client that is logged in."""

    def log_in(who):
        client = Client()
        client.force_login(who)
        return client

    return log_in


@pytest.fixture
def api():
    """`api(user)(method, path, body)` calls the REST API with a token of theirs."""

    def for_user(who):
        token = create_token(Actor(who, "portal"), TokenDraft(name="test", days=1)).secret
        client = Client(headers={"Authorization": f"Bearer {token}"}, enforce_csrf_checks=True)

        def call(method, path, body="", **headers):
            send = getattr(client, method.lower())
            if method == "GET":
                return send(f"/api/v1/{path}", headers=headers)
            content_type = "application/json" if isinstance(body, dict) else "application/yaml"
            return send(f"/api/v1/{path}", body, content_type=content_type, headers=headers)

        return call

    return for_user


@pytest.fixture(scope="session")
def running_provider():
    with Provider(PROVIDER_PORT) as running:
        yield running


@pytest.fixture
def provider(running_provider):
    running_provider.reset()
    discovery._fetch.cache_clear()
    return running_provider


@pytest.fixture
def log_in(client, provider):
    def flow(claims, start="/oidc/authenticate/"):
        provider.claims = claims
        to_provider = client.get(start)["Location"]
        return client.get(requests.get(to_provider, allow_redirects=False, timeout=5).headers["Location"])

    return flow
