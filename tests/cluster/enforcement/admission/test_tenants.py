import json

import pytest

from tenants.cluster.resources import DEFINITIONS, NAMESPACES, PODS, TENANTS
from tenants.labels import REVISION
from tenants.manifests.tenant import manifest
from tests.support.commands import command_in
from tests.support.gateway import output
from tests.support.objects import named, pod, quota, unique, user
from tests.support.platform import Team, refused
from tests.support.waiting import eventually, settles_at


def test_a_tenant_applied_with_kubectl_is_enforced_and_shown_but_not_edited_by_the_portal(platform, sandbox):
    team = Team(platform, unique("git"))
    spec = {"owners": [user(team.owner.username)], **quota({"pods": 10, "cpu": 0.5})}
    applied = sandbox.kubectl("apply", "-f", "-", stdin=json.dumps(manifest(team.name, spec)))
    assert applied.returncode == 0, applied.stderr
    assert sandbox.kubectl("wait", "--for=condition=Ready", f"tnt/{team.name}").returncode == 0
    team.wait_until_ready()
    assert team.status()["source"] == "manifest"
    assert platform.admin.get(TENANTS, team.name)["spec"] == spec

    answer = platform.api("PUT", f"tenants/{team.name}/", json=manifest(team.name, {}))
    assert (answer.status_code, "managed by a manifest" in answer.text) == (409, True)

    namespace = team.owner.create_namespace(unique("n"))
    with refused("it still has namespaces"):
        platform.admin.remove(TENANTS, named("", team.name))
    platform.admin.remove(NAMESPACES, namespace)
    eventually(lambda: platform.admin.remove(TENANTS, named("", team.name)))
    settles_at(lambda: platform.api("GET", f"tenants/{team.name}/").status_code, 404)


def test_kubectl_and_the_api_refuse_a_bad_spec_in_the_same_words(platform):
    bad = manifest(unique("bad"), {"members": [user("a") | {"role": "boss"}], **quota({"memory": "10 GB"})})
    errors = platform.api("POST", "apply/", json=bad).json()["errors"]
    assert len(errors) == 2
    with refused("; ".join(f"{each['field']}: {each['message']}" for each in errors)):
        platform.admin.create(TENANTS, bad)


def test_a_stored_spec_that_would_be_refused_today_keeps_its_pods_and_gets_a_notice(platform):
    team = Team(platform, unique("old"))
    stored = manifest(team.name, quota({"pods": 1}) | {"networkPolicies": {"allowedTenants": ["Gas"]}})
    with refused("allowedTenants[0]"):
        platform.admin.create(TENANTS, stored)
    # The webhook does not check the worker, so this stands for a spec that an earlier release saved.
    platform.person("system:serviceaccount:allotment-system:allotment-worker").create(TENANTS, stored)
    eventually(lambda: team.status()["ready"])
    (namespace,) = team.add_namespaces(1)
    assert platform.admin.create(PODS, pod(namespace))
    with refused("exceeded quota"):
        platform.admin.create(PODS, pod(namespace))
    (notice,) = team.status()["notices"]
    assert notice.startswith("the next edit must correct spec.networkPolicies.allowedTenants[0]: ")
    platform.admin.patch(TENANTS, stored, {"spec": {"networkPolicies": {"allowedTenants": ["gas"]}}})
    settles_at(lambda: team.status()["notices"], [])


def test_a_portal_tenant_cannot_be_edited_with_kubectl_but_can_be_labelled(platform):
    obj = named("", platform.team().name)
    with refused("it is managed in the portal"):
        platform.admin.patch(TENANTS, obj, {"spec": {"cordoned": True}})
    with refused("it is managed in the portal"):
        platform.admin.remove(TENANTS, obj)
    assert platform.admin.patch(TENANTS, obj, {"metadata": {"labels": {"backup": "yes"}}})


def test_a_deleted_tenant_object_takes_no_namespace_with_it_and_is_published_again(platform):
    team = platform.team(quota({"pods": 3}), namespaces=1)
    before = platform.admin.get(TENANTS, team.name)
    platform.person("system:serviceaccount:allotment-system:allotment-worker").remove(TENANTS, before)
    eventually(lambda: platform.admin.get(TENANTS, team.name)["metadata"]["uid"] != before["metadata"]["uid"])
    team.wait_until_ready()
    assert platform.admin.get(NAMESPACES, team.namespaces[0])["status"]["phase"] == "Active"


