from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0005_refresh_token"),
    ]

    operations = [
        migrations.AddField(
            model_name="operation",
            name="attempts",
            field=models.PositiveSmallIntegerField(db_default=0, help_text="That failed, outages aside."),
        ),
        migrations.AddField(
            model_name="operation",
            name="retry_at",
            field=models.DateTimeField(help_text="The sweep leaves it alone until then.", null=True),
        ),
        migrations.AddField(
            model_name="quotarequest",
            name="is_in_force",
            field=models.BooleanField(
                db_default=False, default=False, help_text="What was granted holds the limits up."
            ),
        ),
        migrations.AddField(
            model_name="quotarequest",
            name="until",
            field=models.DateTimeField(help_text="When the grant ends, or has ended.", null=True),
        ),
        migrations.AddField(
            model_name="tenant",
            name="annotations",
            field=models.JSONField(db_default={}, default=dict),
        ),
        migrations.AddField(
            model_name="tenant",
            name="labels",
            field=models.JSONField(db_default={}, default=dict),
        ),
        migrations.AddField(
            model_name="user",
            name="userinfo_claims",
            field=models.TextField(
                blank=True,
                db_default="",
                help_text="Those that the last login's ID token lacked, and so kubectl does.",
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
                    ("inspect-namespace", "Inspect Namespace"),
                    ("list-adoptable", "List Adoptable"),
                    ("preview-adoption", "Preview Adoption"),
                    ("find-bindings", "Find Bindings"),
                    ("scan", "Scan"),
                ],
                max_length=32,
            ),
        ),
        migrations.AlterField(
            model_name="operation",
            name="state",
            field=models.CharField(
                choices=[
                    ("waiting", "Waiting"),
                    ("done", "Done"),
                    ("refused", "Refused"),
                    ("failed", "Failed"),
                ],
                db_index=True,
                default="waiting",
                max_length=16,
            ),
        ),
    ]
