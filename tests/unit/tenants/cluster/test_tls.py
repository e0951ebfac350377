"""kubectl is the oracle: both of our clients accept a server's certificate exactly when it does."""

import ipaddress
import socket
import ssl
from datetime import UTC, datetime, timedelta

import pytest
import urllib3
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from portal.cli.sandbox.tools import ensure_tools
from tenants.cluster.client import Cluster
from tenants.cluster.errors import UnavailableError
from tests.support.echo_server import EchoServer
from tests.support.gateway import Client, output

PEM = serialization.Encoding.PEM
AUTHORITY = x509.BasicConstraints(ca=True, path_length=None)
HERE = x509.SubjectAlternativeName([x509.DNSName("localhost")])
ELSEWHERE = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.2"))])
FOR_CLIENTS = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])


def issue(name, signer, *extensions, days=1):
    """A certificate and its key. As on an older cluster, it has no key identifiers."""
    key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={name}")
    issuer, signing_key = (signer[0].subject, signer[1]) if signer else (subject, key)
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), 1, now - timedelta(days=2), now + timedelta(days=days)
    )
    for extension in extensions:
        builder = builder.add_extension(extension, extension is AUTHORITY)
    return builder.sign(signing_key, hashes.SHA256()), key


ROOT = issue("kubernetes", None, AUTHORITY)
INTERMEDIATE = issue("intermediate", ROOT, AUTHORITY)
NO_AUTHORITY = issue("workload", ROOT, HERE)


@pytest.fixture(autouse=True)
def _strict_by_default(monkeypatch):
    """As from Python 3.13 on."""
    for module, name in ((ssl, "create_default_context"), (urllib3.connection, "create_urllib3_context")):

        def strict(*arguments, make=getattr(module, name), **options):  # noqa: B008
            context = make(*arguments, **options)
            context.verify_flags |= ssl.VERIFY_X509_STRICT
            return context

        monkeypatch.setattr(module, name, strict)


@pytest.fixture
def serve(tmp_path):
    def start(trusted, chain):
        (tmp_path / "ca.crt").write_bytes(trusted[0].public_bytes(PEM))
        (tmp_path / "tls.crt").write_bytes(b"".join(each[0].public_bytes(PEM) for each in chain))
        plain = (serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (tmp_path / "tls.key").write_bytes(chain[0][1].private_bytes(PEM, *plain))
        server = EchoServer(tmp_path / "tls.crt", tmp_path / "tls.key")
        url = f"https://localhost:{server.server_port}"
        return server, Client(url, tmp_path / "ca.crt", "token", ensure_tools(), tmp_path)

    return start


def shake_hands(context, server):
    with socket.create_connection(server.server_address) as plain:
        context.wrap_socket(plain, server_hostname="localhost").close()


@pytest.mark.parametrize("authority", [ROOT, INTERMEDIATE], ids=["an older cluster's", "no root"])
def test_a_certificate_that_kubectl_accepts_is_accepted(serve, authority):
    server, client = serve(authority, [issue("kube-apiserver", authority, HERE)])
    with server:
        assert "/x" in output(client.kubectl("get", "--raw", "/x"))
        with pytest.raises(ssl.SSLCertVerificationError, match=r"Key Identifier|issuer certificate"):
            shake_hands(client.trust, server)
        cluster = Cluster(str(client.kubeconfig))
        assert cluster.request("GET", "/x")["target"].startswith("/x")
        shake_hands(cluster.trust(), server)


@pytest.mark.parametrize(
    ("chain", "reason"),
    [
        ([issue("server", issue("stranger", None, AUTHORITY), HERE)], "unable to get local issuer"),
        ([issue("server", ROOT, HERE, days=-1)], "has expired"),
        ([issue("server", ROOT, ELSEWHERE)], "Hostname mismatch"),
        ([issue("localhost", ROOT)], "Hostname mismatch"),
        ([issue("server", ROOT, HERE, FOR_CLIENTS)], "certificate purpose"),
        ([issue("server", NO_AUTHORITY, HERE), NO_AUTHORITY], "invalid CA certificate"),
    ],
    ids=["stranger", "expired", "another host", "common name only", "a client's", "signed by no authority"],
)
def test_a_certificate_that_kubectl_refuses_is_refused(serve, chain, reason):
    server, client = serve(ROOT, chain)
    with server:
        assert "x509: " in client.kubectl("get", "--raw", "/x").stderr
        cluster = Cluster(str(client.kubeconfig))
        with pytest.raises(UnavailableError, match=reason):
            cluster.request("GET", "/x")
        with pytest.raises(ssl.SSLCertVerificationError, match=reason):
            shake_hands(cluster.trust(), server)
