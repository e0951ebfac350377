"""What the scheduler and the simulated nodes add to the start of a new sandbox with the demo."""

import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.figures import Figure, interleaved
from benchmarks.stage import Stage
from tests.support.sandbox import Sandbox

_ROUNDS = 5


def _start(*flags: str) -> tuple[float, float]:
    """The seconds until the sandbox is ready, and the CPU seconds that it has used by then."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        with Sandbox(Path(folder), flags=flags) as sandbox:
            seconds, stage = time.monotonic() - began, Stage(sandbox)
            # The supervisor's own time, and that of the commands that it has waited for.
            ticks = Path(f"/proc/{sandbox.process.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
            own = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
            return seconds, own + sum(map(stage.cpu_seconds, sandbox["pids"]))


def sandbox_start() -> Iterator[Figure]:
    found = interleaved({"with": partial(_start), "without": partial(_start, "--no-nodes")}, _ROUNDS)
    for index, (title, at_most) in enumerate((("Time", 1.1), ("CPU time", None))):
        ours, plain = (statistics.median(each[index] for each in found[name]) for name in ("with", "without"))
        detail = f"{ours:.1f} s against {plain:.1f} s"
        yield Figure(
            f"{title} to start the sandbox, with nodes against without", ours / plain, "x", detail, at_most
        )
