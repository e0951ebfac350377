"""The chart's own Valkey: the API server accepts its objects, and the processes' URL opens the server."""

import re
import subprocess

import pytest
from redis import AuthenticationError

from enforcement.ledger.writer import LedgerWriter
from portal.cli.safety import unsafe_redis
from portal.cli.sandbox.home import HOST, free_port
from portal.cli.sandbox.tools import ensure_tools
from tenants.cluster.resources import PODS, SERVICE_ACCOUNTS
from tenants.config import Config
from tenants.runtime.connections import connect
from tests.support.chart import render
from tests.support.objects import named, unique
from tests.support.waiting import eventually

PASSWORD = "0123abcd"


def expanded(text, port):
    """As the kubelet would, but on a free port of loopback."""
    text = text.replace("$(VALKEY_PASSWORD)", PASSWORD).replace("6379", str(port))
    return re.sub(r"allotment-valkey\.\S+\.svc", HOST, text)


def test_it_runs_under_restricted_pod_security_and_takes_the_ledger_only_with_its_password(
    platform, tmp_path
):
    namespace, port = unique("own"), free_port()
    platform.admin.create_namespace(namespace, {"pod-security.kubernetes.io/enforce": "restricted"})
    objects = render(namespace, valkey={"enabled": True}, bindAddress=HOST)
    own = [each for each in objects if each["metadata"]["name"] == "allotment-valkey"]
    assert [each["kind"] for each in own] == ["NetworkPolicy", "Service", "Deployment"]
    for obj in own:
        resource = platform.admin.discover_kind(obj["apiVersion"], obj["kind"])
        platform.admin.dry_run(resource, obj)
    pods = {
        each["metadata"]["name"]: each["spec"]["template"]["spec"]
        for each in objects
        if each["kind"] == "Deployment"
    }
    eventually(lambda: platform.admin.get(SERVICE_ACCOUNTS, "default", namespace))
    platform.admin.dry_run(PODS, named(namespace, spec=pods["allotment-valkey"]))

    (server,) = pods.pop("allotment-valkey")["containers"]
    for spec in pods.values():
        password, url = (
            each for each in spec["containers"][0]["env"] if re.search("VALKEY|REDIS", each["name"])
        )
        assert password in server["env"], "it must come before the variable that refers to it"
    assert not list(unsafe_redis(Config(redis_url=url["value"].replace("$(VALKEY_PASSWORD)", PASSWORD))))
    command = [ensure_tools() / server["command"][0], *(expanded(each, port) for each in server["args"])]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
        try:
            with connect(expanded(url["value"], port)) as redis:
                eventually(redis.ping)
                assert LedgerWriter(redis).claim()
            with connect(f"redis://{HOST}:{port}") as stranger, pytest.raises(AuthenticationError):
                stranger.ping()
        finally:
            process.terminate()
    assert list(tmp_path.iterdir()) == [], "its root is read-only"
