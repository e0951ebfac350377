"""`--all-namespaces` through the gateway, and what `kubectl auth can-i` says of it."""

import json
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from portal.cli.sandbox.home import free_port
from tenants.cluster.resources import (
    CLUSTER_ROLE_BINDINGS,
    CONFIG_MAPS,
    DEFINITIONS,
    DEPLOYMENTS,
    NAMESPACES,
    NODES,
    PODS,
    ROLE_BINDINGS,
    ROLES,
    SECRETS,
    TENANTS,
    Resource,
)
from tenants.labels import name_of
from tests.support.gateway import TABLE, account, client_of, events, output
from tests.support.objects import named, pod, unique
from tests.support.waiting import eventually, settles_at
from worker.desired.objects import binding

ALL = CONFIG_MAPS.path()
METADATA = {"Accept": "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"}


@pytest.fixture(scope="module")
def cast(platform):
    """An owner of two tenants, people with less in the first, and someone else's tenant between them."""
    owner, viewer, limited, outsider = (account(platform) for _ in range(4))
    prefix = unique("a")
    first = platform.team({"owners": [owner.subject]}, 2, f"{prefix}a")
    other = platform.team(namespaces=1, name=f"{prefix}b")
    second = platform.team({"owners": [owner.subject]}, 1, f"{prefix}c")
    first.save(
        members=[limited.subject | {"role": "edit", "namespaces": first.namespaces[:1]}],
        additionalRoleBindings=[{"clusterRoleName": "view", "subjects": [viewer.subject]}],
    )
    owned = sorted(first.namespaces + second.namespaces)
    for namespace in owned + other.namespaces:
        platform.admin.create(SECRETS, named(namespace, "key"))
        for name in ("db", "web"):
            made = pod(namespace, name)
            made["metadata"]["labels"] = {"app": name}
            platform.admin.create(PODS, made)
    return SimpleNamespace(
        owner=owner, viewer=viewer, limited=limited, outsider=outsider, first=first, other=other, owned=owned
    )


@pytest.fixture
def mark(platform):
    """Makes ConfigMaps that only this test's selector picks."""
    label = unique("m")

    def make(namespace, **body):
        metadata = {"name": unique("x"), "namespace": namespace, "labels": {label: ""}}
        return place(platform.admin.create(CONFIG_MAPS, {"metadata": metadata, **body}))

    make.selector = {"labelSelector": label}
    return make


def place(obj):
    return obj["metadata"]["namespace"], name_of(obj)


def version(obj):
    return obj["metadata"]["resourceVersion"]


def listed(client, path, **query):
    status, listing = client.ask(path, **query)
    assert status == 200, listing
    return [place(each) for each in listing["items"]]


def rows(client, *arguments):
    table = output(client.kubectl("get", *arguments, "-A", "--no-headers"))
    return [tuple(line.split()[:2]) for line in table.splitlines()]


def watch(client, start, **options):
    return client.open(ALL, watch="true", allowWatchBookmarks="true", resourceVersion=start, **options)


def changes(stream, count):
    """The next events' places, and the version of the bookmark that follows the last of them."""
    found = []
    for kind, obj in events(stream):
        assert kind != "ERROR", obj
        if kind != "BOOKMARK":
            found.append(place(obj))
        elif len(found) >= count:
            return sorted(found), version(obj)
    raise AssertionError(f"the watch ended after {found}")


def expiry(stream):
    with stream:
        kind, last = list(events(stream))[-1]
    assert (kind, last["code"], last["reason"]) == ("ERROR", 410, "Expired")
    return last["message"]


def test_kubectl_shows_each_person_the_pods_of_their_own_namespaces(cast):
    def pods_in(namespaces):
        return [(namespace, name) for namespace in sorted(namespaces) for name in ("db", "web")]

    assert output(cast.owner.kubectl("get", "pods", "-A")).split()[:3] == ["NAMESPACE", "NAME", "READY"]
    assert rows(cast.owner, "pods") == rows(cast.owner, "pods", "--chunk-size=1") == pods_in(cast.owned)
    assert rows(cast.viewer, "pods") == pods_in(cast.first.namespaces)
    assert rows(cast.limited, "pods") == pods_in(cast.first.namespaces[:1])
    assert len(json.loads(output(cast.owner.kubectl("get", "pods", "-A", "-ojson")))["items"]) == 6


