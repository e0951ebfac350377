"""Runs all the simulated nodes and their provisioner, each with its own credentials."""

import logging
import sys
from pathlib import Path

from portal.cli.sandbox.nodes.inventory import PROVISIONER, SIMULATED
from portal.cli.sandbox.nodes.kubelet import Kubelet
from portal.cli.sandbox.nodes.provisioner import Provisioner
from portal.cli.sandbox.nodes.server import serve
from tenants.cluster.client import Cluster


def main(kubeconfigs: Path, port: int, certificate: str, key: str) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    for node in SIMULATED:
        Kubelet(Cluster(str(kubeconfigs / node.name)), node).start(port)
    Provisioner(Cluster(str(kubeconfigs / PROVISIONER))).start()
    serve(port, certificate, key)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3], sys.argv[4])
