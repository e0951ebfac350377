"""The states that a real kubelet reports, and the simulated nodes do not."""

import pytest

from worker.tools.smoke.pods import require_ready
from worker.tools.smoke.waiting import NotYetError


def pod(ready, **container):
    conditions = [{"type": "Ready", "status": ready}]
    status = {"phase": "Pending", "conditions": conditions, "containerStatuses": [container]}
    return {"metadata": {"name": "p"}, "spec": {"nodeName": "n"}, "status": status}


@pytest.mark.parametrize(
    ("waiting", "last", "cause", "remedy"),
    [
        ({"reason": "ImagePullBackOff", "message": "timeout"}, {}, "n cannot pull .*: timeout", "can pull"),
        ({"reason": "CrashLoopBackOff"}, {"terminated": {"exitCode": 1}}, "exited with 1", "keeps running"),
        ({"reason": "ContainerCreating"}, {}, "not Ready on n: ContainerCreating", "network plugin"),
    ],
)
def test_a_pod_that_is_not_ready_gets_a_cause_and_a_remedy(waiting, last, cause, remedy):
    require_ready(pod("True", state={"running": {}}, lastState=last))
    with pytest.raises(NotYetError, match=cause) as raised:
        require_ready(pod("False", state={"waiting": waiting}, lastState=last))
    assert remedy in raised.value.remedy
