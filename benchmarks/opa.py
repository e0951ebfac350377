"""The baseline to compare with: OPA as a validating webhook, for the namespaces with its label."""

import base64
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.stage import Stage
from portal.cli.sandbox.home import HOST, free_port
from portal.cli.sandbox.tools import cache_folder, ensure_packages
from tenants.cluster.resources import VALIDATING_WEBHOOKS
from tests.support.waiting import eventually

LABELS = {"checked-by": "opa"}


def add_condition(stage: Stage, name: str, expression: str) -> dict[str, str]:
    """Returns the labels of the namespaces for which the API server evaluates this before it calls OPA."""
    labels = dict.fromkeys(LABELS, name)
    entry = stage.admin.get(VALIDATING_WEBHOOKS, "opa")["webhooks"][0] | {
        "namespaceSelector": {"matchLabels": labels},
        "matchConditions": [{"name": name, "expression": expression}],
    }
    stage.admin.apply(VALIDATING_WEBHOOKS, {"metadata": {"name": f"opa-{name}"}, "webhooks": [entry]})
    return labels


@contextmanager
def running_opa(stage: Stage) -> Iterator[str]:
    """Yields its URL."""
    program = ensure_packages(cache_folder() / "opa", ["opa=1"], "OPA") / "opa"
    pki, url = stage.sandbox.folder / "pki", f"https://{HOST}:{free_port()}"
    tls = [f"--tls-cert-file={pki / 'server.crt'}", f"--tls-private-key-file={pki / 'server.key'}"]
    quiet = ["--log-level=error", "--skip-version-check"]
    policy = Path(__file__).with_name("rules.rego")
    entry = {
        "name": "opa.example.com",
        "clientConfig": {"url": url, "caBundle": base64.b64encode((pki / "ca.crt").read_bytes()).decode()},
        "rules": [
            {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
        ],
        "namespaceSelector": {"matchLabels": LABELS},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    with subprocess.Popen([program, "run", "--server", f"--addr={url}", *tls, *quiet, policy]) as server:
        try:
            eventually(lambda: stage.connect(url))
            stage.admin.apply(VALIDATING_WEBHOOKS, {"metadata": {"name": "opa"}, "webhooks": [entry]})
            yield url
        finally:
            server.terminate()
