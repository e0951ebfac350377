"""Reads the documents of one apply: tenants, in our format or Capsule's, plans, teams and profiles."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tenants.capsule.findings import Findings
from tenants.capsule.replication import Translator, is_replication, tenants_for, title_of
from tenants.capsule.translation import is_capsule_tenant, translate
from tenants.costs.prices import PriceDraft
from tenants.declared.drafts import PlanDraft, ProfileDraft, TeamDraft
from tenants.declared.limits import Amounts
from tenants.declared.spec import DeclaredManifest
from tenants.declared.variables import SpecWithVariables
from tenants.labels import GROUP, labels_of, name_of
from tenants.manifests.tenant import Manifest, ManifestMetadata, is_list, unlist
from tenants.spec.base import MOST_ERRORS, SpecModel
from tenants.spec.common import Metadata
from tenants.spec.errors import FieldError, InvalidError, Model, echo, invalid, validate
from tenants.spec.pods import ProfileName
from tenants.spec.scalars import PlainName, Text
from tenants.spec.scheduling_profile import ProfileSpec
from tenants.spec.tenant import TenantSpec

_NOTHING = "found no Tenant, Plan, Team or SchedulingProfile"
LOSSY_HINT = "Allow a lossy import (allowLossy=true, or --allow-lossy) to go on without it"


class PlanSpec(SpecModel):
    description: Text = ""
    ceiling: Amounts = {}
    """Quota requests up to these amounts approve themselves."""
    tenant: SpecWithVariables = TenantSpec()
    """What the plan's tenants start from."""


class PlanManifest(Manifest):
    kind: Literal["Plan"]
    spec: PlanSpec = PlanSpec()


class TeamSpec(SpecModel):
    description: Text = ""
    members: list[PlainName] = []


class TeamManifest(Manifest):
    kind: Literal["Team"]
    spec: TeamSpec = TeamSpec()


class ProfileMetadata(ManifestMetadata):
    name: ProfileName


class ProfileManifest(Manifest):
    kind: Literal["SchedulingProfile"]
    metadata: ProfileMetadata
    spec: ProfileSpec = ProfileSpec()


class PriceManifest(Manifest):
    kind: Literal["PriceList"]
    spec: PriceDraft


@dataclass(frozen=True)
class Bundle:
    tenants: dict[str, TenantSpec] = field(default_factory=dict)
    metadata: dict[str, Metadata] = field(default_factory=dict)
    """Labels and annotations, by tenant name."""
    plans: dict[str, PlanDraft] = field(default_factory=dict)
    teams: dict[str, TeamDraft] = field(default_factory=dict)
    profiles: dict[str, ProfileDraft] = field(default_factory=dict)
    prices: dict[str, PriceDraft] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def _draft(shape: type[Model], name: str, spec: SpecModel) -> Model:
    """A manifest has the draft's fields under `spec`, so a draft's own `spec` is called `tenant` there."""
    fields = {"spec" if key == "tenant" else key: value for key, value in spec.as_written().items()}
    try:
        return validate(shape, {"name": name, **fields})
    except InvalidError as error:
        raise InvalidError(
            FieldError(f"spec.{each.field.replace('spec', 'tenant', 1)}", each.message)
            for each in error.errors
        ) from None


def plan_draft(document: Any) -> PlanDraft:
    plan = validate(PlanManifest, document)
    return _draft(PlanDraft, plan.metadata.name, plan.spec)


def team_draft(document: Any) -> TeamDraft:
    team = validate(TeamManifest, document)
    return _draft(TeamDraft, team.metadata.name, team.spec)


def profile_draft(document: Any) -> ProfileDraft:
    profile = validate(ProfileManifest, document)
    return ProfileDraft(name=profile.metadata.name, spec=profile.spec)


def price_draft(document: Any) -> PriceDraft:
    return validate(PriceManifest, document).spec


def _add(records: dict[str, Model], name: str, record: Model) -> None:
    if name in records:
        raise InvalidError([invalid("metadata.name", name, "appears twice")])
    records[name] = record


def _add_capsule_tenant(bundle: Bundle, document: Any, *, allow_lossy: bool) -> None:
    tenant = translate(document)
    warnings, losses = tenant.findings.warnings, tenant.findings.losses
    if losses and not allow_lossy:
        raise InvalidError(
            FieldError(each.field, f"{each.message}{'.' * (each.message[-1] != '?')} {LOSSY_HINT}")
            for each in losses
        )
    _add(bundle.tenants, tenant.name, tenant.spec)
    bundle.warnings.extend(f"tenant {tenant.name}: {each}" for each in warnings)
    bundle.warnings.extend(f"tenant {tenant.name}: {each.field}: left out: {each.message}" for each in losses)


