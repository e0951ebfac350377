import json
import os
import subprocess

import yaml

from tenants.cluster.resources import PODS
from tests.support.logins import id_token, portal_session
from tests.support.objects import pod

KUBELOGIN = """#!/bin/sh
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}'
"""


def test_the_cluster_takes_the_providers_token_as_the_person_whom_the_portal_sees(
    platform, sandbox, tmp_path
):
    team = platform.team({"members": [{"kind": "Group", "name": "gas-devs", "role": "view"}]}, 1)
    platform.admin.create(PODS, pod(team.namespaces[0], "web"))
    text = portal_session(sandbox, "dave").get(f"{sandbox['portal']}/account/kubeconfig/").text
    (tmp_path / "kubeconfig").write_text(text)
    (user,) = yaml.safe_load(text)["users"]
    assert list(user["user"]) == ["exec"]
    assert "secret" not in " ".join(user["user"]["exec"]["args"])

    # kubelogin would open a browser. This stands in for it, with the token that its arguments lead to.
    flags = [each.split("=", 1) for each in user["user"]["exec"]["args"][2:]]
    scopes = ["openid", *(value for flag, value in flags if flag == "--oidc-extra-scope")]
    token = id_token(
        sandbox, "dave", dict(flags)["--oidc-issuer-url"], dict(flags)["--oidc-client-id"], scopes
    )
    (tmp_path / "kubectl-oidc_login").write_text(KUBELOGIN % token)
    (tmp_path / "kubectl-oidc_login").chmod(0o755)

    def kubectl(*arguments):
        environment = {"PATH": os.pathsep.join([str(tmp_path), sandbox["bin"]]), "HOME": str(tmp_path)}
        command = ["kubectl", "--kubeconfig", tmp_path / "kubeconfig", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)

    whoami = kubectl("auth", "whoami", "-o=json")
    assert whoami.returncode == 0, whoami.stderr
    seen = json.loads(whoami.stdout)["status"]["userInfo"]
    known = platform.api("GET", "people/dave@example.com/").json()
    assert known["account"]["displayName"] == "Dave Diaz"
    groups = {"system:authenticated", *(group["name"] for group in known["groups"])}
    assert (seen["username"], set(seen["groups"])) == (known["name"], groups)
    context = f"--context=sandbox/{team.namespaces[0]}"
    assert kubectl(context, "get", "pods", "-o=name").stdout == "pod/web\n"
    assert "Forbidden" in kubectl(context, "delete", "pod", "web").stderr
