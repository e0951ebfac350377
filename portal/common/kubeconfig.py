"""A kubeconfig that logs in through kubelogin, and so holds no credential."""

import base64
from pathlib import Path
from typing import Any

from django.http import Http404, HttpResponse
from django.utils.text import slugify

from tenants.config import config
from tenants.manifests.reader import to_yaml
from tenants.models import Namespace, Tenant, User


def server_url() -> str:
    return config().gateway_url or config().api_server_url


def namespaces_of(user: User) -> list[str]:
    tenants = Tenant.objects.visible_to(user).in_bulk() | Tenant.objects.with_creator(user).in_bulk()
    rows = Namespace.objects.filter(tenant__in=tenants, terminating=False).values_list("tenant", "name")
    return [name for tenant, name in rows if tenants[tenant].gives_role(user, name)]


def _kubeconfig(user: User) -> dict[str, Any]:
    settings = config()
    name, cluster = slugify(settings.cluster_name) or "cluster", {"server": server_url()}
    if ca_file := settings.gateway_ca_file if settings.gateway_url else settings.api_server_ca_file:
        authority = Path(ca_file).read_bytes()
        cluster["certificate-authority-data"] = base64.b64encode(authority).decode()
    arguments = [
        "oidc-login",
        "get-token",
        f"--oidc-issuer-url={settings.oidc_issuer}",
        f"--oidc-client-id={settings.kubectl_client_id or settings.oidc_client_id}",
        *(f"--oidc-extra-scope={scope}" for scope in settings.oidc_scopes.split() if scope != "openid"),
    ]
    if settings.oidc_ca_file:
        authority = Path(settings.oidc_ca_file).read_bytes()
        arguments.append(f"--certificate-authority-data={base64.b64encode(authority).decode()}")
    login = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "kubectl",
        "args": arguments,
        "interactiveMode": "IfAvailable",
    }
    base = {"cluster": name, "user": name}
    contexts = [
        {"name": f"{name}/{each}", "context": base | {"namespace": each}} for each in namespaces_of(user)
    ]
    contexts.append({"name": name, "context": base})  # enough to create a first namespace
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": {"exec": login}}],
        "contexts": contexts,
        "current-context": contexts[0]["name"],
    }


def kubeconfig_response(user: User) -> HttpResponse:
    if not server_url():
        raise Http404("there is no kubeconfig until an admin sets ALLOTMENT_API_SERVER_URL")
    headers = {"Content-Disposition": 'attachment; filename="kubeconfig.yaml"'}
    return HttpResponse(to_yaml(_kubeconfig(user)), "application/yaml", headers=headers)
