"""What a tenant that has only an owner cannot do to the others, or to the cluster."""

import subprocess
from pathlib import Path

import pytest

from portal.cli.sandbox.services import ALLOTMENT
from tenants.cluster import resources as kinds
from tenants.cluster.resources import Resource
from tenants.labels import POD_SECURITY_ENFORCE, TENANT, labels_of
from tests.support.break_glass import break_glass
from tests.support.commands import command_in
from tests.support.objects import named, pod, service, unique, user
from tests.support.platform import eventually_refused, refused
from tests.support.rules import define, gateway, install_gateway_api, pod_of
from tests.support.waiting import eventually
from worker.desired.objects import binding
from worker.install.probe import is_openshift

RESERVED = "is reserved for someone else"
PRIVILEGED = {"securityContext": {"privileged": True}}


@pytest.fixture(scope="module")
def oil(platform):
    return platform.team(namespaces=1)


@pytest.fixture(scope="module")
def gas(platform):
    return platform.team(namespaces=1)


def level_of(team, index=0):
    return labels_of(team.platform.admin.get(kinds.NAMESPACES, team.namespaces[index]))[POD_SECURITY_ENFORCE]


def dry_run_namespace(person, name, **metadata):
    return person.dry_run(kinds.NAMESPACES, {"metadata": {"name": name, **metadata}})


class TestPodSecurity:
    @pytest.mark.parametrize(
        "fields", [PRIVILEGED, {"spec": {"volumes": [{"name": "root", "hostPath": {"path": "/"}}]}}]
    )
    def test_a_pod_cannot_reach_its_node(self, oil, fields):
        with refused('violates PodSecurity "baseline:latest"'):
            oil.owner.dry_run(kinds.PODS, pod_of(oil.namespaces[0], **fields))
        assert oil.owner.dry_run(kinds.PODS, pod_of(oil.namespaces[0]))

    def test_a_namespace_is_created_with_the_level(self, oil):
        assert labels_of(dry_run_namespace(oil.owner, unique("n")))[POD_SECURITY_ENFORCE] == "baseline"

    def test_only_an_explicit_level_goes_below_it(self, platform):
        team = platform.team({"podSecurity": {"level": "privileged"}}, 1)
        assert team.owner.dry_run(kinds.PODS, pod_of(team.namespaces[0], **PRIVILEGED))
        lifted = [{"rule": "podSecurity", "namespace": team.namespaces[0], "reason": "legacy"}]
        labelled = {"additionalMetadata": {"labels": {POD_SECURITY_ENFORCE: "privileged"}}}
        for change, level in (
            ({"exceptions": lifted}, "privileged"),
            ({"podSecurity": {"level": "restricted"}}, "baseline"),
            ({"exceptions": None}, "restricted"),
            ({"ruleModes": {"podSecurity": "Warn"}}, "baseline"),
            ({"podSecurity": None, "namespaceOptions": labelled}, "privileged"),
            ({"namespaceOptions": None}, "baseline"),
        ):
            team.save(**change)
            assert level_of(team) == level, change

    def test_the_default_does_not_lower_an_adopted_namespaces_own_level(self, platform):
        team = platform.team()
        for level in ("restricted", "privileged"):
            team.namespaces.append(unique("n"))
            made = platform.admin.create_namespace(team.namespaces[-1], {POD_SECURITY_ENFORCE: level})
            platform.admin.patch(kinds.NAMESPACES, made, {"metadata": {"labels": team.label}})
        team.wait_until_ready()
        assert (level_of(team, 0), level_of(team, 1)) == ("restricted", "baseline")


