from datetime import timedelta

from django.utils import timezone
from rest_framework.authentication import BaseAuthentication, get_authorization_header
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from portal.auth.recheck import recheck_groups
from tenants import permissions
from tenants.models import ApiToken, User


def _check_maker(token: ApiToken) -> None:
    """A service token's maker knows its secret, so the token works only while they could make it."""
    if maker := token.maker:
        recheck_groups(maker)
        if token.tenant and not permissions.MANAGE_TOKENS.allows(maker, token.tenant):
            raise AuthenticationFailed(
                f"this token was made by {maker}, who is not known to own tenant {token.tenant} any more. "
                "It works again once they do. A token from `allotment token` depends on nobody"
            )
        if not token.tenant and not permissions.MAKE_SERVICE_TOKEN.allows(maker):
            raise AuthenticationFailed(
                f"this service token was made by {maker}, who is not known to be an admin any more. "
                "It works again once they log in as one. A token from `allotment token` depends on nobody"
            )


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, ApiToken] | None:
        scheme, _, secret = get_authorization_header(request).partition(b" ")
        if scheme.lower() != b"bearer":
            return None
        valid = ApiToken.objects.filter(expires_at__gt=timezone.now(), user__is_active=True)
        token = valid.select_related("user").filter(digest=ApiToken.digest_of(secret.strip())).first()
        if token is None:
            raise AuthenticationFailed("the token is unknown or has expired")
        if token.user.service_role:
            _check_maker(token)
        else:
            recheck_groups(token.user)
        # Updated at most hourly, so that reads do not all become writes.
        if token.last_used_at is None or token.last_used_at < timezone.now() - timedelta(hours=1):
            ApiToken.objects.filter(pk=token.pk).update(last_used_at=timezone.now())
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"
