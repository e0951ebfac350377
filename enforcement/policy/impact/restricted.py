"""What the Pod Security level `restricted` asks beyond `baseline`. Tested against the API server."""

from collections.abc import Iterator

from enforcement.policy.rules.base import containers
from tenants.labels import Object

# hostPath is forbidden too, but the `baseline` check already reports it.
_VOLUME_FIELDS = {
    *("name", "hostPath", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image"),
    *("persistentVolumeClaim", "projected", "secret"),
}


def _of_user(own: Object, shared: Object) -> Iterator[str]:
    if shared.get("runAsNonRoot") is False or not (shared | own).get("runAsNonRoot"):
        yield "runAsNonRoot: true"
    if 0 in (shared.get("runAsUser"), own.get("runAsUser")):
        yield "a runAsUser other than 0"


def _on_linux(own: Object, shared: Object) -> Iterator[str]:
    capabilities = own.get("capabilities") or {}
    if own.get("allowPrivilegeEscalation") is not False:
        yield "allowPrivilegeEscalation: false"
    if "ALL" not in (capabilities.get("drop") or ()):
        yield "capabilities.drop: [ALL]"
    if set(capabilities.get("add") or ()) - {"NET_BIND_SERVICE"}:
        yield "no added capability but NET_BIND_SERVICE"
    if not (shared | own).get("seccompProfile"):
        yield "a seccompProfile"


def missing_for_restricted(pod: Object) -> list[str]:
    spec = pod["spec"]
    shared = spec.get("securityContext") or {}
    volumes = spec.get("volumes") or ()
    found = [f"no {kind} volume" for each in volumes for kind in each if kind not in _VOLUME_FIELDS]
    for container in containers(spec):
        own = container.get("securityContext") or {}
        if spec.get("hostUsers") is not False:
            found += _of_user(own, shared)
        elif own.get("procMount", "Default") != "Default":
            found.append("the default procMount")
        if (spec.get("os") or {}).get("name") != "windows":
            found += _on_linux(own, shared)
    return list(dict.fromkeys(found))
