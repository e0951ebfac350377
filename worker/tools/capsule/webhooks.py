"""Finds Capsule's webhooks, which would restore its ownerReference on a namespace or refuse its removal."""

from collections.abc import Iterable, Sequence

from tenants.capsule.replication import selects
from tenants.labels import CAPSULE_GROUP, Object
from worker.tools.capsule.marks import in_domain
from worker.tools.capsule.snapshot import Found


def _conflicts(webhook: Object, namespaces: Sequence[dict[str, str]]) -> bool:
    groups = {group for rule in webhook.get("rules") or () for group in rule.get("apiGroups", ())}
    return (
        in_domain(webhook["name"])
        and bool(groups - {CAPSULE_GROUP})
        and any(selects(webhook.get("namespaceSelector"), labels) for labels in namespaces)
    )


def conflicting(configurations: Iterable[Found], namespaces: Sequence[dict[str, str]]) -> list[Found]:
    """The configurations that would see a namespace with any of these sets of labels."""
    return [
        (resource, configuration)
        for resource, configuration in configurations
        if any(_conflicts(each, namespaces) for each in configuration.get("webhooks") or ())
    ]


def controller_namespace(configurations: Iterable[Found]) -> str:
    services = (
        each["clientConfig"].get("service")
        for _, configuration in configurations
        for each in configuration["webhooks"]
        if in_domain(each["name"])
    )
    return next((str(each["namespace"]) for each in services if each), "capsule-system")
