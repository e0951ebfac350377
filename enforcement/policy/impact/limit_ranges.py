"""What Kubernetes' LimitRanger fills in and refuses. A test compares this with the API server."""

import time
from collections.abc import Iterator, Sequence

from enforcement.policy.rules.base import Findings, containers
from enforcement.policy.templates import with_requests
from enforcement.quota.pods import Amounts, pod_amounts, stated
from tenants.labels import Object
from tenants.spec import quantity
from tenants.spec.quota_keys import COMPUTE

_SIDES = {"limits": "default", "requests": "defaultRequest"}


def with_defaults(pod: Object, items: Sequence[Object]) -> Object:
    """The pod as if it were made now. `items` are the entries of its namespace's LimitRanges."""
    spec = {key: value for key, value in pod["spec"].items() if key != "ephemeralContainers"}
    fresh = with_requests(pod | {"spec": spec})
    for container in containers(fresh["spec"]):
        resources = container["resources"]
        for item in (each for each in items if each["type"] == "Container"):
            for side, field in _SIDES.items():
                resources[side] = item.get(field, {}) | resources.get(side, {})
    return with_requests(fresh)  # for its QoS class


def _breaches(who: str, item: Object, requests: Amounts, limits: Amounts) -> Findings:
    def actual(side: str, amount: int | None, like: str) -> str:
        return (
            f"it has no {side}" if amount is None else f"its {side} is {quantity.render(amount, like=like)}"
        )

    for name, text in item.get("min", {}).items():
        if name not in requests or requests[name] < quantity.parse(text):
            found = actual("request", requests.get(name), text)
            yield f"{who} min {name}", f"{who}: the minimum {name} is {text}, and {found}"
    side, highest = ("request", requests) if item["type"] == "PersistentVolumeClaim" else ("limit", limits)
    for name, text in item.get("max", {}).items():
        if name not in highest or highest[name] > quantity.parse(text):
            found = actual(side, highest.get(name), text)
        elif requests.get(name, 0) > quantity.parse(text):
            found = actual("request", requests[name], text)
        else:
            continue
        yield f"{who} max {name}", f"{who}: the maximum {name} is {text}, and {found}"
    for name, text in item.get("maxLimitRequestRatio", {}).items():
        request, limit = requests.get(name), limits.get(name)
        if not request or not limit or limit * quantity.ONE > request * quantity.parse(text):
            yield (
                f"{who} ratio {name}",
                f"{who}: it needs a {name} request, and a limit of at most {text} times that",
            )


def _of_type(items: Sequence[Object], kind: str) -> Iterator[Object]:
    return (item for item in items if item["type"] == kind)


def pod_breaches(pod: Object, items: Sequence[Object]) -> Findings:
    """Expects a pod that has been through `with_defaults`."""
    for container in containers(pod["spec"]):
        who = f"container {container['name']}"
        requests, limits = stated(container, "requests"), stated(container, "limits")
        for name in (name for name in limits if requests.get(name, 0) > limits[name]):
            default = container["resources"]["limits"][name]
            yield (
                f"{who} default {name}",
                f"{who}: its {name} request is above the default limit of {default}",
            )
        for item in _of_type(items, "Container"):
            yield from _breaches(who, item, requests, limits)
    for item in _of_type(items, "Pod"):
        totals = pod_amounts({"metadata": {}, "spec": pod["spec"] | {"overhead": None}}, time.time())
        requests, limits = (
            {key.removeprefix(side): amount for key, amount in totals.items() if key.startswith(side)}
            for side in ("requests.", "limits.")
        )
        # For any other resource, such as a device, the limit must equal the request.
        limits |= {name: amount for name, amount in requests.items() if name not in COMPUTE}
        yield from _breaches("the pod", item, requests, limits)


def claim_breaches(claim: Object, items: Sequence[Object]) -> Findings:
    for item in _of_type(items, "PersistentVolumeClaim"):
        bounds: Object = {field: item[field] for field in ("type", "min", "max") if field in item}
        yield from _breaches("the claim", bounds, stated(claim["spec"], "requests"), {})
