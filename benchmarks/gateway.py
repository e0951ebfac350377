"""The time that the gateway adds to a GET."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from benchmarks import fleet
from benchmarks.figures import Figure, interleaved
from benchmarks.stage import Stage
from benchmarks.wire import request
from tenants.cluster.resources import PODS, SERVICE_ACCOUNTS


def added_time(stage: Stage) -> Iterator[Figure]:
    fleet.add_tenants(stage, {"visited": fleet.OWNED}, namespaces=1, pods=10)
    stage.wait_for_quiet()
    paths = {"one object": SERVICE_ACCOUNTS.path("visited-0", "default"), "10 pods": PODS.path("visited-0")}
    for what, path in paths.items():
        message = request("GET", path, stage.token_of(fleet.OWNER))
        variants = {
            name: partial(stage.connect(url).milliseconds, message, b"HTTP/1.1 200")
            for name, url in (("direct", ""), ("through", stage.sandbox["gateway"]))
        }
        direct, through = map(median, interleaved(variants, rounds=1000).values())
        title = f"The gateway's added time on a GET of {what}, median"
        yield Figure(title, through - direct, "ms", f"direct {direct:.2f} ms", at_most=3)
