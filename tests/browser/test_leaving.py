from playwright.sync_api import expect

from tenants.cluster.resources import ROLE_BINDINGS
from tests.support.objects import named, unique, user
from tests.support.waiting import eventually

ADMIN = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "admin"}


def test_an_owner_sees_a_members_own_binding_and_removes_both(log_in, platform, screenshot):
    leaver = f"{unique('leaver')}@example.com"
    people = {"owners": [user("carol@example.com")], "members": [user(leaver) | {"role": "admin"}]}
    team = platform.team(people, namespaces=1)
    (name,) = team.namespaces
    platform.person(leaver).create(ROLE_BINDINGS, named(name, "hers", roleRef=ADMIN, subjects=[user(leaver)]))
    page = log_in("carol")
    page.goto(f"/tenants/{team.name}/edit/")
    page.get_by_role("button", name="Remove member").first.click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Before you save")).to_contain_text(f"{name}/hers gives {leaver} the role admin")
    expect(page.get_by_label("Keep them in these RoleBindings")).not_to_be_checked()
    screenshot(page, "leaving")
    page.get_by_role("button", name="Confirm and save").click()
    expect(page.get_by_text(f"Saved tenant {team.name}.")).to_be_visible()
    eventually(lambda: platform.admin.get(ROLE_BINDINGS, "hers", name) is None)
    team.save(owners=[user(team.owner.username)], members=None)  # other tests count carol's tenants
