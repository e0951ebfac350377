"""A seeded simulation of the ledger's recovery and fencing.

The webhook's and the watcher's sides of the protocol are the real classes, and run the real scripts. Two
databases of one server act as two primaries. The clock, the pods and the Lease's storage are simulated.
Other actors may run during any call, so every reply can be late.
"""

import copy
import random
from contextlib import contextmanager, suppress
from itertools import count
from types import SimpleNamespace

from redis import ConnectionError as RedisDown
from redis import RedisError

from enforcement.ledger import batches
from enforcement.ledger.client import PREFIX, Bucket, Ledger, Outcome, Write
from enforcement.ledger.journal import Journal
from enforcement.ledger.lease import LedgerLease
from enforcement.ledger.member import Member
from enforcement.ledger.writer import FencedError, LedgerWriter, Observation, marker_for
from enforcement.quota.usage import Usage
from tenants.cluster.errors import ClusterError, ConflictError, NotFoundError, UnavailableError
from tenants.cluster.resources import LEASES
from tests.support.objects import quota, tenant
from worker.watcher.ledger.members import Members

TIMED_MODULES = (
    "enforcement.ledger.batches",
    "enforcement.ledger.client",
    "enforcement.ledger.journal",
    "enforcement.ledger.member",
    "worker.watcher.ledger.members",
    "worker.watcher.ledger.write_barrier",
)
_WRITE_SECONDS = 34
_LOSSES = ("flush", "failover", "partition")
_FAULTS = ("no redis", "no api", "stall", "kill", "stop", "new leader", "no lease")
# Each fault alone, and before each way to lose the ledger.
COMBINATIONS = [(fault, *loss) for fault in _FAULTS for loss in ((), *zip(_LOSSES))]
_BUCKET, _POD = Bucket("oil", "pods", "a"), Usage("", {"pods": 1000})
_FAILURES = (RedisError, ClusterError, FencedError)


class UnsafeError(AssertionError):
    """The limit was passed, or the ledger in use counts too little and so would let it be passed."""


class _Link:
    """One process's way to Redis and to the API server. It has the methods of both clients."""

    def __init__(self, world):
        self.world, self.server, self.has_redis, self.has_api = world, world.primary, True, True
        self.is_stalled = False  # its own threads, and not those that admit
        self.connection_pool = SimpleNamespace(disconnect=lambda **_: None)

    def _call(self, is_up, error, call):
        if not is_up:
            raise error
        self.world.meanwhile()
        answer = call()
        self.world.meanwhile()
        if self.world.has_faults and self.world.rng.random() < 0.01:
            raise error  # it took effect, and the reply was lost
        return answer

    def register_script(self, text):
        scripts = [each.register_script(self.world.edit_script(text)) for each in self.world.servers]
        return lambda args: self._call(self.has_redis, RedisDown(), lambda: scripts[self.server](args=args))

    def __getattr__(self, name):
        return getattr(self.world.servers[self.server], name)

    def _api(self, call):
        return self._call(self.has_api, UnavailableError(""), lambda: copy.deepcopy(call()))

    def get(self, resource, *_):
        return self._api(lambda: self.world.lease if resource is LEASES else None)

    def create(self, _, lease):
        def store():
            if self.world.lease:
                raise ConflictError("")
            self.world.lease = lease | {"spec": {}}
            return self.world.store_lease()

        return self._api(store)

    def merge(self, _, __, patch, ___):
        def change():
            if not (lease := self.world.lease):
                raise NotFoundError("")
            given, stored = patch.get("metadata", {}), lease["metadata"]
            if given.get("resourceVersion") not in (None, stored["resourceVersion"]):
                raise ConflictError("")
            merged = stored["annotations"] | given.get("annotations", {})
            stored["annotations"] = {key: value for key, value in merged.items() if value}
            lease["spec"] |= patch.get("spec", {})
            return self.world.store_lease()

        return self._api(change)


class _Replacer:
    """The thread that replaces a process's batches."""

    def __init__(self, member):
        self.step = member.replace_batches


class _Webhook:
    def __init__(self, world):
        self.world, self.link, journal = world, _Link(world), Journal()
        self.ledger = Ledger(self.link, journal)
        name = f"webhook-{next(world.numbers)}"
        self.member = Member(name, self.link, LedgerLease(self.link, ""), journal, announce=lambda: None)
        self.replacer = _Replacer(self.member)

    def admit(self):
        world = self.world
        name, deadline = f"pod-{next(world.numbers)}", world.now + _WRITE_SECONDS
        world.deadlines[name] = deadline
        answer = self.ledger.reserve(world.oil, Write("pods", "a", name, name, "", _POD), world.limits)
        if answer.outcome is Outcome.RESERVED and world.now < deadline:
            world.in_flight.append(name)
            world.admitted += 1


