"""The words in which a failed write is reported. They reach Redis, the status and pages."""

import re

from tenants.cluster.errors import ClusterError, UnauthorizedError, VerdictError
from tenants.cluster.resources import SECRETS
from worker.provision.copies.copier import EntryError

_LONGEST = 400
_OF_QUOTA = re.compile(r'secrets "[^"]*" is forbidden: (exceeded|status unknown for) quota')
_OF_CUSTOM_RULE = re.compile(r"ValidatingAdmissionPolicy 'allotment\.(?:[^.']+\.)+([^.']+)'")
_OF_WEBHOOK = re.compile(r'(?:admission|failed calling) webhook "([-\w.]+)"')


def message_for(kind: str, error: ClusterError) -> str:
    """Other admission controllers can quote what they refuse, so of a Secret we repeat only known words."""
    text = str(error)
    if kind != SECRETS.kind or isinstance(error, EntryError | VerdictError | UnauthorizedError):
        return text[:_LONGEST]
    if _OF_QUOTA.match(text):
        return text[:_LONGEST]
    if rule := _OF_CUSTOM_RULE.search(text):
        return f"the custom rule {rule[1]} refuses it"
    if webhook := _OF_WEBHOOK.search(text):
        return f"the webhook {webhook[1]} did not admit it"
    if not error.status:
        return "the API server did not answer"
    return f"the API server answered {error.status}; its message is left out, since it could quote the data"
