"""The labels and annotations that Allotment manages on a tenant's namespaces."""

import time

from enforcement.policy.counted_kinds import counts_label
from enforcement.policy.managed_metadata import NONE, MetadataPatch, Wanted
from enforcement.policy.namespaces.overwritten import namespace_metadata_patch, own_values
from enforcement.policy.selection import selection_labels
from enforcement.policy.tenant import Tenant
from tenants import labels as ours
from tenants.labels import Object, name_of, tenant_of
from tenants.spec.pods import DEFAULT_POD_SECURITY, STRICTNESS
from tenants.spec.tenant import TenantSpec

NODE_SELECTOR = "scheduler.alpha.kubernetes.io/node-selector"


def _allow_list_annotations(spec: TenantSpec) -> dict[str, str]:
    """The nearest list of each sort. An ancestor's may allow still less."""
    found = {}
    for level in reversed(spec.lineage):
        lists = {
            "ingress-classes": level.ingress_options.allowed_classes,
            "storage-classes": level.storage_classes,
            "registries": level.container_registries,
        }
        for name, allowed in lists.items():
            if allowed is not None:
                found[f"{ours.GROUP}/{name}"] = ",".join(dict.fromkeys(allowed.descriptions()))
    return found


def pod_security_labels(spec: TenantSpec, namespace: Object, now: float) -> dict[str, str]:
    """For each mode, the strictest level that the tenant or an ancestor asks for."""
    levels = [_own_pod_security_labels(each, namespace, now) for each in spec.lineage]
    pairs = sorted(
        (pair for each in levels for pair in each.items()), key=lambda pair: STRICTNESS.get(pair[1], 3)
    )
    # A level with no label to enforce leaves an operator's stricter one in place.
    is_left = any(ours.POD_SECURITY_ENFORCE not in each for each in levels)
    return {key: level for key, level in pairs if not (is_left and key == ours.POD_SECURITY_ENFORCE)}


def _own_pod_security_labels(spec: TenantSpec, namespace: Object, now: float) -> dict[str, str]:
    """Unless the rule is enforced, the default level is, but never below a level that an operator set."""
    mode, key = spec.mode_of("podSecurity", name_of(namespace), now), ours.POD_SECURITY_ENFORCE
    is_stricter = own_values(namespace, "labels").get(key) == "restricted"
    enforced = spec.pod_security_level(mode) or (None if is_stricter else DEFAULT_POD_SECURITY)
    labels = {key: enforced} if enforced else {}
    if spec.pod_security.level and mode:
        labels[ours.POD_SECURITY_PREFIX + mode.lower()] = spec.pod_security.level
    return labels


def wanted_metadata(tenant: Tenant, namespace: Object) -> Wanted:
    """Every managed key but the labels for its tenant and its environment, which only an admin changes."""
    spec, now = tenant.in_namespace(namespace).spec, time.time()
    additional = spec.namespace_options.additional_metadata
    selecting = [
        *map(counts_label, tenant.limits.resources),
        *selection_labels(spec),
        spec.cordoned and ours.CORDONED,
        spec.environment(ours.environment_of(namespace)).protected and ours.PROTECTED,
    ]
    labels = additional.labels | {label: "true" for label in selecting if label}
    annotations = additional.annotations | _allow_list_annotations(spec)
    if spec.keep_capsule_label:
        labels[ours.CAPSULE_TENANT] = tenant.name
    if not spec.backup:
        labels[ours.NO_BACKUP] = "true"
    labels |= pod_security_labels(spec, namespace, now)
    # The API server's PodNodeSelector plugin, if enabled, always refuses: it has no warn or audit mode.
    enforcing = (
        each for each in spec.lineage if each.mode_of("nodeSelector", name_of(namespace), now) == "Enforce"
    )
    if selector := {key: value for each in enforcing for key, value in each.node_selector.items()}:
        annotations[NODE_SELECTOR] = ",".join(f"{key}={value}" for key, value in sorted(selector.items()))
    return {"labels": labels, "annotations": annotations}


def metadata_changes(
    tenant: Tenant, namespace: Object, *, overwrite: bool = True, claim_all: bool = False
) -> MetadataPatch:
    """A merge patch for the namespace's metadata. Empty when there is nothing to change."""
    wanted = wanted_metadata(tenant, namespace)
    # Whoever set Capsule's label, it must not follow the namespace out of the tenant.
    claim = [*wanted["labels"], *wanted["annotations"]] if claim_all else [ours.CAPSULE_TENANT]
    patch = namespace_metadata_patch(namespace, wanted, overwrite=overwrite, claim=[*claim, ours.PROTECTED])
    # A restored namespace brings this label without the list of managed keys. It must still follow the spec.
    if overwrite and ours.PROTECTED in ours.labels_of(namespace).keys() - wanted["labels"].keys():
        patch.setdefault("labels", {})[ours.PROTECTED] = None
    if tenant_of(namespace) != tenant.name:
        patch.setdefault("labels", {})[ours.TENANT] = tenant.name
    return patch


def metadata_removal(namespace: Object) -> MetadataPatch:
    """A merge patch that removes all managed keys, and restores the values that they overwrote."""
    patch = namespace_metadata_patch(namespace, NONE)
    patch.setdefault("labels", {}).update(dict.fromkeys([ours.TENANT, ours.ENVIRONMENT, ours.ASLEEP]))
    annotations = [ours.REQUESTED_BY, ours.METADATA_HASH, ours.EXPIRES, ours.STAY, ours.SLEEP_RECORD]
    patch.setdefault("annotations", {}).update(dict.fromkeys(annotations))
    return patch
