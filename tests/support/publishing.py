from tenants.models import Tenant
from tests.support.waiting import eventually
from worker.sync.publish import publish


def publish_here(name):
    """In this process. After a conflict with the sandbox's write of the status, no worker would retry."""
    eventually(lambda: publish(name) or not Tenant.objects.unpublished().filter(name=name).exists())
