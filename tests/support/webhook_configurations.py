from enforcement.webhook.path_secrets import read_secrets
from tenants.cluster.resources import REGISTRATIONS, VALIDATING_WEBHOOKS
from tenants.labels import REGISTRATION


def path_secret(admin):
    return read_secrets(admin.get(VALIDATING_WEBHOOKS, REGISTRATION)).current


def are_at_rest(admin):
    """Whether the worker has no rotation to begin or to end."""
    found = [read_secrets(admin.get(each, REGISTRATION)) for each in REGISTRATIONS]
    return not any(each.former or each.replicas_changed_at for each in found)
