import base64
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from portal.cli.sandbox.home import free_port
from tenants.cluster.resources import (
    CONFIG_MAPS,
    NAMESPACES,
    PODS,
    SECRETS,
    SERVICE_ACCOUNTS,
    TENANTS,
    Resource,
)
from tenants.config import config
from tenants.labels import TENANT, labels_of, name_of, tenant_of
from tests.support.gateway import TABLE, account, client_of, output
from tests.support.objects import pod, quota, unique
from tests.support.waiting import eventually

APPLY = {"Content-Type": "application/apply-patch+yaml"}
BOTH = pytest.mark.parametrize("resource", [NAMESPACES, TENANTS], ids=lambda each: each.plural)


@pytest.fixture(scope="module")
def cast(platform):
    """An owner of two tenants, a member of one, and a tenant between them that is someone else's."""
    owner, member, outsider, prefix = account(platform), account(platform), account(platform), unique("g")
    members = [member.subject | {"role": "view"}]
    first = platform.team({"owners": [owner.subject], "members": members}, 2, f"{prefix}a")
    other = platform.team(namespaces=1, name=f"{prefix}b")
    second = platform.team({"owners": [owner.subject]}, 1, f"{prefix}c")
    owned = {NAMESPACES: sorted(first.namespaces + second.namespaces), TENANTS: [first.name, second.name]}
    return SimpleNamespace(
        owner=owner, member=member, outsider=outsider, first=first, other=other, second=second, owned=owned
    )


@pytest.fixture(scope="module")
def maker(platform):
    """An owner for the tests that add namespaces."""
    owner = account(platform)
    owner.team = platform.team(
        {"owners": [owner.subject], "forceTenantPrefix": True, **quota({"pods": "50"})}
    )
    owner.new_name = lambda: unique(f"{owner.team.name}-")
    return owner


@pytest.fixture(scope="module")
def admin(sandbox):
    return client_of(
        sandbox, json.loads(Path(sandbox["kubeconfig"]).read_text())["users"][0]["user"]["token"]
    )


def namespace(name, **labels):
    return json.dumps({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})


def first_column(table):
    return [line.split()[0] for line in table.splitlines()]


def test_kubectl_lists_only_the_callers_namespaces_and_tenants(cast):
    namespaces = output(cast.owner.kubectl("get", "namespaces"))
    assert namespaces.split()[:3] == ["NAME", "STATUS", "AGE"]
    assert first_column(namespaces)[1:] == cast.owned[NAMESPACES]
    tenants = output(cast.owner.kubectl("get", "tnt", "--chunk-size=1"))
    assert "NAMESPACE COUNT" in tenants
    assert first_column(tenants)[1:] == cast.owned[TENANTS]


def test_a_member_sees_their_tenant_and_an_outsider_nothing(cast):
    assert cast.member.names(NAMESPACES.path()) == sorted(cast.first.namespaces)
    assert cast.member.names(TENANTS.path()) == [cast.first.name]
    assert cast.outsider.names(NAMESPACES.path()) == cast.outsider.names(TENANTS.path()) == []


def test_an_additional_binding_shows_the_tenant_to_whom_it_names_and_not_to_everyone(sandbox, platform, cast):
    helper = account(platform)
    groups = [{"kind": "Group", "name": name} for name in ("system:authenticated", "system:serviceaccounts")]
    bindings = [{"clusterRoleName": "view", "subjects": [helper.subject, *groups]}]
    team = platform.team({"additionalRoleBindings": bindings}, 1)
    for plural, name in (("namespaces", team.namespaces[0]), ("tenants", team.name)):
        assert first_column(output(helper.kubectl("get", plural, "--no-headers"))) == [name]
        assert name in output(sandbox.kubectl("get", plural, name, "--as", helper.subject["name"]))
        assert "No resources found" in cast.outsider.kubectl("get", plural).stderr
    assert 'cannot get resource "tenants"' in cast.outsider.kubectl("get", "tnt", team.name).stderr
    assert cast.outsider.names(SERVICE_ACCOUNTS.path(team.namespaces[0])) == ["default"]
    team.save(additionalRoleBindings=None)
    assert helper.names(NAMESPACES.path()) == []
    assert 'cannot get resource "tenants"' in helper.kubectl("get", "tnt", team.name).stderr


