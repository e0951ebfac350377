"""Every URL, as everyone. tests/support/routes.py says what to expect."""

import html
import json
import re

import pytest
from django.test import Client
from django.urls import resolve
from django.utils import timezone

from tenants.actions.groups import GroupNaming, name_group, save_team
from tenants.actions.imports import import_tenant
from tenants.actions.lookups import scan_compliance
from tenants.actions.operations import NewNamespace, create_namespace
from tenants.actions.plans import save_plan
from tenants.actions.profiles import save_profile
from tenants.actions.quota_requests import QuotaRequestDraft, request_quota
from tenants.actions.tokens import TokenDraft, create_environment_token, create_token
from tenants.declared.drafts import PlanDraft, ProfileDraft, TeamDraft
from tenants.declared.spec import DeclaredSpec
from tenants.models import (
    BillingAccount,
    Namespace,
    Observation,
    Offboarding,
    PriceList,
    ProviderGroup,
    Tenant,
    User,
)
from tenants.permissions import Actor
from tests.support.objects import quota, user
from tests.support.queries import captured_and_rolled_back
from tests.support.routes import ANYONE, FOR_CREATORS, FOR_PARENTS_OWNERS, INSIDERS, PEOPLE, ROUTES
from tests.support.urls import all_routes, url_for

pytestmark = pytest.mark.exhaustive

MARKUP = '"><script>alert(1)</script>'
WALKED = {name: methods for name, methods in ROUTES.items() if methods}


@pytest.fixture
def populate(admin, make_tenant, person):
    """`populate(name, owner)` adds one of everything, with markup wherever people can type."""

    today = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    PriceList.objects.create(start=today, currency="EUR", hourly={"requests.cpu": "0.04"})
    Observation.objects.create(start=today, end=timezone.now())

    def add(name, owner, **spec):
        actor, asker = Actor(admin, "portal"), Actor(owner, "portal")
        plan, team = ("small", "crew") if name == "oil" else (name, name)
        rules = {"podOptions": {"additionalMetadata": {"annotations": {"note": MARKUP}}}}
        environments = {"environments": {"dev": {"hard": {"pods": 5}, "rules": rules}}}
        save_plan(actor, PlanDraft(name=plan, description=MARKUP, spec=environments))
        save_profile(actor, ProfileDraft(name=plan))
        save_team(actor, TeamDraft(name=team, description=MARKUP, members=[MARKUP, owner.name_in_cluster]))
        person(f"{name}-dev", f"{name}-devs", MARKUP)
        name_group(actor, ProviderGroup.objects.get(name=f"{name}-devs"), GroupNaming(displayName=MARKUP))
        people = {
            "owners": [{"kind": "Team", "name": team}],
            "members": [
                {"kind": "Group", "name": f"{name}-devs", "role": "edit"},
                user(MARKUP) | {"role": "view"},
            ],
        }
        tenant = make_tenant(name, {"plan": plan} | people | quota({"pods": 10}) | spec)
        Namespace.objects.create(tenant=tenant, name=f"{name}-dev", uid=name, created_at=timezone.now())
        tenant.samples.create(at=timezone.now(), seconds=300, readings={"pods": [1000, 10000]})
        account = BillingAccount.objects.create(tenant=tenant, name=name, opened_at=today)
        account.usage.create(start=today, amounts={f"{name}-dev/dev": {"requests.cpu": 10**12}})
        fields = {"disposition": "delete", "namespaces": {}, "was_cordoned": False, "due_at": timezone.now()}
        Offboarding.objects.create(tenant=tenant, actor=admin, **fields)
        said = dict.fromkeys(("who", "resource", "name", "rule", "message"), MARKUP)
        times = {"first_at": timezone.now(), "last_at": timezone.now()}
        tenant.refusals.create(namespace=f"{name}-dev", mode="Enforce", **said, **times)
        return {
            "scan_id": scan_compliance(asker, tenant).pk,
            "tenant": name,
            "plan": plan,
            "profile": plan,
            "team": team,
            "namespace": f"{name}-dev",
            "environment": "dev",
            "group": f"{name}-devs",
            "person": owner.name_in_cluster,
            "revision": tenant.revision,
            "request_id": request_quota(
                asker, tenant, QuotaRequestDraft(limits={"pods": "11"}, reason=MARKUP)
            ).pk,
            "token_id": create_token(asker, TokenDraft(name=name)).token.pk,
            "operation_id": create_namespace(asker, tenant, NewNamespace(name=f"{name}-qa")).pk,
        }

    return add


@pytest.fixture
def world(populate, owner, outsider, configure):
    """The value of each URL parameter."""
    configure(api_server_url="https://cluster.example.com", cluster_name="eu-west")
    values = populate("oil", owner)
    User.objects.filter(pk=owner.pk).update(display_name=MARKUP)
    return values


