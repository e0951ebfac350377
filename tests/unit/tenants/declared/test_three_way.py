import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenants.declared.three_way import three_way, values_of
from tests.support.objects import quota, user


def members(**roles):
    return {"members": [user(name) | {"role": role} for name, role in roles.items()]}


def ann(*rows):
    return {"members": [user("ann") | {"role": role, "namespaces": [where]} for role, where in rows]}


def scoped(**hard):
    return {"resourceQuotas": {"items": [{"hard": hard, "scopes": ["Terminating"]}]}}


def viewers(*names):
    return {"additionalRoleBindings": [{"clusterRoleName": "view", "subjects": list(map(user, names))}]}


@pytest.mark.parametrize(
    ("seen", "edited", "present", "merged"),
    [
        ({}, {"cordoned": True}, quota({"pods": "1"}), {"cordoned": True} | quota({"pods": "1"})),
        ({}, quota({"cpu": "1"}), quota({"pods": "1"}), quota({"pods": "1", "cpu": "1"})),
        (quota({"pods": "1"}), {}, quota({"pods": "1", "cpu": "1"}), quota({"cpu": "1"})),
        (
            quota({"pods": "1", "cpu": "1"}),
            quota({"cpu": "1"}),
            quota({"pods": "1"}),
            {"resourceQuotas": {"items": [{"hard": {}}]}},
        ),
        (members(a="view", b="admin"), members(b="admin"), members(a="view", b="view"), members(b="view")),
        (members(a="view"), members(a="view", b="edit"), {}, members(b="edit")),
        (scoped(pods="1"), scoped(pods="1", cpu="1"), {}, scoped(cpu="1")),
        (scoped(pods="1"), {}, scoped(pods="1", cpu="1"), scoped(cpu="1")),
        (viewers("a"), viewers("a", "b"), {}, viewers("b")),
        (viewers("a"), {}, viewers("a", "b"), viewers("b")),
        ({"a": 1}, {"a": 2}, {"a": 2}, {"a": 2}),
        ({"a": {"b": 1}}, {"a": {"b": None}}, {"a": {"b": 1, "c": 2}}, {"a": {"b": None, "c": 2}}),
        ({"members": ["a"]}, {"members": ["a", "b"]}, {"members": ["c"]}, {"members": ["c", "b"]}),
    ],
)
def test_edits_of_different_things_merge(seen, edited, present, merged):
    assert three_way(seen, edited, present) == (merged, [])


@pytest.mark.parametrize(
    ("seen", "edited", "present", "place"),
    [
        (quota({"pods": "1"}), quota({"pods": "2"}), quota({"pods": "3"}), "pods"),
        (quota({"pods": "1"}), {}, quota({"pods": "3"}), "pods"),
        (scoped(pods="1"), scoped(pods="2"), {}, "pods"),
        (members(a="view"), members(a="admin"), {}, "User a"),
        # Merged, these would make her an admin of prod, which neither author meant.
        (ann(("view", "dev")), ann(("view", "prod")), ann(("admin", "dev")), "User ann"),
        (
            ann(("view", "dev"), ("view", "prod")),
            ann(("view", "prod")),
            ann(("admin", "dev"), ("view", "prod")),
            "User ann",
        ),
        (
            {"storageClasses": {"allowed": ["a"]}},
            {},
            {"storageClasses": {"allowed": ["a"], "default": "a"}},
            "storageClasses",
        ),
    ],
)
def test_edits_of_the_same_thing_clash_and_the_edit_stands(seen, edited, present, place):
    document, clashes = three_way(seen, edited, present)
    assert (document, [each.path[-1] for each in clashes]) == (edited, [place])


def test_looking_up_every_row_reads_the_list_once():
    class Rows(list):
        readings = 0

        def __iter__(self):
            self.readings += 1
            return super().__iter__()

    rows = Rows(members(a="view", b="edit")["members"])
    value_at = values_of({"members": rows})
    assert [value_at(("members", f"User {name}"))[0]["role"] for name in "ab"] == ["view", "edit"]
    assert rows.readings == 1


ROLES = st.dictionaries(st.sampled_from("abcd"), st.sampled_from(["view", "edit"]))


@given(ROLES, ROLES, ROLES)
def test_a_person_has_the_edits_role_if_it_changed_that_and_else_the_present_one(seen, edited, present):
    document, clashes = three_way(members(**seen), members(**edited), members(**present))
    wanted = {name: (present if edited.get(name) == seen.get(name) else edited).get(name) for name in "abcd"}
    assert {each["name"]: each["role"] for each in document["members"]} == {
        name: role for name, role in wanted.items() if role
    }
    contested = {name for name in "abcd" if len({each.get(name) for each in (seen, edited, present)}) == 3}
    assert {each.path[-1][-1] for each in clashes} == contested
