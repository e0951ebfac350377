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
