from playwright.sync_api import expect

from tests.support.objects import unique


def test_the_plot_follows_the_shape_while_it_is_typed(platform, log_in, screenshot):
    page, name = log_in("admin"), unique("p")
    page.get_by_role("link", name="Plans").click()
    page.get_by_role("link", name="Scheduling profiles").click()
    page.get_by_role("link", name="New profile").click()
    page.get_by_label("Name", exact=True).fill(name)
    expect(page.get_by_role("img", name="A node scores 10 at 0%, 0 at 100%")).to_be_visible()
    expect(page.get_by_role("button", name="Add point")).to_be_hidden()

    page.get_by_label("Strategy").select_option("RequestedToCapacityRatio")
    expect(page.get_by_text("The plot needs at least one point")).to_be_visible()
    for utilization, score in (("10", "2"), ("50", "3"), ("80", "10"), ("95", "0")):
        page.get_by_label("Utilization, in percent of point").last.fill(utilization)
        page.get_by_label("Score of point").last.fill(score)
        page.get_by_role("button", name="Add point").click()
    expect(page.get_by_role("img", name="2 at 10%, 3 at 50%, 10 at 80%, 0 at 95%")).to_be_visible()
    page.get_by_role("button", name="Remove point").nth(1).click()
    plot = page.get_by_role("img", name="A node scores 2 at 10%, 10 at 80%, 0 at 95%")
    expect(plot).to_be_visible()
    screenshot(page, "profile-form")

    page.get_by_role("button", name="Create profile").click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    expect(plot).to_be_visible()
    screenshot(page, "profile")
    strategy = platform.api("GET", f"scheduling-profiles/{name}/").json()["spec"]["scoringStrategy"]
    assert strategy["requestedToCapacityRatio"]["shape"][1] == {"utilization": 80, "score": 10}
