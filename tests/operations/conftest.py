"""These tests share one installation. Each leaves it working, except those in test_uninstall.py."""

import pytest

from tests.support.objects import quota
from tests.support.platform import Platform
from tests.support.site import Site


class SitePlatform(Platform):
    """Calls the REST API through the ingress, with the site's current token."""

    def api(self, method, path, token=None, **options):
        headers = {"Authorization": f"Bearer {token or self.sandbox.token}"} | options.pop("headers", {})
        with self.sandbox.session() as session:
            url = f"{self.sandbox['portal']}/api/v1/{path}"
            return session.request(method, url, headers=headers, timeout=60, **options)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")) as running:
        yield running
        assert [pod.log for pod in running.node.crashes] == []


@pytest.fixture(scope="session")
def platform(site):
    return SitePlatform(site)


@pytest.fixture(scope="session")
def team(platform):
    """For tests that need any tenant with room, and leave it as it is."""
    return platform.team(quota({"pods": 100}), namespaces=1)
