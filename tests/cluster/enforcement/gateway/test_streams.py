"""The gateway as a proxy: the real command, in front of a server that shows what reaches it."""

import hashlib
import http.client
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from portal.cli.sandbox.home import free_port, is_free
from portal.cli.sandbox.services import ALLOTMENT
from tests.support.echo_server import GREETING, EchoServer
from tests.support.gateway import Client
from tests.support.sandbox import clean_environment
from tests.support.waiting import eventually
from worker.install.pki import new_authority, new_server_certificate

LONGEST_WAIT = 45


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("gateway"), new_authority("test")
    server = new_server_certificate(authority, ["127.0.0.1"])
    for name, content in (("ca.crt", authority.certificate), ("tls.crt", server[0]), ("tls.key", server[1])):
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture(scope="module")
def upstream(pki):
    with EchoServer(pki / "tls.crt", pki / "tls.key") as server:
        yield server


@contextmanager
def gateway_to(url, pki):
    port = free_port()
    settings = {
        "ALLOTMENT_KUBECONFIG": str(Client(url, pki / "ca.crt", "the-gateways", "", pki).kubeconfig),
        "ALLOTMENT_GATEWAY_CERT_FILE": str(pki / "tls.crt"),
        "ALLOTMENT_GATEWAY_KEY_FILE": str(pki / "tls.key"),
    }
    client, log = Client(f"https://127.0.0.1:{port}", pki / "ca.crt", "mine", "", pki), pki / f"{port}.log"
    with log.open("w") as errors:
        command = [*ALLOTMENT, "gateway", f"--port={port}"]
        client.process = subprocess.Popen(command, env=clean_environment() | settings, stderr=errors)
    client.port = port
    try:
        eventually(lambda: client.open("/health").status == 200)
        yield client
    finally:
        client.process.terminate()
        client.process.wait(LONGEST_WAIT)
    assert "Traceback" not in log.read_text()
    assert "Bearer" not in log.read_text()


@pytest.fixture(scope="module")
def gateway(upstream, pki):
    with gateway_to(upstream.url, pki) as client:
        yield client


@contextmanager
def raw(gateway, request):
    """The socket, its reader, and the answer's status and headers."""
    with closing(gateway.connect()) as connection:
        connection.connect()
        connection.sock.sendall(request.encode(errors="surrogateescape"))
        with connection.sock.makefile("rb") as reader:
            status = int(reader.readline().split()[1])
            yield connection.sock, reader, status, http.client.parse_headers(reader)


def upgrade(gateway, path, protocol, more=""):
    method = "GET" if protocol == "websocket" else "POST"
    head = f"{method} {path} HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: {protocol}\r\n"
    return raw(gateway, f"{head}Content-Length: 0\r\n{more}\r\n")


@pytest.mark.parametrize(
    "target", ["/a%2Fb/%2e%2e/../c%zz?x=%2F&x=a+b&y;z", "//other.invalid/x", "/x?" + "command=sh&" * 2000]
)
def test_a_target_arrives_as_it_was_spelt(gateway, target):
    assert gateway.ask(target)[1]["target"] == target


def test_only_hop_by_hop_headers_are_dropped_and_only_the_callers_address_is_added(gateway, upstream):
    kept = {"Authorization": "Bearer " + "t" * 30_000, "Impersonate-User": "bob", "Accept-Encoding": "gzip"}
    dropped = {
        "Connection": "X-Hop",
        "X-Hop": "1",
        "TE": "trailers",
        "Proxy-Authorization": "x",
        "Upgrade": "h2c",
    }
    added = {"Host": upstream.url.removeprefix("https://"), "X-Forwarded-For": "127.0.0.1"}
    assert dict(gateway.ask("/x", headers=kept | dropped)[1]["headers"]) == kept | added


def test_a_caller_without_a_token_gets_neither_the_gateways_nor_anyones_cookies(gateway):
    gateway.ask("/x", headers={"Reply-Headers": json.dumps([("Set-Cookie", "who=alice")])})
    seen = dict(gateway.ask("/x", headers={"Authorization": None})[1]["headers"])
    assert seen.keys() == {"Accept-Encoding", "Host", "X-Forwarded-For"}


