"""The portal while Redis or the API server is unreachable."""

import pytest

from tenants.cluster.resources import TENANTS
from tests.support.html import form_values
from tests.support.logins import portal_session
from tests.support.objects import quota
from tests.support.waiting import eventually, settles_at


@pytest.mark.parametrize(
    ("process", "cause"), [("redis", "Redis is not answering"), ("apiserver", "The cluster is not answering")]
)
def test_pages_load_and_edits_wait(platform, sandbox, process, cause):
    team, admin, portal = (
        platform.team(quota({"pods": 5}), 1),
        portal_session(sandbox, "admin"),
        sandbox["portal"],
    )
    page, later = f"{portal}/tenants/{team.name}/", f"{team.name}-later"

    def submit(url, **changes):
        return admin.post(url, form_values(admin.get(url)) | changes)

    with sandbox.frozen(process):
        eventually(lambda: cause in admin.get(page).text)
        for url in (portal, f"{portal}/tenants/", f"{page}usage/", f"{page}namespaces/{team.namespaces[0]}/"):
            response = admin.get(url)
            assert (response.status_code, "edits are kept, and are waiting" in response.text) == (200, True)
        assert "Saved tenant" in submit(f"{page}edit/", pods="6").text
        assert f"{later}: waiting for the cluster" in submit(f"{page}new-namespace/", name=later).text
    settles_at(
        lambda: platform.admin.get(TENANTS, team.name)["spec"]["resourceQuotas"]["items"],
        [{"hard": {"pods": "6"}}],
    )
    team.namespaces.append(later)
    team.wait_until_ready(90)
    eventually(lambda: 'class="banner"' not in admin.get(page).text)


def test_a_notice_is_tried_again_while_the_cluster_is_down(sandbox):
    """The sandbox has no notice webhook, so the attempt fails without a connection."""
    with sandbox.frozen("apiserver"):
        sandbox.shell(
            "Notice.objects.create(channel='webhook', content={'subject': 'due', 'body': '', 'url': ''})"
        )
        eventually(lambda: "could not deliver 'due'" in sandbox.log("worker"), seconds=90)
    sandbox.shell("Notice.objects.all().delete()")