def test_a_custom_kind_shows_in_the_namespaces_where_rbac_allows_it(platform, cast):
    notes = Resource(f"{unique('g')}.example.com/v1", "notes", "Note")
    served = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    spec = {"group": notes.group, "scope": "Namespaced", "names": {"plural": "notes", "kind": "Note"}}
    platform.admin.create(DEFINITIONS, named("", notes.qualified, spec=spec | {"versions": [served]}))
    for namespace in cast.owned:
        eventually(lambda namespace=namespace: platform.admin.create(notes, named(namespace, "memo")))
    grant = binding("notes", [("User", cast.owner.subject["name"])])
    grant["roleRef"]["kind"] = ROLES.kind
    rule = {"apiGroups": [notes.group], "resources": ["notes"], "verbs": ["list"]}
    for namespace in cast.owned[1:]:
        platform.admin.create(ROLES, named(namespace, "notes", rules=[rule]))
        platform.admin.create(ROLE_BINDINGS, named(namespace, **grant))
    settles_at(lambda: rows(cast.owner, notes.qualified), [(each, "memo") for each in cast.owned[1:]])
    status, answer = cast.owner.ask(notes.path(), watch="true")
    assert (status, 'cannot watch resource "notes"' in answer["message"]) == (403, True)


def test_selectors_narrow_and_never_widen(cast):
    assert rows(cast.owner, "pods", "-l", "app=db") == [(each, "db") for each in cast.owned]
    mine, theirs = (f"metadata.namespace={each}" for each in (cast.owned[0], cast.other.namespaces[0]))
    assert listed(cast.owner, SECRETS.path(), fieldSelector=mine) == [(cast.owned[0], "key")]
    assert listed(cast.owner, SECRETS.path(), fieldSelector=theirs) == []
    for query in ({}, {"watch": "true"}):
        status, answer = cast.owner.ask(PODS.path(), fieldSelector="no=such", **query)
        assert (status, "field label not supported" in answer["message"]) == (400, True)


@pytest.mark.parametrize(
    ("who", "resource", "is_allowed"),
    [
        ("owner", SECRETS, True),
        ("owner", DEPLOYMENTS, True),
        ("owner", NODES, False),
        ("limited", SECRETS, True),
        ("viewer", PODS, True),
        ("viewer", SECRETS, False),
        ("viewer", TENANTS, True),
        ("outsider", PODS, False),
        ("outsider", NAMESPACES, True),
    ],
    ids=lambda each: getattr(each, "plural", None),
)
def test_can_i_agrees_with_what_then_happens(cast, who, resource, is_allowed):
    client = getattr(cast, who)
    for verb, query in (("list", {}), ("watch", {"watch": "true"})):
        said = client.kubectl("auth", "can-i", verb, resource.qualified, "-A").stdout
        assert said == ("yes\n" if is_allowed else "no\n")
        with client.open(resource.path(), **query) as answer:
            assert answer.status == (200 if is_allowed else 403)
            assert is_allowed or f'cannot {verb} resource "{resource.plural}"' in json.load(answer)["message"]


def test_can_i_says_yes_to_nothing_more(cast):
    def can(*question):
        return cast.owner.kubectl("auth", "can-i", *question).stdout.strip()

    assert can("list", "namespaces") == can("list", "pods", "-n", cast.owned[0]) == "yes"
    assert can("list", "pods", "-n", cast.other.namespaces[0]) == "no"
    assert can("delete", "pods", "-A") == can("get", "pods", "-A") == can("delete", "namespaces") == "no"
    assert [TENANTS.qualified, "[]", "[]", "[list", "watch]"] in map(str.split, can("--list").splitlines())
    status, answer = cast.owner.ask(SECRETS.path(), "DELETE")
    assert (status, "cannot deletecollection" in answer["message"]) == (403, True)


