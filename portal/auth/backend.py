"""mozilla-django-oidc runs the code flow. This backend verifies the token and finds the account."""

import logging
from typing import Any

import requests
from mozilla_django_oidc.auth import OIDCAuthenticationBackend

from portal.auth.claims import read_profile
from portal.auth.provider import Claims, LoginError, discovery, library_setting, verify_id_token
from portal.auth.recheck import encrypted_refresh_token, recheck_groups
from tenants.actions.accounts import record_login
from tenants.actions.base import NotAllowedError
from tenants.config import config
from tenants.models import User

log = logging.getLogger(__name__)


class Backend(OIDCAuthenticationBackend):  # type: ignore[misc]
    get_settings = staticmethod(library_setting)

    def get_token(self, payload: dict[str, str]) -> Any:
        try:
            answer = super().get_token(payload)
        except requests.RequestException as error:
            raise LoginError("the identity provider would not exchange the login code") from error
        self._refresh_token = encrypted_refresh_token(answer)  # the library drops it
        return answer

    def verify_token(self, token: str | None, **options: Any) -> Claims:
        claims, nonce = verify_id_token(token or ""), options.get("nonce")
        if not nonce or claims.get("nonce") != nonce:
            raise LoginError("the ID token belongs to another login")
        return claims

    def get_or_create_user(self, access_token: str, id_token: str, payload: Claims) -> User:
        claims = self._with_userinfo(access_token, id_token, payload)
        self.request.id_token = id_token  # for the view, since logging in may empty the session
        try:
            return record_login(read_profile(claims, config(), id_token=payload), self._refresh_token)
        except NotAllowedError as error:
            raise LoginError(str(error)) from None

    def get_user(self, user_id: int) -> User | None:
        if user := User.objects.filter(pk=user_id, is_active=True).first():
            recheck_groups(user)
        return user

    def _with_userinfo(self, access_token: str, id_token: str, claims: Claims) -> Claims:
        """Fills missing claims from userinfo. The ID token wins, because the API server reads only that."""
        missing = {config().oidc_username_claim, config().oidc_groups_claim} - claims.keys()
        # Okta puts the address in the ID token, and email_verified only in userinfo.
        lacks_flag = "email" in claims and "email_verified" not in claims and not config().oidc_trust_email
        if not (missing or lacks_flag) or "userinfo_endpoint" not in discovery():
            return claims
        try:
            info = self.get_userinfo(access_token, id_token, claims)
        except (requests.RequestException, LoginError) as error:
            log.warning("userinfo did not answer: %s", error)
            return claims
        if not isinstance(info, dict) or info.get("sub") != claims["sub"]:
            raise LoginError("the identity provider's userinfo is about someone else")
        # email_verified counts only if it comes with the address that it describes.
        if "email" in missing or (lacks_flag and info.get("email") == claims["email"]):
            missing.add("email_verified")
        kept = {name: value for name, value in claims.items() if name not in missing}
        return kept | {name: info[name] for name in missing if name in info}