def test_system_priorities_and_external_ips_need_an_explicit_allow(platform):
    install_gateway_api(platform.admin)
    team = platform.team(namespaces=1)
    namespace, address = team.namespaces[0], "192.0.2.7"
    attempts = {
        'the priority class "system-node-critical" is reserved': (
            kinds.PODS,
            pod(namespace, priorityClassName="system-node-critical"),
        ),
        f'the external IP "{address}" is not allowed (allowed: none)': (
            kinds.SERVICES,
            service(namespace, externalIPs=[address]),
        ),
        f'the external IP "{address}"': (
            kinds.GATEWAYS,
            gateway(namespace, f"{unique('h')}.test", addresses=[{"value": address}]),
        ),
    }
    softened = {
        "priorityClasses": {"allowedRegex": ".*"},
        "ruleModes": {"priorityClasses": "Audit"},
        "exceptions": [{"rule": "serviceOptions", "namespace": namespace, "reason": "node ports"}],
    }
    for spec in ({}, softened):
        team.save(**spec)
        for reason, attempt in attempts.items():
            with refused(reason):
                platform.admin.dry_run(*attempt)
    team.save(
        priorityClasses={"allowed": ["system-node-critical"]},
        serviceOptions={"externalIPs": {"allowed": [address]}},
    )
    for attempt in attempts.values():
        assert platform.admin.dry_run(*attempt)


def test_an_allowing_regex_matches_the_whole_value(platform):
    required = {"requiredMetadata": {"labels": {"env": "dev|prod"}}}
    team = platform.team({"containerRegistries": {"allowedRegex": r"registry\.example\.com"}}, 1)
    assert team.owner.dry_run(kinds.PODS, pod_of(team.namespaces[0], image="registry.example.com/app"))
    for host in ("registry.example.com.other.example", "other-registry.example.com"):
        with refused(f"on {host} is not allowed"):
            team.owner.dry_run(kinds.PODS, pod_of(team.namespaces[0], image=f"{host}/app"))
    team.save(namespaceOptions=required, containerRegistries={"allowedRegex": r"\.example\.com$"})
    assert dry_run_namespace(team.owner, unique("n"), labels={"env": "prod"})
    with refused("the label env must match dev|prod"):
        dry_run_namespace(team.owner, unique("n"), labels={"env": "not-prod"})
    assert r"did you mean .*\.example\.com$?" in team.status()["notices"][0]


class TestNames:
    def test_a_name_belongs_to_the_tenant_with_the_longest_prefix(self, platform, oil, gas):
        europe = platform.team(name=f"{oil.name}-eu")
        for name in (gas.name, f"{gas.name}-prod", f"{europe.name}-prod"):
            with refused(f"the name {name} {RESERVED}"):
                dry_run_namespace(oil.owner, name)
            assert dry_run_namespace(platform.admin, name, labels=oil.label)
        with refused(RESERVED):
            oil.owner.dry_run(kinds.NAMESPACES, {"metadata": {"generateName": f"{gas.name}-"}})
        assert dry_run_namespace(europe.owner, f"{europe.name}-prod")
        for name in (f"{oil.name}-europe", f"{gas.name}prod", unique("n")):
            assert dry_run_namespace(oil.owner, name)

    def test_the_namespace_of_another_tenants_service_account_cannot_be_created(self, platform, oil):
        owners, members, subjects, groups = names = [unique("n") for _ in range(4)]
        account = "system:serviceaccount:{}:ci".format
        bound = [
            {"kind": "ServiceAccount", "name": "ci", "namespace": subjects},
            {"kind": "Group", "name": f"system:serviceaccounts:{groups}"},
        ]
        other = platform.team()
        oil.owner.create_namespace(owners)
        other.save(
            owners=[*other.spec["owners"], {"kind": "ServiceAccount", "name": account(owners)}],
            members=[user(account(members)) | {"role": "view"}],
            additionalRoleBindings=[{"clusterRoleName": "view", "subjects": bound}],
        )
        platform.admin.remove(kinds.NAMESPACES, named("", owners))
        eventually(lambda: platform.admin.get(kinds.NAMESPACES, owners) is None)
        for name in names:
            with refused(f"the name {name} {RESERVED}"):
                dry_run_namespace(oil.owner, name)
            assert dry_run_namespace(other.owner, name)

    @pytest.mark.parametrize("where", ["cluster", "platform", "another tenant"])
    def test_nor_one_that_a_binding_names(self, platform, oil, gas, where):
        name, own = unique("n"), f"{oil.name}-{unique('n')}"
        body = binding("view", [("User", f"system:serviceaccount:{each}:ci") for each in (name, own)])
        namespace = {"cluster": "", "platform": "default", "another tenant": gas.namespaces[0]}[where]
        kind = kinds.ROLE_BINDINGS if namespace else kinds.CLUSTER_ROLE_BINDINGS
        made = platform.admin.create(kind, named(namespace, **body))
        eventually_refused(f"the name {name} {RESERVED}", lambda: dry_run_namespace(oil.owner, name))
        if where == "another tenant":  # whose owner must not be able to take our own names away
            assert dry_run_namespace(oil.owner, own)
            assert dry_run_namespace(gas.owner, name)
        else:
            with refused(RESERVED):
                dry_run_namespace(oil.owner, own)
        platform.admin.remove(kind, made)
        eventually(lambda: dry_run_namespace(oil.owner, name))


