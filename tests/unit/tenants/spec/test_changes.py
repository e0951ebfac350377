"""Telling what a change to a spec is."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenants.declared.limits import counter_of
from tenants.declared.quotas import item_overrides, merged_items
from tenants.manifests.diffs import text_diff
from tenants.spec.access import takes_access_away, with_only_revocations
from tenants.spec.tenant import TenantSpec
from tests.support.objects import user


def bound(role):
    return {"additionalRoleBindings": [{"clusterRoleName": role, "subjects": [user("a")]}]}


def member(role="edit", **more):
    return {"members": [user("a") | {"role": role, **more}]}


@pytest.mark.parametrize(
    ("before", "after", "revokes"),
    [
        (bound("admin"), bound("view"), True),
        (bound("edit"), member(), False),
        (member("edit"), member("view"), True),
        (member(), member(namespaces=["x"]), True),
        (member(namespaces=["x"]), member(), False),
        (member(namespaces=["x", "y"]), member(namespaces=["x"]), True),
        ({"owners": [user("a")]}, member("admin"), True),
        ({"owners": [user("a")]}, {"owners": [user("a"), user("b")]}, False),
        ({}, {"cordoned": True}, True),
    ],
)
def test_a_revocation_is_any_loss_of_a_role_in_a_namespace(before, after, revokes):
    old, new = TenantSpec.model_validate(before), TenantSpec.model_validate(after)
    assert takes_access_away(old, new) == revokes
    partial = TenantSpec.model_validate(with_only_revocations(old, new))
    assert (partial != old, takes_access_away(partial, new)) == (revokes, False)


lines = st.lists(st.sampled_from("abcd"), max_size=12)


@given(lines, lines)
def test_a_diff_turns_the_one_text_into_the_other(before, after):
    result, position = [], 0
    for line in text_diff("\n".join(before), "\n".join(after)).splitlines():
        if hunk := re.match(r"@@ -(\d+)(,0)?", line):
            start = int(hunk[1]) - (not hunk[2])
            result, position = result + before[position:start], start
        elif line[0] == "+":
            result.append(line[1:])
        else:
            assert before[position] == line[1:]
            result, position = result + [line[1:]] * (line[0] == " "), position + 1
    assert result + before[position:] == after


def test_a_long_list_of_similar_lines_gets_the_shortest_diff():
    before, after = (
        "".join(f"- kind: User\n  name: u{n}\n  role: {role}\n" for n in range(5000))
        for role in ("view", "edit")
    )
    changed = [line for line in text_diff(before, after).splitlines() if line[0] in "+-"]
    assert changed == ["-  role: view", "+  role: edit"] * 5000


hards = st.dictionaries(st.sampled_from(["pods", "cpu", "services"]), st.sampled_from("123"), min_size=1)
items = st.tuples(hards, st.none() | hards).map(
    lambda both: [{"hard": both[0]}, *[{"hard": both[1], "scopes": ["Terminating"]}] * bool(both[1])]
)


@given(items, items, items)
def test_a_tenants_own_quotas_lead_from_the_plans_to_the_wanted_ones(plan, wanted, earlier):
    def flat(listed):
        return {
            (str(each.get("scopes")), counter_of(key)): text
            for each in listed
            for key, text in each["hard"].items()
        }

    assert flat(merged_items(plan, item_overrides(plan, wanted, earlier))) == flat(wanted)
    assert item_overrides(plan, plan, []) == []
