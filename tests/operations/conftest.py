"""These tests share one installation. Each leaves it working, except those in test_uninstall.py.

A test that gives `site` the parameter "image" gets a second installation, whose pods run from the image.
"""

import shutil
from functools import partial

import pytest

from tests.support.base_image import make_base, run, storage_in
from tests.support.container import ContainerPod, Image
from tests.support.node import Pod
from tests.support.objects import quota
from tests.support.platform import Platform
from tests.support.sandbox import ROOT, clean_environment
from tests.support.site import Site


class SitePlatform(Platform):
    """Calls the REST API through the ingress, with the site's current token."""

    def api(self, method, path, token=None, **options):
        headers = {"Authorization": f"Bearer {token or self.sandbox.token}"} | options.pop("headers", {})
        with self.sandbox.session() as session:
            url = f"{self.sandbox['portal']}/api/v1/{path}"
            return session.request(method, url, headers=headers, timeout=60, **options)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The image's tests go last, so that each installation is made once."""
    items.sort(key=lambda item: hasattr(item, "callspec") and item.callspec.params.get("site") == "image")


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    """For gigabytes of images, which pytest would keep for three runs."""
    yield (folder := tmp_path_factory.mktemp("images"))
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def dist(scratch):
    """The folder that `./dev release` has filled."""
    storage = storage_in(scratch / "builder")
    flags = ("--builder=buildah", f"--base={make_base(storage)}", f"--output={scratch / 'dist'}")
    run(ROOT / "dev", "release", *flags, env=clean_environment() | storage)
    return scratch / "dist"


@pytest.fixture(scope="session")
def image(scratch, dist):
    (archive,) = dist.glob("*-image.tar")
    return Image(archive, storage_in(scratch / "node"))


@pytest.fixture(scope="session")
def site(request, tmp_path_factory):
    is_from_image = getattr(request, "param", None) == "image"
    make_pod = partial(ContainerPod, request.getfixturevalue("image")) if is_from_image else Pod
    with Site(tmp_path_factory.mktemp("site"), make_pod) as running:
        yield running
        assert [pod.log for pod in running.node.crashes] == []


@pytest.fixture(scope="session")
def platform(site):
    return SitePlatform(site)


@pytest.fixture(scope="session")
def team(platform):
    """For tests that need any tenant with room, and leave it as it is."""
    return platform.team(quota({"pods": 100}), namespaces=1)
