import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from tenants.models import Namespace, Operation, Tenant
from tests.support.html import form_values, submit
from tests.support.objects import quota, user

EVERYTHING = {
    "owners": [user("alice@example.com"), {"kind": "Group", "name": "leads", "clusterRoles": []}],
    "members": [{**user("dave"), "role": "edit", "namespaces": ["a", "b"]}],
    "additionalRoleBindings": [{"clusterRoleName": "view", "subjects": [user("x")]}],
    "namespaceOptions": {
        "quota": 0,
        "caps": {"a": {"hard": {"pods": "1"}}},
        "additionalMetadata": {"annotations": {"note": "two\nlines <b>"}},
        "forbiddenLabels": {"denied": ["a", "b"], "deniedRegex": "^x"},
    },
    "forceTenantPrefix": True,
    "resourceQuotas": {
        "items": [{"hard": {"pods": "1"}, "scopes": ["BestEffort"]}, {"hard": {"cpu": "2", "secrets": "3"}}]
    },
    "networkPolicies": {"items": [{"ingress": [{}]}]},
}


def declared(name="oil"):
    return Tenant.objects.get(name=name).declared


def test_saving_the_form_untouched_changes_nothing(pages, admin, make_tenant):
    before = make_tenant("oil", EVERYTHING)
    assert submit(pages(admin), "/tenants/oil/edit/").status_code == 302
    assert Tenant.objects.get().revision == before.revision


def test_editing_one_limit_keeps_its_spelling_and_everything_else(pages, admin, make_tenant):
    make_tenant("oil", EVERYTHING)
    submit(pages(admin), "/tenants/oil/edit/", cpu="4")
    items = [EVERYTHING["resourceQuotas"]["items"][0], {"hard": {"cpu": "4", "secrets": "3"}}]
    assert declared() == EVERYTHING | {"resourceQuotas": {"items": items}}


def test_emptying_fields_takes_them_out_of_the_spec(pages, admin, oil):
    submit(pages(admin), "/tenants/oil/edit/", pods="", cpu="", **{"members-name": ""})
    assert declared() == {"owners": [user("alice@example.com")]}


@pytest.fixture(scope="module")
def blank_form():
    """The values of the new tenant's form, which is slow to render. The first test fills them in."""
    return {}


@pytest.mark.parametrize(
    ("changes", "field", "reason"),
    [
        ({"name": "Oil & Gas"}, "name", "must be a DNS label"),
        ({"name": "gas"}, "name", "a tenant with this name exists"),
        ({"memory": "10 GB"}, "memory", "did you mean 10G or 10Gi?"),
        ({"pods": "-1"}, "pods", "must be greater than or equal to 0"),
        ({"namespaces": "-1"}, "namespaces", "must be greater than or equal to 0"),
        ({"denied_labels_regex": "(a"}, "denied_labels_regex", "is not an RE2 regular expression"),
        ({"other_limits-key": "Pods", "other_limits-value": "1"}, "other_limits", "did you mean pods?"),
        (
            {"other_limits-key": ["a/b", "a/b"], "other_limits-value": ["1", "2"]},
            "other_limits",
            "appears twice",
        ),
        ({"owners-kind": "ServiceAccount", "owners-name": "bot"}, "owners", "must be system:serviceaccount:"),
        ({"network_policies": "- ingress: [{from: "}, "network_policies", "line "),
        ({"network_policies": "- ingres: []"}, "network_policies", "did you mean ingress?"),
        ({"limit_ranges-resource": "cpu"}, "limit_ranges", "Give cpu at least one amount"),
        ({"traffic-peer": "Addresses", "traffic-name": "10.0.0.1"}, "traffic", "must be a CIDR"),
        ({"traffic-peer": "Anywhere", "traffic-ports": "70000"}, "traffic", "from 1 to 65535"),
        ({"traffic-peer": "Tenant"}, "traffic", "Tenant needs a name"),
        ({"traffic-name": "oil"}, "traffic", "Choose a direction and a peer"),
        ({"more_quotas-scopes": "a=b=c d;"}, "more_quotas", "d; is not a scope"),
        (
            {"more_quotas-resource": "cpu", "more_quotas-limit": "1", "more_quotas-scopes": "BestEffort"},
            "more_quotas",
            "cannot be limited in the scope",
        ),
    ],
)
def test_bad_input_gets_a_field_error_keeps_what_was_typed_and_saves_nothing(
    pages, admin, outsider, blank_form, changes, field, reason
):
    client = pages(admin)
    blank_form.update(blank_form or form_values(client.get("/new-tenant/")))
    response = client.post("/new-tenant/", blank_form | {"name": "oil", "cpu": "7"} | changes)
    errors = response.context["form"].errors
    assert (list(errors), reason in errors[field][0]) == ([field], True), errors
    assert form_values(response)["cpu"] == ["7"]
    assert not Tenant.objects.exclude(name="gas").exists()


def test_an_owners_form_changes_members_and_ignores_forged_fields(pages, owner, oil):
    submit(pages(owner), "/tenants/oil/edit/", pods="999", cordoned="on", **{"members-role": "view"})
    assert declared() == oil.declared | {"members": [{"kind": "Group", "name": "oil-devs", "role": "view"}]}


