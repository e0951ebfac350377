"""Installs or updates Allotment's cluster objects. Needs a cluster admin's credentials."""

from enforcement.webhook.path_secrets import read_secrets
from tenants.cluster.client import Cluster
from tenants.cluster.resources import DEFINITIONS, NAMESPACES, WEBHOOK_CONFIGURATIONS, Resource
from tenants.config import Config
from tenants.labels import Object, name_of
from worker.install.confinement import confinement
from worker.install.copier import copier_objects, offers_in
from worker.install.crd import tenant_definition
from worker.install.namespace_policy import namespace_policy
from worker.install.protection_policy import protection_policy
from worker.install.rbac import rbac_objects, workers_rules
from worker.install.rotation import with_secret_paths
from worker.install.webhook_configurations import webhook_configurations

# The settings under which every optional object exists.
ALL_OPTIONS = {"custom_rules": True, "count_any_kind": True, "external_certificate": False, "scheduler": True}


def cluster_objects(config: Config) -> list[tuple[Resource, Object]]:
    return [
        (NAMESPACES, {"metadata": {"name": config.namespace}}),
        *((NAMESPACES, {"metadata": {"name": name}}) for name in config.source_namespaces),
        (DEFINITIONS, tenant_definition()),
        *confinement(config, workers_rules(config)),
        *copier_objects(config),
        *rbac_objects(config),
        *namespace_policy(config),
        *protection_policy(config),
        *webhook_configurations(config),
    ]


def install(cluster: Cluster, config: Config) -> None:
    wanted = cluster_objects(config)
    for resource, obj in wanted:
        uses_url = resource in WEBHOOK_CONFIGURATIONS and config.webhook_url
        # The secret path is part of the URL field, so applying the plain URL would remove it.
        if uses_url and (live := cluster.get(resource, name_of(obj))) and (found := read_secrets(live)):
            obj = with_secret_paths(obj, found.current, config.webhook_url)
        cluster.apply(resource, obj)
    kept = {_identity(*each) for each in wanted}
    for resource, obj in (*every_possible_object(config), *offers_in(cluster)):
        if _identity(resource, obj) not in kept:  # a setting has turned this object off
            remove(cluster, resource, obj)


def every_possible_object(config: Config) -> list[tuple[Resource, Object]]:
    return cluster_objects(config.model_copy(update=ALL_OPTIONS))


def remove(cluster: Cluster, resource: Resource, obj: Object) -> bool:
    """Deletes the object of this kind and name. Returns whether there was one."""
    _, name, namespace = _identity(resource, obj)
    if found := cluster.get(resource, name, namespace):
        cluster.delete(resource, name, namespace, uid=found["metadata"]["uid"])
    return found is not None


def _identity(resource: Resource, obj: Object) -> tuple[Resource, str, str]:
    return resource, name_of(obj), obj["metadata"].get("namespace", "")
