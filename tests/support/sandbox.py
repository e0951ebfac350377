import json
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from portal.cli.sandbox.home import free_port
from portal.cli.sandbox.services import ALLOTMENT
from tenants.config import Config
from tests.settings import ENVIRONMENT
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
OUR_PROCESSES = ("web", "worker", "watcher", "webhook", "gateway")
DEPLOYER = "system:serviceaccount:argocd:argocd-application-controller"
COUNTED_KINDS = (
    *Config.model_fields["counted_kinds"].default,
    "secrets",
    "widgets.counted.example.com",
    "gadgets.counted.example.com",
)
OBJECT_KINDS = (*Config.model_fields["object_kinds"].default, "pods", "services", "deployments.apps")


SETTINGS = {
    "ALLOTMENT_DEPLOYERS": DEPLOYER,
    "ALLOTMENT_COUNTED_KINDS": ",".join(COUNTED_KINDS),
    "ALLOTMENT_OBJECT_KINDS": ",".join(OBJECT_KINDS),
}


def clean_environment(settings=SETTINGS):
    """The environment for a subprocess, without the settings that point at the tests' own servers."""
    ours = {*ENVIRONMENT, "DJANGO_SETTINGS_MODULE"}
    return {name: value for name, value in os.environ.items() if name not in ours} | settings


class Sandbox:
    """`allotment sandbox`, started as a user would start it."""

    def __init__(self, folder, command=ALLOTMENT, flags=("--empty", "--no-nodes"), settings=SETTINGS):
        self.folder = folder
        self._environment = clean_environment(settings)
        self._command = [*command, "sandbox", "--dir", folder, "--port", str(free_port()), *flags]
        self._summary = folder / "sandbox.json"

    def __enter__(self):
        self.folder.mkdir(exist_ok=True)
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                self._command, cwd=self.folder, env=self._environment, stdout=output, stderr=output
            )
        try:
            eventually(lambda: "is ready" in self.output or self.process.poll() is not None, 300)
            assert self._summary.exists(), self.output
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(60)

    def __getitem__(self, key):
        return json.loads(self._summary.read_text())[key]

    @property
    def output(self):
        return (self.folder / "output").read_text()

    def log(self, name):
        return (self.folder / "logs" / f"{name}.log").read_text()

    def tracebacks(self):
        """Errors that our own code did not expect. Celery logs its own while Redis is unreachable."""
        names = [name for name in (*OUR_PROCESSES, "nodes") if (self.folder / f"logs/{name}.log").exists()]
        lines = (line for name in names for line in self.log(name).splitlines() if "Traceback" in line)
        return [
            line
            for line in lines
            if '"logger": "celery.worker' not in line and '"logger": "kombu' not in line
        ]

    def kill(self, *names):
        """kill -9, returning once the sandbox has started them again."""
        pids = {name: self["pids"][name] for name in names}
        for pid in pids.values():
            os.killpg(pid, signal.SIGKILL)
        eventually(lambda: all(self["pids"][name] != pid for name, pid in pids.items()))

    @contextmanager
    def frozen(self, *names):
        pids = [self["pids"][name] for name in names]
        for pid in pids:
            os.killpg(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            for pid in pids:
                os.killpg(pid, signal.SIGCONT)

    def environment(self, process, **settings):
        """The environment that one of Allotment's processes runs with."""
        given = {"kubeconfig": self.folder / "kubeconfigs" / process, **settings}
        return (
            clean_environment()
            | self["settings"]
            | {f"ALLOTMENT_{name.upper()}": str(value) for name, value in given.items()}
        )

    @contextmanager
    def another(self, process, *arguments, **settings):
        """One more replica of one of our processes."""
        with (self.folder / "logs" / f"{process}.log").open("a") as log:
            child = subprocess.Popen(
                [*ALLOTMENT, process, *arguments],
                env=self.environment(process, **settings),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            yield child
        finally:
            child.terminate()
            child.wait(30)

    def shell(self, code):
        """Runs Python code in a Django shell, with the sandbox's settings and models."""
        subprocess.run([*ALLOTMENT, "shell", "-v0", "-c", code], env=self.environment("worker"), check=True)

    def kubectl(self, *arguments, who=None, stdin=None):
        """Runs kubectl as the demo user `who`, or by default as the cluster's admin."""
        kubeconfig = self["kubeconfigs"][who] if who else self["kubeconfig"]
        command = [
            Path(self["bin"], "kubectl"),
            "--kubeconfig",
            kubeconfig,
            "--cache-dir",
            self.folder / "kubectl",
            *arguments,
        ]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=90)
