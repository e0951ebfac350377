"""Each page in tests/support/routes.py, in Chromium."""

from tenants.cluster.resources import PODS
from tests.support.checks import problems_on
from tests.support.objects import pod, quota, unique, user
from tests.support.routes import ROUTES
from tests.support.urls import all_routes, url_for

LONG_KEY = "replicated.storageclass.storage.k8s.io/requests.storage"
ENVIRONMENTS = {
    "environments": {
        "dev": {"default": True, "namespaces": 2, "hard": {LONG_KEY: "1Gi"}, "rules": {"backup": False}},
        "prod": {},
    }
}
NOT_PAGES = (
    "banners",
    "costs-csv",
    "kubeconfig",
    "tenant-usage-csv",
    "namespace-inside",
    "namespace-contents",
    "namespace-sleep-pods",
    "person-bindings",
    "profile-plot",
    "tenant-scan",
)


def test_every_page_is_accessible_in_light_in_dark_and_on_a_phone(platform, log_in, screenshot):
    admin, name = log_in("admin"), unique("a-rather-long-name-for-a-tenant-")
    platform.api(
        "PUT",
        f"plans/{name}/",
        json={"name": name, "spec": quota({"pods": 1, "memory": "1Gi", LONG_KEY: "1Gi"}) | ENVIRONMENTS},
    )
    platform.api("PUT", f"teams/{name}/", json={"name": name, "members": [f"{name}@example.com"]})
    platform.api("PUT", f"scheduling-profiles/{name}/", json={"name": name})
    team = platform.team({"plan": name}, namespaces=1, name=name)
    first = team.status()["revision"]
    team.save(
        members=[{"kind": "Team", "name": name, "role": "view"}, user("erin@example.com") | {"role": "view"}]
    )
    team.owner.create(PODS, pod(team.namespaces[0], requests={"memory": "900Mi"}))
    asked = platform.api(
        "POST",
        f"tenants/{name}/requests/",
        json={"limits": {"pods": 2, LONG_KEY: "2Gi"}, "reason": "x" * 200},
    )
    values = dict.fromkeys(("tenant", "plan", "team", "profile"), name) | {
        "namespace": team.namespaces[0],
        "environment": "dev",
        "revision": first,
        "request_id": asked.json()["id"],
        "group": "allotment-admins",
        "person": f"{name}@example.com",
    }

    problems = []
    for route, parameters in all_routes().items():
        if "GET" in (ROUTES[route] or {}) and not route.startswith("api:") and route not in NOT_PAGES:
            assert admin.goto(f"{url_for(route, parameters, values)}?{ROUTES[route].get('?', '')}").ok
            for section in admin.locator("details:not([open])").element_handles():
                section.evaluate("section => section.open = true")
            if found := problems_on(admin):
                screenshot(admin, route)
                problems += found
    assert problems == []
