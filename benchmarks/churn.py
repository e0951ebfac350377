"""Ten minutes of racing pods, with processes killed at random."""

import random
import time
from collections import Counter
from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.stage import Stage
from tests.support.platform import Team
from tests.support.storm import LIMIT, RECOVERY_SECONDS, Storm
from tests.support.waiting import eventually

_SECONDS = 600
_KILLS_PER_STORM = 2
# Not the API server: after a few restarts, its controllers back off for longer than a storm waits.
_KILLED = (("webhook",), ("watcher",), ("worker",), ("redis",))
# The one replica that knows what was in flight dies with the ledger. Every other storm begins so.
_TOGETHER = ("webhook", "redis")
# Not killed in the second half, since a restart would hide a memory leak.
_MEASURED = ("webhook", "watcher")


def _is_exact(team: Team) -> bool:
    """Compares with the pods themselves: after a race, a ResourceQuota's `status.used` can be too low."""
    try:
        team.wait_for_usage({"pods": str(len(team.pods()))}, seconds=RECOVERY_SECONDS)
    except AssertionError as difference:
        print(f"The ledger of tenant {team.name} differs: {difference}", flush=True)
        return False
    return True


def churn(stage: Stage) -> Iterator[Figure]:
    rng, started = random.Random(1), time.monotonic()
    kills: Counter[str] = Counter()
    peaks: list[int] = []
    recoveries, exact, admitted = [], [], 0
    memory: list[list[float]] = []
    # One storm after another, because etcd keeps only five minutes of the history that gives the peak.
    while (elapsed := time.monotonic() - started) < _SECONDS:
        is_late = elapsed > _SECONDS / 2
        with Storm(stage.platform) as storm:
            for number in range(_KILLS_PER_STORM):
                time.sleep(rng.uniform(0, 5))
                victims: tuple[str, ...] = rng.choice(
                    [each for each in _KILLED if not (is_late and each[0] in _MEASURED)]
                )
                if not (is_late or number or len(peaks) % 2):
                    victims = _TOGETHER
                stage.sandbox.kill(*victims)
                kills[" with ".join(victims)] += 1
                killed_at = time.monotonic()
                eventually(lambda storm=storm: storm.wait_for_recovery() or True, 2 * RECOVERY_SECONDS)
                recoveries.append(time.monotonic() - killed_at)
        peaks.append(storm.peak())
        # Check now, since the next kill of Redis would rebuild the ledger and hide any drift.
        exact.append(_is_exact(storm.team))
        admitted += len(storm.admitted)
        if is_late:
            memory.append([stage.megabytes(each) for each in _MEASURED])
    killed = ", ".join(f"{name} {count}" for name, count in sorted(kills.items()))
    detail = f"{admitted} pods admitted; kills: {killed}"
    yield Figure("Most pods above the limit at any moment", max(peaks) - LIMIT, "", detail, at_most=0)
    yield Figure("Slowest recovery from a kill", max(recoveries), "s", at_most=RECOVERY_SECONDS)
    for name, first, last in zip(_MEASURED, memory[0], memory[-1], strict=True):
        yield Figure(f"Growth of the {name} in the second half", last / first, "x", f"to {last:.0f} MB", 1.1)
    yield Figure(
        "Tenants whose ledger differed from the cluster", exact.count(False), "", f"of {len(exact)}", 0
    )
