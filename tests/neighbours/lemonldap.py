"""Debian's LemonLDAP::NG as an OpenID provider, behind nginx, with its users in SQLite."""

import json
import os
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

from cryptography.hazmat.primitives import serialization

from portal.cli.sandbox.home import HOST, free_port
from tests.neighbours.server import Server, write_certificate
from tests.support.debian import ensure_packages
from tests.support.provider import new_key

PASSWORD, CLIENT_SECRET = "correct horse", "the portal's secret"
KUBECTL_REDIRECT = "http://localhost:8000"
SHARED = Path("/usr/share/lemonldap-ng/portal")
# Its package does not depend on these, but it does not start without them.
MODULES = (
    "libdbd-sqlite3-perl",
    "libgd-securityimage-perl",
    "libimage-magick-perl",
    "libstring-random-perl",
    "libio-string-perl",
    "libunicode-string-perl",
)

INI = """
[all]
logLevel = notice
logger = Lemonldap::NG::Common::Logger::Std
[configuration]
type = File
dirName = {folder}
[portal]
staticPrefix = /static
templateDir = {shared}/templates
languages = en
"""
NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  include /etc/nginx/mime.types;
  access_log access.log;
  client_body_temp_path body;
  fastcgi_temp_path fastcgi;
  proxy_temp_path proxy;
  scgi_temp_path scgi;
  uwsgi_temp_path uwsgi;
  server {{
    listen {host}:{port} ssl;
    ssl_certificate server.crt;
    ssl_certificate_key server.key;
    location /static/ {{ root {shared}/htdocs; }}
    location /javascript/ {{ root /usr/share; }}
    location / {{
      proxy_pass http://{host}:{inner_port};
      proxy_set_header Host $http_host;
    }}
  }}
}}
"""


def signing_keys():
    key, pem = new_key(), serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    return {
        "oidcServicePrivateKeySig": private.decode(),
        "oidcServicePublicKeySig": public.decode(),
        "oidcServiceKeyIdSig": "first",
    }


def relying_parties(portal):
    """The settings that docs/oidc.md gives."""
    clients = {
        "allotment": {"ClientSecret": CLIENT_SECRET, "RedirectUris": f"{portal}/oidc/callback/"},
        "kubectl": {"Public": 1, "RedirectUris": KUBECTL_REDIRECT},
    }
    common = {
        "IDTokenSignAlg": "RS256",
        "IDTokenForceClaims": 1,
        "RequirePKCE": 1,
        "AllowOffline": 1,
        "BypassConsent": 1,
    }
    claims = {
        "name": "cn",
        "email": "mail",
        "email_verified": "mailVerified;bool;auto",
        "groups": "memberOf;string;always",
    }
    return {
        "macros": {"mailVerified": "1"},
        "oidcRPMetaDataOptions": {
            name: {
                f"oidcRPMetaDataOptions{option}": value
                for option, value in (common | own | {"ClientID": name}).items()
            }
            for name, own in clients.items()
        },
        "oidcRPMetaDataExportedVars": dict.fromkeys(clients, claims),
        "oidcRPMetaDataOptionsExtraClaims": {name: {"groups": "groups"} for name in clients},
    }


class LemonLdap:
    def __init__(self, folder, portal):
        ensure_packages("liblemonldap-ng-portal-perl", "nginx", *MODULES)
        self._folder, self._portal, self._port = folder, portal, free_port()
        self.issuer, self.ca_file = f"https://{HOST}:{self._port}", folder / "ca.crt"

    def __enter__(self):
        folder, inner_port = self._folder, free_port([self._port])
        write_certificate(folder)
        self._execute("CREATE TABLE users (uid PRIMARY KEY, password, cn, mail, memberOf)")
        (folder / "lmConf-1.json").write_text(json.dumps(self._configuration()))
        (folder / "llng.ini").write_text(INI.format(folder=folder, shared=SHARED))
        (folder / "nginx.conf").write_text(
            NGINX.format(host=HOST, port=self._port, inner_port=inner_port, shared=SHARED)
        )
        plackup = ["plackup", "-E", "deployment", f"--listen={HOST}:{inner_port}"]
        plackup += ["--app", SHARED / "htdocs/index.psgi"]
        environment = os.environ | {"LLNG_DEFAULTCONFFILE": str(folder / "llng.ini")}
        nginx = ["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with ExitStack() as stack:
            self.server = stack.enter_context(Server(plackup, inner_port, folder / "log", env=environment))
            stack.enter_context(Server(nginx, self._port, folder / "nginx.log"))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _storage(self, name):
        (locks := self._folder / name / "lock").mkdir(parents=True)
        return {
            f"{name}Storage": "Apache::Session::File",
            f"{name}StorageOptions": {"Directory": str(locks.parent), "LockDirectory": str(locks)},
        }

    def _configuration(self):
        return {
            "cfgNum": 1,
            "cfgDate": 1,
            "locationRules": {HOST: {"default": "accept"}},
            "portal": f"{self.issuer}/",
            "domain": HOST,
            "key": "only for tests",
            "securedCookie": 1,
            "authentication": "DBI",
            "userDB": "Same",
            "passwordDB": "Null",
            "registerDB": "Null",
            "dbiAuthChain": f"dbi:SQLite:dbname={self._folder / 'users.sqlite3'}",
            "dbiAuthTable": "users",
            "dbiAuthLoginCol": "uid",
            "dbiAuthPasswordCol": "password",
            "dbiExportedVars": {name: name for name in ("uid", "cn", "mail", "memberOf")},
            "dbiAuthPasswordHash": "",
            "whatToTrace": "uid",
            "localSessionStorage": "",
            "issuerDBOpenIDConnectActivation": 1,
            "oidcServiceMetaDataIssuer": self.issuer,
            **self._storage("global"),
            **self._storage("persistent"),
            **self._storage("oidc"),
            **signing_keys(),
            **relying_parties(self._portal),
        }

    def _execute(self, statement, *values):
        with closing(sqlite3.connect(self._folder / "users.sqlite3")) as database, database:
            database.execute(statement, values)

    def save_user(self, login, groups, name="Zoë Łukasz"):
        row = (login, PASSWORD, name, f"{login}@example.com", "; ".join(groups))
        self._execute("REPLACE INTO users VALUES (?, ?, ?, ?, ?)", *row)

    def delete_user(self, login):
        self._execute("DELETE FROM users WHERE uid = ?", login)

    def delete_offline_sessions(self, login):
        """As an admin does in the manager's session explorer."""
        sessions = [each for each in (self._folder / "oidc").iterdir() if each.is_file()]
        theirs = [each for each in sessions if json.loads(each.read_text()).get("_session_uid") == login]
        assert theirs
        for each in theirs:
            each.unlink()
