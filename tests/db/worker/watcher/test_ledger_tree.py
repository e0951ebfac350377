"""Which changes to a tenant make the watcher count its ancestors again."""

import threading
from types import SimpleNamespace

import pytest

from enforcement.ledger.writer import LedgerWriter, marker_for
from enforcement.policy.ancestors import with_all_ancestors
from tests.support.objects import quota, tenant
from worker.watcher.ledger.reflectors import SessionContext
from worker.watcher.ledger.tree import TreeWriter

OTHERS = [tenant({}, "free"), tenant(quota({"pods": 3}), "top"), tenant({"parent": "top"}, "middle")]
NAMES = ["oil", *(each.name for each in OTHERS)]


@pytest.mark.parametrize("has_restarted", [False, True])
@pytest.mark.parametrize(
    ("parents", "needs_count"),
    [
        (["top", "top"], False),
        (["middle", "middle"], False),
        (["top", "free"], False),
        ([None, "top"], True),
        (["free", "top"], True),
        (["free", "middle"], True),
        (["top", "free", "top"], True),
        (["top", None, "top"], True),
    ],
)
def test_a_tenant_that_joins_a_tree_has_its_new_ancestors_counted(redis, parents, needs_count, has_restarted):
    """Each parent is that of one generation. The ledger sees only the first and the last."""
    writer = LedgerWriter(redis)
    writer.claim()
    context = SessionContext(None, None, writer, threading.Event())
    tree = TreeWriter(context, SimpleNamespace(namespaces_of=lambda _: {"oil-dev"}))
    generations = [None]
    for number, parent in enumerate(parents, 1):
        previous = None if has_restarted else generations[-1]
        generations.append(tenant({"parent": parent}, "oil", number, previous))

    tree.step(with_all_ancestors([*OTHERS, generations[1]]).values(), writer.markers(NAMES))
    assert writer.swap_marker("top", "pods", "", marker_for(OTHERS[1]))
    tree.step(with_all_ancestors([*OTHERS, generations[-1]]).values(), writer.markers(NAMES))
    assert ("pods" not in writer.markers(NAMES)["top"]) == needs_count


@pytest.mark.parametrize(("top_under", "needs_count"), [("oil", True), ("level-2", True), ("level-1", False)])
def test_a_tree_that_was_a_cycle_or_too_deep_is_counted_again(redis, top_under, needs_count):
    """The spec of oil never changes, and top keeps its limit."""
    writer = LedgerWriter(redis)
    writer.claim()
    context = SessionContext(None, None, writer, threading.Event())
    tree = TreeWriter(context, SimpleNamespace(namespaces_of=lambda _: {"oil-dev"}))
    chain = [tenant({"parent": f"level-{n - 1}" if n else None}, f"level-{n}") for n in range(3)]
    others, top = [*chain, tenant({"parent": "top"})], None
    names = ["top", *(each.name for each in others)]
    for generation, parent in enumerate((None, top_under, None), 1):
        top = tenant(quota({"pods": 3}) | {"parent": parent}, "top", generation, top)
        tree.step(with_all_ancestors([*others, top]).values(), writer.markers(names))
        if generation == 1:
            assert writer.swap_marker("top", "pods", "", marker_for(top))
    assert ("pods" not in writer.markers(names)["top"]) == needs_count
