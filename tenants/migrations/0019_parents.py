from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def mark_owners(apps: Any, _: object) -> None:
    for tenant in apps.get_model("tenants", "Tenant").objects.iterator():
        for owner in tenant.effective.get("owners") or ():
            kind = "Group" if owner["kind"] == "Group" else "User"
            tenant.grants.filter(kind=kind, name=owner["name"]).update(is_owner=True)


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0018_costs"),
    ]

    operations = [
        migrations.AddField(
            model_name="grant",
            name="is_owner",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="tenant",
            name="parent",
            field=models.ForeignKey(
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="children",
                to="tenants.tenant",
                to_field="name",
            ),
        ),
        migrations.RunPython(mark_owners, migrations.RunPython.noop),
    ]
