import json
import subprocess

import yaml

from portal.cli.sandbox.tools import ensure_tools
from tests.support.sandbox import ROOT

CHART = ROOT / "deploy/chart"
PORTAL, ISSUER = "allotment.example.test", "login.example.test"
REQUIRED = {
    "image": {"repository": "registry.example.test/allotment"},
    "publicUrl": f"https://{PORTAL}",
    "oidc": {"issuer": f"https://{ISSUER}"},
}


def helm(*arguments, values=None):
    given = [] if values is None else ["--values=-"]
    command = [ensure_tools() / "helm", *arguments, *given]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, timeout=300)


def render(namespace="allotment-system", **values):
    done = helm("template", "allotment", CHART, f"--namespace={namespace}", values=REQUIRED | values)
    assert done.returncode == 0, done.stderr
    return list(filter(None, yaml.load_all(done.stdout, yaml.CSafeLoader)))
