from collections.abc import Iterable
from typing import Any, Self

from django.db import models
from django.db.models import Exists, F, OuterRef, Q
from django.urls import reverse
from django.utils.functional import cached_property

from tenants.declared.objects import resolved_in
from tenants.declared.spec import DeclaredSpec
from tenants.manifests.tenant import manifest
from tenants.models.groups import Team
from tenants.models.plan import Plan
from tenants.models.user import User
from tenants.spec.ancestry import MOST_LEVELS, ancestry
from tenants.spec.base import STORED
from tenants.spec.common import LabelSelector, Metadata
from tenants.spec.inheritance import Lineage
from tenants.spec.status import Condition, TenantStatus
from tenants.spec.tenant import Ancestor, TenantSpec, stored_spec


def _naming(user: User) -> Q:
    theirs = Q(kind="Group", name__in=user.current_groups)
    if user.is_active and user.name_in_cluster:
        theirs |= Q(kind="User", name=user.name_in_cluster)
    return theirs


def _below(names: Any) -> Q:
    """Descends from one of these tenants."""
    paths = ("__".join(["parent"] * levels) for levels in range(1, MOST_LEVELS))
    return Q(*((f"{path}__in", names) for path in paths), _connector=Q.OR)


def _owned_by(user: User) -> Any:
    return Grant.objects.filter(_naming(user), is_owner=True, tenant__held=False).values("tenant__name")


def _below_theirs(user: User) -> Q:
    """As in `ancestry`, a tenant has no ancestors if they form a cycle or are too many."""
    return _below(_owned_by(user)) & Q(**{"parent__" * MOST_LEVELS + "id__isnull": True})


class TenantQuerySet(models.QuerySet["Tenant"]):
    def visible_to(self, user: User) -> Self:
        if user.sees_all:
            return self.all()
        theirs = Exists(Grant.objects.filter(_naming(user), tenant=OuterRef("pk")))
        return self.filter(theirs | _below_theirs(user), held=False)

    def open_to_children_of(self, user: User) -> Self:
        """Those that the user may name as a parent."""
        if user.is_admin:
            return self.all()
        return self.filter(Q(name__in=_owned_by(user)) | _below_theirs(user), held=False)

    def below(self, tenant: "Tenant") -> Self:
        return self.filter(_below([tenant.name])).exclude(name=tenant.name)

    def in_trees(self, *also: str) -> Self:
        """Those that have a parent or a child, and those that are named."""
        parents = Tenant.objects.filter(parent__isnull=False).values("parent")
        return self.filter(Q(parent__isnull=False) | Q(name__in=parents) | Q(name__in=also))

    def specs(self) -> dict[str, TenantSpec]:
        return {name: stored_spec(effective) for name, effective in self.values_list("name", "effective")}

    def with_creator(self, user: User) -> Self:
        """These are not visible to the user, who may learn only of their own environments."""
        if user.scope:
            return self.filter(name=user.scope[0], held=False)
        theirs = CreatorGrant.objects.filter(_naming(user), tenant=OuterRef("pk"))
        return self.filter(Exists(theirs), held=False)

    def search(self, q: str = "", plan: str = "", source: str = "", parent: str = "") -> Self:
        """`q` is part of the tenant's name, a namespace's, or an owner's or member's."""
        exact = {"plan__name": plan, "source": source, "parent": parent}
        found = self.filter(**{field: value for field, value in exact.items() if value})
        if not q:
            return found
        inside = Q(namespaces__name__icontains=q) | Q(grants__name__icontains=q)
        return found.filter(Q(name__icontains=q) | Q(pk__in=Tenant.objects.filter(inside)))

    def labelled(self, selector: LabelSelector) -> Self:
        """Filters in Python, since Django would take a numeric label key for an array index."""
        if not (selector.match_labels or selector.match_expressions):
            return self
        selected = [pk for pk, labels in self.values_list("pk", "labels") if selector.selects(labels)]
        return self.filter(pk__in=selected)

    def unpublished(self) -> Self:
        ours = Q(source=Tenant.Source.PORTAL) | Q(resolved__isnull=False)
        return self.filter(ours, held=False).exclude(published_revision=F("revision"))