@pytest.mark.parametrize(
    ("part", "key", "twin"),
    [
        ("labels", "control-plane", "control-plane-team"),
        ("labels", "kubernetes.azure.com/managedby", "example.com/managedby"),
        ("labels", "resource.kubernetes.io/admin-access", "app.kubernetes.io/name"),
        ("labels", "openshift.io/run-level", "run-level"),
        ("annotations", "openshift.io/sa.scc.uid-range", "notopenshift.io/range"),
        ("annotations", "field.cattle.io/projectId", "example.com/cattle.io"),
        ("annotations", "scheduler.alpha.kubernetes.io/defaultTolerations", "linkerd.io/inject"),
    ],
)
def test_owners_cannot_set_keys_that_grant_a_privilege(platform, oil, part, key, twin):
    with refused(f"the {part[:-1]} {key} is forbidden"):
        dry_run_namespace(oil.owner, unique("n"), **{part: {key: "false"}})
    with refused(f"the {part[:-1]} {key} is forbidden"):
        oil.owner.patch(kinds.NAMESPACES, oil.namespace(), {"metadata": {part: {key: "true"}}})
    assert oil.owner.patch(kinds.NAMESPACES, oil.namespace(), {"metadata": {part: {twin: "true"}}})
    assert dry_run_namespace(platform.admin, unique("n"), **{part: {key: "true"}})


def test_break_glass_gives_owners_no_way_into_another_tenant_or_out_of_their_own(platform, gas):
    team = platform.team({"namespaceOptions": {"additionalMetadata": {"labels": {"cost": "1"}}}}, 1)
    gas.save(members=[user(team.owner.username) | {"role": "admin"}])
    owner, own = team.owner, f"{team.name}-new"
    parent = {"apiVersion": "v1", "kind": "Node", "name": "n", "uid": "1"}
    with break_glass(platform):
        for key, value in (
            (POD_SECURITY_ENFORCE, None),
            (POD_SECURITY_ENFORCE, "privileged"),
            (f"{POD_SECURITY_ENFORCE}-version", "v1.0"),
            (TENANT, gas.name),
            (TENANT, None),
            ("control-plane", "true"),
            ("cost", "2"),
        ):
            with refused(f"owners cannot add, change or remove {key} on a namespace"):
                owner.patch(kinds.NAMESPACES, team.namespace(), {"metadata": {"labels": {key: value}}})
        with refused("cannot have ownerReferences"):
            owner.patch(kinds.NAMESPACES, team.namespace(), {"metadata": {"ownerReferences": [parent]}})
        assert owner.patch(kinds.NAMESPACES, team.namespace(), {"metadata": {"labels": {"mine": "x"}}})
        assert platform.admin.patch(
            kinds.NAMESPACES, team.namespace(), {"metadata": {"labels": {"runlevel": "2"}}}
        )

        for name, labels, reason in (
            (f"{gas.name}-new", gas.label, f"does not own a tenant named {gas.name}"),
            (f"{gas.name}-new", team.label, "a name that starts with that tenant's"),
            (f"{gas.name}-new", {}, f"needs the label {TENANT}"),
            (own, {TENANT: ""}, "does not own a tenant named"),
            (own, team.label | {POD_SECURITY_ENFORCE: "privileged"}, "owners cannot add"),
        ):
            with refused(reason):
                dry_run_namespace(owner, name, labels=labels)
        owner.create_namespace(own, team.label)
        eventually(lambda: owner.dry_run(kinds.PODS, pod_of(own)))
        with refused("violates PodSecurity"):
            owner.dry_run(kinds.PODS, pod_of(own, **PRIVILEGED))
        asked = platform.api("POST", f"tenants/{team.name}/namespaces/", json={"name": unique("n")})
        assert asked.status_code in (201, 202), asked.text


