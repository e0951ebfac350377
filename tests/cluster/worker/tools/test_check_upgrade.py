"""`allotment check-upgrade`, on namespaces that do not have the defaults yet."""

import re
import textwrap

import yaml

from enforcement.policy.impact.baseline import beyond_baseline
from tenants.cluster import resources as kinds
from tenants.labels import POD_SECURITY_ENFORCE, TENANT, name_of
from tenants.spec.merging import merged
from tests.support.commands import command_in
from tests.support.network_policies import reaches
from tests.support.objects import named, pod, quota, replicated, service, unique
from tests.support.platform import race
from tests.support.rules import ingress, marked, pod_of
from tests.support.waiting import eventually


def _context(**fields):
    return {"securityContext": fields}


PODS = [
    {},
    _context(privileged=True),
    _context(privileged=False, runAsUser=0, allowPrivilegeEscalation=True),
    _context(capabilities={"add": ["NET_ADMIN"]}),
    _context(capabilities={"add": ["NET_BIND_SERVICE", "CHOWN"]}),
    _context(seccompProfile={"type": "Unconfined"}),
    _context(seccompProfile={"type": "RuntimeDefault"}),
    _context(appArmorProfile={"type": "Unconfined"}),
    _context(seLinuxOptions={"type": "spc_t"}),
    _context(seLinuxOptions={"type": "container_t", "level": "s0"}),
    _context(seLinuxOptions={"user": "root"}),
    {"ports": [{"containerPort": 80, "hostPort": 80}]},
    {"ports": [{"containerPort": 80}]},
    {"livenessProbe": {"httpGet": {"port": 80}}},
    *({"spec": {field: True}} for field in ("hostNetwork", "hostPID", "hostIPC")),
    {"spec": {"volumes": [{"name": "v", "hostPath": {"path": "/"}}]}},
    {"spec": {"volumes": [{"name": "v", "nfs": {"server": "a", "path": "/"}}]}},
    {"spec": _context(sysctls=[{"name": "kernel.msgmax", "value": "1"}])},
    {"spec": _context(sysctls=[{"name": "net.ipv4.tcp_syncookies", "value": "1"}])},
    {"spec": {"initContainers": [{"name": "init", "image": "a", **_context(privileged=True)}]}},
]


def test_our_reading_of_baseline_is_the_api_servers(platform):
    namespace = name_of(platform.admin.create_namespace(unique("n"), {POD_SECURITY_ENFORCE: "baseline"}))
    eventually(lambda: platform.admin.dry_run(kinds.PODS, pod(namespace)))
    unconfined = {"container.apparmor.security.beta.kubernetes.io/app": "unconfined"}
    pods = [*(pod_of(namespace, **each) for each in PODS), marked(pod(namespace), annotations=unconfined)]
    errors = race([lambda each=each: platform.admin.dry_run(kinds.PODS, each) for each in pods])
    assert all("violates PodSecurity" in str(each) for each in errors if each)
    assert [bool(beyond_baseline(each)) for each in pods] == [each is not None for each in errors]


def section(output, tenant):
    return output.partition(f"Tenant {tenant}\n")[2].partition("\n\n")[0]


def suggested(text):
    spec = {}
    for block in re.findall(r"its spec [^\n]*:\n((?:    .*\n?)+)", text):
        spec = merged(spec, yaml.safe_load(textwrap.dedent(block)))
    return spec


