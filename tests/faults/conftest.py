import pytest

from tests.support.storm import Storm


@pytest.fixture(scope="module")
def storms():
    """The module's storms so far. Its last test checks their usage, so that all share one wait."""
    return []


@pytest.fixture
def storm(platform, storms):
    """Clients that race for a tenant's last pods while the test causes a fault."""
    with Storm(platform) as running:
        yield running
    storms.append(running)
