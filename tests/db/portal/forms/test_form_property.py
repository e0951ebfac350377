"""Whatever the spec, a form saves what was edited and nothing else."""

from copy import deepcopy
from itertools import count

import pytest
from hypothesis import HealthCheck, assume, example, given, settings
from hypothesis import strategies as st

from portal.forms.spec_form import read
from tenants.actions.plans import save_plan
from tenants.declared.drafts import PlanDraft
from tenants.models import Tenant
from tenants.permissions import Actor
from tenants.queries.expansion import over_plan
from tenants.spec.errors import InvalidError, validate
from tenants.spec.tenant import TenantSpec
from tests.support.html import form_values
from tests.support.objects import user
from tests.support.rules import EVERY_RULE

pytestmark = pytest.mark.exhaustive

ROBOT = {"kind": "ServiceAccount", "name": "robot", "namespace": "ci", "apiGroup": ""}
SPREAD = {"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
RANGE = {"type": "Container", "default": {"memory": "512m", "cpu": "0.5"}, "max": {"memory": "1e9"}}
DEFAULTS = TenantSpec().model_dump(mode="json", by_alias=True, exclude_none=True)


def awkward(text):
    """A spec whose values the form shows differently from how they are written."""
    return {
        "owners": [user("Ann@Example.com") | {"clusterRoles": ["admin"]}, user("bo") | {"clusterRoles": []}],
        "members": [
            user("a@x, b@x") | {"role": "edit", "namespaces": ["gone"]},
            user("cy") | {"role": "view"},
        ],
        "additionalRoleBindings": [
            {"clusterRoleName": "view", "subjects": [each]} for each in (ROBOT, user("x"))
        ],
        "namespaceOptions": {
            "quota": 0,
            "caps": {"a": {"hard": {"memory": "2"}}, "b": {"hard": {}}},
            "additionalMetadata": {"annotations": {"note": text, "other": "one\n"}},
            "forbiddenLabels": {"denied": [], "deniedRegex": " a\nb\n"},
        },
        "resourceQuotas": {
            "scope": "Tenant",
            "items": [
                {"hard": {"pods": "1"}, "scopes": ["BestEffort"]},
                {"hard": {"cpu": "0.5", "requests.storage": "100"}},
                {"hard": {"secrets": "30"}},
            ],
        },
        "limitRanges": {"items": [{"limits": [RANGE]}]},
        "networkPolicies": {"items": [{"ingress": [{}]}, {"podSelector": {"matchLabels": {"a": "b"}}}]},
        "containerRegistries": {"allowed": [], "allowedRegex": "ghcr.io/.*\n"},
        "storageClasses": {},
        "imagePullPolicies": [],
        "scheduling": {"tolerations": [{"operator": "Exists"}], "topologySpread": [SPREAD]},
        "customRules": [
            {"name": "few", "resources": ["pods"], "expression": f"true // {text}", "message": "m"}
        ],
        "ruleModes": {"few": "Enforce", "scheduling": "Enforce"},
        "exceptions": [],
    }


# What is typed, and the one place in the spec that may change.
EDITS = [
    ({"namespaces": "7"}, "namespaceOptions.quota"),
    ({"prevent_deletion": "on"}, "preventDeletion"),
    ({"scheduling_schedulerName": "mine"}, "scheduling.schedulerName"),
    ({"ruleModes_podOptions": "Audit"}, "ruleModes.podOptions"),
    ({"denied_annotations": "x"}, "namespaceOptions.forbiddenAnnotations.denied"),
    ({"allowed_tenants": "coal"}, "networkPolicies.allowedTenants"),
]


@st.composite
def specs(draw):
    def some_of(value, depth):
        if not isinstance(value, dict) or not depth:
            return value
        return {key: some_of(part, depth - 1) for key, part in value.items() if draw(st.integers(0, 3)) < 3}

    sources = [awkward(draw(st.text(' \n\r\ta<&"é\u2028', max_size=6))), EVERY_RULE, DEFAULTS]
    spec = {
        key: draw(st.sampled_from([each[key] for each in sources if key in each]))
        for key in DEFAULTS | sources[0] | EVERY_RULE
    }
    spec = some_of(spec, 2)
    rules = {each["name"] for each in spec.get("customRules", ())}
    if rules != {"few"} and "few" in spec.get("ruleModes", {}):
        del spec["ruleModes"]
    try:
        return validate(TenantSpec, spec).as_written()
    except InvalidError:
        return assume(False)


def leaves(value, path=""):
    if not (isinstance(value, dict) and value):
        return {path: value}
    return {
        key: leaf
        for name, part in value.items()
        for key, leaf in leaves(part, f"{path}.{name}".lstrip(".")).items()
    }


def changed(before, after):
    old, new = leaves(before), leaves(after)
    places = {key for key in old | new if old.get(key, ...) != new.get(key, ...)}
    # If an empty section gains a value, count the value and not also the section.
    return {key for key in places if not any(other.startswith(f"{key}.") or not key for other in places)}


@pytest.fixture
def names():
    return (f"t{number}" for number in count())


@settings(max_examples=12, suppress_health_check=list(HealthCheck))
@given(spec=specs(), edit=st.sampled_from(EDITS), has_plan=st.booleans())
@example(spec=awkward("\n two\r\nlines\n"), edit=EDITS[0], has_plan=False)
@example(spec=awkward(" x "), edit=EDITS[0], has_plan=True)
@example(spec=DEFAULTS, edit=EDITS[3], has_plan=True)
def test_no_edit_changes_nothing_and_one_edit_changes_one_field(
    pages, admin, make_tenant, names, spec, edit, has_plan
):
    name, client, (typed, place) = next(names), pages(admin), edit
    if has_plan:
        shared = {
            key: part for key, part in deepcopy(spec).items() if key not in ("owners", "members", "cordoned")
        }
        shared.get("namespaceOptions", {}).pop("caps", None)
        save_plan(Actor(admin, "api"), validate(PlanDraft, {"name": name, "spec": shared}))
        spec = {"plan": name} | {key: spec[key] for key in list(spec)[::3] if key != "customRules"}
    before, url = make_tenant(name, spec), f"/tenants/{name}/edit/"
    shown = form_values(client.get(url))
    assert client.post(url, shown).status_code == 302
    assert Tenant.objects.get(name=name).revision == before.revision

    assert client.post(url, shown | typed).status_code == 302
    after = Tenant.objects.get(name=name)
    was, now = (read(over_plan(each.plan, each.declared, each.name), place) for each in (before, after))
    assert changed(before.declared, after.declared) == ({place} if was != now else set())
    assert now


@pytest.mark.parametrize(
    ("field", "row", "text", "path"),
    [
        ("owners-name", 1, "bob", ("owners", 1, "name")),
        ("members-role", 1, "edit", ("members", 1, "role")),
        ("annotations-value", 1, "two\n", ("namespaceOptions", "additionalMetadata", "annotations", "other")),
        ("customRules-message", 0, "new", ("customRules", 0, "message")),
        (
            "scheduling_topologySpread-topologyKey",
            0,
            "rack",
            ("scheduling", "topologySpread", 0, "topologyKey"),
        ),
        ("cpu", 0, "3", ("resourceQuotas", "items", 1, "hard", "cpu")),
        ("containerRegistries-allowedRegex", 0, "x.io/.*", ("containerRegistries", "allowedRegex")),
    ],
)
def test_an_edited_cell_leaves_its_neighbours_as_written(pages, admin, make_tenant, field, row, text, path):
    client, wanted = pages(admin), make_tenant("oil", awkward(" a\n")).declared
    shown = form_values(client.get("/tenants/oil/edit/"))
    shown[field][row], holder = text, wanted
    assert client.post("/tenants/oil/edit/", shown).status_code == 302
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = text
    assert Tenant.objects.get().declared == wanted
