"""Runs a reconciler after each change to its caches, and every second for whatever has become due."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tenants.cluster.cache import Cache
from tenants.cluster.errors import ClusterError, ConflictError, NotFoundError
from tenants.labels import Object

log = logging.getLogger(__name__)

_PERIOD_SECONDS = 1


@contextmanager
def retried_later(subject: str) -> Iterator[None]:
    """A failure with one object must not hold up the others. The next pass tries it again."""
    try:
        yield
    except (ConflictError, NotFoundError):
        pass  # the cache is behind
    except ClusterError as error:
        log.warning("cannot write %s: %s", subject, error)
    except Exception:
        log.exception("cannot simulate %s", subject)


def start_loop(reconcile: Callable[[], None], *caches: Cache[Object]) -> None:
    changed = threading.Event()

    def run() -> None:
        for cache in caches:
            cache.synced.wait()
        while True:
            changed.clear()
            reconcile()
            changed.wait(_PERIOD_SECONDS)

    for cache in caches:
        cache.listeners.append(lambda _old, _new: changed.set())
        cache.start()
    threading.Thread(target=run, daemon=True).start()
