"""Asks for confirmation when a save would change people's access in ways that the form does not show."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from django.http import HttpRequest

from portal.common.bindings import bindings_naming
from tenants.actions.leaving import Access
from tenants.queries.lookups import Binding


@dataclass(frozen=True)
class AccessReview:
    warnings: list[str]
    bindings: list[Binding]
    digest: str


def keeps_bindings(request: HttpRequest) -> bool:
    return "keep_bindings" in request.POST


def review_access(
    request: HttpRequest, accesses: Iterable[Access], warnings: Iterable[str] = ()
) -> dict[str, AccessReview]:
    """Context for people/access_review.html, from a dry run. Empty if nothing is left to confirm."""
    changes = [each.change for each in accesses]
    shown = list(dict.fromkeys([*warnings, *(warning for each in changes for warning in each.warnings())]))
    digest = hashlib.sha256(repr((shown, changes)).encode()).hexdigest()
    if request.POST.get("reviewed") == digest:
        return {}
    bindings = bindings_naming(request, changes)
    return {"access_review": AccessReview(shown, bindings, digest)} if shown or bindings else {}
