"""A tenant's environments, ready to show: their namespaces, usage and settings."""

from typing import NamedTuple

from enforcement.ledger.readings import read_environments
from portal.status.gauges import Gauge
from portal.status.tenants import LiveStatus, ledger
from tenants.declared.spec import DeclaredSpec
from tenants.manifests.reader import to_yaml
from tenants.queries.expansion import over_plan
from tenants.spec import quantity
from tenants.spec.base import STORED
from tenants.spec.environments import Environment
from tenants.spec.people import Creator, Member
from tenants.spec.quota_keys import NAMESPACES
from tenants.spec.status import EnvironmentStatus


class EnvironmentCard(NamedTuple):
    name: str
    spec: Environment
    namespaces: list[str]
    gauges: list[Gauge]
    members: list[Member]
    """Those whose role is limited to some environments, this one among them."""
    creators: list[Creator]
    text: str
    """The settings that the gauges do not show, as YAML."""


def live_environments(status: LiveStatus) -> list[EnvironmentStatus]:
    """Falls back to the Tenant's status while Redis is unreachable."""
    tenant, joined = status.tenant, [each.row.environment for each in status.namespaces]
    reported = tenant.reported.environments if tenant.condition else []
    return read_environments(ledger(), tenant.name, tenant.spec, joined, if_unreachable=reported)


def _card(status: LiveStatus, declared: DeclaredSpec, live: EnvironmentStatus) -> EnvironmentCard:
    spec = status.tenant.spec.environments[live.name]
    most = None if spec.namespaces is None else spec.namespaces * quantity.ONE
    gauges = [Gauge.of(NAMESPACES, live.size * quantity.ONE, most)]
    gauges += (Gauge.from_text(key, live.used.get(key), text) for key, text in live.hard.items())
    rest = {
        key: value
        for key, value in spec.as_written().items()
        if key not in ("default", "namespaces", "hard", "creators", "protected")
    }
    return EnvironmentCard(
        live.name,
        spec,
        [each.row.name for each in status.namespaces if each.row.environment == live.name],
        gauges,
        [each for each in declared.members if live.name in (each.environments or ())],
        list(declared.environment(live.name).creators),
        to_yaml(rest) if rest else "",
    )


def environment_cards(status: LiveStatus) -> list[EnvironmentCard]:
    declared = DeclaredSpec.model_validate(
        over_plan(status.tenant.plan, status.tenant.declared, status.tenant.name), context=STORED
    )
    return [_card(status, declared, each) for each in live_environments(status)]
