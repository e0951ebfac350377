"""Images come only from registries that the platform team trusts."""

from functools import lru_cache

from enforcement.policy.rules.base import Case, Findings, Rule, images
from tenants.spec.allow_lists import RegistryList
from tenants.spec.errors import echo

_HUB = "docker.io"


def _host(text: str) -> str:
    return _HUB if text.lower() == "index.docker.io" else text.lower()


@lru_cache(maxsize=4096)
def locate(image: str) -> tuple[str, str]:
    """The host and repository, as container runtimes read them: `nginx` is docker.io and library/nginx."""
    name = image.partition("@")[0]
    first, slash, rest = name.partition("/")
    is_host = slash and ("." in first or ":" in first or first == "localhost" or first != first.lower())
    host, path = (_host(first), rest) if is_host else (_HUB, name)
    path = path.partition(":")[0]
    return host, f"library/{path}" if host == _HUB and "/" not in path else path


def _is_allowed(allowed: RegistryList, host: str, path: str) -> bool:
    for entry in allowed.allowed:
        entry_host, _, prefix = entry.rstrip("/").partition("/")
        # Runtimes refuse `..`, but a registry's proxy might resolve it.
        inside = not prefix or (f"{path}/".startswith(f"{prefix}/") and ".." not in path.split("/"))
        if _host(entry_host) == host and inside:
            return True
    return allowed.matches(host)


def _check(case: Case) -> Findings:
    allowed = case.spec.container_registries
    assert allowed is not None
    for user, image, _ in images(case.body):
        host, path = locate(image)
        if not _is_allowed(allowed, host, path):
            yield (
                f"{user} {image}",
                f"{user}: the image {echo(image)} on {host} is not allowed ({allowed.describe()})",
            )


RULE = Rule("containerRegistries", ("pods",), lambda spec: spec.container_registries, _check)
