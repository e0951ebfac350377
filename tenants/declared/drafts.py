"""A plan, a team or a scheduling profile as it is about to be saved."""

from collections.abc import Iterator

from tenants.declared.limits import Amounts
from tenants.declared.variables import SpecWithVariables
from tenants.spec.base import InvalidField, SpecModel
from tenants.spec.pods import ProfileName
from tenants.spec.scalars import DnsLabel, PlainName, Text
from tenants.spec.scheduling_profile import ProfileSpec
from tenants.spec.tenant import TenantSpec


class PlanDraft(SpecModel):
    name: DnsLabel
    description: Text = ""
    spec: SpecWithVariables = TenantSpec()
    """Any part of a tenant's spec but its owners, members, caps and cordon. It may use `$(tenant)`."""
    ceiling: Amounts = {}
    """Quota requests up to these amounts approve themselves. The keys are a quota's, or `namespaces`."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        written, reason = self.spec.as_written(), "belongs to one tenant, so a plan cannot have it"
        for field in ("parent", "owners", "members", "cordoned"):
            if field in written:
                yield InvalidField(("spec", field), written[field], reason)
        if "caps" in written.get("namespaceOptions", {}):
            yield InvalidField(
                ("spec", "namespaceOptions", "caps"), written["namespaceOptions"]["caps"], reason
            )


class TeamDraft(SpecModel):
    name: DnsLabel
    description: Text = ""
    members: list[PlainName] = []
    """People, named as the API server names them."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        # Owners may add any team to their tenant, but no system: user.
        for index, member in enumerate(self.members):
            if member.startswith("system:"):
                yield InvalidField(
                    ("members", index), member, "a team holds people, and system: names are not"
                )


class ProfileDraft(SpecModel):
    name: ProfileName
    spec: ProfileSpec = ProfileSpec()
