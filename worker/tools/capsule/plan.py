"""Plans what is left to migrate for each tenant, and what blocks it. A pure function of the snapshot."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from enforcement.admission.namespaces.rules import protected_name
from tenants.capsule.findings import Findings
from tenants.capsule.translation import translate
from tenants.cluster.resources import Resource
from tenants.config import config
from tenants.declared.objects import read_spec
from tenants.labels import CAPSULE_TENANT, TENANT, Object, is_terminating, labels_of, name_of, tenant_of
from tenants.spec.errors import FieldError, InvalidError, invalid
from tenants.spec.tenant import TenantSpec
from worker.tools.capsule import marks, replicas
from worker.tools.capsule.configuration import check_configuration, in_use
from worker.tools.capsule.extras import check_extras
from worker.tools.capsule.snapshot import Found, Snapshot
from worker.tools.capsule.webhooks import conflicting

_CORDONED = "projectcapsule.dev/cordoned"


@dataclass
class TenantPlan:
    resource: Resource
    """Capsule's Tenants, in the version that the cluster stores."""
    theirs: Object
    spec: TenantSpec | None = None
    """The translated spec. None if Capsule's Tenant could not be translated."""
    is_imported: bool = False
    namespaces: list[Object] = field(default_factory=list)
    """All the tenant's namespaces, whether taken over yet or not."""
    volumes: list[Object] = field(default_factory=list)
    to_retire: list[Found] = field(default_factory=list)
    to_hand_over: list[Found] = field(default_factory=list)
    to_disarm: list[Found] = field(default_factory=list)
    """Patches for what Capsule replicated, and for the TenantResources that told it to."""
    findings: Findings = field(default_factory=Findings)
    obstacles: list[str] = field(default_factory=list)
    """Errors that block the migration, whatever flags are given."""

    @property
    def name(self) -> str:
        return name_of(self.theirs)

    @property
    def to_take(self) -> list[Object]:
        return [each for each in self.namespaces if marks.owning_tenants(each)]

    @property
    def release(self) -> tuple[Object, list[str] | None]:
        """A patch for the status of Capsule's Tenant, and its new finalizers if they change.

        When a Tenant is deleted, Capsule's controller deletes the namespaces that its status lists. With the
        controller gone, its finalizer would block the deletion of the CRD for ever.
        """
        status, finalizers = self.theirs.get("status") or {}, self.theirs["metadata"].get("finalizers") or []
        listed = {key: None for key in ("namespaces", "spaces") if status.get(key)}
        kept = marks.without_capsules(finalizers)
        return (listed | {"size": 0} if listed else {}), (kept if kept != finalizers else None)

    @property
    def is_done(self) -> bool:
        return self.is_imported and not (
            self.to_take
            or self.volumes
            or self.to_retire
            or self.release != ({}, None)
            or self.to_hand_over
            or self.to_disarm
        )


@dataclass
class Plan:
    tenants: list[TenantPlan]
    findings: Findings
    """The findings that concern the whole cluster."""
    webhooks: list[Found]
    """Capsule's webhook configurations that would undo or refuse the migration."""
    is_installed: bool
    provisioners: list[str]

    @property
    def has_obstacles(self) -> bool:
        return any(each.obstacles for each in self.tenants)

    @property
    def has_losses(self) -> bool:
        """Ignores migrated tenants, whose losses have already been accepted."""
        left = [each.findings for each in self.tenants if not each.is_done]
        return bool(left) and any(each.losses for each in (self.findings, *left))


def _namespace_obstacles(tenant: str, namespace: Object) -> Iterator[str]:
    name = name_of(namespace)
    yield from protected_name(name)
    if tenant_of(namespace) not in (None, tenant):
        yield f"namespace {name} is in Allotment's tenant {tenant_of(namespace)}; release it first"
    for each in marks.owner_references(namespace):
        if not (marks.is_to_tenant(each) and each["name"] == tenant):
            owner = f"{each['kind']} {each['name']}"
            yield f"namespace {name} would be deleted with {owner}; remove that ownerReference"


def _find_namespaces(plan: TenantPlan, snapshot: Snapshot) -> None:
    for namespace in snapshot.namespaces:
        if is_terminating(namespace):
            continue
        if plan.name in marks.owning_tenants(namespace):
            plan.namespaces.append(namespace)
            plan.obstacles += _namespace_obstacles(plan.name, namespace)
        elif tenant_of(namespace) == plan.name:
            plan.namespaces.append(namespace)
        elif labels_of(namespace).get(CAPSULE_TENANT) == plan.name:
            plan.findings.warn(
                f"namespace {name_of(namespace)}",
                f"left out: it has the label {CAPSULE_TENANT}, but Capsule does not own it. "
                "Adopt it, or take the label off, since NetworkPolicies take it for the tenant's",
            )


def _check_cordons(plan: TenantPlan) -> None:
    """Newer Capsule releases can cordon a single namespace, which the Tenant's spec does not show."""
    for namespace in () if plan.spec and plan.spec.cordoned else plan.to_take:
        if labels_of(namespace).get(_CORDONED) == "true":
            plan.findings.lose(
                f"namespace {name_of(namespace)}",
                f"it has the label {_CORDONED}, and Allotment cordons only whole tenants",
            )


