"""A minimal HTTPS client. It must use little CPU, since it shares the machine with what it measures."""

import json
import re
import selectors
import socket
import ssl
import time
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

_LENGTH = re.compile(rb"(?i)\r\ncontent-length: *(\d+)")


class UnexpectedAnswerError(Exception):
    pass


def request(method: str, path: str, token: str = "", body: object = None) -> bytes:
    payload = b"" if body is None else json.dumps(body).encode()
    headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(payload)}\r\n"
    if token:
        headers += f"Authorization: Bearer {token}\r\n"
    return f"{method} {path} HTTP/1.1\r\n{headers}\r\n".encode() + payload


class Connection:
    """One keep-alive connection."""

    def __init__(self, url: str, trust: ssl.SSLContext) -> None:
        address = urlsplit(url)
        plain = socket.create_connection((address.hostname, address.port or 443), timeout=60)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = trust.wrap_socket(plain, server_hostname=address.hostname)

    def _more(self) -> bytes:
        if not (received := self.socket.recv(2**16)):
            raise UnexpectedAnswerError("the server closed the connection")
        return received

    def read(self, expected: bytes = b"") -> bytes:
        """Reads one response. It must contain `expected`, so that a quick refusal is not a success."""
        answer = self._more()
        while (end := answer.find(b"\r\n\r\n")) < 0:
            answer += self._more()
        length = _LENGTH.search(answer, 0, end)
        while len(answer) < end + 4 + int(length[1]) if length else not answer.endswith(b"\r\n0\r\n\r\n"):
            answer += self._more()
        if expected not in answer:
            raise UnexpectedAnswerError(answer.decode(errors="replace"))
        return answer

    def ask(self, message: bytes, expected: bytes = b"") -> bytes:
        self.socket.sendall(message)
        return self.read(expected)

    def milliseconds(self, message: bytes, expected: bytes) -> float:
        started = time.perf_counter()
        self.ask(message, expected)
        return 1000 * (time.perf_counter() - started)


def flood(connections: Sequence[Connection], messages: Iterable[bytes], expected: bytes) -> float:
    """Keeps one request open on each connection until all are answered. Returns answers per second."""
    waiting, answered, started = iter(messages), 0, time.perf_counter()
    with selectors.DefaultSelector() as selector:
        for connection, first in zip(connections, waiting, strict=False):
            connection.socket.sendall(first)
            selector.register(connection.socket, selectors.EVENT_READ, connection)
        while selector.get_map():
            for key, _ in selector.select():
                key.data.read(expected)
                answered += 1
                if message := next(waiting, None):
                    key.data.socket.sendall(message)
                else:
                    selector.unregister(key.fileobj)
    return answered / (time.perf_counter() - started)
