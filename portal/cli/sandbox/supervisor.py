"""Runs the sandbox's programs, each as the leader of a process group, and restarts any that dies."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from portal.cli.sandbox.services import Service

_GRACE_SECONDS = 5
# The least time between restarts, so that a program which cannot start does not spin.
_SHORTEST_LIFE_SECONDS = 1
_PR_SET_PDEATHSIG = 1


def _signal_group(leader: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def _end_with_parent() -> None:
    """Has Linux send SIGTERM to the child when the sandbox dies, so that kill -9 leaves nothing running."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


@dataclass
class _Child:
    service: Service
    process: subprocess.Popen[bytes]
    started: float


class Supervisor:
    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._children: dict[str, _Child] = {}

    @property
    def pids(self) -> dict[str, int]:
        return {name: child.process.pid for name, child in self._children.items()}

    def log_of(self, name: str) -> Path:
        return self._logs / f"{name}.log"

    def start(self, service: Service) -> None:
        with self.log_of(service.name).open("ab") as log:
            process = subprocess.Popen(
                service.command,
                env=service.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=_end_with_parent,
            )
        self._children[service.name] = _Child(service, process, time.monotonic())

    def kill(self, name: str) -> None:
        _signal_group(self._children[name].process.pid, signal.SIGKILL)
        self._children[name].process.wait()

    def dead(self) -> list[str]:
        return [name for name, child in self._children.items() if child.process.poll() is not None]

    def revive(self) -> list[str]:
        """Restarts the programs that have exited, and returns their names."""
        due = [
            name
            for name in self.dead()
            if time.monotonic() > self._children[name].started + _SHORTEST_LIFE_SECONDS
        ]
        for name in due:
            self.kill(name)  # its child processes may still be running
            self.start(self._children[name].service)
        return due

    def remove(self, name: str) -> None:
        """Stops the program, if it runs, and does not start it again."""
        self._stop([name])
        self._children.pop(name, None)

    def stop(self, *stages: tuple[str, ...]) -> None:
        """Stops the programs that no stage names, and then each stage in turn."""
        named = {name for stage in stages for name in stage}
        for stage in (self._children.keys() - named, *stages):
            self._stop(stage)

    def _stop(self, names: Iterable[str]) -> None:
        processes = [self._children[name].process for name in names if name in self._children]
        for process in processes:
            _signal_group(process.pid, signal.SIGCONT)
            process.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))
            _signal_group(process.pid, signal.SIGKILL)
            process.wait()
