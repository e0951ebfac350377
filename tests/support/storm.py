"""Load for the fault tests: clients that keep asking for more pods than a tenant's quota allows."""

import base64
import json
import logging
import random
from collections import deque
from contextlib import suppress
from threading import Event, Thread

import requests

from tenants.cluster.errors import ClusterError, NotFoundError
from tenants.cluster.resources import PODS
from tests.support.objects import pod, quota, unique, user
from tests.support.platform import Team
from tests.support.waiting import eventually

LIMIT = 10
# Allotment must admit pods again this soon after a fault ends, without anyone's help.
RECOVERY_SECONDS = 60


class Department(Team):
    """A tenant whose pods include its descendants'. Their names start with its own, and it owns them all."""

    def __init__(self, platform, namespaces, children):
        super().__init__(platform, unique("t"))
        owned = {"owners": [user(self.owner.username)]}
        self.save(**owned, **quota({"pods": LIMIT}))
        self.all_namespaces = self.add_namespaces(namespaces)
        for number in range(children):
            spec = owned | {
                "parent": self.name,
                "resourceQuotas": {"guaranteed": {"pods": 0 if number else 1}},
            }
            self.all_namespaces += platform.team(spec, 1, f"{self.name}-{number}").namespaces

    def pods(self):
        return [pod for each in self.all_namespaces for pod in self.platform.admin.items(PODS, each)]


class Storm:
    """By default the race is between a tenant's own namespaces and a child with a guarantee."""

    def __init__(self, platform, clients=12, namespaces=2, children=1):
        self.platform = platform
        self.team = Department(platform, namespaces, children)
        self.admitted, self.refusals = [], []
        self.deleting = 0.6 / clients
        """The chance that a refused client deletes a pod."""
        # A child is not told how much its parent uses.
        self._when_full = f"used pods={LIMIT}" if namespaces else f"limited pods={LIMIT}. "
        listed = platform.admin.request("GET", PODS.path(self.team.all_namespaces[0]))
        self._since = int(listed["metadata"]["resourceVersion"])
        self._stopped = Event()
        self._threads = [Thread(target=self._client, args=(seed,), daemon=True) for seed in range(clients)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        self.wait_for_refusal(self._when_full)
        # Wait until the pods are stored: a fault could leave mere reservations in place until they expire.
        eventually(lambda: len(self.team.pods()) == LIMIT, RECOVERY_SECONDS)
        return self

    def __exit__(self, *error):
        self.stop()

    def stop(self):
        self._stopped.set()
        for thread in self._threads:
            thread.join()

    def _client(self, seed):
        """Creates pods, and now and then deletes one, so that the clients keep racing for free quota."""
        rng, owner = random.Random(seed), self.team.owner
        while not self._stopped.wait(rng.uniform(0, 0.2)):
            namespace = rng.choice(self.team.all_namespaces)
            try:
                self.admitted.append(owner.create(PODS, pod(namespace))["metadata"]["name"])
            except ClusterError as error:
                self.refusals.append(str(error))
                if "exceeded quota" in str(error) and rng.random() < self.deleting:
                    with suppress(ClusterError, IndexError):
                        owner.remove(PODS, rng.choice(owner.items(PODS, namespace)))
                elif "exceeded quota" not in str(error):
                    self._stopped.wait(0.3)

    def delete(self, pods):
        for each in pods:
            with suppress(NotFoundError):  # a client was quicker
                self.team.owner.remove(PODS, each)

    def wait_for_refusal(self, reason):
        start = len(self.refusals)
        eventually(lambda: any(reason in each for each in self.refusals[start:]))

    def wait_for_recovery(self):
        """Waits for four new pods, since a few may have been in flight, and for the limit to refuse one."""
        start = len(self.admitted)
        eventually(lambda: len(self.admitted) >= start + 4, RECOVERY_SECONDS)
        self.wait_for_refusal(self._when_full)

    def peak(self):
        """Stops the clients, and returns the most pods that existed at once. Logs each one over the limit."""
        self.stop()
        alive, peak, recent = set(), 0, deque(maxlen=8)
        for revision, action, name in self._history():
            (alive.discard if action == "removed" else alive.add)(name)
            recent.append(f"revision {revision}: {name} {action}, so {len(alive)} exist")
            if action == "created" and len(alive) > LIMIT:
                logging.getLogger(__name__).error("\n".join(recent))
            peak = max(peak, len(alive))
        return peak

    def _history(self):
        """Every write to the tenant's pods, read from etcd so that no cache can hide one."""
        ports = json.loads((self.platform.sandbox.folder / "state.json").read_text())["ports"]
        prefix = f"/registry/pods/{self.team.name}-"
        span = {"key": prefix, "range_end": prefix[:-1] + "."}
        query = {name: base64.b64encode(text.encode()).decode() for name, text in span.items()} | {
            "start_revision": self._since
        }
        last = self._write_last_event()
        url = f"http://127.0.0.1:{ports['etcd']}/v3/watch"
        with requests.post(url, json={"create_request": query}, stream=True, timeout=30) as response:
            for line in response.iter_lines(2**16):
                for event in json.loads(line)["result"].get("events", ()):
                    stored = event["kv"]
                    action = {None: "removed", "1": "created"}.get(stored.get("version"), "updated")
                    name = base64.b64decode(stored["key"]).decode().removeprefix("/registry/pods/")
                    yield stored["mod_revision"], action, name
                    if int(stored["mod_revision"]) >= last:
                        return
        raise AssertionError("etcd's history ended early")

    def _write_last_event(self):
        def any_pod():  # the clients may have deleted them all
            return (self.team.pods() or [self.team.owner.create(PODS, pod(self.team.all_namespaces[0]))])[0]

        last = {"metadata": {"labels": {"last": "yes"}}}
        touched = self.platform.admin.patch(PODS, eventually(any_pod, RECOVERY_SECONDS), last)
        return int(touched["metadata"]["resourceVersion"])