def test_an_answer_keeps_its_status_and_headers_and_is_neither_followed_nor_decoded(gateway):
    kept = [("Warning", "one"), ("Warning", "two"), ("Location", "/elsewhere"), ("Content-Encoding", "gzip")]
    wanted = {"Reply-Status": "302", "Reply-Headers": json.dumps([*kept, ("Keep-Alive", "timeout=5")])}
    with gateway.open("/x", headers=wanted) as response:
        assert (response.status, json.load(response)["target"]) == (302, "/x")
    assert set(kept) <= set(response.getheaders())
    assert response.getheader("Keep-Alive") is None


def test_a_head_request_keeps_its_length(gateway):
    with gateway.open("/x", "HEAD") as response:
        assert response.read() == b""
    assert int(response.getheader("Content-Length")) > 0


@pytest.mark.parametrize("size", [10, 5 * 2**20])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_arrives_whole(gateway, size, chunked):
    body = os.urandom(size)
    _, seen = gateway.ask("/x", "PUT", {"Content-Encoding": "gzip"}, iter([body]) if chunked else body)
    assert seen["digest"] == hashlib.sha256(body).hexdigest()


def test_a_caller_who_waits_to_send_a_body_is_told_to_continue(gateway):
    request = "POST /x HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n"
    with raw(gateway, request) as (socket, reader, status, _):
        socket.sendall(b"hi")
        assert (status, reader.readline()) == (100, b"HTTP/1.1 200 OK\r\n")


def test_connections_to_the_api_server_are_reused(gateway):
    ports = [gateway.ask("/x")[1]["port"] for _ in range(20)]
    assert len(set(ports)) < len(ports) / 2


@pytest.mark.parametrize(
    "request_line", ["GET https://127.0.0.1:1/x", "OPTIONS *", "CONNECT 127.0.0.1:1", "GET @127.0.0.1:1/x"]
)
def test_a_target_that_is_no_path_is_refused(gateway, request_line):
    with raw(gateway, f"{request_line} HTTP/1.1\r\nHost: x\r\n\r\n") as (_, _, status, _):
        assert status == 400


@pytest.mark.parametrize(
    ("target", "user", "reason"),
    [
        ("/x#y?dryRun=All", "zoë", "must not hold a #"),
        ("/x%23y?dryRun=All", "zo\udceb", "the header Impersonate-User is not valid UTF-8"),
        ("/x%23y?dryRun=All", "zoë", None),
    ],
)
def test_a_request_that_would_arrive_changed_is_refused(gateway, target, user, reason):
    request = f"PUT {target} HTTP/1.1\r\nHost: x\r\nImpersonate-User: {user}\r\n\r\n"
    with raw(gateway, request) as (_, reader, status, headers):
        answer = json.loads(reader.read(int(headers["Content-Length"])))
    if reason:
        assert (status, reason in answer["message"]) == (400, True)
    else:
        assert answer["target"] == target
        assert dict(answer["headers"])["Impersonate-User"].encode("latin-1") == user.encode()


def test_a_repeated_header_keeps_every_value_however_it_is_spelt(gateway):
    _, seen = gateway.ask("/x", headers={"Impersonate-Group": "a", "impersonate-group": "b"})
    assert [value for name, value in seen["headers"] if name.lower() == "impersonate-group"] == ["a", "b"]


def test_a_malformed_request_is_refused_and_its_token_is_not_logged(gateway):
    with raw(gateway, "GET /x HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer a\0b\r\n\r\n") as (
        _,
        _,
        status,
        _,
    ):
        assert status == 400


@pytest.mark.parametrize("path", ["/stream/log?follow=true", "/stream?watch=true"])
def test_each_line_of_a_stream_arrives_before_the_next_is_sent(gateway, upstream, path):
    with gateway.open(path) as response:
        feed = upstream.feeds.get(timeout=LONGEST_WAIT)
        for line in (b"one\n", b"two\n"):
            feed.put(line)
            assert response.readline() == line
        feed.put(b"")
        assert response.read() == b""


@pytest.mark.parametrize("path", ["/stream/log", "/stream?watch=true"])
def test_a_stream_that_breaks_does_not_look_finished(gateway, upstream, path):
    with gateway.open(path) as response:
        upstream.feeds.get(timeout=LONGEST_WAIT).put(None)
        with pytest.raises(http.client.IncompleteRead):
            response.read()


