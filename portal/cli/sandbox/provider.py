"""The sandbox's identity provider. It logs anyone in as anyone, so it listens on loopback only."""

import logging
import os
import sys
import threading
from pathlib import Path

import flask
import oidc_provider_mock
from authlib.oauth2.rfc6749 import AuthorizationCodeGrant, RefreshTokenGrant
from jinja2 import FileSystemLoader
from werkzeug.serving import make_server

from portal.cli.sandbox.people import PEOPLE


def serve(port: int, issuer_port: int, certificate: str, key: str) -> None:
    """The API server trusts only an https issuer. Browsers get plain http, to avoid a TLS warning."""
    os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    for grant in (AuthorizationCodeGrant, RefreshTokenGrant):  # kubelogin is a client with no secret
        grant.TOKEN_ENDPOINT_AUTH_METHODS = [*grant.TOKEN_ENDPOINT_AUTH_METHODS, "none"]
    users = [
        oidc_provider_mock.User(
            sub=person.email,
            claims={
                "email": person.email,
                "email_verified": True,
                "name": person.name,
                "groups": list(person.groups),
            },
        )
        for person in PEOPLE
    ]
    app = oidc_provider_mock.app(user_claims=users, require_nonce=True)
    # Our login page replaces the mock provider's, which loads a stylesheet from the internet.
    app.jinja_loader = FileSystemLoader(Path(__file__).parent)
    app.jinja_env.globals["people"] = PEOPLE
    app.debug = False

    def send_browsers_to_plain_port(response: flask.Response) -> flask.Response:
        if flask.request.path == "/.well-known/openid-configuration":
            login = {"authorization_endpoint": f"http://127.0.0.1:{port}/oauth2/authorize"}
            document = response.get_json() | login
            del document["end_session_endpoint"]  # it keeps no session, so logging out stays in the portal
            return flask.jsonify(document)
        return response

    app.after_request(send_browsers_to_plain_port)
    # `wsgi_app.app` is the application without the interactive debugger that the mock wraps it in.
    plain = make_server("127.0.0.1", port, app.wsgi_app.app, threaded=True)
    threading.Thread(target=plain.serve_forever, daemon=True).start()
    make_server(
        "127.0.0.1", issuer_port, plain.app, threaded=True, ssl_context=(certificate, key)
    ).serve_forever()


if __name__ == "__main__":
    serve(int(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:])
