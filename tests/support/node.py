"""Stands in for a kubelet. It runs the pods that the real controllers make from the chart, as processes.

Each gets its pod's command, environment, volumes, service account and probes, and a loopback address.
The code comes from the checkout. container.py runs it from the image instead.
"""

import base64
import json
import os
import random
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import urllib3

from tenants.cluster.errors import ClusterError
from tenants.cluster.resources import CONFIG_MAPS, PODS, SECRETS, SERVICE_ACCOUNTS
from tests.support.waiting import eventually

COMPONENT = "app.kubernetes.io/component"
# The kubelet does not check certificates either.
PROBES = urllib3.PoolManager(cert_reqs="CERT_NONE", retries=False, timeout=5, headers={"Connection": "close"})


class Pod:
    def __init__(self, node, obj):
        self.name, self.component = obj["metadata"]["name"], obj["metadata"]["labels"][COMPONENT]
        self.address = "127.{}.{}.{}".format(*(random.SystemRandom().randint(100, 250) for _ in range(3)))
        self.spec, (self.container,) = obj["spec"], obj["spec"]["containers"]
        self.is_ready, self.probe_due, self.process = False, 0, None
        self._node, self._folder = node, node.folder / self.name
        self._folder.mkdir()
        self._prepare()

    def _prepare(self):
        """Nothing is mounted for a plain process, so its variables point at the volumes' folders."""
        mounts = {
            each["mountPath"]: self._write_volume(each["name"]) for each in self.container["volumeMounts"]
        }
        self.environment = {"PATH": str(Path(sys.executable).parent), "TMPDIR": str(mounts.pop("/tmp"))}
        for name, value in self._variables().items():
            for path, folder in mounts.items():
                value = value.replace(path, str(folder))
            self.environment[name] = value
        if self.spec.get("automountServiceAccountToken", True):
            kubeconfig = self._node.kubeconfig(self.spec["serviceAccountName"])
            self.environment["ALLOTMENT_KUBECONFIG"] = str(kubeconfig)

    def _volume(self, name):
        return next(each for each in self.spec["volumes"] if each["name"] == name)

    def _write_volume(self, name):
        volume, node, files = self._volume(name), self._node, {}
        if "secret" in volume:
            files = node.secret(volume["secret"]["secretName"])
        elif "configMap" in volume:
            files = node.cluster.get(CONFIG_MAPS, volume["configMap"]["name"], node.namespace)["data"]
        return self._write(name, files)

    def _write(self, name, files):
        """With the kubelet's default modes."""
        (folder := self._folder / name).mkdir()
        folder.chmod(0o755)
        for file_name, content in files.items():
            (folder / file_name).write_text(content)
            (folder / file_name).chmod(0o644)
        return folder

    def _variables(self):
        server = urlsplit(self._node.cluster.host)
        kubelets = {"KUBERNETES_SERVICE_HOST": server.hostname, "KUBERNETES_SERVICE_PORT": str(server.port)}
        return kubelets | {variable["name"]: self._value(variable) for variable in self.container["env"]}

    def _value(self, variable):
        source = variable.get("valueFrom", {})
        if "fieldRef" in source:
            return {"status.podIP": self.address}[source["fieldRef"]["fieldPath"]]
        key = source.get("secretKeyRef")
        return self._node.secret(key["name"])[key["key"]] if key else variable["value"]

    def _spawn(self, command, **options):
        return subprocess.Popen(command, **options)

    def _entering(self, command):
        return command

    def start(self):
        words = [*self.container["command"], *self.container["args"]]
        command = [re.sub(r"\$\((\w+)\)", lambda found: self.environment[found[1]], word) for word in words]
        with (self._folder / "log").open("a") as log:
            self.process = self._spawn(
                command,
                env=self.environment,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def terminate(self):
        if self.process:
            self.process.terminate()

    def kill(self):
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def exec(self, *command, **settings):
        environment = self.environment | {
            f"ALLOTMENT_{name.upper()}": value for name, value in settings.items()
        }
        return subprocess.run(
            self._entering(command),
            env=environment,
            cwd=self._folder,
            capture_output=True,
            text=True,
            timeout=90,
        )

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def port(self, name):
        return next(each["containerPort"] for each in self.container["ports"] if each["name"] == name)

    def get(self, port, path, token=""):
        scheme = "https" if port == "https" else "http"
        headers = PROBES.headers | ({"Authorization": f"Bearer {token}"} if token else {})
        return PROBES.request("GET", f"{scheme}://{self.address}:{self.port(port)}{path}", headers=headers)

    def passes(self, probe):
        asked = self.container[probe]["httpGet"]
        url = f"{asked['scheme'].lower()}://{self.address}:{self.port(asked['port'])}{asked['path']}"
        try:
            return PROBES.request("GET", url).status == 200
        except urllib3.exceptions.HTTPError:
            return False


class Node:
    def __init__(self, cluster, namespace, folder, kubeconfig_template, make_pod=Pod):
        self.cluster, self.namespace, self.folder = cluster, namespace, folder
        self.ever, self.crashes = [], []
        self.kubeconfig_template, self._make_pod = kubeconfig_template, make_pod
        self._pods, self._down = {}, ()
        self._lock, self._stopped = threading.RLock(), threading.Event()

    def __enter__(self):
        self.folder.mkdir()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join()
        for pod in self.ever:
            pod.kill()

    def secret(self, name):
        data = self.cluster.get(SECRETS, name, self.namespace)["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def token(self, account, namespace=""):
        path = f"{SERVICE_ACCOUNTS.path(namespace or self.namespace, account)}/token"
        return self.cluster.request("POST", path, {"spec": {"expirationSeconds": 86400}})["status"]["token"]

    def kubeconfig(self, account):
        token = self.token(account)
        content = json.loads(self.kubeconfig_template.read_text())
        content["users"][0]["user"]["token"] = token
        (file := self.folder / f"{account}-{os.urandom(4).hex()}").write_text(json.dumps(content))
        return file

    def pods(self, *components):
        return [pod for pod in list(self._pods.values()) if not components or pod.component in components]

    def endpoint(self, component, port):
        pod = random.choice([pod for pod in self.pods(component) if pod.is_ready])
        return pod.address, pod.port(port)

    def wait_until_ready(self):
        eventually(lambda: all(pod.is_ready for pod in self.pods()), 120)

    @contextmanager
    def without(self, *components):
        """Kills these, and starts them again afterwards."""
        with self._lock:
            before, self._down = self._down, (*self._down, *components)
            for pod in self.pods(*components):
                pod.kill()
                pod.process, pod.is_ready = None, False
        try:
            yield
        finally:
            self._down = before

    def _run(self):
        while not self._stopped.wait(0.2):
            with self._lock, suppress(ClusterError):
                found = {obj["metadata"]["uid"]: obj for obj in self.cluster.items(PODS, self.namespace)}
                for uid in self._pods.keys() - found.keys():
                    self._pods.pop(uid).terminate()
                for uid, obj in found.items():
                    if uid not in self._pods and obj["status"]["phase"] in ("Pending", "Running"):
                        self._pods[uid] = self._make_pod(self, obj)
                        self.ever.append(self._pods[uid])
                    if uid in self._pods:
                        self._sync_pod(self._pods[uid], obj)

    def _sync_pod(self, pod, obj):
        if pod.process is None and pod.component not in self._down:
            pod.start()
        phase, code = "Running", pod.process and pod.process.poll()
        if code is not None:
            phase, pod.is_ready = "Failed" if code else "Succeeded", False
            if (code or pod.spec["restartPolicy"] == "Always") and pod not in self.crashes:
                self.crashes.append(pod)
        elif pod.process and "readinessProbe" in pod.container and time.monotonic() > pod.probe_due:
            pod.is_ready = pod.passes("readinessProbe")
            pod.probe_due = time.monotonic() + (1 if pod.is_ready else 0)
        status = {"phase": phase, "conditions": [{"type": "Ready", "status": str(pod.is_ready)}]}
        reported = [each["status"] for each in obj["status"].get("conditions", ()) if each["type"] == "Ready"]
        if (obj["status"]["phase"], reported) != (phase, [str(pod.is_ready)]):
            self.cluster.replace(PODS, obj | {"status": obj["status"] | status}, "status")
