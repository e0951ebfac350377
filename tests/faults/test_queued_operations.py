"""Operations that queue up while Redis is unreachable. All the tests share one outage."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tenants.cluster.resources import NAMESPACES, PODS, TENANTS
from tenants.labels import is_terminating, tenant_of
from tests.support.objects import pod, unique
from tests.support.waiting import eventually, settles_at

DONE = "done"
EXISTS, GONE, LEFT, TAKEN = "already exists", "no namespace|being deleted", "has left tenant", "is in tenant"
WITHDRAWN = "has since asked to move or release"

# Where the namespace begins, two operations, how each ends, and where the namespace is then.
PAIRS = [
    ("home", "create", "create", EXISTS, EXISTS, "home"),
    ("home", "create", "adopt", EXISTS, TAKEN, "home"),
    ("home", "create", "delete", EXISTS, DONE, "nowhere"),
    ("home", "create", "move", EXISTS, DONE, "other"),
    ("home", "create", "release", EXISTS, DONE, "outside"),
    ("home", "adopt", "create", TAKEN, EXISTS, "home"),
    ("home", "adopt", "adopt", TAKEN, TAKEN, "home"),
    ("home", "adopt", "delete", TAKEN, DONE, "nowhere"),
    ("home", "adopt", "move", TAKEN, DONE, "other"),
    ("home", "adopt", "release", TAKEN, DONE, "outside"),
    ("kept", "delete", "create", DONE, EXISTS, "nowhere"),
    ("kept", "delete", "adopt", DONE, GONE, "nowhere"),
    ("home", "delete", "delete", DONE, GONE, "nowhere"),
    ("home", "delete", "move", WITHDRAWN, DONE, "other"),
    ("home", "delete", "release", WITHDRAWN, DONE, "outside"),
    ("home", "move", "create", DONE, EXISTS, "other"),
    ("home", "move", "adopt", DONE, TAKEN, "other"),
    ("home", "move", "delete", DONE, LEFT, "other"),
    ("home", "move", "move", DONE, LEFT, "other"),
    ("home", "move", "release", DONE, LEFT, "other"),
    ("home", "release", "create", DONE, EXISTS, "outside"),
    ("home", "release", "adopt", DONE, DONE, "home"),
    ("home", "release", "delete", DONE, LEFT, "outside"),
    ("home", "release", "move", DONE, LEFT, "outside"),
    ("home", "release", "release", DONE, LEFT, "outside"),
    ("nowhere", "create", "create", DONE, EXISTS, "home"),
    ("nowhere", "create", "adopt", DONE, TAKEN, "home"),
    ("nowhere", "adopt", "create", GONE, DONE, "home"),
    ("outside", "adopt", "adopt", DONE, TAKEN, "home"),
    ("outside", "create", "adopt", EXISTS, DONE, "home"),
]
# The same for a tenant: its namespaces at first, two operations, how each ends, and whether it stays.
TENANT_PAIRS = [
    (0, "delete-tenant", "delete-tenant", DONE, "has been deleted", False),
    (0, "delete-tenant", "create", DONE, "has been deleted", False),
    (0, "create", "delete-tenant", DONE, "still has namespaces", True),
    (1, "release", "delete-tenant", DONE, DONE, False),
    (1, "delete-tenant", "move", "still has namespaces", DONE, True),
    (0, "switch", "switch", DONE, "is already manifest", True),
    (0, "switch", "delete-tenant", DONE, "managed by a manifest", True),
    (0, "delete-tenant", "switch", DONE, "has been deleted", False),
]


def submit(platform, kind, tenant, namespace, other):
    method, path, body = {
        "create": ("POST", "namespaces/", {"name": namespace}),
        "adopt": ("POST", "adoptions/", {"names": [namespace]}),
        "delete": ("DELETE", f"namespaces/{namespace}/", None),
        "move": ("POST", f"namespaces/{namespace}/move/", {"destination": other}),
        "release": ("POST", f"namespaces/{namespace}/release/", None),
        "delete-tenant": ("DELETE", "", None),
        "switch": ("PUT", "source/", {"source": "manifest"}),
    }[kind]
    answer = platform.api(method, f"tenants/{tenant}/{path}", json=body)
    assert answer.ok, answer.text
    (operation,) = answer.json().get("results", [answer.json()])
    assert operation["state"] == "waiting"
    return operation["id"]


def assert_outcomes(platform, operations, expected):
    for operation_id, words in zip(operations, expected, strict=True):
        path = f"operations/{operation_id}/"
        eventually(lambda path=path: platform.api("GET", path).json()["state"] != "waiting", 120)
        ended = platform.api("GET", path).json()
        assert any(each in (ended["message"] or ended["state"]) for each in words.split("|")), ended


def prepare(platform, home, start):
    name = unique("n")
    if start != "nowhere":
        # A finalizer of someone else's keeps the name taken after a deletion.
        more = {"finalizers": ["example.com/keep"]} if start == "kept" else {}
        platform.admin.create_namespace(name, None if start == "outside" else home.label, **more)
    if start in ("home", "kept"):
        home.namespaces.append(name)
    return name


@pytest.fixture(scope="module")
def outage(platform, sandbox):
    home, other, leaving = platform.team(), platform.team(), platform.team(namespaces=3)
    cases = {pair: (home.name, prepare(platform, home, pair[0])) for pair in PAIRS}
    for pair in TENANT_PAIRS:
        team = platform.team(namespaces=pair[0])
        cases[pair] = (team.name, *(team.namespaces or [unique("n")]))
    home.wait_until_ready(120)
    pods = [leaving.owner.create(PODS, pod(name)) for name in leaving.namespaces[:2]]
    assert platform.api("POST", f"tenants/{leaving.name}/offboarding/", json={"disposition": "delete"}).ok

    def submit_both(pair):
        return [submit(platform, kind, *cases[pair], other.name) for kind in pair[1:3]]

    with sandbox.frozen("redis"), ThreadPoolExecutor(8) as pool:
        rescues = [
            submit(platform, kind, leaving.name, name, other.name)
            for kind, name in zip(("move", "release"), leaving.namespaces, strict=False)
        ]
        operations = dict(zip(cases, pool.map(submit_both, cases), strict=True))
        sandbox.shell(
            f"Offboarding.objects.filter(tenant__name='{leaving.name}').update(due_at='2000-01-01 00:00Z')"
        )

    def place_of(name):
        found = platform.admin.get(NAMESPACES, name)
        places = {home.name: "home", other.name: "other", None: "outside"}
        return "nowhere" if found is None or is_terminating(found) else places[tenant_of(found)]

    return SimpleNamespace(
        cases=cases, operations=operations, place_of=place_of, leaving=leaving, rescues=rescues, pods=pods
    )


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: "-".join(pair[:3]))
def test_two_operations_on_a_namespace(platform, outage, pair):
    assert_outcomes(platform, outage.operations[pair], pair[3:5])
    assert outage.place_of(outage.cases[pair][1]) == pair[5]


@pytest.mark.parametrize("pair", TENANT_PAIRS, ids=lambda pair: "-".join(pair[1:3]))
def test_two_operations_on_a_tenant(platform, outage, pair):
    assert_outcomes(platform, outage.operations[pair], pair[3:5])
    assert bool(platform.admin.get(TENANTS, outage.cases[pair][0])) is pair[5]


def test_offboarding_spares_namespaces_moved_or_released_in_its_grace_period(platform, outage):
    assert_outcomes(platform, outage.rescues, [DONE, DONE])
    settles_at(lambda: platform.api("GET", f"tenants/{outage.leaving.name}/").status_code, 404, 120)
    assert list(map(outage.place_of, outage.leaving.namespaces)) == ["other", "outside", "nowhere"]
    for each in outage.pods:
        assert platform.admin.get(PODS, each["metadata"]["name"], each["metadata"]["namespace"])
    entries = platform.api("GET", "audit/", params={"tenant": outage.leaving.name}).json()["results"]
    deleted = [each["target"] for each in entries if each["action"] == "deleted namespace"]
    assert deleted == outage.leaving.namespaces[2:]
