"""The commands for a cluster admin: `install`, `enforcement` (break glass), `uninstall` and `wake`."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from tenants.config import Config, config

if TYPE_CHECKING:
    from tenants.cluster.client import Cluster

Command = Callable[["Cluster", Config, Namespace], None]

_TIMEOUT_SECONDS = 15


def _as_admin(command: Command, arguments: Namespace) -> None:
    from tenants.cluster.client import Cluster
    from tenants.cluster.errors import ClusterError
    from worker.install.probe import installed_namespace

    cluster = Cluster(arguments.kubeconfig or config().kubeconfig, timeout=30, context=arguments.context)
    try:
        namespace = arguments.namespace or installed_namespace(cluster) or config().namespace
        command(cluster, config().model_copy(update={"namespace": namespace}), arguments)
    except ClusterError as error:
        sys.exit(f"allotment: {error}")


def _install(cluster: "Cluster", settings: Config, arguments: Namespace) -> None:
    from worker.install.apply import install
    from worker.install.probe import NOT_ON_OPENSHIFT, is_from_the_chart, is_openshift

    if is_openshift(cluster):
        sys.exit(f"allotment: {NOT_ON_OPENSHIFT}")
    if is_from_the_chart(cluster) and not arguments.force:
        sys.exit(
            "allotment: the chart made this installation, and this would replace its values with this "
            "shell's settings. Run `helm upgrade` instead, or add --force"
        )
    install(cluster, settings)
    print("Applied the Tenant CRD, the roles, the admission policies and the webhook configurations.")


def _poll(read: Callable[[], str], is_done: Callable[[str], bool]) -> str:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not is_done(answer := read()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return answer


def _enforcement(cluster: "Cluster", settings: Config, arguments: Namespace) -> None:
    from tenants.cluster.resources import CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES
    from worker.install import break_glass, probe
    from worker.install.apply import remove

    if cluster.get(CLUSTER_ROLES, break_glass.SWITCH) is None:
        sys.exit(f"allotment: it is not installed at {cluster.host}")
    dry_run = partial(probe.admission_trouble, cluster)
    if arguments.state == "off":
        break_glass.remove_leftover_switch(cluster)  # or the worker would, and so re-enable enforcement
        if not probe.is_switched_off(cluster):
            remove(cluster, CLUSTER_ROLE_BINDINGS, break_glass.switch_binding())  # may exist, mistyped
            cluster.create(CLUSTER_ROLE_BINDINGS, break_glass.switch_binding())
        if (answer := _poll(dry_run, probe.NOT_ASKED.__eq__)) != probe.NOT_ASKED:
            reason = answer or "the webhook was called"
            sys.exit(f"allotment: the break-glass binding exists, but a dry run still failed: {reason}")
    elif arguments.state == "on":
        is_off = probe.is_switched_off(cluster)
        if is_off and not probe.has_leading_watcher(cluster, settings.namespace) and not arguments.force:
            sys.exit(
                "allotment: no watcher is running, so objects created in the meantime are not counted, and "
                "tenants could exceed their limits. Start one first, or add --force"
            )
        remove(cluster, CLUSTER_ROLE_BINDINGS, break_glass.switch_binding())
        if trouble := _poll(dry_run, probe.NOT_ASKED.__ne__):
            sys.exit(f"allotment: enforcement is on, but the webhook is not answering: {trouble}")
    if probe.is_switched_off(cluster):
        print("Enforcement is off: nothing is checked against tenants' rules or shared quotas.")
    else:
        print("Enforcement is on.")


def _uninstall(cluster: "Cluster", settings: Config, arguments: Namespace) -> None:
    from worker.install.removal import purge, uninstall

    if not arguments.yes:
        loss = (
            ", with the Tenant objects and the access, limits, network policies "
            "and Pod Security labels that it manages"
            if arguments.purge
            else ""
        )
        question = f"This removes Allotment from {cluster.host}{loss}."
        if not sys.stdin.isatty():
            sys.exit(f"allotment: {question} Add --yes to go ahead")
        if input(f"{question} Go ahead? [y/N] ").strip().lower() not in ("y", "yes"):
            sys.exit("Nothing was changed.")
    for step in (uninstall, purge) if arguments.purge else (uninstall,):
        for line in step(cluster, settings):
            print(line, flush=True)
    print("Namespaces and workloads are kept. If Helm installed Allotment, `helm uninstall` stops its pods.")


def _wake(cluster: "Cluster", *_: object) -> None:
    from worker.install.waking import wake_everything

    for line in wake_everything(cluster):
        print(line, flush=True)


def add_commands(add: Callable[..., ArgumentParser]) -> None:
    def command(name: str, run: Command, summary: str) -> ArgumentParser:
        parser = add(name, help=summary, description=f"As a cluster admin, {summary}.")
        # KUBECONFIG is ignored: these commands change a whole cluster, so the caller must name it.
        parser.add_argument(
            "--kubeconfig", metavar="FILE", help="default: ALLOTMENT_KUBECONFIG, never KUBECONFIG"
        )
        parser.add_argument("--context", metavar="NAME", help="default: the kubeconfig's current context")
        parser.add_argument(
            "--namespace", "-n", help="Allotment's namespace (default: as installed, or ALLOTMENT_NAMESPACE)"
        )
        parser.set_defaults(run=partial(_as_admin, run))
        return parser

    install = command("install", _install, "apply the CRD, roles, policies and webhooks without the chart")
    install.add_argument("--force", action="store_true", help="overwrite an installation made by the chart")
    enforcement = command("enforcement", _enforcement, "switch admission off or on again (break glass)")
    enforcement.add_argument("state", nargs="?", choices=("off", "on"), help="omit to print the state")
    enforcement.add_argument("--force", action="store_true", help="switch on even if no watcher is running")
    uninstall = command("uninstall", _uninstall, "remove Allotment's webhooks and RBAC; keep all workloads")
    uninstall.add_argument("--purge", action="store_true", help="also remove Tenants and managed objects")
    uninstall.add_argument("--yes", action="store_true", help="do not ask for confirmation")
    command("wake", _wake, "wake every sleeping namespace, once Allotment is uninstalled")
