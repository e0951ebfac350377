"""`allotment apply` and `allotment export`. Both need only the portal's URL and an API token."""

import json
import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from http import HTTPStatus
from io import TextIOWrapper
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from portal.cli.rest import Portal, RefusedError
from tenants.manifests.reader import MAX_BYTES, read_documents, to_yaml
from tenants.manifests.tenant import manifest, unlist
from tenants.spec.errors import FieldError, InvalidError

_STDIN = "-"
_SUFFIXES = (".json", ".yaml", ".yml")
# Each kind as people type it, with its route and its name in a manifest.
_KINDS = {
    "schedulingprofile": ("scheduling-profiles", "SchedulingProfile"),
    "team": ("teams", "Team"),
    "plan": ("plans", "Plan"),
    "tenant": ("tenants", "Tenant"),
    "pricelist": ("prices/history", "PriceList"),
}
_PAGE_SIZE = 1000
_NUMBERED = re.compile(r"(?<=^skipped )document (\d+)|(?<=\()document (\d+)(?=\)$)")


def _files(given: list[str]) -> Iterator[str]:
    for name in dict.fromkeys(given):
        if name != _STDIN and Path(name).is_dir():
            yield from sorted(str(each) for each in Path(name).iterdir() if each.suffix.lower() in _SUFFIXES)
        else:
            yield name


def _read(name: str) -> list[Any]:
    try:
        with nullcontext(sys.stdin.buffer) if name == _STDIN else Path(name).open("rb") as file:
            return unlist(read_documents(file.read(MAX_BYTES + 1)))
    except OSError as error:
        raise InvalidError([FieldError("", error.strerror or str(error))]) from None


def _gather(given: list[str]) -> tuple[list[Any], list[str]]:
    """The documents of all the files, and where each comes from."""
    documents, origins, errors = [], [], []
    for name in _files(given):
        source = "standard input" if name == _STDIN else name
        try:
            found = _read(name)
        except InvalidError as error:
            errors += [FieldError(source, str(each)) for each in error.errors]
            continue
        documents += found
        origins += [source if len(found) == 1 else f"document {n + 1} of {source}" for n in range(len(found))]
    if errors:
        raise InvalidError(errors)
    return documents, origins


def _with_file_names(message: str, origins: list[str]) -> str:
    """Replaces "document N" of the combined request with the file that the document came from."""
    return _NUMBERED.sub(lambda found: origins[int(found[1] or found[2]) - 1], message)


def apply(portal: Portal, arguments: Namespace) -> None:
    documents, origins = _gather(arguments.filename)
    # One request, so that all the files are applied or none is.
    body = json.dumps(documents, separators=(",", ":")).encode()
    flags = {"dryRun": arguments.dry_run, "allowLossy": arguments.allow_lossy}
    if arguments.keep_bindings:  # an older portal would refuse the parameter
        flags["keepBindings"] = True
    try:
        answer = portal.call(
            "POST", "apply/", body, **{key: json.dumps(value) for key, value in flags.items()}
        )
    except RefusedError as error:
        print(error.manifest, end="")
        raise InvalidError(
            FieldError(each.field, _with_file_names(each.message, origins)) for each in error.errors
        ) from None
    for warning in answer["warnings"]:
        print(f"Warning: {_with_file_names(warning, origins)}", file=sys.stderr)
    for each in answer["results"]:
        print(f"{each['kind'].lower()}/{each['name']} {each['result']}{' (dry run)' * arguments.dry_run}")
        if arguments.dry_run and each["diff"]:
            print(each["diff"])


def _listed(portal: Portal, kind: str) -> Iterator[dict[str, Any]]:
    # Ask for pages by number: behind a proxy, the `next` link could send the token to another host.
    for number in count(1):
        try:
            page = portal.call("GET", f"{_KINDS[kind][0]}/", page=number, pageSize=_PAGE_SIZE)
        except RefusedError as refusal:
            if kind != "tenant" and refusal.status == HTTPStatus.FORBIDDEN:  # owners cannot list these
                return
            raise
        yield from page["results"]
        if not page["next"]:
            return


def _named(portal: Portal, given: str) -> tuple[str, dict[str, Any]]:
    kind, _, name = given.rpartition("/")
    kind = kind.lower() or "tenant"
    if kind not in _KINDS or kind == "pricelist" or not name:
        forms = "a tenant's name, plan/NAME, team/NAME or schedulingprofile/NAME"
        raise InvalidError([FieldError(given, f"must be {forms}")])
    try:
        return kind, portal.call("GET", f"{_KINDS[kind][0]}/{quote(name, safe='')}/")
    except RefusedError as refusal:
        raise InvalidError(FieldError(given, str(each)) for each in refusal.errors) from None


def _as_manifest(portal: Portal, kind: str, record: dict[str, Any], *, effective: bool) -> dict[str, Any]:
    if kind == "tenant":
        name = record["metadata"]["name"]
        declared = {key: value for key, value in record.items() if key != "status"}
        return portal.call("GET", f"tenants/{name}/effective/") if effective else declared
    if kind == "pricelist":
        return manifest("from-" + record["from"].replace(":", "").lower(), record, _KINDS[kind][1])
    if kind == "schedulingprofile":
        return manifest(record["name"], record["spec"], _KINDS[kind][1])
    spec = {"tenant" if key == "spec" else key: value for key, value in record.items() if value}
    return manifest(spec.pop("name"), spec, _KINDS[kind][1])


def export(portal: Portal, arguments: Namespace) -> None:
    kinds = ("tenant",) if arguments.effective else tuple(_KINDS)
    records = [_named(portal, each) for each in dict.fromkeys(arguments.name)] or [
        (kind, record) for kind in kinds for record in _listed(portal, kind)
    ]
    manifests = [_as_manifest(portal, *each, effective=arguments.effective) for each in records]
    print("---\n".join(map(to_yaml, manifests)), end="")


def run(arguments: Namespace) -> None:
    command = apply if arguments.command == "apply" else export
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale: an export is read back as UTF-8
    try:
        command(Portal(arguments.url, arguments.token), arguments)
    except OSError as error:
        sys.exit(f"allotment: {error}")
    except InvalidError as error:
        sys.exit("\n".join(f"allotment: {each}" for each in error.errors))