def test_a_selector_that_aks_adds_is_no_way_around_and_the_doctor_names_it(platform, oil):
    exemption = {"key": "control-plane", "operator": "NotIn", "values": ["true"]}

    def doctor():
        environment = platform.sandbox.environment("worker")
        return subprocess.run([*ALLOTMENT, "doctor"], env=environment, capture_output=True, text=True).stdout

    def edit(change):
        for resource in kinds.WEBHOOK_CONFIGURATIONS:
            live = platform.admin.get(resource, "allotment")
            assert live["metadata"]["annotations"]["admissions.enforcer/disabled"] == "true"
            selectors = [
                {
                    "op": "replace",
                    "path": f"/webhooks/{index}/namespaceSelector",
                    "value": {"matchExpressions": changed} if changed else {},
                }
                for index, entry in enumerate(live["webhooks"])
                for changed in [change(entry["namespaceSelector"].get("matchExpressions", []))]
            ]
            platform.admin.patch(resource, live, selectors, kind="json-patch")

    def label():
        oil.owner.patch(
            kinds.NAMESPACES, oil.namespace(), {"metadata": {"labels": {"control-plane": "true"}}}
        )

    assert "FAIL  selectors" not in doctor()
    edit(lambda expressions: [*expressions, exemption])
    try:
        eventually_refused("owners cannot add, change or remove control-plane", label)
        with refused("are reserved for the cluster's operators"):
            dry_run_namespace(oil.owner, unique("n"), labels={"control-plane": "true"})
        assert "FAIL  selectors: the namespaceSelector of" in doctor()
    finally:
        edit(lambda expressions: expressions[:-1])
    eventually_refused("the label control-plane is forbidden", label)


def test_it_does_not_install_on_openshift(platform, tmp_path):
    projects = Resource("project.openshift.io/v1", "projects", "Project")
    define(platform.admin, projects, "Cluster")
    try:
        eventually(lambda: is_openshift(platform.admin))
        done = command_in(tmp_path)("install", "--kubeconfig", platform.sandbox["kubeconfig"])
        assert (done.returncode, "OpenShift is not supported" in done.stderr) == (1, True)
    finally:
        platform.admin.remove(kinds.DEFINITIONS, named("", projects.qualified))
    eventually(lambda: not is_openshift(platform.admin))


def test_an_owner_installs_an_ordinary_helm_chart(platform, tmp_path):
    """`helm create` makes the chart that most others start from."""
    team = platform.team({"owners": [user("alice@example.com")]}, 1)
    sandbox, namespace = platform.sandbox, team.namespaces[0]

    def helm(*arguments):
        command = [Path(sandbox["bin"], "helm"), "--kubeconfig", sandbox["kubeconfigs"]["alice"], *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=90)
        assert done.returncode == 0, done.stderr
        return done.stderr

    helm("create", "shop")
    values = ("--set", "ingress.enabled=true", "--set", "autoscaling.enabled=true")
    assert "arning" not in helm("install", "shop", "./shop", "-n", namespace, *values)
    eventually(team.pods)
    helm("upgrade", "shop", "./shop", "-n", namespace, *values, "--set", "service.type=LoadBalancer")
    helm("uninstall", "shop", "-n", namespace)
    team.save(owners=None)
