"""Writes the status that the watcher last computed to the Tenant object."""

from datetime import UTC, datetime

from tenants.cluster.client import cluster
from tenants.cluster.resources import TENANTS
from tenants.labels import Object
from tenants.runtime.queue import Task, locked
from worker.celery import app
from worker.events import warn
from worker.provision import reports


def with_transition_times(status: Object, before: Object) -> Object:
    """Sets each condition's `lastTransitionTime`, keeping the one in `before` if its status is the same."""
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    since = {
        (each["type"], each["status"]): each["lastTransitionTime"] for each in before.get("conditions", ())
    }
    conditions = [
        each | {"lastTransitionTime": since.get((each["type"], each["status"]), now)}
        for each in status["conditions"]
    ]
    return status | {"conditions": conditions}


@app.task(name=Task.WRITE_STATUS)
def write_status(name: str) -> None:
    with locked(f"status:{name}"):
        obj = cluster().get(TENANTS, name)
        if obj and (report := reports.latest_status(name, obj["metadata"]["uid"])):
            before = obj.get("status") or {}
            if report.get("resolved") != before.get("resolved"):
                return  # the report is about an earlier plan or team, and the watcher will make another
            if (status := with_transition_times(report, before)) != before:
                cluster().replace(TENANTS, obj | {"status": status}, "status")
                for each in status["conditions"]:
                    if each["reason"] == "Failed":
                        warn(TENANTS, name, "NotInForce", each["message"], obj["metadata"]["uid"])
