"""What the Pod Security level `baseline` refuses, for pods in namespaces that do not have it yet.

The API server can dry-run a level on running pods, but misses a CronJob between runs, and names only one
pod for each violation. A test compares this module with the API server's verdicts.
"""

from collections.abc import Iterator

from enforcement.policy.rules.base import containers
from tenants.labels import Object, annotations_of

_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_SELINUX_TYPES = ("", "container_t", "container_init_t", "container_kvm_t", "container_engine_t")
_IPV4_SYSCTLS = (
    *("ip_local_port_range", "ip_local_reserved_ports", "ip_unprivileged_port_start", "ping_group_range"),
    *("tcp_syncookies", "tcp_fin_timeout", "tcp_rmem", "tcp_wmem"),
    *("tcp_keepalive_time", "tcp_keepalive_intvl", "tcp_keepalive_probes"),
)
_SYSCTLS = {"kernel.shm_rmid_forced", *(f"net.ipv4.{name}" for name in _IPV4_SYSCTLS)}
_APPARMOR = "container.apparmor.security.beta.kubernetes.io/"


def _of_context(context: Object) -> Iterator[str]:
    selinux = context.get("seLinuxOptions") or {}
    if context.get("privileged"):
        yield "privileged"
    if (context.get("windowsOptions") or {}).get("hostProcess"):
        yield "hostProcess"
    if selinux.get("type", "") not in _SELINUX_TYPES or selinux.get("user") or selinux.get("role"):
        yield "seLinuxOptions"
    for profile in ("seccompProfile", "appArmorProfile"):
        if (context.get(profile) or {}).get("type") == "Unconfined":
            yield f"an unconfined {profile}"
    added = (context.get("capabilities") or {}).get("add") or ()
    yield from (f"the capability {each}" for each in added if each not in _CAPABILITIES)
    sysctls = (each["name"] for each in context.get("sysctls") or ())
    yield from (f"the sysctl {each}" for each in sysctls if each not in _SYSCTLS)


def _of_container(container: Object, pod_spec: Object) -> Iterator[str]:
    context = container.get("securityContext") or {}
    yield from _of_context(context)
    if context.get("procMount", "Default") != "Default" and pod_spec.get("hostUsers") is not False:
        yield "procMount"
    if any(port.get("hostPort") for port in container.get("ports") or ()):
        yield "a hostPort"
    probes = (container.get(f"{kind}Probe") or {} for kind in ("liveness", "readiness", "startup"))
    for handler in (*probes, *(container.get("lifecycle") or {}).values()):
        if isinstance(handler, dict) and any(
            (handler.get(way) or {}).get("host") for way in ("httpGet", "tcpSocket")
        ):
            yield "a probe or hook with a host"


def beyond_baseline(pod: Object) -> list[str]:
    spec = pod["spec"]
    found = [field for field in ("hostNetwork", "hostPID", "hostIPC") if spec.get(field)]
    found += ("a hostPath volume" for each in spec.get("volumes") or () if "hostPath" in each)
    found += _of_context(spec.get("securityContext") or {})
    found += (use for each in containers(spec) for use in _of_container(each, spec))
    found += (
        "an unconfined appArmorProfile"
        for key, value in annotations_of(pod).items()
        if key.startswith(_APPARMOR) and value == "unconfined"
    )
    return list(dict.fromkeys(found))
