"""The gateway shows the classes that admission would allow."""

import json
from types import SimpleNamespace

import pytest

from tenants.cluster.resources import (
    CLAIMS,
    INGRESS_CLASSES,
    INGRESSES,
    PODS,
    PRIORITY_CLASSES,
    RUNTIME_CLASSES,
    STORAGE_CLASSES,
)
from tenants.labels import name_of
from tests.support.gateway import TABLE, account, events, output
from tests.support.objects import claim, named, pod, unique
from tests.support.platform import race

BACKEND = {"service": {"name": "web", "port": {"number": 80}}}
# For each kind: a class's body, and an object that uses a class.
KINDS = {
    STORAGE_CLASSES: (
        {"provisioner": "example.com/disk"},
        lambda namespace, name: (CLAIMS, claim(namespace, storageClassName=name)),
    ),
    INGRESS_CLASSES: (
        {"spec": {"controller": "example.com/proxy"}},
        lambda namespace, name: (
            INGRESSES,
            named(namespace, spec={"ingressClassName": name, "defaultBackend": BACKEND}),
        ),
    ),
    PRIORITY_CLASSES: ({"value": 1}, lambda namespace, name: (PODS, pod(namespace, priorityClassName=name))),
    RUNTIME_CLASSES: (
        {"handler": "runc"},
        lambda namespace, name: (PODS, pod(namespace, runtimeClassName=name)),
    ),
}
EACH_KIND = pytest.mark.parametrize("kind", KINDS, ids=lambda each: each.plural)


@pytest.fixture(scope="module")
def cast(platform):
    member, prefix = account(platform), unique("c")
    shown = [f"{prefix}-{each}" for each in ("default", "labelled", "matched", "named")]
    hidden = f"{prefix}-matched-not"
    for kind, (body, _) in KINDS.items():
        for name in (*shown, hidden):
            labels = {prefix: "yes"} if name == shown[1] else {}
            platform.admin.create(kind, {"metadata": {"name": name, "labels": labels}, **body})
    allowed = {
        "default": shown[0],
        "matchLabels": {prefix: "yes"},
        "allowedRegex": f"{prefix}-match..",
        "allowed": [shown[3], f"{prefix}-missing"],
    }
    rules = dict.fromkeys(("storageClasses", "priorityClasses", "runtimeClasses"), allowed)
    people = {"members": [member.subject | {"role": "view"}]}
    team = platform.team({**people, **rules, "ingressOptions": {"allowedClasses": allowed}}, 1)
    return SimpleNamespace(member=member, team=team, shown=shown, hidden=hidden, prefix=prefix)


@EACH_KIND
def test_kubectl_lists_the_classes_that_admission_allows(cast, kind):
    table = output(cast.member.kubectl("get", kind.plural, "--no-headers", "--chunk-size=3"))
    assert [line.split()[0] for line in table.splitlines()] == cast.shown
    assert cast.member.kubectl("auth", "can-i", "list", kind.plural).stdout == "yes\n"
    uses = [KINDS[kind][1](cast.team.namespaces[0], name) for name in (*cast.shown, cast.hidden)]
    *errors, refusal = race([lambda use=use: cast.team.owner.dry_run(*use) for use in uses])
    assert errors == [None] * len(cast.shown)
    assert "is not allowed" in str(refusal)


def test_a_hidden_class_and_a_missing_one_are_both_forbidden(cast):
    kubectl = cast.member.kubectl
    assert "example.com/disk" in output(kubectl("get", "storageclass", cast.shown[1]))
    assert kubectl("auth", "can-i", "get", f"storageclass/{cast.shown[1]}").stdout == "yes\n"
    for name in (cast.hidden, f"{cast.prefix}-missing"):
        assert 'cannot get resource "storageclasses"' in kubectl("get", "storageclass", name).stderr
        assert kubectl("auth", "can-i", "get", f"storageclass/{name}").stdout == "no\n"
    assert (
        'cannot delete resource "storageclasses"' in kubectl("delete", "storageclass", cast.shown[1]).stderr
    )


def test_selectors_and_rows_without_objects_show_no_more(cast):
    path = STORAGE_CLASSES.path()
    assert cast.member.names(path, labelSelector=cast.prefix) == [cast.shown[1]]
    assert cast.member.names(path, fieldSelector=f"metadata.name={cast.hidden}") == []
    _, table = cast.member.ask(path, headers=TABLE, includeObject="None")
    assert [row["cells"][0] for row in table["rows"]] == cast.shown


def test_without_a_rule_all_show_but_the_system_priority_classes_that_are_not_named(platform, cast):
    owner, path = account(platform), PRIORITY_CLASSES.path()
    assert owner.names(path) == []
    team = platform.team({"owners": [owner.subject]})
    everything = {name_of(each) for each in platform.admin.items(PRIORITY_CLASSES)}
    assert everything - set(owner.names(path)) == {"system-cluster-critical", "system-node-critical"}
    with owner.open(path, watch="true", fieldSelector="metadata.name=system-node-critical") as watch:
        team.save(priorityClasses={"allowed": ["system-node-critical"], "allowedRegex": "system-.*"})
        assert json.loads(watch.read())["object"]["code"] == 410
    assert owner.names(path) == ["system-node-critical"]


def test_in_a_watch_a_class_comes_and_goes_with_its_label(platform, cast):
    def label(name, labels):
        platform.admin.merge(STORAGE_CLASSES, name, {"metadata": {"labels": labels}})

    start = cast.member.ask(STORAGE_CLASSES.path())[1]["metadata"]["resourceVersion"]
    with cast.member.open(STORAGE_CLASSES.path(), watch="true", resourceVersion=start) as watch:
        for labels in ({"other": "x"}, {cast.prefix: "yes"}, {cast.prefix: None}, {"other": None}):
            label(cast.hidden, labels)
        label(cast.shown[0], {"other": "x"})
        seen = [next(events(watch)) for _ in range(3)]
    expected = [("ADDED", cast.hidden), ("DELETED", cast.hidden), ("MODIFIED", cast.shown[0])]
    assert [(kind, name_of(obj)) for kind, obj in seen] == expected