class _Watcher:
    """Counts from a list in every step. Its own tests cover late and lost events."""

    def __init__(self, world):
        self.world, self.link, self.writer = world, _Link(world), None
        self.members = Members(self.link, "")

    def step(self, is_first=False):
        try:
            if self.writer is None:
                self.writer = LedgerWriter(self.link)
                self.world.rebuilds += self.members.claim(self.writer, is_first=is_first)
            self.members.step(self.writer)
            if self.writer.clock()[1] is None:
                self._count(self.writer)
        except _FAILURES:
            self.writer = None
            self.members.remove_silent()

    def _count(self, writer):
        world = self.world
        pending = writer.reservations_before(2**52, 100)
        ended = [each for each in pending if world.deadlines[each.name] <= world.now]
        seen = [Observation(_BUCKET, name, name, 1, _POD) for name in world.stored]
        gone = [
            Observation(_BUCKET, name) for name in sorted(writer.names(_BUCKET)) if name not in world.stored
        ]
        writer.observe(seen + gone, fresh=True)
        for reservation in sorted(ended):
            writer.expire(reservation)
        writer.swap_marker("oil", "pods", "", marker_for(world.oil))


class World:
    def __init__(self, seed, servers, monkeypatch, edit_script=lambda text: text, limit=None):
        self.rng, self.servers, self.edit_script = random.Random(seed), servers, edit_script
        # Each run has its own mix, since all faults at once would keep the ledger closed.
        pick = self.rng.choice
        self.limit, self._lateness = limit or pick((4, 12, 40, 40)), pick((0, 0.02, 0.05))
        kinds = self._kinds = [pick(_LOSSES), *self.rng.sample(_FAULTS, pick((0, 1, 1, 3)))]
        self._faults = [*self.rng.choices([*kinds, "heal"], k=pick((0, 3, 20))), *kinds]
        self.rng.shuffle(self._faults)
        self._actions = {
            "admit": 4,
            "member": 6,
            "watcher": 4,
            "time": pick((1, 6, 6)),
            "fault": pick((0.5, 2)),
        }
        self._actions |= dict.fromkeys(("store", "delete"), pick((0.1, 3)))
        self.oil = tenant(quota({"pods": self.limit}))
        self.limits = self.oil.limits.on("pods")
        self.now, self.numbers, self.lease, self.primary = 1000.0, count(), None, 0
        self.stored, self.in_flight, self.deadlines = [], [], {}
        self.admitted = self.rebuilds = self.batches = 0
        self.has_faults, self._busy = False, []
        clock = SimpleNamespace(monotonic=lambda: self.now, sleep=self._pass)
        for module in TIMED_MODULES:
            monkeypatch.setattr(f"{module}.time", clock)
        # Batches of 4 with nothing to spare, so that they meet the limit. A limit of 4 gets none.
        sizes = {"LARGEST": 4, "PARTS_OF_LIMIT": 2, "PARTS_OF_ROOM": 1}
        for name, value in (sizes | {"new_batch_name": self._new_batch_name}).items():
            monkeypatch.setattr(batches, name, value)
        for each in servers:
            each.flushdb()
        self.webhooks, self.watchers = [_Webhook(self), _Webhook(self)], [_Watcher(self), _Watcher(self)]
        self.watchers[0].step(is_first=True)

    def _new_batch_name(self):
        name, self.batches = f"Batch-{next(self.numbers)}", self.batches + 1
        self.deadlines[name] = self.now + batches.LIFETIME_SECONDS + _WRITE_SECONDS
        return name

    def store_lease(self):
        self.lease["metadata"]["resourceVersion"] = str(next(self.numbers))
        return self.lease

    def _pass(self, seconds):
        self.now += seconds
        self.in_flight = [name for name in self.in_flight if self.deadlines[name] > self.now]

    @contextmanager
    def _as(self, thread):
        self._busy.append(thread)
        try:
            with suppress(*_FAILURES):
                yield
        finally:
            self._busy.pop()
        if not isinstance(thread, Member):
            self._check()

    def _check(self):
        pods = len(self.stored) + len(self.in_flight)  # a write in flight may yet be stored
        if pods > self.limit:
            raise UnsafeError(f"{pods} pods under a limit of {self.limit}")
        named = self.lease and self.lease["spec"].get("holderIdentity")
        for server in self.servers:
            if named and server.hget(f"{PREFIX}meta", "id") == named:
                (used,) = Ledger(server).used([("oil", self.limits[0])])
                with_batches = sum(map(int, server.hvals(f"{PREFIX}total/oil//pods")))
                if used is not None and with_batches < 1000 * pods:
                    raise UnsafeError(f"the ledger counts {with_batches // 1000} of {pods} pods")

    def _step(self, thread):
        if thread not in self._busy:
            with self._as(thread):
                thread.step()

    def _step_member(self, webhook):
        if not webhook.link.is_stalled:
            for thread in self.rng.sample((webhook.member, webhook.replacer), 2):
                self._step(thread)

    def _admit(self, webhook):
        with self._as(webhook):
            webhook.admit()

    def meanwhile(self):
        if not self.has_faults or len(self._busy) != 1:
            return
        # A request makes one call, where the other threads make many.
        if self.rng.random() < self._lateness * (5 if isinstance(self._busy[0], _Webhook) else 1):
            if self.rng.random() < 0.3:  # a whole recovery
                self._fault(self._kinds[0], self.rng.choice(self.webhooks))
                for _ in range(3):
                    self._take_turns()
            for _ in range(self.rng.randrange(10)):
                self._act()

    def _act(self):
        rng, webhook = self.rng, self.rng.choice(self.webhooks)
        (action,) = rng.choices(list(self._actions), self._actions.values())
        if action == "admit":
            for _ in range(rng.choice((1, 1, 2, 5))):
                self._admit(webhook)
        elif action == "member":
            self._step_member(webhook)
        elif action == "watcher":
            self._step(self.watchers[rng.random() < 0.01])  # now and then, a former leader wakes
        elif action == "time":
            self._pass(rng.choice((0.1, 0.5, 1, 3)))
        elif action == "store" and self.in_flight:
            self.stored.append(self.in_flight.pop(rng.randrange(len(self.in_flight))))
        elif action == "delete" and self.stored:
            self.stored.pop(rng.randrange(len(self.stored)))
        elif action == "fault" and self._faults:
            self._fault(self._faults.pop(), webhook)

    def _fault(self, fault, webhook):
        link = webhook.link
        if fault == "flush":
            self.servers[self.primary].flushdb()
        elif fault in ("failover", "partition"):
            self._fail_over(link, keeps_api=fault == "failover")
        elif fault == "heal":
            self._heal(link)
        elif fault in ("no redis", "no api"):
            link.has_redis, link.has_api = fault != "no redis", fault != "no api"
        elif fault == "stall":
            link.is_stalled = True
        elif fault == "new leader":
            self.watchers.reverse()
            self._heal(self.watchers[0].link)
        elif fault == "no lease":
            self.lease = None
        elif not any(each in self._busy for each in (webhook, webhook.member, webhook.replacer)):
            self._replace(webhook, is_graceful=fault == "stop")

    def _fail_over(self, cut_off, *, keeps_api):
        """The former primary stays up, and may keep one of its clients."""
        self.primary, cut_off.has_api = 1 - self.primary, keeps_api
        stays = cut_off if self.rng.random() < 0.7 else None
        for each in (self.watchers[0], *self.webhooks):
            if each.link is not stays:
                each.link.server = self.primary

    def _replace(self, webhook, *, is_graceful):
        new = self.webhooks[self.webhooks.index(webhook)] = _Webhook(self)
        new.link.server = self.rng.choice((self.primary, self.primary, 1 - self.primary))
        if is_graceful:
            with self._as(webhook.member):
                webhook.member.leave()

    def _heal(self, link):
        link.server, link.has_redis, link.has_api, link.is_stalled = self.primary, True, True, False

    def _take_turns(self):
        self._step(self.watchers[0])
        for webhook in self.webhooks:
            self._step_member(webhook)
            self._admit(webhook)

    def run(self):
        """Random steps, and often some lasting faults."""
        self.has_faults = True
        for _ in range(self.rng.choice((30, 200))):
            self._act()
        self.has_faults = False
        if self.rng.random() < 0.6:
            self.outlast(reversed(self._kinds), burst=self.rng.choice((1, 2)))

    def outlast(self, faults, burst):
        """The faults last beyond the longest wait, while every write lingers. A burst comes before each."""
        self.settle(rounds=3, seconds_each=0.3)
        for fault in faults:
            for _ in range(burst):
                self._admit(self.webhooks[0])
            self._fault(fault, self.webhooks[0])
        for _ in range(50):
            self._take_turns()
            self._pass(1)

    def settle(self, rounds, seconds_each):
        """Ends the faults, and has every process take turns. Every write is stored at once."""
        for each in (*self.webhooks, *self.watchers):
            self._heal(each.link)
        for _ in range(rounds):
            self._take_turns()
            self.stored, self.in_flight = self.stored + self.in_flight, []
            self._pass(seconds_each)
