"""Checks of Allotment's objects in the cluster. The worker's RBAC permissions are enough to run them."""

import json
import re
from datetime import UTC, datetime, timedelta

from enforcement.webhook.certificate import BadCertificateError
from portal.cli.doctor.finding import ProblemError
from tenants.cluster import resources as kinds
from tenants.cluster.client import cluster
from tenants.config import config
from tenants.labels import CERTIFICATE_SECRET, WEBHOOK_CONFIGURATION, has_passed, name_of
from worker.install import probe
from worker.install.break_glass import ON_COMMAND
from worker.install.certificate import usable_certificate, webhook_host
from worker.install.confinement import CONFINEMENT
from worker.install.namespace_policy import NAMESPACE_POLICY
from worker.install.protection_policy import PROTECTION_POLICY
from worker.install.rotation import ROTATE_AT
from worker.install.webhook_configurations import webhook_configurations

OLDEST_KUBERNETES = (1, 31)
REINSTALL = "Run `helm upgrade` again, or `allotment install` if you do not use the chart"

_RENEWAL_IS_LATE = timedelta(days=14)
_ROTATION_IS_LATE = timedelta(minutes=5)
_CHECK_RENEWAL = "Check that the watcher, Redis and the worker are running: renewal needs all three"


def api_server() -> str:
    version = cluster().request("GET", "/version")["gitVersion"]
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_KUBERNETES:
        oldest = ".".join(map(str, OLDEST_KUBERNETES))
        raise ProblemError(f"Kubernetes {version} is too old", f"Upgrade it to {oldest} or later")
    if probe.is_openshift(cluster()):
        raise ProblemError(probe.NOT_ON_OPENSHIFT, "Run `allotment uninstall`, which keeps all workloads")
    return f"Kubernetes {version} at {cluster().host}"


def objects() -> str:
    wanted = [
        (kinds.DEFINITIONS, kinds.TENANTS.qualified),
        *((each, WEBHOOK_CONFIGURATION) for each in kinds.WEBHOOK_CONFIGURATIONS),
        *(
            (each, name)
            for each in kinds.TENANT_POLICIES
            for name in (CONFINEMENT, NAMESPACE_POLICY, PROTECTION_POLICY)
        ),
    ]
    if missing := [f"{kind.kind} {name}" for kind, name in wanted if cluster().get(kind, name) is None]:
        raise ProblemError(f"missing: {', '.join(missing)}", REINSTALL)
    return "the CRD, the webhook configurations and the admission policies are in place"


def selectors() -> str:
    """Some managed clusters edit webhook selectors, which lets a label exempt a namespace from admission."""
    for resource, ours in webhook_configurations(config()):
        live = {
            each["name"]: each
            for each in (cluster().get(resource, WEBHOOK_CONFIGURATION) or {}).get("webhooks", ())
        }
        for entry in (each for each in ours["webhooks"] if each["name"] in live):
            for field in ("namespaceSelector", "objectSelector"):
                if (found := live[entry["name"]].get(field, {})) != entry.get(field, {}):
                    raise ProblemError(
                        f"the {field} of {entry['name']} has been changed to {json.dumps(found)}",
                        f"Stop whatever edits the {resource.kind} {WEBHOOK_CONFIGURATION}. {REINSTALL}",
                    )
    return "the webhooks' selectors are unchanged"


def certificate() -> str:
    secret = cluster().get(kinds.SECRETS, CERTIFICATE_SECRET, config().namespace)
    try:
        found = usable_certificate(secret, webhook_host(config()), _RENEWAL_IS_LATE)
    except BadCertificateError as cause:
        remedy = "Check why its issuer did not renew it" if config().external_certificate else _CHECK_RENEWAL
        raise ProblemError(f"the Secret {CERTIFICATE_SECRET}: {cause}", remedy) from None
    for resource in kinds.WEBHOOK_CONFIGURATIONS:
        configuration = cluster().get(resource, WEBHOOK_CONFIGURATION)
        if configuration and not found.is_trusted_by(configuration):
            raise ProblemError(f"its CA is not in the caBundle of the {resource.kind}", _CHECK_RENEWAL)
    return f"trusted, and valid until {found.expires_at:%Y-%m-%d}"


def path_secret() -> str:
    for resource in kinds.WEBHOOK_CONFIGURATIONS:
        configuration = cluster().get(resource, WEBHOOK_CONFIGURATION)
        if configuration and has_passed(configuration, ROTATE_AT, datetime.now(UTC) - _ROTATION_IS_LATE):
            raise ProblemError(f"the {resource.kind} has none, or its rotation is overdue", _CHECK_RENEWAL)
    return "in the webhook configurations, and rotated on time"


def admission() -> str:
    if probe.is_switched_off(cluster()):
        raise ProblemError(
            "enforcement is switched off", f"Run `allotment enforcement on`, or `{ON_COMMAND}`"
        )
    trouble = probe.admission_trouble(cluster())
    if trouble == probe.NOT_ASKED:
        raise ProblemError(trouble, REINSTALL)
    if trouble:
        raise ProblemError(
            trouble,
            "Check that a webhook pod is ready, and that the API server can reach it on port 9443, "
            "through any firewall and the NetworkPolicy allotment-internal. "
            "Until then, `allotment enforcement off` lets tenants work",
        )
    return "a dry run went through the API server to the webhook"


def tenants() -> str:
    found = cluster().items(kinds.TENANTS)
    failed = [
        name_of(obj)
        for obj in found
        if any(each.get("reason") == "Failed" for each in obj.get("status", {}).get("conditions") or ())
    ]
    if failed:
        raise ProblemError(f"not in force: {', '.join(failed)}", f"See `kubectl describe tenant {failed[0]}`")
    return f"none of {len(found)} has failed"