def test_it_lists_what_would_be_refused_with_the_lines_that_keep_it_working(platform, tmp_path):
    admin, host = platform.admin, f"{unique('h')}.test"
    oil, gas, calm = platform.team(), platform.team(), platform.team()
    oil.save(containerRegistries={"allowedRegex": r"registry\.example\.com"})
    here, there, quiet = (name_of(admin.create_namespace(unique("n"))) for _ in range(3))
    template = pod_of(spec={"restartPolicy": "Never"}, **_context(privileged=True))["spec"]
    nightly = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": {"spec": template}}}}
    objects = [
        (kinds.WORKLOADS[3], named(here, "backup", spec=nightly)),
        (kinds.PODS, pod(here, "agent", priorityClassName="system-node-critical")),
        (kinds.PODS, marked(pod_of(here, image="registry.example.com:5000/app"), name="ported")),
        (kinds.SERVICES, service(here, "db", externalIPs=["192.0.2.9"])),
        (kinds.INGRESSES, ingress(here, host, name="shop")),
    ]
    closed = {"podSelector": {"matchLabels": {"app": "vault"}}}
    for kind, obj in (
        *objects,
        (kinds.NETWORK_POLICIES, named(here, spec=closed)),
        (kinds.INGRESSES, ingress("default", host, "/platform")),
        (kinds.CONFIG_MAPS, named(there, "settings", data={"url": f"postgres://db.{here}.svc:5432"})),
        (kinds.DEPLOYMENTS, replicated(quiet, "web", 0)),
    ):
        eventually(lambda kind=kind, obj=obj: admin.create(kind, obj))

    with platform.sandbox.frozen("worker"):  # so that the namespaces stay as 0.1.0 leaves them
        for team, name in ((oil, here), (gas, there), (calm, quiet)):
            admin.patch(kinds.NAMESPACES, named("", name), {"metadata": {"labels": team.label}})
            team.namespaces.append(name)
        flags = ("--kubeconfig", platform.sandbox["kubeconfig"], "--keep-traffic", "keep.yaml")
        done = command_in(tmp_path)("check-upgrade", *flags)

    said = section(done.stdout, oil.name)
    assert done.returncode == 1, done.stderr
    for line in (
        "CronJob backup would be refused: Pod Security baseline forbids privileged",
        'Pod agent would be refused: the priority class "system-node-critical"',
        'Pod ported would be refused: container app: the image "registry.example.com:5000/app"',
        'Service db would be refused: the external IP "192.0.2.9"',
        f'Ingress shop would be refused: the hostname "{host}"',
        f"traffic from {there} will be cut: ConfigMap {there}/settings names db.{here}",
    ):
        assert f"  {here}: {line}" in said
    assert section(done.stdout, calm.name).startswith(
        f"  note: other tenants will no longer reach the pods in {quiet}"
    )

    kept = [
        each
        for each in yaml.safe_load_all((tmp_path / "keep.yaml").read_text())
        if each["metadata"]["namespace"] == here
    ]
    oil.wait_until_ready()
    specs = [each["spec"] for each in admin.items(kinds.NETWORK_POLICIES, here)]
    specs += [admin.dry_run(kinds.NETWORK_POLICIES, each)["spec"] for each in kept]
    assert (reaches(specs, gas.label, {"app": "db"}), reaches(specs, gas.label, {"app": "vault"})) == (
        True,
        False,
    )
    assert {name_of(each) for each in oil.pods()} == {"agent", "ported"}

    oil.save(**merged(oil.spec, suggested(said)))
    assert oil.spec["networkPolicies"] == {"allowedTenants": [gas.name]}
    for kind, obj in (*objects, (kinds.PODS, named(here, spec=template))):
        assert oil.owner.dry_run(kind, marked(obj, name=unique("x")))
    assert "would be refused" not in section(command_in(tmp_path)("check-upgrade", *flags).stdout, oil.name)


def test_a_manifests_regex_is_not_migrated_so_it_says_what_to_commit(platform, tmp_path):
    admin, name = platform.admin, unique("t")
    namespace = name_of(admin.create_namespace(unique("n")))
    eventually(lambda: admin.create(kinds.PODS, pod(namespace, "web")))
    admin.create(
        kinds.TENANTS,
        named(
            "",
            name,
            spec={"containerRegistries": {"allowedRegex": r"\.example\.com$"}}
            | quota({"count/widgets.a.test": 1, "count/services.loadbalancers": 1}),
        ),
    )
    admin.patch(kinds.NAMESPACES, named("", namespace), {"metadata": {"labels": {TENANT: name}}})
    said = section(
        command_in(tmp_path)("check-upgrade", "--kubeconfig", platform.sandbox["kubeconfig"]).stdout, name
    )
    assert "Pod web would be refused" in said
    assert "adds widgets.a.test to the chart's countedKinds" in said
    assert "loadbalancers" not in said  # no such kind exists, so none is refused
    assert suggested(said) == {"containerRegistries": {"allowedRegex": r".*\.example\.com$"}}
