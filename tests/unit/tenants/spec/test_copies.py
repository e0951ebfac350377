import pytest

from tenants.manifests.copies import entries_for
from tenants.spec.tenant import errors_on_save, stored_spec

PULL = {"kind": "Secret", "name": "pull", "from": "shared"}
SETTINGS = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({"copies": [PULL, PULL | {"from": "other"}]}, "this Secret is listed already"),
        (
            {"copies": [PULL | {"kind": "ConfigMap", "name": "settings"}], "objects": [SETTINGS]},
            "listed already",
        ),
        ({"environments": {"dev": {"objects": [SETTINGS, SETTINGS]}}}, "listed already"),
        ({"copies": [PULL | {"kind": "ConfigMap", "imagePullSecret": True}]}, "is only for a Secret"),
        ({"copies": [PULL | {"from": "kube-system"}]}, "is the cluster's own"),
        ({"objects": [{"kind": "Secret", "data": {"a": "hunter2"}}]}, "cannot hold a Secret's data"),
        ({"objects": [SETTINGS | {"metadata": {"name": "a", "namespace": "b"}}]}, "namespace: Unknown field"),
        ({"objects": [SETTINGS | {"metadata": {"name": "allotment.owners"}}]}, "are reserved"),
        ({"objects": [SETTINGS | {"metadata": {"name": "../a"}}]}, "hold '/'"),
        ({"objects": [SETTINGS | {"apiVersion": "v1/../../x"}]}, "must be a version"),
        ({"objects": [SETTINGS | {"data": {"a": "\0"}}]}, "must not hold a NUL"),
        ({"objects": [SETTINGS | {"data": {"a": "x" * 70_000}}]}, "at most 64 KiB"),
    ],
)
def test_an_entry_that_cannot_work_is_refused_with_its_cause(spec, said):
    (error,) = map(str, errors_on_save(spec))
    assert (said in error, "hunter2" in error) == (True, False)
    assert errors_on_save({"copies": [PULL], "objects": [SETTINGS | {"data": {"a": "\\u0000"}}]}) == []


@pytest.mark.parametrize(
    ("namespace", "environment", "sources"),
    [("a", "", ["shared"]), ("a", "prod", ["vault"]), ("a", "removed", ["shared"]), ("vault", "prod", [])],
)
def test_an_environments_entry_replaces_the_tenants_and_no_source_gets_a_copy(
    namespace, environment, sources
):
    spec = stored_spec({"copies": [PULL], "environments": {"prod": {"copies": [PULL | {"from": "vault"}]}}})
    assert [each.source for each in entries_for(spec, "oil", namespace, environment)] == sources
