"""Counts and times the reviews."""

from functools import cache

from prometheus_client import Histogram

from enforcement.admission.verdict import Allowed, RefusalError

# The histogram's count doubles as the number of verdicts, so a review updates only one metric.
_REVIEWS = Histogram(
    "allotment_admission_seconds",
    "Time from reading a review to its verdict.",
    ["path", "verdict"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10),
)
_FAILURES = {500: "error", 503: "unsure"}


@cache
def _series(path: str, verdict: str) -> Histogram:
    return _REVIEWS.labels(path, verdict)


def observe(path: str, verdict: Allowed | RefusalError, seconds: float) -> None:
    word = "allowed" if isinstance(verdict, Allowed) else _FAILURES.get(verdict.code, "refused")
    _series(path, word).observe(seconds)
