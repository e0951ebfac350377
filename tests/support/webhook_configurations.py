from enforcement.webhook.path_secrets import read_secrets
from tenants.cluster.resources import VALIDATING_WEBHOOKS, WEBHOOK_CONFIGURATIONS
from tenants.labels import WEBHOOK_CONFIGURATION


def path_secret(admin):
    return read_secrets(admin.get(VALIDATING_WEBHOOKS, WEBHOOK_CONFIGURATION)).current


def are_at_rest(admin):
    """Whether no rotation of the path secret is due or in progress."""
    found = [read_secrets(admin.get(each, WEBHOOK_CONFIGURATION)) for each in WEBHOOK_CONFIGURATIONS]
    return not any(each.former or each.replicas_changed_at for each in found)
