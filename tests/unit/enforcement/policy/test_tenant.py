from enforcement.policy.tenant import parse_tenant
from tests.support.objects import quota, tenant


def test_the_lowest_earlier_limit_is_remembered_until_the_raise_is_in_force():
    def earlier(parsed):
        return {limit.key: amount // 1000 for limit, amount in parsed.raised_from.items()}

    parsed = None
    for generation, hard in enumerate(
        ({"pods": 2, "cpu": 9}, {"pods": 4, "cpu": 1}, {"pods": 3, "cpu": 1}), 1
    ):
        parsed = tenant(quota(hard), generation=generation, previous=parsed)
    assert earlier(parsed) == {"pods": 2}

    def with_status(observed, ready):
        metadata = {"name": "oil", "uid": parsed.uid, "generation": 3, "resourceVersion": "9"}
        status = {"observedGeneration": observed, "conditions": [{"status": ready}]}
        return earlier(parse_tenant({"metadata": metadata, "spec": quota(hard), "status": status}, parsed))

    assert (with_status(2, "True"), with_status(3, "False")) == ({"pods": 2}, {"pods": 2})
    assert with_status(3, "True") == {}
