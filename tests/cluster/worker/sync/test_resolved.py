"""Tenants that kubectl applies, and that name a plan and teams."""

from functools import partial

import pytest

from tenants.cluster.resources import CONFIG_MAPS, PODS, TENANTS
from tests.support.in_git import SERVER_SIDE, InGit
from tests.support.objects import named, pod, quota, unique, user
from tests.support.platform import eventually_refused, race, refused
from tests.support.waiting import eventually, settles_at

WORKER = "system:serviceaccount:allotment-system:allotment-worker"


@pytest.mark.parametrize("flags", [SERVER_SIDE, pytest.param((), marks=pytest.mark.slow)], ids=str)
def test_a_manifest_waits_for_its_plan_and_team_and_then_follows_them(platform, flags):
    git = InGit(platform, flags)
    git.commit(git.declared)
    eventually(lambda: "there is no plan of this name" in git.ready()["message"])
    assert (git.ready()["reason"], "no team of this name" in git.ready()["message"]) == ("Failed", True)
    with refused(f"its plan {git.name} is not in force"):
        platform.admin.create_namespace(unique("n"), git.label)

    labels = {"namespaceOptions": {"additionalMetadata": {"labels": {"team": "$(tenant)"}}}}
    git.start(labels | quota({"pods": "1"}))
    namespace = git.owner.create_namespace(name := unique("n"))
    assert namespace["metadata"]["labels"]["team"] == git.name
    git.namespaces.append(name)
    git.add_namespaces(1)

    assert list(git.put("plans", spec=labels | quota({"pods": "3"}))["tenants"]) == [git.name]
    git.wait_until_ready()
    race([partial(platform.admin.create, PODS, pod(each)) for each in git.namespaces * 3])
    assert len(git.pods()) == 3

    assert git.may_read()
    git.put("teams", members=[])
    settles_at(git.may_read, False)
    for kind in ("plans", "teams"):
        assert "is in use" in platform.api("DELETE", f"{kind}/{git.name}/").text
    git.wait_until_ready()
    obj = git.obj
    assert (obj["spec"], obj["metadata"]["generation"]) == (git.declared, 1)
    assert obj["status"]["observedGeneration"] == 1


def test_a_null_clears_the_plans_value_and_is_never_dropped_silently(platform):
    git = InGit(platform)
    inherited = {"environments": {"dev": {"rules": {"backup": None}}}}
    git.start({"nodeSelector": {"a": "1", "b": "2"}, **quota({"pods": "1", "secrets": "1"}), **inherited})
    clearing = git.declared | {"nodeSelector": {"a": None}, **quota({"pods": None})}
    git.flags = ()
    assert "spec.nodeSelector.a: Forbidden: client-side apply has dropped" in git.apply(clearing).stderr
    git.commit(git.declared | {"members": None})
    git.flags = (*SERVER_SIDE, "--force-conflicts")
    git.commit(clearing)
    expected = {"nodeSelector": {"b": "2"}, **quota({"secrets": "1"}), **inherited}
    settles_at(git.effective, expected | {"owners": [user(git.owner.username)]})
    git.wait_until_ready()

    capped = {"namespaceOptions": {"caps": {"a": {"hard": {"secrets": "2"}}}}}
    assert "must not be above the tenant's limit of 1" in git.apply(clearing | capped).stderr
    planless = capped | quota({"secrets": "1"})
    assert "must not be above the tenant's limit of 1" in git.apply(planless).stderr
    with refused("only Allotment may write status.resolved"):
        platform.admin.patch(
            TENANTS, git.obj, {"status": {"resolved": {"teams": {git.name: ["x"]}}}}, "status"
        )
    assert platform.admin.patch(TENANTS, git.obj, {"status": {"notices": ["x"]}}, "status")


@pytest.mark.slow
def test_without_the_worker_a_commit_takes_effect_and_the_plan_stays(platform, sandbox):
    git = InGit(platform)
    namespace = git.start(quota({"pods": "0"}))
    with sandbox.frozen("worker"):
        git.commit({"plan": "misspelt", "cordoned": True})
        eventually_refused("cordoned", lambda: git.owner.dry_run(PODS, pod(namespace)))
        with refused("exceeded quota"):
            platform.admin.dry_run(PODS, pod(namespace))
    settles_at(git.may_read, False)
    eventually(lambda: "no plan of this name" in git.ready()["message"])
    assert git.effective() == {"cordoned": True, **quota({"pods": "0"})}