class Tenant(models.Model):
    class Source(models.TextChoices):
        PORTAL = "portal"
        MANIFEST = "manifest"

    name = models.CharField(max_length=63, unique=True)
    source = models.CharField(max_length=16, choices=Source, default=Source.PORTAL)
    declared = models.JSONField(help_text="The spec as its author wrote it.")
    effective = models.JSONField(help_text="The spec as it is published.")
    labels = models.JSONField(default=dict, db_default={})
    annotations = models.JSONField(default=dict, db_default={})
    revision = models.UUIDField()
    created_at = models.DateTimeField(auto_now_add=True)
    revised_at = models.DateTimeField(auto_now=True)

    # Read `parent_id` or `ancestors`, because a manifest can name a parent that does not exist.
    parent = models.ForeignKey(
        "self", models.DO_NOTHING, "children", to_field="name", null=True, db_constraint=False
    )

    # The plan and the teams that the declared spec names.
    plan = models.ForeignKey(Plan, models.PROTECT, null=True, related_name="tenants")
    teams = models.ManyToManyField(Team, related_name="tenants")
    resolved = models.JSONField(null=True, help_text="Their contents, to publish for a manifest's tenant.")

    # Written by the worker.
    held = models.BooleanField(default=False, help_text="It came from a backup, and the cluster lacks it.")
    published_revision = models.UUIDField(null=True)
    publish_error = models.TextField(blank=True)
    uid = models.CharField(max_length=36, default="", db_default="", help_text="The Tenant object's.")
    status = models.JSONField(default=dict, help_text="A copy of the Tenant object's status.")

    objects = TenantQuerySet.as_manager()

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("tenant", args=[self.name])

    @cached_property
    def spec(self) -> TenantSpec:
        return stored_spec(self.effective)

    @cached_property
    def ancestors(self) -> list["Tenant"]:
        """The parent first. For many tenants, call `prefetch_ancestors`."""
        prefetch_ancestors([self])
        return self.ancestors

    @property
    def lineage(self) -> Lineage:
        return Lineage(self.spec, [Ancestor(each.name, each.spec) for each in self.ancestors])

    @property
    def is_cordoned(self) -> bool:
        return any(each.spec.cordoned for each in (self, *self.ancestors))

    @property
    def metadata(self) -> Metadata:
        return Metadata.model_construct(labels=self.labels, annotations=self.annotations)

    @property
    def declared_spec(self) -> DeclaredSpec:
        return DeclaredSpec.model_validate(self.declared, context=STORED)

    @cached_property
    def reported(self) -> TenantStatus:
        return TenantStatus.model_validate(self.status)

    @property
    def condition(self) -> Condition | None:
        """The Tenant object's condition. None until it describes the current revision."""
        if self.source == self.Source.MANIFEST:
            is_current = resolved_in({"status": self.status}) == (self.resolved or {})
        else:
            is_current = self.reported.observed_revision == str(self.revision)
        return next(iter(self.reported.conditions), None) if is_current else None

    @property
    def ceiling(self) -> dict[str, str]:
        """A manifest's tenant has none, because only a commit raises its limits."""
        return dict(self.plan.ceiling) if self.plan and self.source == self.Source.PORTAL else {}

    @property
    def problems(self) -> list[str]:
        """Why the plan or a team that its manifest names cannot be used."""
        return list((self.resolved or {}).get("problems", ()))

    @cached_property
    def namespace_environments(self) -> dict[str, str]:
        return dict(self.namespaces.values_list("name", "environment"))

    def as_manifest(self, spec: dict[str, Any]) -> dict[str, Any]:
        return manifest(self.name, spec, metadata=self.metadata)

    def environments_of(self, user: User) -> list[str]:
        """Those of which the user is a creator, by the spec or as the holder of an environment's token."""
        if self.held:
            return []
        if user.scope:
            return [name for name in self.spec.environments if (self.name, name) == user.scope]
        return self.spec.environments_of(user.principals)

    def gives_role(self, user: User, namespace: str) -> bool:
        """Whether the spec gives the user a role in the namespace. Being a portal admin gives none."""
        theirs = [each for each in self.spec.role_assignments() if each.principal in user.principals]
        known = self.namespace_environments if any(each.environments for each in theirs) else {}
        return any(each.covers(namespace, known.get(namespace, "")) for each in theirs)

    def note(self, **fields: object) -> None:
        """Updates only these fields, and only if they changed, so that no concurrent edit is undone."""
        if changed := {name: value for name, value in fields.items() if getattr(self, name) != value}:
            Tenant.objects.filter(pk=self.pk).update(**changed)


def prefetch_ancestors(tenants: Iterable[Tenant]) -> None:
    """One query for each level, and none for tenants without a parent."""
    known = {each.name: each for each in tenants}
    wanted, asked = list(known.values()), set(known)
    while names := {each.parent_id for each in known.values() if each.parent_id} - asked:
        known |= Tenant.objects.in_bulk(names, field_name="name")
        asked |= names
    parents = {name: each.parent_id or "" for name, each in known.items()}
    for tenant in wanted:
        tenant.ancestors = [
            known[each] for each in ancestry(tenant.name, tenant.parent_id, parents.get).names
        ]


class Revision(models.Model):
    """An immutable copy of a tenant's spec, made at each save."""

    tenant = models.ForeignKey(
        Tenant, models.CASCADE, related_name="revisions", related_query_name="past_revision"
    )
    uuid = models.UUIDField()
    declared = models.JSONField()
    effective = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=("tenant", "uuid"), name="one_revision_per_uuid")]

    def __str__(self) -> str:
        return str(self.uuid)


class Grant(models.Model):
    """An owner or member of the current revision, so that `visible_to` is one query."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="grants")
    kind = models.CharField(max_length=8)
    name = models.CharField(max_length=253)
    is_owner = models.BooleanField(db_default=False, default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=("kind", "name", "tenant"), name="one_grant_per_subject")
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class CreatorGrant(models.Model):
    """A creator in the current revision. It is no Grant, since that makes the whole tenant visible."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="creator_grants")
    kind = models.CharField(max_length=8)
    name = models.CharField(max_length=253)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=("kind", "name", "tenant"), name="one_grant_per_creator")
        ]

    def __str__(self) -> str:
        return f"creator {self.kind} {self.name}"
