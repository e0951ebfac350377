"""Quotas now merge with the plan's by key, and an approval is a grant. No tenant's limits change here."""

from typing import Any

from django.apps.registry import Apps
from django.db import migrations

from tenants.declared.limits import counter_of, limits_in_spec
from tenants.declared.quotas import item_overrides, items_of, with_items
from tenants.spec import quantity
from tenants.spec.quota_keys import NAMESPACES


def _take_out(tenant: Any, request: Any) -> None:
    """Puts the earlier limits back into the spec, or ending the grant would lower nothing."""

    def earlier(counter: str, text: str) -> str:
        is_granted = quantity.parse(request.granted.get(counter, "-1")) == quantity.parse(text)
        return str(request.before.get(counter, text)) if is_granted else text

    for item in items_of(tenant.declared):
        if not (item.get("scopes") or (item.get("scopeSelector") or {}).get("matchExpressions")):
            hard = item.get("hard") or {}
            hard.update({key: earlier(counter_of(key), str(text)) for key, text in hard.items()})
    options = tenant.declared.get("namespaceOptions") or {}
    if NAMESPACES in request.granted and options.get("quota") is not None:
        options["quota"] = int(earlier(NAMESPACES, str(options["quota"])))
        if tenant.plan and options["quota"] == (tenant.plan.spec.get("namespaceOptions") or {}).get("quota"):
            del options["quota"]
        if not options:
            del tenant.declared["namespaceOptions"]
    tenant.save(update_fields=["declared"])


def _keep_approvals(tenant: Any) -> bool:
    """Those whose amounts are still the limits. A file then no longer takes them back."""
    limits, approved = limits_in_spec(tenant.effective), tenant.quota_requests.filter(state="approved")
    for request in approved:
        if all(
            quantity.parse(limits.get(key, "-1")) == quantity.parse(text)
            for key, text in request.granted.items()
        ):
            approved.filter(pk=request.pk).update(is_in_force=True)
            _take_out(tenant, request)
    return bool(approved)


def convert(apps: Apps, schema_editor: object) -> None:
    for tenant in apps.get_model("tenants", "Tenant").objects.filter(source="portal").select_related("plan"):
        was_approved, own = _keep_approvals(tenant), items_of(tenant.declared)
        if own and tenant.plan and (plans := items_of(tenant.plan.spec)):
            # An approval had copied all the plan's limits. The plan's other keys are cleared, as they were.
            items = item_overrides(plans, own, [] if was_approved else own)
            if was_approved or items != item_overrides([], own, own):
                tenant.declared = with_items(tenant.declared, items or None)
                tenant.save(update_fields=["declared"])


class Migration(migrations.Migration):
    dependencies = [("tenants", "0006_grants_labels_and_attempts")]

    operations = [migrations.RunPython(convert, migrations.RunPython.noop)]
