"""Redis fails while each of a worker's processes is in a task. The worker must take tasks again."""

import json
import socket
from contextlib import ExitStack
from pathlib import Path

from celery import Celery

from portal.cli.sandbox.home import HOST, free_port
from tenants.runtime.connections import connect
from tenants.runtime.queue import Lane, Task
from tests.support.valkey import Valkey
from tests.support.waiting import eventually


def queue_task(redis_url, namespace):
    with Celery(broker=redis_url, set_as_current=False, fixups=[]) as producer:
        producer.send_task(Task.PROVISION_NAMESPACE.value, [namespace], queue=Lane.URGENT.value)


def test_tasks_that_end_while_redis_is_down_do_not_stop_the_worker(sandbox, tmp_path):
    """The worker has a Redis of its own, and an API server that holds each request until it is closed."""
    port = free_port()
    redis = Valkey(Path(sandbox["bin"]), tmp_path, port)
    kubeconfig = json.loads(Path(sandbox["kubeconfig"]).read_text())
    with ExitStack() as stack:
        silent = stack.enter_context(socket.create_server((HOST, 0)))
        kubeconfig["clusters"][0]["cluster"]["server"] = f"https://{HOST}:{silent.getsockname()[1]}"
        (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
        settings = {"redis_url": redis.url, "ledger_url": redis.url, "kubeconfig": tmp_path / "kubeconfig"}
        with redis, connect(redis.url) as client:
            queue_task(redis.url, "held")
            stack.enter_context(sandbox.another("worker", "--processes=1", **settings))
            eventually(lambda: client.exists("allotment:lock:namespace:held"))
        silent.close()
        eventually(lambda: "provision-namespace held failed" in sandbox.log("worker"))
        eventually(lambda: f"Cannot connect to redis://***@{HOST}:{port}" in sandbox.log("worker"))
        with redis:
            queue_task(redis.url, "next")
            eventually(lambda: "provision-namespace next failed" in sandbox.log("worker"))