def _find_managed(plan: TenantPlan, snapshot: Snapshot, contents: dict[str, list[Found]]) -> None:
    # Capsule's objects that the Tenant owns can own more: a GlobalResourceQuota creates ResourceQuotas.
    made = {obj["metadata"]["uid"] for _, obj in snapshot.capsule if plan.name in marks.owning_tenants(obj)}
    kept = {patch["metadata"]["uid"] for _, patch in plan.to_hand_over}
    plan.to_retire = [
        (resource, obj)
        for namespace in plan.namespaces
        for resource, obj in contents[name_of(namespace)]
        if obj["metadata"].get("uid") not in kept
        if marks.is_managed_for(plan.name, obj)
        or any(each["uid"] in made for each in marks.owner_references(obj))
    ]


def _spec_in_force(plan: TenantPlan, ours: Object | None) -> TenantSpec | None:
    """A tenant that exists is never overwritten: it may have been applied from Git, and edited there."""
    if ours is None or plan.spec is None:
        return plan.spec
    spec, plan.is_imported = read_spec(ours).spec, True
    if not spec.keep_capsule_label:
        plan.obstacles.append(
            "Allotment has a tenant of this name already. If it is the same, set its spec.keepCapsuleLabel"
        )
        return spec
    there, here = spec.model_dump(by_alias=True), plan.spec.model_dump(by_alias=True)
    if differing := ", ".join(key for key in here if here[key] != there[key]):
        plan.findings.warn("spec", f"Allotment's tenant stays as it is, though it differs in {differing}")
    return spec


def _plan_tenant(plan: TenantPlan, snapshot: Snapshot, *, force_prefix: bool) -> None:
    document = plan.resource.typed(plan.theirs)
    try:
        translation = translate(
            document, tenant_owners=snapshot.of_kind("TenantOwner"), force_prefix=force_prefix
        )
        plan.spec, plan.findings = translation.spec, translation.findings
    except InvalidError as error:
        plan.obstacles += map(str, error.errors)
    _find_namespaces(plan, snapshot)
    if plan.spec is None:
        return
    try:
        plan.spec = replicas.with_replications(
            snapshot, plan.theirs, plan.spec, plan.namespaces, plan.findings
        )
        spec = _spec_in_force(plan, snapshot.ours.get(plan.name))
    except InvalidError as error:
        plan.obstacles += map(str, error.errors)
        return
    plan.to_hand_over = list(replicas.handovers(snapshot, plan.name, spec or plan.spec, plan.namespaces))
    plan.to_disarm = list(
        replicas.disarmings(replicas.replications_for(snapshot, plan.theirs, plan.namespaces))
    )
    if is_terminating(plan.theirs):
        plan.obstacles.append("Capsule's Tenant is being deleted, and its namespaces with it")
    if spec and snapshot.bindable_roles is not None:
        for role in sorted({role for _, role in spec.named_roles()} - set(snapshot.bindable_roles)):
            plan.obstacles.append(
                f"Allotment may not bind {role}. Add it to ALLOTMENT_CLUSTER_ROLES, and install again"
            )


def _chosen(snapshot: Snapshot, names: Collection[str]) -> Sequence[Found]:
    tenants = {
        name_of(obj): (resource, obj) for resource, obj in snapshot.capsule if resource.kind == "Tenant"
    }
    if not tenants:
        raise InvalidError([FieldError("", "this cluster has no Capsule Tenants")])
    if missing := [name for name in names if name not in tenants]:
        raise InvalidError(invalid("--tenant", name, "Capsule has no such Tenant") for name in missing)
    return [tenants[name] for name in sorted(set(names or tenants))]


def make_plan(snapshot: Snapshot, names: Collection[str] = ()) -> Plan:
    """For the named tenants, or for all."""
    findings = Findings()
    configuration = in_use(snapshot.of_kind("CapsuleConfiguration"), findings)
    if configuration:
        check_configuration(configuration, config(), findings)
    force_prefix = bool(((configuration or {}).get("spec") or {}).get("forceTenantPrefix"))
    contents = defaultdict(list)
    for resource, obj in snapshot.contents:
        contents[obj["metadata"]["namespace"]].append((resource, obj))

    tenants = [TenantPlan(*each) for each in _chosen(snapshot, names)]
    for plan in tenants:
        _plan_tenant(plan, snapshot, force_prefix=force_prefix)
        _check_cordons(plan)
        _find_managed(plan, snapshot, contents)
        check_extras(snapshot.capsule, plan.theirs, plan.spec, plan.namespaces, plan.findings)
        plan.volumes = [
            each
            for each in snapshot.volumes
            if labels_of(each)[CAPSULE_TENANT] == plan.name and not tenant_of(each)
        ]
    # The labels of each namespace after the migration. `{}` stands for a future namespace.
    afterwards = [
        labels | {TENANT: plan.name, CAPSULE_TENANT: plan.name}
        for plan in tenants
        for labels in ({}, *map(labels_of, plan.namespaces))
    ]
    webhooks = conflicting(snapshot.webhooks, afterwards)
    return Plan(tenants, findings, webhooks, snapshot.bindable_roles is not None, snapshot.provisioners)
