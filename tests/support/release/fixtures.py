import json
import os
import re
from datetime import timedelta
from pathlib import Path

import yaml
from django.apps import apps
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from tenants.actions.accounts import Profile, record_login
from tenants.actions.lookups import scan_compliance
from tenants.actions.metering import close_months, store_report
from tenants.actions.offboarding import OffboardingDraft, start_offboarding
from tenants.actions.operations import NewNamespace, create_namespace
from tenants.actions.prices import save_prices
from tenants.actions.quota_requests import QuotaRequestDraft, request_quota
from tenants.actions.tenants import save_tenant
from tenants.actions.thresholds import report_refused_controller
from tenants.actions.tokens import TokenDraft, create_token
from tenants.config import config
from tenants.costs import spans
from tenants.costs.prices import PriceDraft
from tenants.costs.reports import Holding, Place, Report
from tenants.database.trust import accept_copy
from tenants.declared.spec import DeclaredSpec
from tenants.manifests.reader import to_yaml
from tenants.manifests.tenant import manifest
from tenants.models import Expiry, Revision, Tenant
from tenants.permissions import Actor
from tenants.spec.errors import validate
from tenants.spec.tenant import TenantSpec
from tests.support.routes import ROUTES
from tests.support.urls import all_routes, url_for
from worker.sync.samples import record_capacity

MANIFESTS = Path(__file__).with_name("manifests.yaml")


def log_in(login, *groups):
    email = f"{login}@example.com"
    user = record_login(
        Profile(f"issuer#{login}", email, login.title(), list(groups), "", email), "encrypted"
    )
    return Actor(user, "portal")


def client_of(actor):
    secret = create_token(actor, TokenDraft(name="release", days=1)).secret
    client = Client(headers={"Authorization": f"Bearer {secret}"})
    client.force_login(actor.user)
    return client


def apply(client, path):
    answer = client.post("/api/v1/apply/", path.read_bytes(), content_type="application/yaml")
    assert answer.status_code == 200, answer.text


def add_costs(admin, tenant):
    """Last month's last day, which is then closed, and this month so far."""
    now = spans.now()
    span = spans.Span(spans.span_of(spans.month_of(now)).start - spans.DAY, now)
    start = spans.rfc3339(spans.moment(span.start))
    save_prices(
        admin, validate(PriceDraft, {"currency": "EUR", "hourly": {"requests.cpu": "0.04"}, "from": start})
    )
    store_report(Report(span, [Holding(Place(tenant.name, "1", "oil-dev", ""), span, {"requests.cpu": 500})]))
    close_months()
    report_refused_controller(tenant, "pods", "pods web", "exceeded quota")


def populate():
    """Returns a value for each of the URLs' parameters."""
    admin, alice, now = log_in("admin", "allotment-admins"), log_in("alice", "oil-devs"), timezone.now()
    apply(client_of(admin), MANIFESTS)
    oil = Tenant.objects.get(name="oil")
    row = oil.namespaces.create(name="oil-dev", uid="1", environment="preview", created_at=now)
    Expiry.objects.create(namespace=row, end=now + timedelta(days=3))
    oil.samples.create(at=now, seconds=300, readings={"pods": [1000, 10000]})
    refusal = {"namespace": "oil-dev", "who": "alice@example.com", "resource": "pods", "rule": "podSecurity"}
    oil.refusals.create(**refusal, mode="Enforce", message="runs as root", times=1, first_at=now, last_at=now)
    record_capacity([{"status": {"allocatable": {"pods": "110", "cpu": "16", "memory": "64Gi"}}}])
    add_costs(admin, oil)
    values = {
        "tenant": "oil",
        "plan": "small",
        "profile": "pack",
        "team": "crew",
        "namespace": "oil-dev",
        "environment": "preview",
        "group": "oil-devs",
        "person": "alice@example.com",
        "revision": oil.revision,
        "request_id": request_quota(alice, oil, QuotaRequestDraft(limits={"pods": "11"}, reason="growth")).pk,
        "token_id": create_token(alice, TokenDraft(name="laptop")).token.pk,
        "operation_id": create_namespace(alice, oil, NewNamespace(name="oil-qa")).pk,
    }
    scan_compliance(alice, oil)
    start_offboarding(
        admin, save_tenant(admin, "coal", DeclaredSpec()).tenant, OffboardingDraft(disposition="delete")
    )
    return values


def write(postgres, folder):
    assert not folder.exists(), f"{folder} exists. Raise the version, or delete it if it was never released"
    os.environ |= {"ALLOTMENT_EMAIL_URL": "dummymail://", "ALLOTMENT_NOTICE_EMAILS": "platform@example.com"}
    config.cache_clear()
    call_command("migrate", verbosity=0)
    values = populate()
    empty = [model for model in apps.get_app_config("tenants").get_models() if not model.objects.exists()]
    assert not empty, f"add a row for each of {empty} in {__name__}"

    folder.mkdir(parents=True)
    dump = postgres.dump("--no-owner", "--exclude-table-data=django_session").decode()
    (folder / "database.sql").write_text(re.sub(r"^(--.*|\\(un)?restrict .*|)\n", "", dump, flags=re.M))
    (folder / "manifests.yaml").write_text(MANIFESTS.read_text().partition("\n")[2])
    objects = (
        to_yaml(manifest(each.name, each.effective, metadata=each.metadata))
        for each in Tenant.objects.order_by("name")
    )
    (folder / "tenant-objects.yaml").write_text("---\n".join(objects))
    (folder / "urls.json").write_text(json.dumps(values, default=str, indent=2) + "\n")


def read(postgres, folder):
    os.environ["ALLOTMENT_API_SERVER_URL"] = "https://cluster.example.com"
    config.cache_clear()
    postgres.restore((folder / "database.sql").read_bytes())
    call_command("migrate", verbosity=0)
    accept_copy()  # or the portal waits for a worker to compare this dump with the cluster
    call_command("check", databases=["default"], verbosity=0)
    for model in apps.get_app_config("tenants").get_models():
        list(model.objects.all())  # every column that the code knows is there

    for obj in yaml.safe_load_all((folder / "tenant-objects.yaml").read_text()):
        stored = Tenant.objects.get(name=obj["metadata"]["name"])
        assert validate(TenantSpec, obj["spec"]) == stored.spec, stored.name

    client, values = (
        client_of(log_in("admin", "allotment-admins")),
        json.loads((folder / "urls.json").read_text()),
    )
    if "profile" not in values:  # that release had none
        client.put("/api/v1/scheduling-profiles/pack/", {"name": "pack"}, content_type="application/json")
        values["profile"] = "pack"
    if client.get("/api/v1/prices/").status_code == 404:  # nor prices
        prices = {"currency": "EUR", "hourly": {"requests.cpu": "0.04"}}
        client.put("/api/v1/prices/", prices, content_type="application/json")
    assert [each.name for each in Tenant.objects.open_to_children_of(log_in("alice").user)] == ["oil"]
    for name, parameters in all_routes().items():
        if "GET" in (ROUTES[name] or {}) and set(parameters) <= {"name", *values}:
            url = f"{url_for(name, parameters, values)}?{ROUTES[name].get('?', '')}"
            url = url.replace("/oil/offboarding/", "/coal/offboarding/")
            assert client.get(url, follow=True).status_code in (200, 202), url

    revisions = Revision.objects.count()
    apply(client, folder / "manifests.yaml")
    assert Revision.objects.count() == revisions, "the same manifests now mean something else"
