"""Debian's Prometheus, and what the chart gives it to evaluate."""

import json
import re
import shutil
import subprocess

import requests
import yaml

from portal.cli.sandbox.home import HOST, free_port
from tests.neighbours.server import Server
from tests.support.chart import CHART
from tests.support.debian import ensure_packages

ALERTS = [
    rule
    for group in yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"]
    for rule in group["rules"]
]
DASHBOARD = json.loads((CHART / "files/dashboard.json").read_text())


def selectors(expression):
    """Each metric that the expression reads, with its label matchers."""
    return re.findall(r"\b(?:allotment|apiserver)_\w+(?:\{[^}]*\})?", expression)


def promtool(*arguments, stdin=None):
    if not shutil.which("promtool"):  # a plain run needs it, and may not be on Debian
        ensure_packages("prometheus")
    done = subprocess.run(["promtool", *arguments], input=stdin, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


class Prometheus:
    def __init__(self, folder, jobs, rules):
        ensure_packages("prometheus")
        self._folder, self._port = folder, free_port()
        pace = {"scrape_interval": "2s", "evaluation_interval": "1s"}
        settings = {"global": pace, "rule_files": ["rules.yaml"], "scrape_configs": jobs}
        (folder / "prometheus.yaml").write_text(yaml.safe_dump(settings))
        (folder / "rules.yaml").write_text(yaml.safe_dump(rules))

    def __enter__(self):
        command = ["prometheus", "--config.file=prometheus.yaml", "--storage.tsdb.path=data"]
        command += [f"--web.listen-address={HOST}:{self._port}"]
        self._server = Server(command, self._port, self._folder / "log", cwd=self._folder).__enter__()
        return self

    def __exit__(self, *_):
        self._server.__exit__()

    def api(self, path, **query):
        answer = requests.get(f"http://{HOST}:{self._port}/api/v1/{path}", query, timeout=30)
        assert answer.ok, answer.text
        return answer.json()["data"]

    def query(self, expression):
        return self.api("query", query=expression)["result"]
