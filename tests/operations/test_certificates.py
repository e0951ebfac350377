"""The webhook's certificate is replaced under load, in the same pods."""

import ssl
from datetime import timedelta

from cryptography import x509

from enforcement.webhook.certificate import Certificate, bundles_of, read_authorities
from tenants.cluster.resources import SECRETS, WEBHOOK_CONFIGURATIONS
from tenants.labels import CERTIFICATE_SECRET, WEBHOOK_CONFIGURATION
from tests.support.objects import named
from tests.support.site import NAMESPACE
from tests.support.traffic import unbroken_traffic
from tests.support.waiting import eventually, settles_at
from worker.install.certificate import OVERLAP_ENDS, new_secret_data
from worker.install.pki import new_server_certificate

HOST = f"allotment-webhook.{NAMESPACE}.svc"


def stored(site):
    return Certificate.in_secret(site.admin.get(SECRETS, CERTIFICATE_SECRET, NAMESPACE))


def served(site):
    """The certificate that each replica serves."""
    pems = (ssl.get_server_certificate((pod.address, pod.port("https"))) for pod in site.node.pods("webhook"))
    return [x509.load_pem_x509_certificate(pem.encode()) for pem in pems]


def trusted(site):
    """The CA bundles of all webhooks in both configurations. One member means that they agree."""
    found = (site.admin.get(resource, WEBHOOK_CONFIGURATION) for resource in WEBHOOK_CONFIGURATIONS)
    return {read_authorities(bundle) for configuration in found for bundle in bundles_of(configuration)}


def test_replicas_that_start_at_once_agree_on_one_certificate(site):
    assert served(site) == [stored(site).leaf] * 2
    assert trusted(site) == {stored(site).authorities}
    assert "".join(pod.log for pod in site.node.pods("worker")).count("wrote a new certificate") == 1


def test_a_certificate_that_expires_soon_is_renewed_with_no_failed_request(site, platform, team):
    old, pods = stored(site), site.node.pods("webhook")
    ageing = new_secret_data(HOST, timedelta(days=100))
    with unbroken_traffic(team):
        platform.admin.patch(SECRETS, named(NAMESPACE, CERTIFICATE_SECRET), {"data": ageing})
        eventually(lambda: stored(site).expires_at >= old.expires_at)
        eventually(lambda: all("serving a new certificate" in pod.log for pod in pods), 90)
    new = stored(site)
    assert (site.node.pods("webhook"), served(site)) == (pods, [new.leaf] * 2)
    assert site.metric("allotment_certificate_expiry_timestamp_seconds") == [new.expires_at.timestamp()] * 2
    assert trusted(site) == {old.authorities | new.authorities}

    over = {"metadata": {"annotations": {OVERLAP_ENDS: "2000-01-01T00:00:00+00:00"}}}
    with unbroken_traffic(team):
        for resource in WEBHOOK_CONFIGURATIONS:
            site.admin.merge(resource, WEBHOOK_CONFIGURATION, over)
        settles_at(lambda: trusted(site), {new.authorities})


def test_a_webhook_that_lost_its_ca_bundle_gets_it_back(site, platform):
    wipe = [{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]
    platform.admin.patch(WEBHOOK_CONFIGURATIONS[0], named("", WEBHOOK_CONFIGURATION), wipe, kind="json-patch")
    settles_at(lambda: trusted(site), {stored(site).authorities})
    site.wait_until_working()


def test_a_replica_is_ready_only_with_a_trusted_certificate_which_an_outside_issuer_may_make(site, platform):
    """The certificate is self-signed, as from cert-manager's SelfSigned issuer."""

    def answers():
        return [each.get("metrics", "/ready").data.decode().strip() for each in site.node.pods("webhook")]

    pair = new_server_certificate(None, [HOST])
    files = {"ca.crt": pair.certificate, "tls.crt": pair.certificate, "tls.key": pair.key}
    secret = named(NAMESPACE, CERTIFICATE_SECRET, type="kubernetes.io/tls")
    with site.node.without("worker"):
        with site.node.without("webhook"):
            platform.admin.remove(SECRETS, secret)
        settles_at(answers, ["waiting for a certificate"] * 2)
        site.admin.create(
            SECRETS, secret | {"stringData": {name: pem.decode() for name, pem in files.items()}}
        )
        settles_at(answers, ["the API server does not trust the certificate yet"] * 2)
        settles_at(
            lambda: [each.get("https", "/ready").status for each in site.node.pods("webhook")], [503] * 2
        )
    site.wait_until_working()
    assert served(site) == [x509.load_pem_x509_certificate(pair.certificate)] * 2
