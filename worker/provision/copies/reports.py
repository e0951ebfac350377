"""What the last pass over a namespace's copies found. The watcher reads it, since it cannot watch Secrets."""

from collections.abc import Sequence

import msgspec

from tenants.cluster.resources import Resource
from tenants.runtime.connections import queue_redis

_KEEP_SECONDS = 6 * 3600


class Problem(msgspec.Struct, frozen=True, order=True):
    kind: str
    name: str
    message: str


class Report(msgspec.Struct):
    started: float
    """By Redis' clock, which the worker and the watcher share."""
    goal: str
    problems: list[Problem] = []
    may_pass: bool = False
    """Whether a problem is one that trying again soon may end."""
    is_pruned: bool = False
    resources: set[Resource] = set()
    """The kinds of the entries."""
    verified: dict[str, str] = {}
    """The version at which each object was as the spec says, by the digest of its entry."""


def now() -> float:
    seconds, microseconds = queue_redis().time()
    return seconds + microseconds / 1e6


def key_of(namespace: str) -> str:
    return f"allotment:copies:{namespace}"


def store(namespace: str, report: Report) -> None:
    queue_redis().set(key_of(namespace), msgspec.json.encode(report), ex=_KEEP_SECONDS)


def read(namespaces: Sequence[str]) -> dict[str, Report]:
    texts = queue_redis().mget([key_of(each) for each in namespaces])
    found = zip(namespaces, texts, strict=True)
    return {name: msgspec.json.decode(text, type=Report) for name, text in found if text}
