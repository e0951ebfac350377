"""Ends the provider's session, as OpenID Connect RP-Initiated Logout describes."""

from django.contrib.sessions.backends.base import SessionBase
from yarl import URL

from portal.auth.encryption import decrypt, encrypt
from portal.auth.provider import discovery
from tenants.config import config

_HINT = "id_token_hint"
# Servers commonly refuse a URL of over 8 KiB, and a token with many groups is longer.
_LONGEST_HINT = 6000


def keep_hint(session: SessionBase, id_token: str) -> None:
    """The hint ends up in the browser's history, so it must not be a token that the API server accepts."""
    is_kubectls = config().kubectl_client_id in ("", config().oidc_client_id)
    if is_kubectls or len(id_token) > _LONGEST_HINT:
        session.pop(_HINT, None)
    else:
        session[_HINT] = encrypt(id_token)


def pop_hint(session: SessionBase) -> str:
    hint = session.pop(_HINT, "")
    return decrypt(hint) if hint else ""


def end_session_url(hint: str) -> str:
    """Empty if there is no session to end. Raises LoginError if the provider does not answer."""
    if not config().oidc_end_session or not (endpoint := discovery().get("end_session_endpoint")):
        return ""
    # No post_logout_redirect_uri: a provider refuses the logout if that has not been registered.
    query = {"client_id": config().oidc_client_id} | ({_HINT: hint} if hint else {})
    return str(URL(endpoint).update_query(query))
