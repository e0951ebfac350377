import pytest

from tenants.manifests.reader import to_yaml
from tenants.manifests.tenant import manifest
from tenants.models import AuditEntry, SchedulingProfile, Tenant
from tests.support.html import form_values, submit

PACK = {"scoringStrategy": {"type": "MostAllocated"}}
CHOICE = {"scheduling": {"profile": "123"}}
PATH, EDIT = "scheduling-profiles/123/", "/scheduling-profiles/123/edit/"


@pytest.fixture
def call(api, admin, configure):
    """The REST API, with one profile. SQLite could mistake its name for a number."""
    configure(scheduler=True)
    call = api(admin)
    assert call("PUT", PATH, {"name": "123", "spec": PACK}).status_code == 201
    return call


def message(answer):
    (error,) = answer.json()["errors"]
    return f"{answer.status_code} {error['field']}: {error['message']}"


def test_one_file_brings_a_profile_and_its_users_who_then_keep_it_from_deletion(call):
    documents = [
        manifest("oil", {"plan": "small"}),
        manifest("small", {"tenant": {"scheduling": {"profile": "true"}}}, "Plan"),
        manifest("true", PACK, "SchedulingProfile"),
    ]
    text, path = "---\n".join(map(to_yaml, documents)), "scheduling-profiles/true/"
    assert [each["result"] for each in call("POST", "apply/?dryRun=true", text).json()["results"]] == [
        "created"
    ] * 3
    assert call("GET", path).status_code == 404
    call("POST", "apply/", text)
    assert message(call("DELETE", path)).endswith("Give these another first: plan small, tenant oil")
    assert call("PUT", "plans/small/", {"name": "small"}).status_code == 200
    assert call("DELETE", path).status_code == 204
    assert AuditEntry.objects.first().action == "deleted scheduling profile"


def test_nobody_can_choose_a_profile_under_which_no_pod_would_start(call, configure):
    missing, field = {"scheduling": {"profile": "other"}}, "400 spec.scheduling.profile: Invalid value"
    unknown = f'{field}: "other": there is no scheduling profile of this name'
    assert message(call("PUT", "tenants/oil/", manifest("oil", missing))) == unknown
    assert message(call("PUT", "plans/small/", {"name": "small", "spec": missing})) == unknown
    both = {"scheduling": {"profile": "123", "schedulerName": "mine"}}
    assert "cannot be set along with a profile" in message(call("PUT", "tenants/oil/", manifest("oil", both)))
    by_name = {"scheduling": {"schedulerName": "allotment-123"}}
    assert "set profile instead" in message(call("PUT", "tenants/oil/", manifest("oil", by_name)))
    assert call("PUT", "tenants/oil/", manifest("oil", CHOICE)).status_code == 201

    configure(scheduler=False)
    assert "is not installed" in message(call("PUT", "tenants/gas/", manifest("gas", CHOICE)))
    assert call("PUT", "tenants/oil/", manifest("oil", CHOICE | {"cordoned": True})).status_code == 200


def test_the_profiles_must_fit_in_an_annotation(call):
    big = {
        "scoringStrategy": {"type": "MostAllocated", "resources": [{"name": f"{'x' * 253}/{'y' * 63}"}] * 50}
    }
    answers = [call("PUT", f"scheduling-profiles/{name}/", {"name": name, "spec": big}) for name in "abcd"]
    assert [each.status_code for each in answers] == [201, 201, 201, 400]
    assert "of 64 KiB in all" in message(answers[-1])


def test_two_admins_edits_are_merged_and_a_hidden_shape_is_dropped(call, pages, admin):
    client = pages(admin)
    stale = form_values(client.get(EDIT))
    shape = {
        "strategy": "RequestedToCapacityRatio",
        "shape-utilization": ["0", "0"],
        "shape-score": ["1", "2"],
    }
    assert "0 must be greater than the utilization before it" in submit(client, EDIT, **shape).text
    assert submit(client, EDIT, **shape | {"shape-utilization": ["0", "90"]}).status_code == 302
    assert client.post(EDIT, stale | {"affinity_weight": "0"}).status_code == 302
    assert len(SchedulingProfile.objects.get().parsed.scoring_strategy.shape) == 2
    submit(client, EDIT, strategy="MostAllocated")
    assert SchedulingProfile.objects.get().spec == PACK | {"hardPodAffinityWeight": 0}


def test_a_tenants_form_offers_the_profiles_and_notices_a_deleted_one(call, pages, admin, oil):
    client, edit = pages(admin), "/tenants/oil/edit/"
    stale = form_values(client.get(edit)) | {"scheduling_profile": "123"}
    call("DELETE", PATH)
    assert "Scheduling profile 123 has been deleted." in client.post(edit, stale).text
    call("PUT", PATH, {"name": "123"})
    assert client.post(edit, form_values(client.post(edit, stale))).status_code == 302
    assert Tenant.objects.get().spec.scheduling.scheduler == "allotment-123"
