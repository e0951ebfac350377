"""The errors of calls to the API server, classed by what the caller can do about them."""

import json
import re

from tenants.labels import PATH_SECRET_PATTERN

_WEBHOOK_PREFIX = re.compile(r'admission webhook "[^"]*\.allotment\.dev" denied the request: ')
# A failed webhook call's error quotes the URL with its secret, and errors reach logs, statuses and pages.
_PATH_SECRET = re.compile(f"{PATH_SECRET_PATTERN}(?=/(?:mutate|validate)/)")
_RBAC_DENIAL = re.compile(r'(?:\S+ (?:"[^"]*" )?is )?forbidden: User "')
# From an admission plugin whose caches are not filled yet.
_STARTING = ("not yet ready to handle request", "caches not synchronized")
# From etcd and from its client. The API server passes them on as internal errors.
_TOO_LARGE = ("etcdserver: request is too large", "message larger than max")


class ClusterError(Exception):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class UnavailableError(ClusterError):
    """Temporary. A write may or may not have happened."""


class RefusedError(ClusterError):
    """Permanent: the same request would get the same answer."""


class UnauthorizedError(RefusedError):
    """RBAC denied the request. This also happens while an API server starts, or before our roles exist."""


class VerdictError(RefusedError):
    """Allotment's webhook denied the request."""


class NotFoundError(RefusedError):
    pass


class ConflictError(RefusedError):
    """The object exists already, or has changed since it was read."""


class ExpiredError(ClusterError):
    """The API server no longer has the version that a list or watch asked for."""


def error_for(status: int, message: str) -> ClusterError:
    kinds = {404: NotFoundError, 409: ConflictError, 410: ExpiredError}
    kind = kinds.get(status, RefusedError)
    if status == 500 and any(each in message for each in _TOO_LARGE):
        return RefusedError(message, 413)
    if status >= 500 or status in (401, 408, 429) or (status == 403 and message.endswith(_STARTING)):
        kind = UnavailableError
    elif kind is RefusedError and _WEBHOOK_PREFIX.match(message):
        kind = VerdictError
    elif status == 403 and _RBAC_DENIAL.match(message):
        kind = UnauthorizedError
    # Drop the API server's prefix, so that the portal shows our webhook's message as it was written.
    return kind(_PATH_SECRET.sub("/***", _WEBHOOK_PREFIX.sub("", message)), status)


def error_in(status: int, body: bytes) -> ClusterError:
    try:
        return error_for(status, json.loads(body)["message"])
    except (ValueError, KeyError, TypeError):
        return error_for(status, f"the API server answered {status}: {body[:200].decode(errors='replace')}")
