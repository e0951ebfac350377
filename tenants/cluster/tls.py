"""Verifies the API server's certificate as kubectl does, on every version of Python."""

import ssl

import urllib3


def verifying_context(authority_file: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=authority_file)
    # Python 3.13 turns strict checking on, which rejects the CAs of older EKS and GKE clusters.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    # As in Go, a trusted certificate need not be a root, and the common name does not count as a hostname.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.hostname_checks_common_name = False
    return context


class HTTPSConnection(urllib3.connection.HTTPSConnection):
    """Makes a new TLS context for each connection, since urllib3 loads the certificate files into it."""

    def connect(self) -> None:
        if self.cert_reqs != ssl.CERT_NONE:
            self.ssl_context = verifying_context(self.ca_certs)
        super().connect()


class HTTPSConnectionPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = HTTPSConnection