def test_pages_are_full_and_from_one_moment(cast, mark):
    before = sorted(mark(each) for each in cast.owned for _ in range(3))
    pages = [cast.owner.ask(ALL, limit=2, **mark.selector)[1]]
    late = sorted(mark(each) for each in cast.owned)
    while token := pages[-1]["metadata"].get("continue"):
        pages.append(cast.owner.ask(ALL, limit=2, **mark.selector, **{"continue": token})[1])
    assert [place(each) for page in pages for each in page["items"]] == before
    assert [len(page["items"]) for page in pages] == [2, 2, 2, 2, 1]
    (start,) = set(map(version, pages))
    assert (
        listed(cast.owner, ALL, resourceVersion=start, resourceVersionMatch="Exact", **mark.selector)
        == before
    )
    with watch(cast.owner, start, **mark.selector) as stream:
        assert changes(stream, 3)[0] == late
    status, answer = cast.owner.ask(ALL, **{"continue": "nonsense"})
    assert (status, answer["message"]) == (400, "continue key is not valid")


def test_a_namespace_with_more_than_fits_in_memory_at_once_is_listed_whole(cast, mark):
    made = sorted(mark(cast.owned[0], data={"x": "x" * 10**6}) for _ in range(5))
    assert listed(cast.owner, ALL, **mark.selector) == made


def test_an_informer_that_is_cut_off_again_and_again_gets_each_event_once(cast, mark):
    start = version(cast.owner.ask(ALL, resourceVersion="0", limit=500, **mark.selector)[1])
    # The oldest events are in the namespace whose watch opens last.
    made = [mark(each) for each in (*cast.other.namespaces, *reversed(cast.owned)) for _ in range(2)][2:]
    seen = []
    while len(seen) < len(made):
        with watch(cast.owner, start, **mark.selector) as stream:
            more, start = changes(stream, 1)
        seen += more
    assert sorted(seen) == sorted(made)
    with watch(cast.owner, start, timeoutSeconds=1, **mark.selector) as stream:
        assert {kind for kind, _ in events(stream)} <= {"BOOKMARK"}
    assert listed(cast.owner, ALL, resourceVersion=start, **mark.selector) == sorted(made)


def test_a_watch_from_an_objects_version_must_list_again(cast):
    obj = cast.owner.ask(PODS.path())[1]["items"][0]
    assert "resumes only from its list's version or a bookmark's" in expiry(watch(cast.owner, version(obj)))


@pytest.mark.parametrize(("headers", "kind"), [({}, "ConfigMap"), (METADATA, "PartialObjectMetadata")])
def test_a_watch_list_marks_the_end_of_all_namespaces_objects_once(cast, mark, headers, kind):
    made = sorted(mark(each) for each in cast.owned)
    options = {"sendInitialEvents": "true", "resourceVersionMatch": "NotOlderThan", **mark.selector}
    with watch(cast.owner, "", headers=headers, **options) as stream:
        *initial, (_, end) = (next(events(stream)) for _ in range(len(made) + 1))
        assert [(obj["kind"], place(obj)) for _, obj in initial] == [(kind, each) for each in made]
        assert (end["kind"], end["metadata"]["annotations"]) == (kind, {"k8s.io/initial-events-end": "true"})
        later = mark(cast.owned[1])
        assert not any("annotations" in next(events(stream))[1]["metadata"] for _ in range(2))
    with watch(cast.owner, version(end), **mark.selector) as stream:
        assert changes(stream, 1)[0] == [later]


@pytest.mark.parametrize("start", ["from a list", "with what is there", "now"])
def test_a_watch_of_tables_starts_with_the_columns_and_has_no_bookmarks_unasked(cast, mark, start):
    earlier = mark(cast.owned[0])
    query = {
        "from a list": {"resourceVersion": version(cast.owner.ask(ALL, **mark.selector)[1])},
        "with what is there": {},
        "now": {"sendInitialEvents": "false", "resourceVersionMatch": "NotOlderThan"},
    }[start]
    # The API server indents its answers to curl.
    headers = TABLE | {"User-Agent": "curl/8"}
    with cast.owner.open(ALL, headers=headers, watch="1", **query, **mark.selector) as stream:
        made = [mark(each) for each in cast.owned] + ([] if query else [earlier])
        tables = [next(events(stream))[1] for _ in made]
    assert tables[0]["columnDefinitions"][0]["name"] == "Name"
    assert sorted(place(table["rows"][0]["object"]) for table in tables) == sorted(made)


