import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0009_departures"),
    ]

    operations = [
        migrations.CreateModel(
            name="Lookup",
            fields=[],
            options={
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("tenants.operation",),
        ),
        migrations.AlterField(
            model_name="offboarding",
            name="namespaces",
            field=models.JSONField(help_text="Name and UID of each namespace that it covers."),
        ),
        migrations.AlterField(
            model_name="operation",
            name="created_at",
            field=models.DateTimeField(
                default=django.utils.timezone.now, help_text="Also decides which operation runs first."
            ),
        ),
        migrations.AlterField(
            model_name="user",
            name="name_in_cluster",
            field=models.TextField(
                blank=True, help_text="The API server's name for them. Empty if not verified."
            ),
        ),
    ]
