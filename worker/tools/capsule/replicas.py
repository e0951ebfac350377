"""Plans a tenant's TenantResources and GlobalTenantResources, and the handover of what they replicated."""

from collections.abc import Iterator, Sequence

from tenants.capsule.findings import Findings
from tenants.capsule.replication import KINDS, Translator, selects
from tenants.labels import CAPSULE_GROUP, COPIED_FROM, Object, environment_of, labels_of, name_of
from tenants.manifests.copies import all_copies, entries_for, is_listed, kind_not_listed
from tenants.spec.copies import Copy
from tenants.spec.tenant import TenantSpec
from worker.desired.copies import is_ours, marks_for
from worker.tools.capsule import marks
from worker.tools.capsule.snapshot import Found, Snapshot

# Earlier releases of Capsule put the first on a replica, and later ones the others.
_REPLICA_LABELS = (
    f"{CAPSULE_GROUP}/resources",
    "projectcapsule.dev/created-by",
    "projectcapsule.dev/managed-by",
)


def _is_replica(obj: Object) -> bool:
    return any(key in labels_of(obj) for key in _REPLICA_LABELS)


def replications_for(snapshot: Snapshot, tenant: Object, namespaces: Sequence[Object]) -> list[Found]:
    """One that a Tenant owns is generated from its spec, which is translated separately."""

    def applies(obj: Object) -> bool:
        if home := obj["metadata"].get("namespace"):
            return home in map(name_of, namespaces)
        return selects((obj.get("spec") or {}).get("tenantSelector"), labels_of(tenant), if_unreadable=False)

    found = (each for each in snapshot.capsule if each[0].kind in KINDS)
    return [(resource, obj) for resource, obj in found if applies(obj) and not marks.owning_tenants(obj)]


def with_replications(
    snapshot: Snapshot, tenant: Object, spec: TenantSpec, namespaces: Sequence[Object], findings: Findings
) -> TenantSpec:
    def names_of(kind: str, namespace: str, selector: Object) -> list[str]:
        here = (
            obj
            for each, obj in snapshot.replicable
            if (each.kind, obj["metadata"]["namespace"]) == (kind, namespace)
        )
        originals = (obj for obj in here if not (_is_replica(obj) or is_ours(obj)))
        return sorted(
            name_of(obj) for obj in originals if selects(selector, labels_of(obj), if_unreadable=False)
        )

    own = list(map(name_of, namespaces))
    replications = (resource.typed(obj) for resource, obj in replications_for(snapshot, tenant, namespaces))
    spec = Translator(name_of(tenant), spec, findings, own, names_of).with_entries_of(replications)
    if snapshot.bindable_roles is not None:  # only an installation has settings to compare with
        for source in sorted({each.source for _, each in all_copies(spec)} - {*own, *snapshot.offered}):
            remedy = (
                "an admin can add it to the chart's sourceNamespaces, which opens all of it to every tenant"
            )
            findings.lose("spec.copies", f"the installation does not offer {source}; {remedy}")
        for text in dict.fromkeys(
            kind_not_listed(each) for each in spec.objects if not is_listed(each, snapshot.object_kinds)
        ):
            findings.lose("spec.objects", text)
    return spec


def handovers(
    snapshot: Snapshot, tenant: str, spec: TenantSpec, namespaces: Sequence[Object]
) -> Iterator[Found]:
    """A patch for each replica in an entry's place, which would otherwise count as someone's own."""
    wanted = {
        (name_of(namespace), *entry.identity): entry
        for namespace in namespaces
        for entry in entries_for(spec, tenant, name_of(namespace), environment_of(namespace))
    }
    for resource, obj in snapshot.replicable if wanted else ():
        namespace, name = obj["metadata"]["namespace"], name_of(obj)
        if _is_replica(obj) and (entry := wanted.get((namespace, resource.group, resource.kind, name))):
            metadata = marks_for(tenant, namespace, name)
            metadata["labels"] |= dict.fromkeys(_REPLICA_LABELS)
            metadata["annotations"] |= {COPIED_FROM: entry.source} if isinstance(entry, Copy) else {}
            others = [each for each in marks.owner_references(obj) if CAPSULE_GROUP not in each["apiVersion"]]
            yield (
                resource,
                {"metadata": metadata | {"uid": obj["metadata"]["uid"], "ownerReferences": others or None}},
            )


def disarmings(replications: Sequence[Found]) -> Iterator[Found]:
    """Patches, so that deleting one neither deletes its replicas nor waits for Capsule's controller."""
    for resource, obj in replications:
        finalizers = obj["metadata"].get("finalizers") or []
        kept = marks.without_capsules(finalizers)
        if kept != finalizers or (obj.get("spec") or {}).get("pruningOnDelete") is not False:
            place = {key: obj["metadata"][key] for key in ("name", "namespace") if key in obj["metadata"]}
            yield resource, {"metadata": place | {"finalizers": kept}, "spec": {"pruningOnDelete": False}}
