"""An OpenID provider on loopback that checks PKCE, and issues whatever tokens a test asks for."""

import base64
import hashlib
import json
import secrets
import time
from threading import Thread
from urllib.parse import urlencode

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from werkzeug import Request, Response
from werkzeug.serving import make_server


def new_key():
    return rsa.generate_private_key(65537, 2048)


class Provider:
    def __init__(self, port):
        self.issuer = f"http://127.0.0.1:{port}"
        self.key, self.key_id = new_key(), "first"
        self._server = make_server("127.0.0.1", port, Request.application(self._answer), threaded=True)
        self.reset()

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def reset(self):
        self.claims, self.userinfo, self.asked, self.broken = {}, None, [], ()
        self.scopes, self.refresh_tokens, self.on_refresh = [], set(), lambda answer: answer
        self.metadata = {}
        self.sign = lambda claims: jwt.encode(claims, self.key, "RS256", self._kid())

    def _kid(self):
        return {"kid": self.key_id} if self.key_id else {}

    def _answer(self, request):
        name = request.path.rpartition("/")[2]
        self.asked.append(name)
        if name in self.broken:
            return Response(status=500)
        if name == "authorize":
            self._grant = request.args
            query = urlencode({"code": "c", "state": request.args["state"]})
            return Response(status=302, headers={"Location": f"{request.args['redirect_uri']}?{query}"})
        body = getattr(self, f"_{name.replace('-', '_')}")(request)
        return Response(json.dumps(body), 400 if "error" in body else 200, content_type="application/json")

    def _openid_configuration(self, _):
        paths = {
            "authorization_endpoint": "authorize",
            "token_endpoint": "token",
            "userinfo_endpoint": "me",
            "jwks_uri": "keys",
        }
        about = {"issuer": self.issuer, "scopes_supported": self.scopes} | self.metadata
        return about | {field: f"{self.issuer}/{path}" for field, path in paths.items()}

    def _keys(self, _):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
        return {"keys": [key | self._kid()]}

    def _me(self, _):
        return self.userinfo or {"sub": self.claims["sub"]}

    def _token(self, request):
        if request.form["grant_type"] == "refresh_token":
            return self._refresh(request.form["refresh_token"])
        digest = hashlib.sha256(request.form.get("code_verifier", "").encode()).digest()
        if base64.urlsafe_b64encode(digest).decode().rstrip("=") != self._grant.get("code_challenge"):
            return {"error": "invalid_grant"}
        return self._issue(self._grant["nonce"])

    def _refresh(self, token):
        """Each refresh token works once, as with a provider that rotates them."""
        if token not in self.refresh_tokens:
            return {"error": "invalid_grant"}
        self.refresh_tokens.remove(token)
        return self.on_refresh(self._issue(nonce=None))

    def _issue(self, nonce):
        now = int(time.time())
        usual = {
            "iss": self.issuer,
            "aud": self._grant["client_id"],
            "iat": now,
            "exp": now + 300,
            "nonce": nonce,
        }
        claims = {name: value for name, value in (usual | self.claims).items() if value is not None}
        answer = {"access_token": "a", "token_type": "Bearer", "id_token": self.sign(claims)}
        if "offline_access" in self._grant["scope"].split():
            answer["refresh_token"] = secrets.token_hex()
            self.refresh_tokens.add(answer["refresh_token"])
        return answer
