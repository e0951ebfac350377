"""Quotas now merge with the plan's by key, and an approval is a grant. No tenant's limits change here."""

from typing import Any

from django.apps.registry import Apps
from django.db import migrations

from tenants.declared.limits import limits_in_spec
from tenants.declared.quotas import item_overrides, items_of, with_items
from tenants.spec import quantity


def _keep_approvals(tenant: Any) -> bool:
    """Those whose amounts are still the limits. A file then no longer takes them back."""
    limits, approved = limits_in_spec(tenant.effective), tenant.quota_requests.filter(state="approved")
    for request in approved:
        if all(
            quantity.parse(limits.get(key, "-1")) == quantity.parse(text)
            for key, text in request.granted.items()
        ):
            approved.filter(pk=request.pk).update(is_in_force=True)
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
