import pytest

from tenants.declared.bundle import read_bundle
from tests.support.capsule import V1BETA2, capsule_tenant

PULL = {"apiVersion": "v1", "kind": "Secret", "namespace": "shared", "name": "pull"}
RAW = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "ignored"}}


def imported(part, kind="GlobalTenantResource", namespace=None, **spec):
    metadata = {"name": "r", "namespace": namespace}
    document = {
        "apiVersion": V1BETA2,
        "kind": kind,
        "metadata": metadata,
        "spec": {"resources": [part], **spec},
    }
    bundle = read_bundle([document, capsule_tenant("oil"), capsule_tenant("gas")])
    written = bundle.tenants["oil"].as_written()
    return written.get("copies", []) + written.get("objects", []), "\n".join(bundle.warnings)


def test_items_become_copies_and_objects_with_our_variables():
    data = {"who": "{{ tenant.name }} in {{namespace}}", "script": "echo $(tenant) {{ other }}"}
    part = {
        "namespaceSelector": {"matchLabels": {"capsule.clastix.io/tenant": "oil"}},
        "namespacedItems": [PULL | {"namespace": None}],
        "rawItems": [RAW | {"data": data}],
        "additionalMetadata": {"labels": {"of": "{{ tenant.name }}"}},
    }
    (copy, obj), _ = imported(part, "TenantResource", "oil-dev")
    assert copy == {"kind": "Secret", "name": "pull", "from": "oil-dev"}
    assert obj["metadata"] == {"name": "a", "labels": {"of": "$(tenant)"}}
    assert obj["data"] == {"who": "$(tenant) in $(namespace)", "script": "echo $$(tenant) {{ other }}"}


@pytest.mark.parametrize(
    ("part", "options", "said"),
    [
        (
            {"rawItems": [RAW | {"kind": "Secret", "stringData": {"a": "hunter2"}}]},
            {},
            "cannot hold a Secret",
        ),
        ({"rawItems": [RAW], "namespaceSelector": {"matchLabels": {"a": "b"}}}, {}, "only some namespaces"),
        ({"rawItems": [RAW]}, {"scope": "Tenant"}, "in each namespace, or in none"),
        ({"rawItems": [RAW]}, {"tenantSelector": {"matchLabels": {"a": "b"}}}, "none of these"),
        ({"rawItems": [RAW]}, {"kind": "TenantResource", "namespace": "coal-dev"}, "none of these"),
        ({"rawItems": [RAW]}, {"kind": "TenantResource", "namespace": "gas-dev"}, ""),
        ({"rawItems": "text"}, {}, "must be a list"),
        ({"namespacedItems": [PULL | {"name": None, "selector": {}}]}, {}, "which names it selects"),
        ({"namespacedItems": [PULL | {"kind": "Role"}]}, {}, "only Secrets and ConfigMaps"),
        ({"generators": [{"template": "x"}]}, {}, "nothing with the same meaning"),
    ],
)
def test_what_has_no_equivalent_is_left_out_with_its_reason(part, options, said):
    entries, warnings = imported(part, **options)
    assert (entries, said in warnings, "hunter2" in warnings) == ([], True, False)