@pytest.mark.slow
def test_a_misspelt_first_plan_keeps_what_was_in_force(platform):
    git = InGit(platform)
    git.commit({"owners": [user(git.owner.username)], **quota({"pods": "1"})})
    eventually(lambda: git.status()["ready"])
    (namespace,) = git.add_namespaces(1)
    git.commit({"plan": "misspelt"})
    settles_at(git.may_read, False)
    eventually(lambda: platform.admin.create(PODS, pod(namespace)))
    with refused("exceeded quota"):
        platform.admin.create(PODS, pod(namespace))


@pytest.mark.slow
def test_with_the_database_down_and_no_plan_known_a_commit_still_revokes_and_cordons(platform, sandbox):
    git, member = InGit(platform), platform.person(unique("member"))
    members = {"members": [user(member.username) | {"role": "edit"}]}
    git.put("plans", spec={})
    git.commit({"owners": [user(git.owner.username)], **members})
    eventually(lambda: git.status()["ready"])
    (namespace,) = git.add_namespaces(1)
    # While the tenant's lock is held, the worker can no more resolve it than without a database.
    hold = (
        f"from tenants.runtime.connections import queue_redis as r; key = 'allotment:lock:tenant:{git.name}'"
    )
    sandbox.shell(f"{hold}\nwhile not r().set(key, 'test', nx=True): pass")
    git.commit({"plan": git.name, "cordoned": True, **members})
    settles_at(git.may_read, False)
    eventually_refused("is not in force", lambda: member.dry_run(CONFIG_MAPS, named(namespace, "a")))
    settles_at(lambda: git.ready()["reason"], "Applying")
    assert f"waiting for plan {git.name} from the portal" in git.ready()["message"]
    sandbox.shell(f"{hold}; r().delete(key)")
    settles_at(lambda: git.ready()["status"], "True", 60)


@pytest.mark.slow
def test_a_status_that_was_lost_comes_back_and_the_limit_is_exact(platform):
    git = InGit(platform)
    platform.admin.create(PODS, pod(git.start(quota({"pods": "2"}))))
    before = git.obj["status"]["resolved"]["generation"]
    eventually(lambda: platform.person(WORKER).replace(TENANTS, git.obj | {"status": {}}, "status"))
    settles_at(lambda: git.ready()["status"], "True")
    assert git.obj["status"]["resolved"]["generation"] > before + 1  # which makes the watcher count again
    git.add_namespaces(1)
    race([partial(platform.admin.create, PODS, pod(each)) for each in git.namespaces * 3])
    assert (len(git.pods()), git.may_read()) == (2, True)


@pytest.mark.slow
def test_a_tenant_keeps_its_plan_and_team_when_its_source_is_switched(platform):
    git = InGit(platform)
    git.start(quota({"pods": "1"}))
    for pods, source in (("2", "portal"), ("3", "manifest")):
        switch = platform.api("PUT", f"tenants/{git.name}/source/", json={"source": source})
        assert platform.outcome(switch) == ""
        git.put("plans", spec=quota({"pods": pods}))
        git.wait_until_ready()
        assert git.obj["status"]["quotas"][0]["hard"] == {"pods": pods}
        assert platform.api("GET", f"tenants/{git.name}/").json()["spec"] == git.declared
        assert git.obj["spec"] == (git.declared if source == "manifest" else git.effective())
    git.commit(git.declared)
    git.commit({"plan": git.name})
    settles_at(git.may_read, False)


@pytest.mark.slow
def test_a_plans_objects_get_both_names_from_provisioning(platform):
    git, data = InGit(platform), {"place": "$(tenant)/$(namespace)", "text": "$$(tenant)"}
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": data}
    namespace = git.start({"objects": [settings]})
    expected = {"place": f"{git.name}/{namespace}", "text": "$(tenant)"}
    settles_at(lambda: platform.admin.get(CONFIG_MAPS, "settings", namespace)["data"], expected)


def test_a_tenant_that_is_recreated_unseen_loses_its_environments_tokens(platform, sandbox):
    git, spec = InGit(platform), {"environments": {"preview": {}}}
    git.commit(spec)
    path = f"tenants/{git.name}/environments/"
    secret = eventually(
        lambda: platform.api("POST", f"{path}preview/tokens/", json={"name": "ci"}).json()["secret"]
    )

    def status():
        return platform.api("GET", path, headers={"Authorization": f"Bearer {secret}"}).status_code

    git.commit(spec := spec | quota({"pods": "1"}))
    eventually(lambda: "resourceQuotas" in git.effective())
    assert status() == 200
    with sandbox.frozen("worker"):
        platform.admin.remove(TENANTS, git.obj)
        settles_at(lambda: git.obj, None)
        git.commit(spec)
    settles_at(status, 401)
    assert "its tenant was deleted and created again" in platform.api("GET", f"audit/?tenant={git.name}").text
