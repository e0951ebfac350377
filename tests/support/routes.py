"""Every route, and who may use each of its methods. A new route needs one line here.

Whoever is left out must get 403, or 404 where the URL names something that they cannot see.
The values for a URL's parameters are in `world`, in tests/db/portal/test_every_route.py.
"""

from tenants.manifests.tenant import manifest

ADMIN = frozenset({"admin"})
READERS = ADMIN | {"auditor"}
MANAGERS = ADMIN | {"owner"}
INSIDERS = READERS | {"owner", "member"}
PEOPLE = INSIDERS | {"outsider"}
ANYONE = PEOPLE | {"anonymous"}


def form(who):
    return {"GET": who, "POST": who}


# By route name. Each method maps to who may use it, optionally with a valid body. "?" is a query string.
ROUTES = {
    "login": {"GET": ANYONE},
    "oidc_authentication_init": None,  # these two need the provider: see test_login.py
    "oidc_authentication_callback": None,
    "logout": {"POST": ANYONE},
    "home": {"GET": PEOPLE},
    "banners": {"GET": ANYONE},
    "account": {"GET": PEOPLE},
    "kubeconfig": {"GET": PEOPLE},
    "tenants": {"GET": PEOPLE},
    "tenant-create": form(ADMIN),
    "import": form(ADMIN),
    "tenant": {"GET": INSIDERS},
    "tenant-manifest": {"GET": INSIDERS},
    "tenant-activity": {"GET": INSIDERS},
    "tenant-refusals": {"GET": INSIDERS},
    "tenant-compliance": {"GET": INSIDERS},
    "tenant-scan": {"GET": READERS | {"owner"}},
    "tenant-usage": {"GET": INSIDERS},
    "tenant-usage-csv": {"GET": INSIDERS},
    "tenant-edit": form(MANAGERS),
    "tenant-manage": {"GET": ADMIN},
    "tenant-yaml": form(ADMIN),
    "tenant-plan": form(ADMIN),
    "tenant-source": form(ADMIN),
    "tenant-revert": form(ADMIN),
    "tenant-delete": form(ADMIN),
    "adopt": {"GET": ADMIN},
    "adopt-preview": form(ADMIN) | {"?": "names=legacy"},
    "offboard": form(ADMIN),
    "offboard-cancel": {"POST": ADMIN},
    "namespace-create": form(MANAGERS),
    "namespace": {"GET": INSIDERS},
    "namespace-inside": {"GET": INSIDERS},
    "namespace-contents": {"GET": INSIDERS},
    "namespace-cap": form(MANAGERS),
    "namespace-move": form(ADMIN),
    "namespace-release": form(ADMIN),
    "namespace-delete": form(MANAGERS),
    "namespace-finalizer": form(MANAGERS) | {"?": "finalizer=example.com/hold"},
    "requests": {"GET": PEOPLE},
    "request-create": form(MANAGERS),
    "request": {"GET": INSIDERS, "POST": (MANAGERS, {"verdict": "withdraw"})},
    "plans": {"GET": READERS},
    "plan": {"GET": READERS},
    "plan-create": form(ADMIN),
    "plan-edit": form(ADMIN),
    "plan-delete": form(ADMIN),
    "teams": {"GET": READERS},
    "team": {"GET": READERS},
    "team-create": form(ADMIN),
    "team-edit": form(ADMIN),
    "team-delete": form(ADMIN),
    "groups": {"GET": READERS},
    "group-edit": form(ADMIN),
    "people": {"GET": READERS},
    "person": {"GET": READERS},
    "person-bindings": {"GET": READERS},
    "person-unbind": {"POST": ADMIN},
    "person-remove": form(ADMIN),
    "person-readmit": {"POST": ADMIN},
    "tokens": {"GET": READERS},
    "token-create": form(PEOPLE),
    "token-revoke": {"POST": MANAGERS},
    "audit": {"GET": READERS},
    # The REST API.
    "api:schema": {"GET": ANYONE},
    "api:me": {"GET": PEOPLE},
    "api:kubeconfig": {"GET": PEOPLE},
    "api:dashboard": {"GET": PEOPLE},
    "api:audit": {"GET": PEOPLE},
    "api:apply": {"POST": (ADMIN, manifest("coal", {}))},
    "api:tenants": {"GET": PEOPLE},
    "api:tenant": {"GET": INSIDERS, "PUT": (ADMIN, manifest("oil", {})), "DELETE": ADMIN},
    "api:tenant-effective": {"GET": INSIDERS},
    "api:tenant-plan": {"PUT": (ADMIN, {"plan": "small"})},
    "api:source": {"PUT": (ADMIN, {"source": "manifest"})},
    "api:revisions": {"GET": INSIDERS},
    "api:revert": {"POST": ADMIN},
    "api:refusals": {"GET": INSIDERS},
    "api:compliance": {"GET": INSIDERS},
    "api:preview": {"POST": (ADMIN, manifest("oil", {}))},
    "api:usage": {"GET": INSIDERS},
    "api:usage-csv": {"GET": INSIDERS},
    "api:offboarding": {"GET": INSIDERS, "POST": (ADMIN, {"disposition": "release"}), "DELETE": ADMIN},
    "api:adoptions": {"GET": ADMIN, "POST": (ADMIN, {"names": ["legacy"]})},
    "api:namespaces": {"GET": INSIDERS, "POST": (MANAGERS, {"name": "oil-prod"})},
    "api:namespace": {"GET": INSIDERS, "DELETE": MANAGERS},
    "api:finalizer": {"POST": (MANAGERS, {"finalizer": "example.com/hold"})},
    "api:move": {"POST": (ADMIN, {"destination": "gas"})},
    "api:release": {"POST": ADMIN},
    "api:operation": {"GET": READERS | {"owner"}},
    "api:requests": {"GET": PEOPLE},
    "api:request-create": {"POST": (MANAGERS, {"limits": {"pods": 20}, "reason": "growth"})},
    "api:request": {"GET": INSIDERS},
    "api:decision": {"POST": (ADMIN, {"verdict": "approve"})},
    "api:plans": {"GET": READERS},
    "api:plan": {"GET": READERS, "PUT": (ADMIN, {"name": "small"}), "DELETE": ADMIN},
    "api:teams": {"GET": READERS},
    "api:team": {"GET": READERS, "PUT": (ADMIN, {"name": "crew"}), "DELETE": ADMIN},
    "api:groups": {"GET": READERS},
    "api:group": {"PUT": (ADMIN, {"displayName": "Developers"})},
    "api:people": {"GET": READERS},
    "api:person": {"GET": READERS, "DELETE": ADMIN},
    "api:bindings": {"GET": READERS, "DELETE": ADMIN},
    "api:readmit": {"POST": ADMIN},
    "api:tokens": {"GET": PEOPLE, "POST": (PEOPLE, {"name": "laptop"})},
    "api:token": {"DELETE": MANAGERS},
    "api:missing": None,  # see test_api.py
}
