"""The annotations that tell a simulated node what to do. A value that cannot be read is ignored."""

import math
import re
from typing import NamedTuple

from portal.cli.sandbox.nodes.inventory import DOMAIN
from tenants.labels import Object, annotations_of

LOST = f"{DOMAIN}/lost"
RUN_SECONDS = f"{DOMAIN}/run-seconds"
EXIT_CODE = f"{DOMAIN}/exit-code"
STOP_SECONDS = f"{DOMAIN}/stop-seconds"

_USUAL_RUN_SECONDS = 2


class Behaviour(NamedTuple):
    """What each of a pod's containers does."""

    run_seconds: float
    exit_code: int
    stop_seconds: int


def is_lost(node: Object) -> bool:
    return annotations_of(node).get(LOST) == "true"


def _number(pod: Object, annotation: str, default: int) -> int:
    text = annotations_of(pod).get(annotation, "")
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else default


def behaviour_of(pod: Object) -> Behaviour:
    """Unless its annotations say otherwise, a server runs for ever, and any other pod soon succeeds."""
    run_seconds, exit_code = _number(pod, RUN_SECONDS, -1), _number(pod, EXIT_CODE, -1)
    is_server = pod["spec"]["restartPolicy"] == "Always" and exit_code < 0
    forever = annotations_of(pod).get(RUN_SECONDS) == "forever" or (is_server and run_seconds < 0)
    return Behaviour(
        math.inf if forever else _USUAL_RUN_SECONDS if run_seconds < 0 else run_seconds,
        max(exit_code, 0),
        _number(pod, STOP_SECONDS, 0),
    )