def _add_replications(bundle: Bundle, documents: list[Any]) -> None:
    """What cannot be translated is only a warning here, since a file changes nothing of Capsule's."""
    tenants = {name_of(each): labels_of(each) for each in documents if is_capsule_tenant(each)}
    theirs: dict[str, list[Any]] = {}
    for replication in filter(is_replication, documents):
        if not (names := tenants_for(replication, tenants)):
            bundle.warnings.append(
                f"skipped {title_of(replication)}: it is for none of these Capsule Tenants"
            )
        for name in names:
            theirs.setdefault(name, []).append(replication)
    for name, replications in theirs.items():
        findings = Findings()
        bundle.tenants[name] = Translator(name, bundle.tenants[name], findings).with_entries_of(replications)
        bundle.warnings.extend(f"tenant {name}: {each}" for each in findings.warnings)
        bundle.warnings.extend(
            f"tenant {name}: {each.field}: left out: {each.message}" for each in findings.losses
        )


def _warn_of_metadata(bundle: Bundle, document: Any) -> None:
    metadata, kind = document["metadata"], document["kind"].lower()
    if parts := " and ".join(filter(metadata.get, ("labels", "annotations"))):
        bundle.warnings.append(
            f"{kind} {metadata['name']}: its {parts} are left out, since only tenants have them"
        )


def _add_document(bundle: Bundle, document: Any, *, allow_lossy: bool) -> None:
    match document:
        case _ if is_list(document):
            raise InvalidError([FieldError("items", "Required value")])
        case _ if is_capsule_tenant(document):
            _add_capsule_tenant(bundle, document, allow_lossy=allow_lossy)
        case {"kind": str(kind)} if kind.lower() == "plan":
            _add(bundle.plans, (plan := plan_draft(document)).name, plan)
            _warn_of_metadata(bundle, document)
        case {"kind": str(kind)} if kind.lower() == "team":
            _add(bundle.teams, (team := team_draft(document)).name, team)
            _warn_of_metadata(bundle, document)
        case {"kind": str(kind)} if kind.lower() == "schedulingprofile":
            _add(bundle.profiles, (profile := profile_draft(document)).name, profile)
            _warn_of_metadata(bundle, document)
        case {"kind": str(kind)} if kind.lower() == "pricelist":
            prices = validate(PriceManifest, document)
            _add(bundle.prices, prices.metadata.name, prices.spec)
            _warn_of_metadata(bundle, document)
        case {"kind": str(kind)} if kind.lower() != "tenant":
            supported = 'supported values: "Tenant", "Plan", "Team", "SchedulingProfile", "PriceList"'
            raise InvalidError([FieldError("kind", f"Unsupported value: {echo(kind)}: {supported}")])
        case _:
            tenant = validate(DeclaredManifest, document)
            _add(bundle.tenants, tenant.metadata.name, tenant.spec)
            bundle.metadata[tenant.metadata.name] = tenant.metadata.kept


def _is_foreign(document: Any) -> bool:
    """Whether to skip the document. A Tenant with a misspelt API group gets an error instead."""
    if not isinstance(document, dict) or not {"apiVersion", "kind"} <= document.keys() or is_list(document):
        return False
    return str(document["kind"]).lower() != "tenant" and not str(document["apiVersion"]).startswith(GROUP)


def read_bundle(documents: list[Any], *, allow_lossy: bool = False) -> Bundle:
    """Raises InvalidError with every error in every document."""
    documents = unlist(documents)
    bundle = Bundle()
    errors: list[FieldError] = []
    for number, document in enumerate(documents, start=1):
        if len(errors) > MOST_ERRORS:
            break
        if is_replication(document):
            continue
        if _is_foreign(document):
            bundle.warnings.append(f"skipped document {number}: its kind is {document['kind']}, not Tenant")
            continue
        try:
            _add_document(bundle, document, allow_lossy=allow_lossy)
        except InvalidError as error:
            place = f" (document {number})" if len(documents) > 1 else ""
            errors += [FieldError(each.field, each.message + place) for each in error.errors]
    if not errors:
        _add_replications(bundle, documents)
    if not (errors or bundle.tenants or bundle.plans or bundle.teams or bundle.profiles or bundle.prices):
        errors.append(FieldError("", "; ".join([_NOTHING, *bundle.warnings])))
    if errors:
        raise InvalidError(errors)
    return bundle
