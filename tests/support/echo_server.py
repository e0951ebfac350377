"""A fake API server behind the gateway, for testing streams: the sandbox has no kubelet to stream from."""

import hashlib
import json
import queue
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

GREETING = b"sent with the 101\n"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self):
        target = self.requestline.split()[1]  # `path` has its leading slashes tidied
        if self.headers["Authorization"] == "Bearer the-gateways":  # the gateway's own lists and watches
            self.reply(503, b"{}")
        elif target.startswith("/stream"):
            self.stream()
        elif target.startswith("/exec"):
            self.switch_protocols()
        else:
            self.describe(target)

    do_GET = do_HEAD = do_POST = do_PUT = answer  # noqa: N815

    def reply(self, status, body, *headers):
        self.send_response(status)
        for name, value in (("Content-Length", len(body)), *headers):
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)

    def describe(self, target):
        """Answers with the request, and with the status and headers that it asks for."""
        seen = {
            "target": target,
            "headers": sorted(self.headers.items()),
            "digest": hashlib.sha256(self.body()).hexdigest(),
            "port": self.client_address[1],
        }
        wanted = json.loads(self.headers.get("Reply-Headers", "[]"))
        self.reply(int(self.headers.get("Reply-Status", 200)), json.dumps(seen).encode(), *wanted)

    def stream(self):
        """Sends what the test puts in the queue. Empty bytes end the stream, and None breaks it."""
        feed, self.close_connection = queue.Queue(), True
        self.server.feeds.put(feed)
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.end_headers()
        with suppress(OSError):
            while (chunk := feed.get()) is not None:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
                if not chunk:
                    return
        self.server.broken.put(feed)

    def switch_protocols(self):
        """Upgrades the connection, then echoes until it closes. `/exec/quick` ends after the greeting."""
        head = (
            f"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: {self.headers['Upgrade']}"
        )
        self.wfile.write(head.encode() + b"\r\nX-Stream-Protocol-Version: v4\r\n\r\n" + GREETING)
        self.close_connection = True
        if self.path != "/exec/quick":
            with suppress(OSError):
                while data := self.rfile.read1(2**16):
                    self.wfile.write(data)
            self.server.tunnels_ended.put(self.path)


class EchoServer(ThreadingHTTPServer):
    def __init__(self, certificate, key):
        super().__init__(("127.0.0.1", 0), Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self.server_port}"
        self.feeds, self.broken, self.tunnels_ended = queue.Queue(), queue.Queue(), queue.Queue()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