def test_a_caller_who_leaves_frees_the_stream(gateway, upstream):
    gateway.open("/stream?watch=true").close()
    feed = upstream.feeds.get(timeout=LONGEST_WAIT)
    eventually(lambda: feed.put(b"anyone there?\n") or feed in upstream.broken.queue)


@pytest.mark.parametrize("protocol", ["websocket", "SPDY/3.1"])
def test_an_upgrade_carries_bytes_both_ways_until_the_caller_leaves(gateway, upstream, protocol):
    with upgrade(gateway, "/exec", protocol) as (socket, reader, status, headers):
        assert (status, headers["Upgrade"], headers["X-Stream-Protocol-Version"]) == (101, protocol, "v4")
        assert reader.readline() == GREETING
        for _ in range(64):
            sent = os.urandom(2**16)
            socket.sendall(sent)
            assert reader.read(len(sent)) == sent
    assert upstream.tunnels_ended.get(timeout=LONGEST_WAIT) == "/exec"


def test_a_tunnel_stops_reading_from_a_caller_who_does_not_read(gateway, upstream):
    with upgrade(gateway, "/exec", "SPDY/3.1") as (socket, _, _, _):
        socket.settimeout(1)
        with pytest.raises(TimeoutError):
            socket.sendall(bytes(2**27))
    assert upstream.tunnels_ended.get(timeout=LONGEST_WAIT) == "/exec"


def test_a_command_that_ends_at_once_loses_no_output(gateway):
    def run(_):
        with upgrade(gateway, "/exec/quick", "websocket") as (_, reader, status, _):
            return status, reader.read()

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(run, range(40))) == {(101, GREETING)}


@pytest.mark.parametrize("protocol", ["websocket", "SPDY/3.1"])
def test_a_refused_upgrade_opens_no_tunnel(gateway, protocol):
    with upgrade(gateway, "/x", protocol, "Reply-Status: 403\r\n") as (socket, reader, status, headers):
        reader.read(int(headers["Content-Length"]))
        socket.sendall(b"GET /health HTTP/1.1\r\nHost: x\r\n\r\n")
        reader.readline()
        length = int(http.client.parse_headers(reader)["Content-Length"])
        assert (status, reader.read(length)) == (403, b"ok\n")


def test_sigterm_ends_watches_and_lets_other_requests_finish(upstream, pki):
    with gateway_to(upstream.url, pki) as gateway:
        watch = gateway.open("/stream?watch=true")
        upstream.feeds.get(timeout=LONGEST_WAIT)
        download = gateway.open("/stream/log")
        feed = upstream.feeds.get(timeout=LONGEST_WAIT)
        gateway.process.terminate()
        assert watch.read() == b""
        assert is_free(gateway.port)
        for chunk in (b"the rest", b""):
            feed.put(chunk)
        assert download.read() == b"the rest"
        assert gateway.process.wait(LONGEST_WAIT) == 0


def test_without_an_api_server_it_is_alive_but_not_ready_and_says_so(pki):
    with gateway_to(f"https://127.0.0.1:{free_port()}", pki) as gateway:
        with gateway.open("/ready") as probe:
            assert (probe.status, probe.read()) == (503, b"still reading tenants\n")
        status, answer = gateway.ask("/api/v1/namespaces")
    assert (status, answer["reason"]) == (503, "ServiceUnavailable")
    assert "the API server did not answer. A retry may work" in answer["message"]


def test_a_token_is_never_sent_to_a_server_that_the_cluster_does_not_trust(pki, tmp_path):
    stranger = new_server_certificate(new_authority("stranger"), ["127.0.0.1"])
    for name, content in zip(("tls.crt", "tls.key"), stranger, strict=True):
        (tmp_path / name).write_bytes(content)
    with (
        EchoServer(tmp_path / "tls.crt", tmp_path / "tls.key") as server,
        gateway_to(server.url, pki) as gateway,
    ):
        status, answer = gateway.ask("/x")
    assert (status, answer["reason"]) == (503, "ServiceUnavailable")