def test_kubectl_watches_a_namespace_that_appears_and_is_told_when_one_goes(platform, mark):
    owner = account(platform)
    team = platform.team({"owners": [owner.subject]})
    assert "No resources found" in owner.kubectl("get", "pods", "-A").stderr
    without = version(owner.ask(ALL)[1])
    with watch(owner, without, **mark.selector) as stream:
        first = mark(*team.add_namespaces(1))
        found, resumed = changes(stream, 1)
    assert found == [first]
    with watch(owner, resumed, timeoutSeconds=1, **mark.selector) as stream:
        assert {kind for kind, _ in events(stream)} <= {"BOOKMARK"}
    assert "your namespaces or your roles in them have changed" in expiry(watch(owner, without))

    selector = mark.selector["labelSelector"]
    with owner.running("get", "configmaps", "-A", "-w", "--no-headers", "-l", selector) as kubectl:
        assert tuple(kubectl.stdout.readline().split()[:2]) == first
        adopted = name_of(platform.admin.create_namespace(unique("plain")))
        second = mark(adopted)
        platform.admin.merge(NAMESPACES, adopted, {"metadata": {"labels": team.label}})
        assert tuple(kubectl.stdout.readline().split()[:2]) == second
        platform.admin.remove(NAMESPACES, named("", adopted))
        assert "list again" in kubectl.stdout.read()
    assert listed(owner, ALL, **mark.selector) == [first]


def test_a_watch_of_secrets_ends_when_its_member_is_lowered_to_view(platform):
    member = account(platform)
    team = platform.team({"members": [member.subject | {"role": "edit"}]}, 1)
    stream = member.open(SECRETS.path(), watch="true")
    team.save(members=[member.subject | {"role": "view"}])
    assert "your roles in them have changed" in expiry(stream)
    eventually(lambda: 'cannot list resource "secrets"' in member.ask(SECRETS.path())[1]["message"])


def test_an_informer_that_gains_the_whole_cluster_is_told_to_list_again(platform):
    member = account(platform)
    platform.team({"members": [member.subject | {"role": "view"}]}, 1)
    start = version(member.ask(ALL)[1])
    platform.admin.create(
        CLUSTER_ROLE_BINDINGS, named("", **binding("view", [("User", member.subject["name"])]))
    )
    eventually(lambda: "kube-system" in dict(listed(member, ALL)))
    status, answer = member.ask(ALL, resourceVersion=start)
    assert (status, answer["reason"]) == (410, "Expired")
    status, answer = member.ask(ALL, watch="true", resourceVersion=start)
    assert (status, answer["reason"]) == (410, "Expired")


def test_past_a_limit_the_refusal_names_it(sandbox, cast):
    port = free_port()
    owner, viewer, limited = (
        client_of(sandbox, each.token, f"https://127.0.0.1:{port}")
        for each in (cast.owner, cast.viewer, cast.limited)
    )

    def refusal(client):
        with watch(client, "") as answer:
            assert (answer.status, answer.getheader("Retry-After")) == (429, "1")
            return json.load(answer)["message"]

    with sandbox.another("gateway", f"--port={port}", gateway_max_namespaces=2, gateway_max_watches=4):
        eventually(lambda: listed(viewer, PODS.path()))
        reason = "you have 3 namespaces, and Allotment's gateway reads at most 2"
        assert reason in owner.kubectl("get", "pods", "-A").stderr
        assert owner.kubectl("auth", "can-i", "list", "pods", "-A").stdout.startswith(f"no - {reason}")
        with ExitStack() as held:
            for client in (viewer, limited, limited):
                assert held.enter_context(watch(client, "")).status == 200
            assert "allows one user 2 namespaces in open watches" in refusal(viewer)
            assert len(listed(viewer, PODS.path())) == 4
        eventually(lambda: watch(viewer, "").status == 200)