@pytest.mark.parametrize("flags", [(), ("--server-side",), ("--validate=false",)], ids=str)
def test_kubectl_gets_the_portals_words_for_a_misspelt_field(sandbox, flags):
    typos = manifest(unique("bad"), {"namespaceOptions": {"qouta": 1}, "plna": "small"}) | {"sepc": {}}
    said = sandbox.kubectl("apply", *flags, "-f", "-", stdin=json.dumps(typos)).stderr
    assert "spec.namespaceOptions.qouta: Unknown field; did you mean quota?" in said
    assert "sepc: Unknown field; did you mean spec?" in said
    assert "spec.plna: Unknown field; did you mean plan?" in said


def test_server_side_apply_takes_a_key_with_no_value_as_the_portal_does(platform, sandbox):
    team, empty = Team(platform, unique("git")), manifest(unique("git"), None)
    spec = {"cordoned": None, "members": None, "limitRanges": None, "namespaceOptions": {"quota": None}}
    spec["nodeSelector"] = {"pool": None}
    for document in (manifest(team.name, spec), empty):
        output(sandbox.kubectl("apply", "--server-side", "-f", "-", stdin=json.dumps(document)))
    team.wait_until_ready()
    assert platform.api("GET", f"tenants/{team.name}/").json()["spec"] == {
        "namespaceOptions": {},
        "nodeSelector": {},
    }


def test_kubectl_explains_every_field(sandbox, platform):
    assert "The most namespaces" in output(sandbox.kubectl("explain", "tenant.spec.namespaceOptions.quota"))

    def undocumented(schema, path):
        for name, field in (
            (schema.get("items") or schema.get("additionalProperties") or schema)
            .get("properties", {})
            .items()
        ):
            yield from [f"{path}.{name}"] * (not field.get("description"))
            yield from undocumented(field, f"{path}.{name}")

    (version,) = platform.admin.get(DEFINITIONS, TENANTS.qualified)["spec"]["versions"]
    assert list(undocumented(version["schema"]["openAPIV3Schema"], "tenant")) == []


def test_owners_and_members_read_their_own_tenant_with_its_usage(platform, sandbox):
    member = unique("member")
    team = platform.team({"members": [user(member) | {"role": "view"}], **quota({"pods": "5"})}, namespaces=2)
    for namespace in team.namespaces:
        platform.admin.create(PODS, pod(namespace))
    for who in (team.owner.username, member):
        settles_at(
            lambda who=who: platform.person(who).get(TENANTS, team.name)["status"]["quotas"],
            [{"hard": {"pods": "5"}, "used": {"pods": "2"}}],
        )
    assert team.name in output(sandbox.kubectl("get", "tnt", team.name, "--as", member))
    for name in (platform.team().name, "missing"):
        with refused("is forbidden"):
            team.owner.get(TENANTS, name)


def test_an_admin_hands_a_tenant_to_a_manifest_and_back(platform, sandbox, tmp_path):
    team = platform.team({"forceTenantPrefix": True, **quota({"pods": "3"})})
    stale_copy = platform.admin.get(TENANTS, team.name)

    def switch(source):
        assert platform.api("PUT", f"tenants/{team.name}/source/", json={"source": source}).ok
        settles_at(lambda: team.status()["source"], source)

    def apply(spec):
        flags = ("--server-side", "--field-manager=flux", "-f", "-")
        return sandbox.kubectl("apply", *flags, stdin=json.dumps(manifest(team.name, spec)))

    switch("manifest")
    output(apply(team.spec))
    # With no conflict, and with the field that leaves the manifest leaving the tenant.
    in_git = {"owners": team.spec["owners"], **quota({"pods": "4"})}
    output(apply(in_git))
    settles_at(lambda: platform.api("GET", f"tenants/{team.name}/").json()["spec"], in_git)
    with refused(f"take the annotation {REVISION} out"):
        platform.admin.patch(
            TENANTS, stale_copy, {"metadata": {"annotations": stale_copy["metadata"]["annotations"]}}
        )

    allotment = command_in(tmp_path, ALLOTMENT_URL=sandbox["portal"], ALLOTMENT_TOKEN=sandbox["token"])
    edit = allotment("apply", "-f", "-", stdin=json.dumps(manifest(team.name, in_git | {"cordoned": True})))
    assert (edit.returncode, "is managed by a manifest" in edit.stderr) == (1, True)
    output(sandbox.kubectl("apply", "--server-side", "--field-manager=flux", "-f", "-", stdin=edit.stdout))
    eventually(lambda: platform.api("GET", f"tenants/{team.name}/").json()["spec"].get("cordoned"))

    switch("portal")
    assert f"hand it to a manifest at {sandbox['portal']}" in apply(in_git).stderr
    team.save()
    assert platform.admin.get(TENANTS, team.name)["spec"] == team.spec
