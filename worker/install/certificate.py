"""Keeps the webhook's certificate, and the API server's trust in it.

A new certificate comes with a new authority, whose key is thrown away. The registrations then trust both
authorities for a while, and a replica changes over only once they trust the new one.
"""

import base64
import logging
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.serialization import Encoding

from enforcement.webhook.certificate import (
    Authorities,
    BadCertificateError,
    Certificate,
    bundles_of,
    read_authorities,
)
from tenants.cluster.client import cluster
from tenants.cluster.resources import SECRETS, WEBHOOK_CONFIGURATIONS
from tenants.config import Config, config
from tenants.labels import (
    CERTIFICATE_SECRET,
    GROUP,
    WEBHOOK_CONFIGURATION,
    Object,
    annotations_of,
    has_passed,
)
from tenants.runtime.queue import Task
from worker.celery import app
from worker.events import warn
from worker.install.break_glass import remove_leftover_switch
from worker.install.pki import new_authority, new_server_certificate
from worker.install.rotation import live_replicas, rotated
from worker.install.webhook_configurations import WEBHOOK_SERVICE

log = logging.getLogger(__name__)

LIFETIME = timedelta(days=365)
RENEW_BEFORE = LIFETIME / 3
OVERLAP = timedelta(hours=1)
OVERLAP_ENDS = f"{GROUP}/former-authorities-until"


def webhook_host(settings: Config) -> str:
    return urlsplit(settings.webhook_url).hostname or f"{WEBHOOK_SERVICE}.{settings.namespace}.svc"


def new_secret_data(host: str, lifetime: timedelta = LIFETIME) -> dict[str, str]:
    authority = new_authority("Allotment webhook", lifetime)
    server = new_server_certificate(authority, [host], lifetime)
    files = {"ca.crt": authority.certificate, "tls.crt": server.certificate, "tls.key": server.key}
    return {name: base64.b64encode(content).decode() for name, content in files.items()}


def usable_certificate(secret: Object | None, host: str, margin: timedelta = timedelta()) -> Certificate:
    if secret is None:
        raise BadCertificateError("it does not exist")
    certificate = Certificate.in_secret(secret)
    if host not in certificate.hosts:
        raise BadCertificateError(f"its certificate is not for {host}")
    if certificate.expires_at - margin <= datetime.now(UTC):
        raise BadCertificateError(f"its certificate ends on {certificate.expires_at:%Y-%m-%d}")
    return certificate


def _own_certificate(secret: Object | None, host: str) -> Certificate:
    """When two workers race, one write fails, and the Secret that won is the only truth."""
    try:
        return usable_certificate(secret, host, RENEW_BEFORE)
    except BadCertificateError as cause:
        data = {"data": new_secret_data(host)}
        if secret is None:
            metadata = {"name": CERTIFICATE_SECRET, "namespace": config().namespace}
            secret = cluster().create(SECRETS, {"metadata": metadata, "type": "kubernetes.io/tls", **data})
        else:
            secret = cluster().replace(SECRETS, secret | data)
        log.info("wrote a new certificate to the Secret %s, because %s", CERTIFICATE_SECRET, cause)
        return Certificate.in_secret(secret)


def _encoded(authorities: Authorities) -> str:
    pems = sorted(each.public_bytes(Encoding.PEM) for each in authorities)
    return base64.b64encode(b"".join(pems)).decode()


def trusting(configuration: Object, current: Authorities, now: datetime) -> Object:
    """The registration as it should be."""
    trusted = frozenset().union(*map(read_authorities, bundles_of(configuration)))
    annotations = dict(annotations_of(configuration))
    if trusted and not current <= trusted:
        annotations[OVERLAP_ENDS] = (now + OVERLAP).isoformat(timespec="seconds")
    elif has_passed(configuration, OVERLAP_ENDS, now):
        annotations.pop(OVERLAP_ENDS, None)
        trusted = frozenset()
    bundle = {"caBundle": _encoded(current | trusted)}
    wanted = configuration | {
        "webhooks": [
            each | {"clientConfig": each["clientConfig"] | bundle} for each in configuration["webhooks"]
        ]
    }
    if annotations != annotations_of(configuration):
        wanted["metadata"] = configuration["metadata"] | {"annotations": annotations}
    return wanted


@app.task(name=Task.CERTIFICATE)
def ensure_certificate() -> None:
    api, host = cluster(), webhook_host(config())
    # First, since a new installation's webhook is not ready until the registrations trust it.
    remove_leftover_switch(api)
    # The registrations before the Secret: a task that then stalls holds old versions, and its writes fail.
    webhook_configurations = {
        resource: api.get(resource, WEBHOOK_CONFIGURATION) for resource in WEBHOOK_CONFIGURATIONS
    }
    secret = api.get(SECRETS, CERTIFICATE_SECRET, config().namespace)
    try:
        certificate = (usable_certificate if config().external_certificate else _own_certificate)(
            secret, host
        )
    except BadCertificateError as cause:
        warn(SECRETS, CERTIFICATE_SECRET, "BadCertificate", f"the webhook cannot use this Secret: {cause}")
        return
    for resource, configuration in webhook_configurations.items():
        if configuration and configuration.get("webhooks"):
            wanted = trusting(configuration, certificate.authorities, datetime.now(UTC))
            # In the same write, so that a new entry gets its bundle and its path at once.
            wanted = rotated(wanted, config().webhook_url, live_replicas(), datetime.now(UTC))
            if wanted != configuration:
                api.replace(resource, wanted)