def test_no_route_is_unknown(world):
    routes = all_routes()
    assert routes.keys() == ROUTES.keys(), "give each route a line in tests/support/routes.py"
    for name in WALKED:
        if view := getattr(resolve(url_for(name, routes[name], world)).func, "cls", None):
            assert set(view().allowed_methods) - {"OPTIONS", "HEAD"} == ROUTES[name].keys() - {"?"}, name


def client_of(who):
    """With a login for the pages, and a token for the API."""
    if who is None:
        return Client()
    secret = create_token(Actor(who, "portal"), TokenDraft(name="walk")).secret
    client = Client(headers={"Authorization": f"Bearer {secret}"})
    client.force_login(who)
    client.get("/api/v1/me/")  # a token's first use is noted
    return client


def visits(world):
    for name, parameters in all_routes().items():
        methods = dict(WALKED.get(name, {}))
        query = methods.pop("?", "")
        for method, rule in methods.items():
            audience, body = rule if isinstance(rule, tuple) else (rule, {})
            yield name, method, f"{url_for(name, parameters, world)}?{query}", audience, body


def refusal_for(role, name, url):
    if role == "anonymous":
        return 401 if name.startswith("api:") else 302
    is_oils = "/tenants/oil/" in url or name.removeprefix("api:") in ("request", "decision")
    is_alices = name in ("api:operation", "api:token", "token-revoke", "tenant-scan")
    return 404 if (is_oils and role not in INSIDERS) or (is_alices and role != "auditor") else 403


def faults_of(role, name, response):
    if "<script>alert" in response.text and "html" in response.get("Content-Type", ""):
        yield "has someone's text as markup"
    words = re.sub(r"allot_[-\w]+", "", response.text)  # a random secret may spell anything
    if role == "outsider" and name != "api:schema" and re.search(r"\boil\b", words):
        yield "tells of oil"
    if "<html" in response.text and "eu-west" not in response.text:
        yield "does not name the cluster"
    if "default-src 'self'" not in response["Content-Security-Policy"]:
        yield "has no content security policy"


@pytest.mark.parametrize("role", sorted(ANYONE))
def test_each_role_reaches_what_it_may_and_nothing_else(request, world, role):
    client, faults = client_of(None if role == "anonymous" else request.getfixturevalue(role)), []
    cookies = client.cookies.output(header="", attrs=[], sep=";")
    for name, method, url, audience, body in visits(world):
        with captured_and_rolled_back() as queries:
            if name.startswith("api:"):
                response = client.generic(method, url, json.dumps(body) if body else "")
            else:
                client.cookies.load(cookies)  # after logging out
                response = client.post(url, body) if method == "POST" else client.get(url)
        status, found = response.status_code, list(faults_of(role, name, response))
        if role in audience:
            to_login = name != "logout" and response.get("Location", "").startswith("/login/")
            # 409: the world has an open request and an offboarding, and its plan and team are in use.
            found += [f"gave {status}"] if to_login or (status >= 400 and status != 409) else []
        else:
            found += [f"gave {status}"] if status != refusal_for(role, name, url) else []
            found += ["wrote" for each in queries if each.startswith(("INSERT", "UPDATE", "DELETE"))]
        faults += [f"{method} {url} {fault}" for fault in found]
    assert faults == []


@pytest.mark.parametrize(
    "by_token", [pytest.param(False, marks=pytest.mark.slow), True], ids=["person", "token"]
)
def test_a_creator_reaches_its_own_environment_and_learns_nothing_else(
    world, admin, person, make_tenant, by_token
):
    oil, ci = Tenant.objects.get(name="oil"), person("ci")
    environments = {"dev": {"creators": [user(ci.name_in_cluster)]}, "vault": {}}
    oil = make_tenant("oil", oil.declared | {"environments": environments})
    oil.namespaces.update(environment="dev")
    for name, environment in (("oil-vault", "vault"), ("oil-plain", "")):
        oil.namespaces.create(name=name, uid=name, environment=environment, created_at=timezone.now())
    client, faults = client_of(ci), []
    if by_token:
        secret = create_environment_token(Actor(admin, "api"), oil, "dev", TokenDraft(name="ci")).secret
        client = Client(headers={"Authorization": f"Bearer {secret}"})
    for namespace in ("oil-dev", "oil-vault", "oil-plain"):
        for name, method, url, audience, body in visits(world | {"namespace": namespace}):
            is_api, is_theirs = name.startswith("api:"), namespace == "oil-dev"
            if name == "logout" or (by_token and not is_api) or not (is_theirs or namespace in url):
                continue
            with captured_and_rolled_back():
                response = client.generic(method, url, json.dumps(body) if is_api and body else "")
            is_open = audience >= PEOPLE and not (by_token and (name, method) == ("api:tokens", "POST"))
            if is_theirs and (is_open or name in FOR_CREATORS):
                is_right = response.status_code < 400 or response.status_code == 409
            else:
                is_right = response.status_code in ((403, 404) if is_theirs else (404,))
            told = (
                re.findall(r"vault|oil-plain|oil-devs|crew|alice@", response.text)
                if name != "api:schema"
                else []
            )
            if told or not is_right:
                faults.append(f"{method} {url} gave {response.status_code}, and told of {told}")
    assert faults == []


