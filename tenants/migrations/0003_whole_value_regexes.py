"""An allow list's regex now has to match the whole value. This rewrites those that were meant for a part."""

from typing import Any
from uuid import uuid4

from django.apps.registry import Apps
from django.db import migrations

from tenants.spec.regexes import Rewrite, rewrite_regexes


def _audit(apps: Apps, target: str, rewrites: list[Rewrite], **more: Any) -> None:
    apps.get_model("tenants", "AuditEntry").objects.create(
        actor_name="Allotment",
        source="command",
        action="rewrote the regexes of",
        target=target,
        detail="\n".join(map(str, rewrites)),
        **more,
    )


def rewrite(apps: Apps, schema_editor: object) -> None:
    # Going back to an old revision must restore what it meant. Its audit entry keeps the old text.
    for revision in apps.get_model("tenants", "Revision").objects.iterator():
        if rewrite_regexes(revision.declared) + rewrite_regexes(revision.effective):
            revision.save(update_fields=["declared", "effective"])
    for plan in apps.get_model("tenants", "Plan").objects.all():
        if rewrites := rewrite_regexes(plan.spec):
            plan.revision = uuid4()
            plan.save()
            _audit(apps, plan.name, rewrites)
    # A manifest's tenant is only a copy here. Its status says what to commit.
    for tenant in apps.get_model("tenants", "Tenant").objects.filter(source="portal"):
        rewrite_regexes(tenant.declared)
        if rewrites := rewrite_regexes(tenant.effective):
            tenant.revision = uuid4()  # which the worker then publishes
            tenant.save()
            revision = tenant.revisions.create(
                uuid=tenant.revision, declared=tenant.declared, effective=tenant.effective
            )
            _audit(apps, tenant.name, rewrites, tenant=tenant, tenant_name=tenant.name, revision=revision)


class Migration(migrations.Migration):
    dependencies = [("tenants", "0002_order_writes")]

    operations = [migrations.RunPython(rewrite, migrations.RunPython.noop)]
