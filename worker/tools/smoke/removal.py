"""Removes what a run created, and nothing else. The tenant goes last, so it marks an unfinished run."""

from functools import partial

from tenants.cluster.client import Cluster
from tenants.cluster.errors import VerdictError
from tenants.cluster.resources import NAMESPACES, TENANTS
from tenants.labels import Object, is_terminating, name_of, tenant_of
from worker.tools.owner import CannotCheckError
from worker.tools.smoke.objects import LABEL, is_from_a_run, namespace_names
from worker.tools.smoke.waiting import NotYetError, Waiter


def tenants_of_runs(cluster: Cluster) -> list[Object]:
    return [each for each in cluster.items(TENANTS, label_selector=LABEL) if is_from_a_run(each)]


def _what_holds(namespace: Object) -> str:
    conditions = namespace.get("status", {}).get("conditions") or ()
    return "".join(f": {each['message']}" for each in conditions if each["status"] == "True")


def _attempt_removal(cluster: Cluster, name: str) -> None:
    tenant = cluster.get(TENANTS, name)
    if tenant is None:
        return
    if not is_from_a_run(tenant):
        raise CannotCheckError(f"the smoke test did not create tenant {name}, so it stays")
    found = (cluster.get(NAMESPACES, each) for each in namespace_names(name))
    namespaces = [each for each in found if each and tenant_of(each) == name]
    for each in namespaces:
        if not is_terminating(each):
            cluster.delete(NAMESPACES, name_of(each), uid=each["metadata"]["uid"])
    if namespaces:
        raise NotYetError(
            f"namespace {name_of(namespaces[0])} is still terminating{_what_holds(namespaces[0])}",
            f"See what holds it with `kubectl describe namespace {name_of(namespaces[0])}`.",
        )
    try:
        cluster.delete(TENANTS, name, uid=tenant["metadata"]["uid"])
    except VerdictError as error:  # the webhook may not have seen the last namespace go yet
        raise NotYetError(error, "Release any namespace that someone has added to this tenant.") from None


def remove_run(cluster: Cluster, name: str, waiter: Waiter) -> None:
    waiter.until(partial(_attempt_removal, cluster, name))
