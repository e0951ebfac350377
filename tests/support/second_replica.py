from contextlib import contextmanager

from enforcement.webhook.path_secrets import read_secrets
from enforcement.webhook.paths import VALIDATE_OBJECT
from portal.cli.sandbox.home import free_port
from tenants.cluster.resources import VALIDATING_WEBHOOKS
from tenants.labels import WEBHOOK_CONFIGURATION


@contextmanager
def second_replica(platform, sandbox, *flags, **settings):
    """A second webhook replica, which gets the pods with a `replica` label, so that both are in the race."""
    port, admin = free_port(), platform.admin
    configuration = admin.get(VALIDATING_WEBHOOKS, WEBHOOK_CONFIGURATION)
    entries = configuration["webhooks"]
    ((index, pods),) = (each for each in enumerate(entries) if each[1]["name"].startswith("workloads."))
    # The worker never updates this webhook, so use the next secret: a new replica causes a rotation.
    url = f"https://127.0.0.1:{port}/{read_secrets(configuration).next}{VALIDATE_OBJECT}"
    second = pods | {
        "name": "second.allotment.dev",
        "objectSelector": {"matchLabels": {"replica": "2"}},
        "clientConfig": pods["clientConfig"] | {"url": url},
    }

    def change(selector, operation):
        narrowing = {"op": "replace", "path": f"/webhooks/{index}/objectSelector", "value": selector}
        patch = [narrowing, operation | {"path": f"/webhooks/{len(entries)}"}]
        admin.patch(VALIDATING_WEBHOOKS, configuration, patch, kind="json-patch")

    with sandbox.another("webhook", f"--port={port}", *flags, log_level="debug", **settings):
        change(
            {"matchExpressions": [{"key": "replica", "operator": "DoesNotExist"}]},
            {"op": "add", "value": second},
        )
        try:
            yield
        finally:
            change({}, {"op": "remove"})