def test_a_cluster_admin_sees_everything(cast, admin):
    assert {"kube-system", *cast.other.namespaces} <= set(admin.names(NAMESPACES.path()))
    assert cast.other.name in admin.names(TENANTS.path())


def test_the_sandboxs_people_have_kubeconfigs_through_the_gateway(sandbox):
    through = sandbox.kubectl("--kubeconfig", sandbox["gateway_kubeconfigs"]["bob"], "get", "namespaces")
    assert through.returncode == 0, through.stderr
    assert 'cannot list resource "namespaces"' in sandbox.kubectl("get", "namespaces", who="bob").stderr


def test_selectors_narrow_a_list_and_never_widen_it(cast):
    names, other = cast.owner.names, cast.other
    assert names(NAMESPACES.path(), labelSelector=f"{TENANT}={cast.second.name}") == cast.second.namespaces
    assert names(NAMESPACES.path(), labelSelector=f"{TENANT} in ({other.name})") == []
    assert names(NAMESPACES.path(), labelSelector=f"!{TENANT}") == []
    assert names(NAMESPACES.path(), fieldSelector=f"metadata.name={other.namespaces[0]}") == []
    assert names(TENANTS.path(), fieldSelector=f"metadata.name!={cast.first.name}") == [cast.second.name]
    assert names(TENANTS.path(), fieldSelector=f"metadata.name={other.name}") == []
    assert names(TENANTS.path(), labelSelector="no=such") == []
    status, answer = cast.owner.ask(NAMESPACES.path(), labelSelector=")")
    assert (status, answer["reason"]) == (400, "BadRequest")


@BOTH
def test_pages_are_full_and_tell_nothing_of_other_tenants(cast, resource):
    pages, token = [], ""
    while token or not pages:
        _, page = cast.owner.ask(resource.path(), limit=1, **{"continue": token})
        pages.append([name_of(each) for each in page["items"]])
        token = page["metadata"].get("continue", "")
        assert "remainingItemCount" not in page["metadata"]
        assert cast.other.name.encode() not in base64.urlsafe_b64decode(token + "==")
    assert [page for page in pages if page] == [[name] for name in cast.owned[resource]]
    status, answer = cast.owner.ask(resource.path(), limit=1, **{"continue": "nonsense"})
    assert status == 400
    assert "continue key is not valid" in answer["message"]


@BOTH
def test_a_watch_shows_only_the_callers_and_its_first_table_has_the_columns(platform, cast, resource):
    theirs = cast.other.name if resource == TENANTS else cast.other.namespaces[0]
    mine = cast.owned[resource][0]
    version = cast.owner.ask(resource.path())[1]["metadata"]["resourceVersion"]
    with cast.owner.open(resource.path(), headers=TABLE, watch="true", resourceVersion=version) as watch:
        for name in (theirs, mine):
            platform.admin.merge(resource, name, {"metadata": {"labels": {"touched": unique("x")}}})
        table = json.loads(watch.readline())["object"]
    assert table["columnDefinitions"][0]["name"] == "Name"
    assert table["rows"][0]["cells"][0] in cast.owned[resource]


def test_every_watch_ends_when_access_does(platform):
    leaver, stayer, revoked = account(platform), account(platform), account(platform)
    team = platform.team({"owners": [each.subject for each in (leaver, stayer, revoked)]}, 1)
    filtered = [leaver.open(each.path(), watch="true") for each in (NAMESPACES, TENANTS)]
    by_name = leaver.open(TENANTS.path(), watch="true", fieldSelector=f"metadata.name={team.name}")
    kept, orphaned = (each.open(NAMESPACES.path(), watch="true") for each in (stayer, revoked))
    for watch in (*filtered, by_name, kept, orphaned):
        assert json.loads(watch.readline())["type"] == "ADDED"

    platform.admin.remove(SERVICE_ACCOUNTS, revoked.account)
    team.save(owners=[stayer.subject, revoked.subject])
    for watch in filtered:
        last = json.loads(watch.readlines()[-1])
        assert (last["type"], last["object"]["code"]) == ("ERROR", 410)
    by_name.read()
    orphaned.read()
    assert leaver.names(NAMESPACES.path()) == []
    (added,) = team.add_namespaces(1)
    with kept:
        assert any(name_of(json.loads(line)["object"]) == added for line in kept)


