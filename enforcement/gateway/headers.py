"""Chooses the headers that the gateway forwards."""

import re

from multidict import CIMultiDict, MultiMapping

JSON = "application/json"

_RAW_BYTE = re.compile(r"[\udc80-\udcff]")
# RFC 9110, section 7.6.1.
_HOP_BY_HOP = (
    "Connection",
    "Keep-Alive",
    "Proxy-Authenticate",
    "Proxy-Authorization",
    "Proxy-Connection",
    "TE",
    "Trailer",
    "Transfer-Encoding",
    "Upgrade",
)


def _connection_options(headers: MultiMapping[str]) -> list[str]:
    return [each.strip().lower() for line in headers.getall("Connection", ()) for each in line.split(",")]


def end_to_end(headers: MultiMapping[str]) -> CIMultiDict[str]:
    # One spelling for each name: aiohttp's client lets `x-a` replace an earlier `X-A`.
    spellings: dict[str, str] = {}
    kept = CIMultiDict((spellings.setdefault(name.lower(), name), value) for name, value in headers.items())
    for name in (*_HOP_BY_HOP, *_connection_options(headers)):
        kept.popall(name, None)
    return kept


def unforwardable(headers: MultiMapping[str]) -> str | None:
    """Finds a header that is not valid UTF-8. aiohttp would drop those bytes, which could change a name."""
    return next(
        (name for name, value in headers.items() if not value.isascii() and _RAW_BYTE.search(value)), None
    )


def upgrade_in(headers: MultiMapping[str]) -> dict[str, str]:
    """The two hop-by-hop headers that exec, attach and port-forward need at both ends."""
    if "Upgrade" in headers and "upgrade" in _connection_options(headers):
        return {"Connection": "Upgrade", "Upgrade": headers["Upgrade"]}
    return {}


def forwarded(headers: MultiMapping[str], peer: str) -> CIMultiDict[str]:
    kept = end_to_end(headers)
    for name in ("Host", "Expect"):
        kept.popall(name, None)
    # So that the cluster's audit log still shows where a request came from.
    kept["X-Forwarded-For"] = ", ".join([*kept.getall("X-Forwarded-For", ()), peer])
    kept.update(upgrade_in(headers))
    return kept


def readable(headers: MultiMapping[str], peer: str, accept: str) -> CIMultiDict[str]:
    """The caller's headers, changed to ask for an uncompressed answer that the gateway can parse."""
    kept = forwarded(headers, peer)
    for name in ("Accept-Encoding", "Content-Length", "Connection", "Upgrade"):
        kept.popall(name, None)
    kept["Accept"] = accept
    return kept


def identifying(headers: MultiMapping[str]) -> CIMultiDict[str]:
    """The headers that identify the caller to the API server: the token and any impersonation."""
    return CIMultiDict(
        (name, value)
        for name, value in end_to_end(headers).items()
        if name.lower() == "authorization" or name.lower().startswith("impersonate-")
    )


def json_only(accept: str) -> str:
    """Keeps the JSON media types, including tables and metadata. The gateway cannot read protobuf."""
    media_types = [each.strip() for each in accept.split(",")]
    return ",".join(each for each in media_types if each.partition(";")[0].strip() == JSON) or JSON


def type_asked_for(accept: str, api_version: str, kind: str) -> dict[str, str]:
    """The kind and apiVersion of an object that the gateway builds: a table or metadata, if preferred."""
    options = dict(each.strip().partition("=")[::2] for each in accept.partition(",")[0].split(";"))
    if options.keys() >= {"as", "g", "v"}:
        return {"kind": options["as"], "apiVersion": f"{options['g']}/{options['v']}"}
    return {"kind": kind, "apiVersion": api_version}
