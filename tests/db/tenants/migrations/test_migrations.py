from importlib import import_module
from uuid import uuid4

from django.apps import apps

from tenants.models import AuditEntry, Plan, Tenant
from tenants.queries.expansion import expand

REGEXES = import_module("tenants.migrations.0003_whole_value_regexes")


def test_stored_regexes_keep_allowing_what_they_were_meant_to(make_tenant):
    registries = {"containerRegistries": {"allowedRegex": r"\.example\.com$"}}
    Plan.objects.create(name="small", spec=registries, revision=uuid4())
    oil = make_tenant(
        "oil", {"plan": "small", "storageClasses": {"allowedRegex": "^oil-"}, "runtimeClasses": None}
    )
    gas = make_tenant("gas", {"containerRegistries": {"allowedRegex": r"registry\.example\.com"}})
    Tenant.objects.update(published_revision=oil.revision)
    Tenant.objects.filter(name="gas").update(published_revision=gas.revision)

    REGEXES.rewrite(apps, None)

    (migrated,) = Tenant.objects.unpublished()
    assert migrated.spec.container_registries.matches("registry.example.com")
    assert migrated.spec.storage_classes.matches("oil-fast")
    assert expand(migrated.declared, migrated).spec == migrated.spec
    assert [each.declared for each in migrated.revisions.all()] == [migrated.declared] * 2
    assert Plan.objects.get().spec == {"containerRegistries": {"allowedRegex": r".*\.example\.com$"}}
    said = AuditEntry.objects.get(action="rewrote the regexes of", tenant=oil).detail
    assert "spec.storageClasses.allowedRegex: ^oil- is now ^oil-.*" in said
    assert Tenant.objects.get(name="gas").revision == gas.revision