def test_service_accounts_of_one_name_in_two_namespaces_are_two_callers(platform):
    name = unique("deployer")
    listed, namesake = account(platform, name), account(platform, name, "kube-public")
    team = platform.team({"owners": [listed.subject]})
    assert listed.names(TENANTS.path()) == [team.name]
    assert namesake.names(TENANTS.path()) == []


@BOTH
@pytest.mark.parametrize(
    ("headers", "status", "reason"),
    [
        ({"Authorization": None}, 403, 'User "system:anonymous" cannot list'),
        ({"Authorization": "Bearer wrong"}, 401, "Unauthorized"),
        ({"Connection": "Authorization"}, 403, 'User "system:anonymous" cannot list'),
        ({"Authorization": None, "X-Remote-User": "cluster-admin"}, 403, 'User "system:anonymous"'),
        ({"Impersonate-User": "cluster-admin"}, 403, "cannot impersonate"),
        ({"Impersonate-User": "x", "Impersonate-Group": "system:masters"}, 403, "cannot impersonate"),
    ],
)
def test_the_api_server_alone_decides_who_is_calling(cast, resource, headers, status, reason):
    assert cast.owner.names(resource.path()) == cast.owned[resource]
    found, answer = cast.owner.ask(resource.path(), headers=headers)
    assert found == status
    assert reason in answer["message"]


def test_an_admin_who_impersonates_someone_sees_what_they_would(cast, admin):
    for person, tenants in ((cast.owner, cast.owned[TENANTS]), (cast.member, [cast.first.name])):
        seen = output(admin.kubectl("get", "tnt", "--no-headers", "--as", person.subject["name"]))
        assert first_column(seen) == tenants


@pytest.mark.parametrize(
    "path",
    [
        "/api/v1/%6eamespaces",
        "/api/v1%2Fnamespaces",
        "/api/v1/namespaces/",
        "//api/v1/namespaces",
        "/api/v1/watch/namespaces",
        "/api/v1/namespaces/{mine}/../{theirs}/secrets",
        "/api/v1/namespaces/{mine}%2F..%2F{theirs}/secrets",
        "/api/v1/namespaces/missing%2F..%2F{theirs}/secrets",
        "/apis/allotment.dev/v1/%74enants",
    ],
)
def test_an_odd_path_gets_what_the_api_server_itself_would_answer(sandbox, cast, path):
    target = path.format(mine=cast.first.namespaces[0], theirs=cast.other.namespaces[0])
    server = json.loads(Path(sandbox["kubeconfig"]).read_text())["clusters"][0]["cluster"]["server"]
    with cast.owner.open(target) as ours, client_of(sandbox, cast.owner.token, server).open(target) as native:
        assert (ours.status, ours.read()) == (native.status, native.read())
    assert ours.status != 200


def test_the_gateways_account_can_neither_write_nor_impersonate(platform):
    name = config().service_account("gateway")
    assert platform.may(name, "list", NAMESPACES)
    for verb in ("create", "update", "patch", "delete"):
        assert not any(platform.may(name, verb, each) for each in (NAMESPACES, TENANTS, PODS))
    for plural in ("users", "groups", "serviceaccounts"):
        assert not platform.may(name, "impersonate", Resource("v1", plural, ""))
    assert not platform.may(name, "list", SECRETS, config().namespace)
    assert not any(platform.may(name, "list", each) for each in (PODS, CONFIG_MAPS))


