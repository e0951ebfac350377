"""Under `scope: Namespace`, earlier samples are of the fullest namespace. Their names now say so."""

from typing import Any

from django.db import migrations

_NOTE = "in the fullest namespace"


def _labelled(name: str) -> str:
    if name == "namespaces" or name.endswith(f"{_NOTE})"):
        return name
    return f"{name.removesuffix(')')}, {_NOTE})" if name.endswith(")") else f"{name} ({_NOTE})"


def label(apps: Any, _: object) -> None:
    samples = apps.get_model("tenants", "UsageSample").objects
    for tenant in apps.get_model("tenants", "Tenant").objects.all():
        if (tenant.effective.get("resourceQuotas") or {}).get("scope") == "Namespace":
            own = list(samples.filter(tenant=tenant))
            for sample in own:
                sample.readings = {_labelled(name): reading for name, reading in sample.readings.items()}
            samples.bulk_update(own, ["readings"], batch_size=200)


class Migration(migrations.Migration):
    dependencies = [("tenants", "0007_quotas_by_key")]

    operations = [migrations.RunPython(label, migrations.RunPython.noop)]
