"""Runs the upgrade check on the Tenant objects of an existing installation."""

from collections import defaultdict

from enforcement.policy.ancestors import with_all_ancestors
from enforcement.policy.tenant import parse_tenant
from tenants.cluster.client import Cluster
from tenants.cluster.countable import how_to_count, is_countable
from tenants.cluster.resources import NAMESPACES, TENANTS
from tenants.config import config
from tenants.labels import TENANT, tenant_of
from tenants.spec.builtin_kinds import cannot_exist
from worker.tools.upgrade.report import Candidate, Report, examine


def examine_installed(cluster: Cluster) -> dict[str, Report]:
    tenants, namespaces = [parse_tenant(each) for each in cluster.items(TENANTS)], defaultdict(list)
    for namespace in cluster.items(NAMESPACES, label_selector=TENANT):
        namespaces[tenant_of(namespace)].append(namespace)
    candidates = {
        each.name: Candidate(each.spec, namespaces[each.name], bool(each.revision)) for each in tenants
    }
    reports = examine(cluster, candidates)
    for tenant in with_all_ancestors(tenants).values():
        if tenant.error:
            reports[tenant.name] = Report([tenant.why_unusable])
        limited = (each for each in tenant.limits.resources if not cannot_exist(each))
        uncountable = sorted(each for each in limited if not is_countable(each, config()))
        reports[tenant.name].breaks += map(how_to_count, uncountable)
    return reports
