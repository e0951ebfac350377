"""`$(name)` in a plan is now a variable. Stored plans keep their meaning, with such text escaped."""

from uuid import uuid4

from django.apps.registry import Apps
from django.db import migrations

from tenants.declared.variables import escaped


def escape(apps: Apps, schema_editor: object) -> None:
    for plan in apps.get_model("tenants", "Plan").objects.all():
        if (spec := escaped(plan.spec)) != plan.spec:
            plan.spec, plan.revision = spec, uuid4()
            plan.save()
            apps.get_model("tenants", "AuditEntry").objects.create(
                actor_name="Allotment",
                source="command",
                action="changed plan",
                target=plan.name,
                detail="Each $(name) is now written $$(name), which gives tenants the same text as before.",
            )


class Migration(migrations.Migration):
    dependencies = [("tenants", "0013_creators")]

    operations = [migrations.RunPython(escape, migrations.RunPython.noop)]
