"""The webhook's certificate as its Secret holds it, and the API server's trust in it."""

import base64
import ssl
import tempfile
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from cryptography import x509
from cryptography.exceptions import InvalidSignature

from tenants.labels import Object

Authorities = frozenset[x509.Certificate]


class BadCertificateError(Exception):
    pass


def read_authorities(bundle: str | None) -> Authorities:
    """Parses a CA bundle, which is PEM in base64. An unreadable bundle counts as empty."""
    try:
        return frozenset(x509.load_pem_x509_certificates(base64.b64decode(bundle or "")))
    except ValueError:
        return frozenset()


def bundles_of(configuration: Object) -> set[str | None]:
    return {each["clientConfig"].get("caBundle") for each in configuration.get("webhooks") or ()}


@dataclass(frozen=True)
class Certificate:
    authorities: Authorities
    leaf: x509.Certificate
    chain: bytes
    key: bytes = field(repr=False)

    @classmethod
    def in_secret(cls, secret: Object) -> Self:
        data = secret.get("data") or {}
        if missing := [name for name in ("ca.crt", "tls.crt", "tls.key") if not data.get(name)]:
            raise BadCertificateError(f"it lacks {' and '.join(missing)}")
        if not (authorities := read_authorities(data["ca.crt"])):
            raise BadCertificateError("its ca.crt is not a certificate in PEM")
        chain, key = base64.b64decode(data["tls.crt"]), base64.b64decode(data["tls.key"])
        try:
            certificate = cls(authorities, x509.load_pem_x509_certificates(chain)[0], chain, key)
            with tempfile.TemporaryDirectory() as directory:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(*certificate.write(Path(directory)), password="")
        except (ValueError, ssl.SSLError):
            raise BadCertificateError("its tls.crt and tls.key are not a certificate and its key") from None
        if not certificate._leads_to_an_authority():
            raise BadCertificateError("its tls.crt was not signed by its ca.crt")
        return certificate

    def _leads_to_an_authority(self) -> bool:
        return any(
            link == authority or _has_signed(authority, link)
            for link in x509.load_pem_x509_certificates(self.chain)
            for authority in self.authorities
        )

    @property
    def expires_at(self) -> datetime:
        return self.leaf.not_valid_after_utc

    @property
    def has_expired(self) -> bool:
        return self.expires_at <= datetime.now(UTC)

    @property
    def hosts(self) -> list[str]:
        try:
            names = self.leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        except x509.ExtensionNotFound:
            return []
        return [str(name.value) for name in names]

    def is_trusted_by(self, configuration: Object) -> bool:
        return all(self.authorities <= read_authorities(bundle) for bundle in bundles_of(configuration))

    def write(self, directory: Path) -> tuple[Path, Path]:
        """Writes the private key too, so the directory must be private."""
        files = directory / "tls.crt", directory / "tls.key"
        for path, content in zip(files, (self.chain, self.key), strict=True):
            path.write_bytes(content)
        return files


def _has_signed(authority: x509.Certificate, certificate: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(authority)
    except (ValueError, TypeError, InvalidSignature):
        return False
    return True
