"""mozilla-django-oidc runs the code flow. Checking the token and finding the account are ours."""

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
        self._refresh_token = encrypted_refresh_token(answer)  # the library does not pass it on
        return answer

    def verify_token(self, token: str | None, **options: Any) -> Claims:
        claims, nonce = verify_id_token(token or ""), options.get("nonce")
        if not nonce or claims.get("nonce") != nonce:
            raise LoginError("the ID token belongs to another login")
        return claims

    def get_or_create_user(self, access_token: str, id_token: str, payload: Claims) -> User:
        claims = self._completed(access_token, id_token, payload)
        try:
            return record_login(read_profile(claims, config(), id_token=payload), self._refresh_token)
        except NotAllowedError as error:
            raise LoginError(str(error)) from None

    def get_user(self, user_id: int) -> User | None:
        if user := User.objects.filter(pk=user_id, is_active=True).first():
            recheck_groups(user)
        return user

    def _completed(self, access_token: str, id_token: str, claims: Claims) -> Claims:
        """The ID token comes first, as for the API server. Userinfo only fills what it lacks."""
        missing = {config().oidc_username_claim, config().oidc_groups_claim} - claims.keys()
        # Okta's ID token has the address, and leaves this flag to userinfo.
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
        # An address is only as good as the flag that came with it.
        if "email" in missing or (lacks_flag and info.get("email") == claims["email"]):
            missing.add("email_verified")
        kept = {name: value for name, value in claims.items() if name not in missing}
        return kept | {name: info[name] for name in missing if name in info}
