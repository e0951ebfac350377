"""Debian's Exim. It takes mail only over TLS and with a password, and has no way to relay it."""

import email.policy
import os
import pwd
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from portal.cli.sandbox.home import HOST, free_port
from tests.neighbours.server import Server, write_certificate
from tests.support.debian import ensure_packages

PASSWORD = "p@ss/w+rd#1"
# Exim never delivers as root.
ACCOUNT = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())

CONFIGURATION = """
primary_hostname = mail.example.com
exim_user = {uid}
exim_group = {gid}
spool_directory = {folder}/spool
log_file_path = {folder}/%slog
keep_environment =
local_interfaces = {host}
daemon_smtp_ports = {port} : {tls_port}
tls_on_connect_ports = {tls_port}
tls_certificate = {folder}/server.crt
tls_privatekey = {folder}/server.key
# It would deliver by running itself again, which needs root.
deliver_drop_privilege
acl_smtp_rcpt = recipient

begin acl
recipient:
  require authenticated = *
          message = authentication required
  defer   condition = ${{if exists{{{folder}/refusing}}}}
          message = try again later
  deny    local_parts = ^gone
          message = no such user
  accept

begin routers
everyone:
  driver = accept
  transport = mailbox

begin transports
mailbox:
  driver = appendfile
  directory = {folder}/mail
  maildir_format
  envelope_to_add

begin authenticators
plain:
  driver = plaintext
  public_name = PLAIN
  server_advertise_condition = ${{if def:tls_in_cipher}}
  server_condition = ${{if eq{{$auth2:$auth3}}{{allotment:{password}}}}}
"""


class Exim:
    def __init__(self):
        ensure_packages("exim4-daemon-light")
        self._port = free_port()
        self._tls_port = free_port([self._port])

    def __enter__(self):
        # Not one of pytest's folders, which only their owner can enter.
        self.folder = Path(tempfile.mkdtemp(prefix="allotment-exim-"))
        self.ca_file, file = self.folder / "ca.crt", self.folder / "exim.conf"
        write_certificate(self.folder)
        ids = {"uid": ACCOUNT.pw_uid, "gid": ACCOUNT.pw_gid}
        ports = {"port": self._port, "tls_port": self._tls_port}
        file.write_text(
            CONFIGURATION.format(folder=self.folder, host=HOST, password=PASSWORD, **ids, **ports)
        )
        for path in (self.folder, *self.folder.iterdir()):
            os.chown(path, **ids)
        self.server = Server(
            ["/usr/sbin/exim4", "-C", file, "-bdf"],
            self._port,
            self.folder / "output",
            user=ACCOUNT.pw_uid,
            group=ACCOUNT.pw_gid,
            cwd=self.folder,
        ).__enter__()
        return self

    def __exit__(self, *_):
        self.server.__exit__()
        shutil.rmtree(self.folder)

    def url(self, scheme="smtp+tls", password=PASSWORD):
        port = self._tls_port if scheme == "smtp+ssl" else self._port
        return f"{scheme}://allotment:{quote(password, safe='')}@{HOST}:{port}"

    def received(self, tenant):
        files = self.folder.glob("mail/new/*")
        mails = (email.message_from_bytes(each.read_bytes(), policy=email.policy.default) for each in files)
        return [mail for mail in mails if tenant in mail["Subject"]]

    @contextmanager
    def refusing(self):
        (self.folder / "refusing").touch()
        try:
            yield
        finally:
            (self.folder / "refusing").unlink()
