from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0008_label_the_fullest_namespace"),
    ]

    operations = [
        migrations.AddField(
            model_name="namespace",
            name="held",
            field=models.BooleanField(
                db_default=False, help_text="It came from a backup, and the spec is newer."
            ),
        ),
        migrations.AddField(
            model_name="namespace",
            name="tenant_uid",
            field=models.CharField(
                db_default="", help_text="Of the Tenant object that it was last seen with.", max_length=64
            ),
        ),
        migrations.AlterField(
            model_name="operation",
            name="kind",
            field=models.CharField(
                choices=[
                    ("create-namespace", "Create Namespace"),
                    ("delete-namespace", "Delete Namespace"),
                    ("adopt-namespace", "Adopt Namespace"),
                    ("move-namespace", "Move Namespace"),
                    ("release-namespace", "Release Namespace"),
                    ("remove-finalizer", "Remove Finalizer"),
                    ("delete-tenant", "Delete Tenant"),
                    ("switch-source", "Switch Source"),
                    ("unbind-person", "Unbind Person"),
                    ("unbind-members", "Unbind Members"),
                    ("inspect-namespace", "Inspect Namespace"),
                    ("list-adoptable", "List Adoptable"),
                    ("preview-adoption", "Preview Adoption"),
                    ("find-bindings", "Find Bindings"),
                    ("scan", "Scan"),
                ],
                max_length=32,
            ),
        ),
    ]
