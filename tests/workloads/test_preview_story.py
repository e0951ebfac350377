"""A pipeline's preview, from its creation to its end, with the real Helm and kubectl."""

import base64

from enforcement.policy.sleep.pods import is_gated
from portal.cli.sandbox.services import SOURCE_NAMESPACE
from tenants.cluster.resources import DEPLOYMENTS, EVENTS, NAMESPACES, SECRETS, SERVICE_ACCOUNTS
from tenants.labels import EXPIRES, STAY, annotations_of, environment_of, is_terminating, name_of
from tests.support.gateway import account, output
from tests.support.objects import named, quota, unique
from tests.support.waiting import eventually, settles_at
from tests.support.workloads import wait_for_ready_pods


def test_a_pipelines_preview_arrives_complete_sleeps_wakes_and_expires(platform, new_team, tmp_path):
    admin, ci = platform.admin, account(platform)
    login = {"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": '{"auths": {}}'}}
    pull = name_of(admin.create(SECRETS, named(SOURCE_NAMESPACE, **login)))
    preview = {"namespaces": 1, "hard": {"pods": 2}, "expiresAfter": "72h", "creators": [ci.subject]}
    team = new_team(
        quota({"pods": 10})
        | {
            "environments": {"prod": {"protected": True}, "preview": preview},
            "copies": [{"kind": "Secret", "name": pull, "from": SOURCE_NAMESPACE}],
            "objects": [{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "deployer"}}],
        },
        namespaces=0,
    )
    (name,) = team.namespaces = [unique("pr-")]
    values = f"replicaCount=2,imagePullSecrets[0].name={pull},serviceAccount.create=false"
    output(ci.helm("create", tmp_path / "shop"))
    install = ("install", "shop", tmp_path / "shop", "--namespace", name, "--create-namespace")
    output(ci.helm(*install, "--set", f"{values},serviceAccount.name=deployer"))

    pods = wait_for_ready_pods(team, 2)
    assert [each["spec"]["imagePullSecrets"] for each in pods] == [[{"name": pull}]] * 2
    copied = output(
        ci.kubectl("get", "secret", pull, "-n", name, "-o", r"jsonpath={.data.\.dockerconfigjson}")
    )
    assert base64.b64decode(copied) == b'{"auths": {}}'
    assert admin.get(SERVICE_ACCOUNTS, "deployer", name)
    namespace = admin.get(NAMESPACES, name)
    assert (environment_of(namespace), EXPIRES in annotations_of(namespace)) == ("preview", True)
    generation = admin.get(DEPLOYMENTS, "shop", name)["metadata"]["generation"]

    output(ci.kubectl("annotate", "namespace", name, f"{STAY}=asleep"))
    settles_at(
        lambda: [(is_gated(each), "nodeName" in each["spec"]) for each in team.pods()], [(True, False)] * 2
    )
    output(ci.kubectl("annotate", "namespace", name, "--overwrite", f"{STAY}=awake"))
    wait_for_ready_pods(team, 2)
    assert admin.get(DEPLOYMENTS, "shop", name)["metadata"]["generation"] == generation

    # Shortening it here, and not from the start, keeps a slow machine from losing the namespace early.
    team.save(environments=team.spec["environments"] | {"preview": preview | {"expiresAfter": "10s"}})
    eventually(lambda: any(each["reason"] == "Expiring" for each in admin.items(EVENTS, name)))
    eventually(lambda: (found := admin.get(NAMESPACES, name)) is None or is_terminating(found))
