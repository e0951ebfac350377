"""Parses and validates request bodies and query parameters."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from portal.common.shortcuts import params, unsupported_params
from tenants.actions.base import SaveOptions
from tenants.manifests.reader import MAX_BYTES, read_documents
from tenants.spec.errors import FieldError, InvalidError, Model, invalid, validate


def documents(request: Request) -> list[Any]:
    """YAML or JSON, whatever the Content-Type says: curl's default one is wrong for both."""
    return read_documents(request.stream.read(MAX_BYTES + 1) if request.stream else b"")


def one_document(request: Request) -> Any:
    found = documents(request)
    if len(found) != 1:
        raise InvalidError([FieldError("", f"send one document, not {len(found)}")])
    return found[0]


def is_set(request: Request, flag: str) -> bool:
    """Refuses an unknown value, since guessing either true or false could do harm."""
    value = request.query_params.get(flag, "false")
    if value.lower() not in ("true", "all", "1", "false", "0"):
        raise InvalidError([invalid(flag, value, "must be true or false")])
    return value.lower() not in ("false", "0")


def keeps_bindings(request: Request) -> bool:
    return is_set(request, "keepBindings")


def filters(request: Request, names: Iterable[str], **choices: Sequence[str]) -> dict[str, str]:
    """A misspelt choice is an error: an empty list would read as if there were nothing."""
    given = params(request, names)
    if errors := [
        invalid(name, given[name], f"must be one of {', '.join(values)}")
        for name, values in choices.items()
        if given[name] not in ("", *values)
    ]:
        raise InvalidError(errors)
    return given


def is_dry_run(request: Request) -> bool:
    return is_set(request, "dryRun")


def save_options(request: Request) -> SaveOptions:
    return {"dry_run": is_dry_run(request), "keep_bindings": keeps_bindings(request)}


def refuse_unsupported(request: Request, parameters: Collection[str], *, if_match: bool) -> None:
    """Ignoring a typo such as ?dryrun=true would save what the caller only meant to try."""
    errors = list(unsupported_params(request, parameters))
    errors += [
        FieldError(header, "is not supported on this route")
        for header in ("If-Match", "If-None-Match")
        if header in request.headers and not if_match and request.method not in SAFE_METHODS
    ]
    if errors:
        raise InvalidError(errors)


def body(request: Request, shape: type[Model]) -> Model:
    return validate(shape, one_document(request))


def body_or_manifest(request: Request, shape: type[Model], from_manifest: Callable[[Any], Model]) -> Model:
    document = one_document(request)
    is_manifest = isinstance(document, dict) and "kind" in document
    return from_manifest(document) if is_manifest else validate(shape, document)


def check_same_name(field: str, sent: str, in_url: str) -> None:
    if sent != in_url:
        raise InvalidError([invalid(field, sent, f"must be {in_url}, as in the URL")])
