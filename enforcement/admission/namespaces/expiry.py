"""Gives a new namespace its end, and checks people's changes to it. The worker has the last word on both."""

import math
import time
from collections.abc import Iterator

from enforcement.policy.managed_metadata import MetadataPatch
from enforcement.policy.tenant import Tenant
from tenants.labels import EXPIRES, Object, annotations_of, is_terminating, name_of
from tenants.spec.expiry import as_time, requested_end, seconds_in, why_not_an_end


def _expires_after(tenant: Tenant) -> str:
    return tenant.spec.environment(tenant.environment).lifetime


def first_end(tenant: Tenant, namespace: Object, *, is_restored: bool) -> MetadataPatch:
    """An end that has passed comes from an old manifest, so it is replaced and not refused."""
    asked, expires_after = annotations_of(namespace).get(EXPIRES), _expires_after(tenant)
    if not expires_after:
        return {}
    if is_restored:  # without an end, the worker gives it a whole lifetime and the longer grace
        return {"annotations": {EXPIRES: None}}
    now = time.time()
    if asked is not None and why_not_an_end(asked, expires_after, now):
        return {}  # validation says what is wrong
    end = requested_end(asked or "", now) or now
    return {
        "annotations": {EXPIRES: as_time(math.ceil(end if end > now else now + seconds_in(expires_after)))}
    }


def _values(new: Object, old: Object | None) -> tuple[str | None, str | None]:
    return annotations_of(new).get(EXPIRES), annotations_of(old).get(EXPIRES) if old else None


def invalid_end(tenant: Tenant, new: Object, old: Object | None) -> Iterator[str]:
    asked, before = _values(new, old)
    if asked in (None, before) or not (expires_after := _expires_after(tenant)):
        return
    if is_terminating(new):
        yield f"namespace {name_of(new)} is being deleted"
    elif reason := why_not_an_end(asked or "", expires_after, time.time()):
        yield reason


def end_warnings(tenant: Tenant, new: Object, old: Object | None) -> list[str]:
    """An end without effect is not refused, since that would fail a manifest that once was right."""
    (asked, before), now = _values(new, old), time.time()
    if asked == before:
        return []
    if not _expires_after(tenant):
        return [f"namespace {name_of(new)} does not expire, so {EXPIRES} has no effect"] if asked else []
    if old is None:  # the environment may be the default, which the caller never named
        return [f"namespace {name_of(new)} will be deleted at {asked}, unless someone extends it"]
    if (requested_end(asked or "", now) or 0) < (requested_end(before or "", now) or 0):
        return [f"a namespace's end only moves later, so {name_of(new)} expires no earlier than {before}"]
    return []
