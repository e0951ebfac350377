"""The resourceVersion of a list or watch across namespaces.

Each namespace has a watch of its own, and their events arrive in no common order. So one number cannot say
what a client has seen. Lists and bookmarks carry a digest of the namespaces' names, and then a version for
each namespace, or one for all.
"""

import hashlib
import re
from collections.abc import Collection, Mapping

_OURS = re.compile(r"ns-(?P<digest>[0-9a-f]{16})(?P<versions>(?:\.[0-9]+)*)")


def _digest(namespaces: Collection[str]) -> str:
    return hashlib.sha256(",".join(sorted(namespaces)).encode()).hexdigest()[:16]


def joined(versions: Mapping[str, str]) -> str:
    """Empty for an API without versions, such as the metrics API."""
    if not all(each.isdecimal() for each in versions.values()):
        return ""
    ordered = [versions[namespace] for namespace in sorted(versions)]
    return ".".join([f"ns-{_digest(versions)}", *(ordered[:1] if len(set(ordered)) == 1 else ordered)])


def is_joined(version: str) -> bool:
    return bool(_OURS.fullmatch(version))


def split(version: str, namespaces: Collection[str]) -> dict[str, str] | None:
    """Each namespace's version. None unless `joined` made this version for the same namespaces."""
    found = _OURS.fullmatch(version)
    if found is None or found["digest"] != _digest(namespaces):
        return None
    parts = found["versions"].split(".")[1:]
    if len(parts) == 1:
        parts *= len(namespaces)
    return dict(zip(sorted(namespaces), parts, strict=True)) if len(parts) == len(namespaces) else None


def shared(version: str) -> str:
    """Unwraps the API server's version from that of a merged list. Any other version is unchanged."""
    found = _OURS.fullmatch(version)
    return found["versions"][1:] if found and found["versions"].count(".") == 1 else version
