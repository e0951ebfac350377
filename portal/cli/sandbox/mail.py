"""The sandbox's mail server. It delivers nothing, and shows all mail on one page, on loopback."""

import email
import email.policy
import sys
import threading
import time
from email.message import EmailMessage
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer

from jinja2 import Environment, FileSystemLoader

_HOST = "127.0.0.1"
_MOST_SHOWN = 100


def _read(file: Path) -> EmailMessage:
    return email.message_from_bytes(file.read_bytes(), policy=email.policy.default)


def serve(smtp_port: int, page_port: int, folder: Path) -> None:
    folder.mkdir(0o700, exist_ok=True)
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)

    class Smtp(StreamRequestHandler):
        def handle(self) -> None:
            self.wfile.write(b"220 sandbox\r\n")
            for line in self.rfile:
                verb = line[:4].upper()
                if verb == b"QUIT":
                    self.wfile.write(b"221 Bye\r\n")
                    return
                if verb == b"DATA":
                    self.wfile.write(b"354 Go on\r\n")
                    self._store_message()
                self.wfile.write(b"250 OK\r\n")

        def _store_message(self) -> None:
            lines: list[bytes] = []
            for line in self.rfile:
                if line == b".\r\n":
                    temporary = folder / f"{time.time_ns()}.new"
                    temporary.write_bytes(b"".join(lines))
                    temporary.replace(temporary.with_suffix(".eml"))
                    return
                lines.append(line.removeprefix(b"."))

    class Page(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            newest = sorted(folder.glob("*.eml"), reverse=True)[:_MOST_SHOWN]
            page = templates.get_template("mailbox.html").render(messages=[_read(each) for each in newest])
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(page.encode())

    ThreadingTCPServer.allow_reuse_address = ThreadingTCPServer.daemon_threads = True
    threading.Thread(target=ThreadingTCPServer((_HOST, smtp_port), Smtp).serve_forever, daemon=True).start()
    ThreadingHTTPServer((_HOST, page_port), Page).serve_forever()


if __name__ == "__main__":
    serve(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
