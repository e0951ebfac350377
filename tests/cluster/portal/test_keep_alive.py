import socket
from http.client import HTTPResponse
from urllib.parse import urlsplit

import pytest


def status_of_response(connection):
    response = HTTPResponse(connection)
    response.begin()
    response.read()
    return response.status


@pytest.mark.parametrize(("path", "status"), [("/new-tenant/", 403), ("/api/v1/apply/", 401)])
def test_a_connection_survives_a_request_that_is_refused_before_its_body_is_read(sandbox, path, status):
    portal, body = urlsplit(sandbox["portal"]), b"x" * 1_000_000  # more than arrives with the headers
    host = f"Host: {portal.netloc}\r\n"
    with socket.create_connection((portal.hostname, portal.port), timeout=30) as connection:
        connection.sendall(
            f"POST {path} HTTP/1.1\r\n{host}Content-Length: {len(body)}\r\n\r\n".encode() + body
        )
        assert status_of_response(connection) == status
        connection.sendall(f"GET /health HTTP/1.1\r\n{host}\r\n".encode())
        assert status_of_response(connection) == 200
