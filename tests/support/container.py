"""Runs a pod from the image, with bubblewrap in place of a container runtime.

The command is PID 1 of its own namespaces, on the image's files, under the container's securityContext and
with its volumes and service account mounted. It shares the machine's network, and has no seccomp profile or
resource limits.
"""

import base64
import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from tenants.spec import quantity
from tests.support.base_image import run
from tests.support.debian import ensure_packages
from tests.support.node import Pod

SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
SHARED_MEMORY = "64Mi"


class Image:
    """An archive, loaded and unpacked in a buildah store."""

    def __init__(self, archive, storage):
        ensure_packages("bubblewrap")
        environment = os.environ | storage
        container = run("buildah", "from", "--quiet", f"docker-archive:{archive}", env=environment)
        self.root = Path(run("buildah", "mount", container, env=environment))
        self.config = json.loads(run("buildah", "inspect", container, env=environment))["OCIv1"]["config"]
        self.uid, self.gid = self.config["User"].split(":")
        self.environment = dict(each.split("=", 1) for each in self.config["Env"])
        self.environment["HOME"] = self._run("getent", "passwd", self.uid).split(":")[5]

    def _run(self, *command):
        return run(shutil.which("chroot"), self.root, *command, env=self.environment)

    def mount_point(self, path):
        """Makes the folder, as a runtime would. In a chroot, because /var/run is an absolute link."""
        self._run("install", "--directory", path)
        return self._run("realpath", path)


def _tmpfs(path, size):
    return ["--perms", "1777", "--size", str(quantity.parse(size) // 1000), "--tmpfs", path]


class ContainerPod(Pod):
    def __init__(self, image, node, obj):
        self._image = image
        super().__init__(node, obj)

    def _prepare(self):
        self.environment = self._image.environment | {"HOSTNAME": self.name} | self._variables()
        self._binds = []
        for mount in self.container["volumeMounts"]:
            if size := self._volume(mount["name"]).get("emptyDir", {}).get("sizeLimit"):
                self._binds += _tmpfs(mount["mountPath"], size)
            else:
                self._bind(self._write_volume(mount["name"]), mount["mountPath"])
        if self.spec.get("automountServiceAccountToken", True):
            self._mount_service_account()
        names = {"hosts": f"127.0.0.1 localhost\n{self.address} {self.name}\n", "resolv.conf": ""}
        folder = self._write("etc", names)
        for name in names:
            (self._image.root / "etc" / name).touch()
            self._binds += ["--ro-bind", folder / name, f"/etc/{name}"]

    def _bind(self, folder, path):
        self._binds += ["--ro-bind", folder, self._image.mount_point(path)]

    def _mount_service_account(self):
        cluster = json.loads(self._node.kubeconfig_template.read_text())["clusters"][0]["cluster"]
        files = {
            "token": self._node.token(self.spec["serviceAccountName"]),
            "ca.crt": base64.b64decode(cluster["certificate-authority-data"]).decode(),
            "namespace": self._node.namespace,
        }
        self._bind(self._write("service-account", files), SERVICE_ACCOUNT)

    def _confined(self, command):
        """bubblewrap forbids new privileges in any case, and `exec` must do the same."""
        dropped = ",".join(
            f"-{each.lower()}" for each in self.container["securityContext"]["capabilities"]["drop"]
        )
        user = [f"--reuid={self._image.uid}", f"--regid={self._image.gid}", "--clear-groups"]
        return ["setpriv", *user, f"--bounding-set={dropped}", "--inh-caps=-all", "--no-new-privs", *command]

    def _spawn(self, command, **options):
        root = "--ro-bind" if self.container["securityContext"]["readOnlyRootFilesystem"] else "--bind"
        reading, writing = os.pipe()
        arguments = [
            *("--unshare-pid", "--as-pid-1", "--unshare-ipc", "--unshare-uts", "--hostname", self.name),
            *(root, self._image.root, "/", "--proc", "/proc", "--dev", "/dev"),
            *_tmpfs("/dev/shm", SHARED_MEMORY),
            *self._binds,
            *("--chdir", self._image.config["WorkingDir"], "--info-fd", str(writing)),
        ]
        process = subprocess.Popen(
            [shutil.which("bwrap"), *arguments, *self._confined(command)], pass_fds=[writing], **options
        )
        os.close(writing)
        with os.fdopen(reading) as info:
            self.pid = json.load(info)["child-pid"]
        return process

    def _entering(self, command):
        namespaces = ("--mount", "--pid", "--ipc", "--uts", "--root", "--wd")
        return [shutil.which("nsenter"), f"--target={self.pid}", *namespaces, *self._confined(command)]

    def terminate(self):
        if self.process and self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGTERM)