def test_a_missing_namespace_reads_as_not_found_to_owners_only(cast):
    for path in (NAMESPACES.path(name="missing"), SECRETS.path("missing", "x")):
        status, answer = cast.owner.ask(path)
        assert (status, answer["message"]) == (404, 'namespaces "missing" not found')
        assert [each.ask(path)[0] for each in (cast.member, cast.outsider)] == [403, 403]
    assert (
        "No resources found in missing namespace"
        in cast.owner.kubectl("get", "deploy", "-n", "missing").stderr
    )
    status, answer = cast.owner.ask(SECRETS.path(cast.other.namespaces[0]))
    assert status == 403
    assert 'cannot list resource "secrets"' in answer["message"]


@pytest.mark.parametrize("flags", [(), ("--server-side",)], ids=["client-side", "server-side"])
def test_one_kubectl_apply_makes_a_namespace_and_a_pod_in_it(platform, maker, flags):
    name = maker.new_name()
    workload = json.dumps({"apiVersion": "v1", "kind": "Pod", **pod(name, "app")})
    for labels in ({"stage": "one", "extra": "x"}, {"stage": "two"}):
        files = f"{namespace(name, **labels)}\n{workload}"
        output(maker.kubectl("apply", *flags, "-f", "-", stdin=files))
        stored = platform.admin.get(NAMESPACES, name)
        assert {key: value for key, value in labels_of(stored).items() if "/" not in key} == labels
        assert tenant_of(stored) == maker.team.name
        assert platform.admin.get(PODS, "app", name)


def test_kubectl_create_and_delete_namespace_work(platform, maker):
    name = maker.new_name()
    output(maker.kubectl("create", "namespace", name))
    assert maker.names(SERVICE_ACCOUNTS.path(name)) == ["default"]
    output(maker.kubectl("delete", "namespace", name))
    assert platform.admin.get(NAMESPACES, name) is None


@pytest.mark.parametrize("command", [("install",), ("upgrade", "--install")], ids=" ".join)
def test_helm_creates_its_namespace_the_first_time(platform, maker, tmp_path, command):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: app, version: 1.0.0}")
    (tmp_path / "templates" / "a.yaml").write_text(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n"
    )
    name = maker.new_name()
    for release in ("first", "second"):
        output(maker.helm(*command, release, tmp_path, "--namespace", name, "--create-namespace"))
        assert platform.admin.get(CONFIG_MAPS, release, name)


@pytest.mark.parametrize("flags", [(), ("--server-side",)], ids=["client-side", "server-side"])
def test_a_dry_run_makes_nothing_and_a_refusal_keeps_its_words(platform, maker, flags):
    name = maker.new_name()
    dry_ran = maker.kubectl("apply", *flags, "--dry-run=server", "-f", "-", stdin=namespace(name))
    assert (dry_ran.returncode, dry_ran.stderr) == (0, "")
    assert platform.admin.get(NAMESPACES, name) is None
    refusal = maker.kubectl("apply", *flags, "-f", "-", stdin=namespace("unprefixed")).stderr
    assert f"tenant {maker.team.name}: " in refusal
    assert f"{maker.team.name}-unprefixed" in refusal


def test_an_apply_creates_only_the_missing_namespace_that_its_url_names(cast, maker):
    def apply(in_url, in_body):
        return maker.ask(
            NAMESPACES.path(name=in_url), "PATCH", APPLY, namespace(in_body), fieldManager="test"
        )

    name, theirs = maker.new_name(), cast.other.namespaces[0]
    status, answer = apply(name, maker.new_name())
    assert status == 400
    assert f"the name in the URL ({name})" in answer["message"]
    status, answer = apply(theirs, theirs)
    assert status == 403
    assert 'cannot patch resource "namespaces"' in answer["message"]
    assert [apply(name, name)[0] for _ in range(2)] == [201, 200]


def test_a_create_that_cannot_be_provisioned_in_time_succeeds_with_a_warning(sandbox, maker):
    port = free_port()
    impatient = client_of(sandbox, maker.token, f"https://127.0.0.1:{port}")
    with sandbox.another("gateway", f"--port={port}", gateway_wait_seconds=0.3):
        eventually(lambda: impatient.names(TENANTS.path()))
        with sandbox.frozen("worker"):
            created = impatient.kubectl("create", "namespace", maker.new_name())
    assert "created" in output(created)
    assert "is not ready for use yet" in created.stderr
