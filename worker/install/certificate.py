"""Issues and renews the webhook's certificate, and keeps the CA bundles in the webhook configurations.

Each new certificate has a new CA, whose key is discarded. The configurations then trust both CAs for a while,
and a replica switches to the new certificate only once they trust its CA.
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
    """Renews the certificate if needed. When two workers race, one write fails, so only one Secret wins."""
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
    """The configuration with the current CAs in its bundles, and the former ones until the overlap ends."""
    trusted = frozenset().union(*map(read_authorities, bundles_of(configuration)))
    annotations = dict(annotations_of(configuration))
    if trusted and not current <= trusted:
        annotations[OVERLAP_ENDS] = (now + OVERLAP).isoformat(timespec="seconds")
    elif has_passed(configuration, OVERLAP_ENDS, now):
        annotations.pop(OVERLAP_ENDS, None)
        trusted = frozenset()
    bundle = {"caBundle": _encoded(current | trusted)}
    webhooks = [each | {"clientConfig": each["clientConfig"] | bundle} for each in configuration["webhooks"]]
    wanted = configuration | {"webhooks": webhooks}
    if annotations != annotations_of(configuration):
        wanted["metadata"] = configuration["metadata"] | {"annotations": annotations}
    return wanted


@app.task(name=Task.CERTIFICATE)
def ensure_certificate() -> None:
    api, host = cluster(), webhook_host(config())
    # Do this before the CA bundles make the webhook ready, or a new installation would start switched off.
    remove_leftover_switch(api)
    # Read the configurations before the Secret, so that a stalled task's writes fail on their old versions.
    configurations = {each: api.get(each, WEBHOOK_CONFIGURATION) for each in WEBHOOK_CONFIGURATIONS}
    secret = api.get(SECRETS, CERTIFICATE_SECRET, config().namespace)
    load = usable_certificate if config().external_certificate else _own_certificate
    try:
        certificate = load(secret, host)
    except BadCertificateError as cause:
        warn(SECRETS, CERTIFICATE_SECRET, "BadCertificate", f"the webhook cannot use this Secret: {cause}")
        return
    for resource, configuration in configurations.items():
        if configuration and configuration.get("webhooks"):
            wanted = trusting(configuration, certificate.authorities, datetime.now(UTC))
            # One write, so that a new webhook gets its CA bundle and its path together.
            wanted = rotated(wanted, config().webhook_url, live_replicas(), datetime.now(UTC))
            if wanted != configuration:
                api.replace(resource, wanted)
