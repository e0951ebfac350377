"""How a step waits for the cluster, and how it fails."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from tenants.cluster.errors import ClusterError, UnauthorizedError, UnavailableError

ASK_THE_DOCTOR = "Run `allotment doctor` in a worker's pod, which names the part that is failing."

_POLL_SECONDS = 0.25
# Refusals in a new namespace, until Kubernetes' own controllers have caught up.
_TOO_EARLY = ("status unknown for quota", "error looking up service account")


class StepError(Exception):
    def __init__(self, cause: object, remedy: str = ASK_THE_DOCTOR) -> None:
        super().__init__(" ".join(str(cause).split()))
        self.remedy = remedy


class NotYetError(StepError):
    """Fails the step only if it lasts until the timeout."""


class StoppedError(Exception):
    pass


def is_temporary(error: ClusterError) -> bool:
    """RBAC counts as temporary, because a new binding takes a moment to reach every API server."""
    is_early = any(each in str(error) for each in _TOO_EARLY)
    return is_early or isinstance(error, UnavailableError | UnauthorizedError)


@dataclass
class Waiter:
    seconds: float
    is_stopped: Callable[[], bool]

    def until(self, attempt: Callable[[], object]) -> None:
        """Stops only between attempts, so that no write is in flight when the clean-up starts."""
        deadline = time.monotonic() + self.seconds
        while not self.is_stopped():
            try:
                attempt()
                return
            except NotYetError as error:
                obstacle = error
            except ClusterError as error:
                if not is_temporary(error):
                    raise
                obstacle = NotYetError(error)
            if time.monotonic() > deadline:
                raise StepError(f"after {self.seconds:g} s, {obstacle}", obstacle.remedy)
            time.sleep(_POLL_SECONDS)
        raise StoppedError