def test_the_prefix_is_added_and_required_metadata_is_asked_for(pages, owner, oil, make_tenant):
    options = {"requiredMetadata": {"labels": {"env": "^(dev|prod)$"}}}
    make_tenant("oil", oil.declared | {"forceTenantPrefix": True, "namespaceOptions": options})
    client, url = pages(owner), "/tenants/oil/new-namespace/"
    assert list(submit(client, url, name="qa").context["form"].errors) == ["labels[env]"]
    submit(client, url, name="qa", **{"labels[env]": "dev"})
    operation = Operation.objects.get()
    assert (operation.target, operation.arguments["labels"]) == ("oil-qa", {"env": "dev"})
    assert "oil-qa: waiting for the cluster" in client.get("/tenants/oil/").text


def test_deleting_a_namespace_takes_its_name_and_means_that_very_one(pages, owner, oil):
    client, url = pages(owner), "/tenants/oil/namespaces/oil-dev/delete/"
    assert "That is not oil-dev" in submit(client, url, name="oil").text
    opened = form_values(client.get(url)) | {"name": "oil-dev"}
    Namespace.objects.update(uid="uid-2")
    assert "was deleted and recreated" in client.post(url, opened).text
    assert not Operation.objects.exists()
    submit(client, url, name="oil-dev")
    assert Operation.objects.get().target_uid == "uid-2"


def test_a_member_looks_but_does_not_touch(pages, member, oil):
    client = pages(member)
    assert "New namespace" not in client.get("/tenants/oil/").text
    for url in ("/tenants/oil/edit/", "/tenants/oil/new-namespace/", "/tenants/oil/delete/", "/new-tenant/"):
        response = client.post(url)
        assert (response.status_code, "Only admins" in response.text) == (403, True)


def test_a_form_from_another_site_is_refused(admin):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin)
    assert "That form has expired" in client.post("/new-tenant/", {"name": "oil", "based_on": "new"}).text
    assert submit(client, "/new-tenant/", name="oil").status_code == 302


@pytest.mark.parametrize(
    "url",
    ["/tenants/", "/tenants/oil/", "/tenants/oil/edit/", "/tenants/oil/manifest/", "/tenants/oil/activity/"],
)
def test_users_text_stays_text(pages, admin, make_tenant, url):
    make_tenant("oil", {"owners": [user('"><script>alert(1)</script>')]})
    response = pages(admin).get(url)
    assert "&lt;script&gt;alert(1)" in response.text
    assert "<script>alert" not in response.text
    assert "default-src 'self'" in response["Content-Security-Policy"]


def test_the_list_is_paged_and_its_queries_do_not_grow_with_it(pages, admin, oil, make_tenant):
    client = pages(admin)

    def count_queries():
        with CaptureQueriesContext(connection) as queries:
            client.get("/tenants/")
        return len(queries)

    with_one = count_queries()
    for number in range(30):
        make_tenant(f"team-{number}", quota({"pods": 1}))
    assert count_queries() == with_one
    assert "26\N{EN DASH}31 of 31" in client.get("/tenants/?page=2").text
    assert "team-7" not in client.get("/tenants/?q=oil").text


def test_a_poll_gets_nothing_until_something_changes(pages, owner, oil):
    client, polling = pages(owner), {"HX-Request": "true"}
    url = f"/tenants/oil/?seen={client.get('/tenants/oil/').context['digest']}"
    assert client.get(url, headers=polling).status_code == 204
    Namespace.objects.update(terminating=True)
    assert "Deleting" in client.get(url, headers=polling).text


def test_a_row_of_traffic_is_added_beside_a_policy_in_yaml(pages, admin, make_tenant):
    for_db = {"podSelector": {"matchLabels": {"app": "db"}}}
    make_tenant("oil", {"networkPolicies": {"items": [for_db]}})
    submit(pages(admin), "/tenants/oil/edit/", **{"traffic-peer": "Same namespace"})
    added = {"podSelector": {}, "policyTypes": ["Ingress"], "ingress": [{"from": [{"podSelector": {}}]}]}
    assert declared() == {"networkPolicies": {"items": [for_db, added]}}


def test_editing_a_common_limit_regroups_no_other_quota(pages, admin, make_tenant):
    others = [{"hard": {"secrets": "3"}}, {"hard": {"services": "2"}}]
    make_tenant("oil", {"resourceQuotas": {"items": [{"hard": {"pods": "1"}}, *others]}})
    submit(pages(admin), "/tenants/oil/edit/", pods="2")
    assert declared()["resourceQuotas"]["items"] == [{"hard": {"pods": "2"}}, *others]


@pytest.mark.parametrize("is_cordoned", [False, True])
def test_a_cordoned_tenant_offers_its_buttons_to_admins_only(
    pages, admin, owner, oil, make_tenant, is_cordoned
):
    make_tenant("oil", oil.declared | {"cordoned": is_cordoned})
    for who, is_offered in ((owner, not is_cordoned), (admin, True)):
        text = "".join(pages(who).get(f"/tenants/oil/{page}").text for page in ("", "namespaces/oil-dev/"))
        links = ("/oil/edit/", "/new-namespace/", "/oil-dev/delete/", "/oil-dev/cap/")
        assert [link in text for link in links] == [is_offered] * len(links)
