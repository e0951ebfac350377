from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from tenants.cluster.resources import PODS
from tests.support.objects import pod
from tests.support.waiting import eventually

_CLIENTS = 3


def start_pod(who, namespace):
    """Dry runs first: a real create that the native quota refuses would hold a reservation for a while."""
    eventually(lambda: who.dry_run(PODS, pod(namespace)))
    return eventually(lambda: who.create(PODS, pod(namespace)))


@contextmanager
def unbroken_traffic(team):
    """The owner keeps sending pods through the webhook meanwhile, and not one may fail."""
    stopping = Event()

    def client():
        sent = 0
        while not stopping.wait(0.02):
            team.owner.dry_run(PODS, pod(team.namespaces[0]))
            sent += 1
        return sent

    with ThreadPoolExecutor(_CLIENTS) as pool:
        clients = [pool.submit(client) for _ in range(_CLIENTS)]
        try:
            yield
        finally:
            stopping.set()
        assert all(each.result() > 0 for each in clients)