def walk(client, world):
    """Each route's response, and the links that the pages offer although they are refused."""
    responses, links = {}, {}
    for name, method, url, audience, body in visits(world):
        if isinstance(body, dict) and body.get("kind") == "Tenant":
            body = body | {"spec": {"parent": Tenant.objects.get(name="oil").parent_id}}
        if name != "logout":
            with captured_and_rolled_back():
                if name.startswith("api:"):
                    response = client.generic(method, url, json.dumps(body) if body else "")
                else:
                    response = client.post(url, body) if method == "POST" else client.get(url)
            responses[name, method] = audience, response
            if response.status_code == 200:
                links |= dict.fromkeys(re.findall(r'<a [^>]*href="(/[^"#]*)', response.text), url)
    refused = (to for to in links if client.get(html.unescape(to)).status_code >= 400)
    dead = [f"{links[to]} links to {to}" for to in refused]
    return responses, dead


@pytest.mark.slow
def test_a_parents_owner_reaches_what_manages_a_child_and_no_dead_end(world, person, make_tenant):
    head = person("hana")
    make_tenant("energy", {"plan": "small", "owners": [user(head.name_in_cluster)]})
    oil = Tenant.objects.get(name="oil")
    oil = make_tenant("oil", oil.declared | {"parent": "energy"})
    Offboarding.objects.update(actor=head)
    responses, faults = walk(client_of(head), world | {"revision": oil.revision})
    for (name, method), (audience, response) in responses.items():
        is_theirs = audience >= INSIDERS or name in FOR_PARENTS_OWNERS
        status = response.status_code
        if not ((status < 400 or status == 409) if is_theirs else status in (403, 404)):
            faults.append(f"{method} {name} gave {status}")
    assert faults == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("role", "above"),
    [("owner", ""), ("owner", "oil"), ("owner", "lost"), ("admin", "oil"), ("admin", "lost")],
)
def test_a_childs_pages_work_in_any_tree_and_name_no_sibling(request, world, make_tenant, role, above):
    make_tenant("energy", quota({"pods": "20"}))
    make_tenant("tidal", {"parent": "energy"})
    make_tenant("oil", Tenant.objects.get(name="oil").declared | {"parent": "energy"})
    if above:  # only a manifest can do this
        import_tenant("energy", DeclaredSpec.model_validate(quota({"pods": "20"}) | {"parent": above}), None)
    responses, faults = walk(client_of(request.getfixturevalue(role)), world)
    for (name, method), (audience, response) in responses.items():
        if method == "GET" and role in audience and response.status_code >= 400:
            faults.append(f"{name} gave {response.status_code}")
        if role == "owner" and "tidal" in response.text:
            faults.append(f"{method} {name} tells of the sibling")
    assert faults == []


def test_a_page_takes_only_its_own_methods_and_no_post_without_a_csrf_token(world, admin, pages):
    browser, strict, routes = pages(admin), Client(enforce_csrf_checks=True), all_routes()
    strict.force_login(admin)
    for name in (name for name in WALKED if not name.startswith("api:")):
        url = url_for(name, routes[name], world)
        assert "That form has expired" in strict.post(url).text, url
        for method in {"GET", "POST"} - ROUTES[name].keys():
            assert browser.generic(method, url).status_code == 405, url


def test_no_read_makes_more_queries_when_there_is_more_to_show(world, populate, admin, owner):
    clients = {"admin": client_of(admin), "owner": client_of(owner)}

    def counts():
        found = {}
        for _, method, url, audience, _ in visits(world):
            # An owner's view differs from an admin's only on the pages that list what they may see.
            for role in ("admin", "owner") if "oil" not in url else ("admin",):
                if method == "GET" and role in audience:
                    with captured_and_rolled_back() as queries:
                        clients[role].get(url)
                    found[role, url] = len(queries)
        return found

    before = counts()
    oil = Namespace.objects.get().tenant
    for number in range(3):
        populate(f"more-{number}", owner, plan="small", owners=[{"kind": "Team", "name": "crew"}])
        Namespace.objects.create(tenant=oil, name=f"oil-{number}", uid=number, created_at=timezone.now())
        create_namespace(Actor(owner, "portal"), oil, NewNamespace(name=f"oil-new-{number}"))
    assert counts() == before
