"""Follows docs/tutorial.md, and runs its commands as written, so that the page cannot go stale.

To refresh the page's screenshots, run this test and copy test-results/tutorial-*.png into docs/images/.
"""

import os
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import SCREENSHOTS
from tests.support.platform import Team
from tests.support.sandbox import ROOT

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
DOCUMENTED_PORTAL = "http://127.0.0.1:8000"
VIEWPORT = {"width": 1000, "height": 1200}
MARGIN = 12


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", TUTORIAL, re.MULTILINE | re.DOTALL)


def without_ages(output):
    return re.sub(r"(?<=  )\d+[ms]\w*$", "AGE", output, flags=re.MULTILINE)


class Terminal:
    """The reader's second terminal, in a folder whose .sandbox is the tests' sandbox."""

    def __init__(self, sandbox, folder):
        (folder / ".sandbox").symlink_to(sandbox.folder)
        self.blocks_left = blocks("console")
        self._folder = folder
        self._portal = sandbox["portal"]
        self._exports = []

    def run_next_block(self):
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", self.blocks_left.pop(0), re.MULTILINE):
            printed = self._run(command).replace(self._portal, DOCUMENTED_PORTAL)
            assert without_ages(printed) == without_ages(shown), command
            if command.startswith("export "):  # each command gets a new shell
                self._exports.append(command)

    def _run(self, command):
        return subprocess.run(
            ["bash", "-ec", "\n".join([*self._exports, command])],
            cwd=self._folder,
            env={"PATH": os.environ["PATH"], "HOME": str(self._folder)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=90,
        ).stdout


def click(page, name):
    assert f"**{name}**" in TUTORIAL
    page.get_by_role("link", name=name, exact=True).or_(
        page.get_by_role("button", name=name, exact=True)
    ).last.click()


def fill(page, label, value):
    assert label in TUTORIAL
    assert f"`{value}`" in TUTORIAL
    page.get_by_label(label, exact=True).fill(value)


def photograph(page, name, *selectors):
    """Saves the smallest part of the page that holds these elements."""
    assert f"(images/tutorial-{name}.png)" in TUTORIAL
    assert (ROOT / f"docs/images/tutorial-{name}.png").exists()
    page.evaluate("document.activeElement.blur()")
    boxes = page.evaluate(
        "all => all.map(each => document.querySelector(each).getBoundingClientRect().toJSON())", selectors
    )
    left, top = (min(box[side] for box in boxes) - MARGIN for side in ("left", "top"))
    right, bottom = (max(box[side] for box in boxes) + MARGIN for side in ("right", "bottom"))
    clip = {"x": left, "y": top, "width": right - left, "height": bottom - top}
    page.screenshot(path=SCREENSHOTS / f"tutorial-{name}.png", clip=clip)


def expect_ready_with_pods(page, reading):
    expect(page.locator("[data-counter=pods] .reading")).to_have_text(reading)
    expect(page.locator(".heading .state")).to_have_text("Ready")


@pytest.fixture
def terminal(platform, sandbox, tmp_path):
    yield Terminal(sandbox, tmp_path)
    Team(platform, "steam").save(wait=False)  # without owners: other tests count Alice's tenants


def test_the_sandbox_prints_what_the_tutorial_shows(sandbox):
    (shown,) = blocks("text")
    printed = sandbox.output.replace(sandbox["portal"], DOCUMENTED_PORTAL)
    assert set(shown.splitlines()) - {"…"} <= set(printed.splitlines())
    assert 'sandbox --dir "$root/.sandbox"' in (ROOT / "dev").read_text()


def test_the_tutorial_works_as_written(log_in, terminal):
    admin = log_in("admin", viewport=VIEWPORT)
    click(admin, "New tenant")
    for label, value in re.findall(r"^\| ([\w ]+) \| `(.*)` \|$", TUTORIAL, re.MULTILINE):
        fill(admin, label, value)
    photograph(admin, "new-tenant", ".crumbs", ".heading", "details:has([name=pods])")
    click(admin, "Create tenant")
    expect_ready_with_pods(admin, "0 of 2")

    alice = log_in("alice", viewport=VIEWPORT)
    click(alice, "steam")
    click(alice, "New namespace")
    fill(alice, "Name", "steam-dev")
    click(alice, "Create namespace")
    expect(alice.get_by_role("row", name="steam-dev")).to_contain_text("Ready")
    terminal.run_next_block()  # the second namespace
    expect(alice.get_by_role("row", name="steam-prod")).to_contain_text("Ready")
    terminal.run_next_block()  # her access

    terminal.run_next_block()  # two pods, and the refusal of a third
    alice.reload()
    expect_ready_with_pods(alice, "2 of 2")
    expect(alice.get_by_role("region", name="Recent refusals")).to_contain_text("used pods=2")
    photograph(alice, "quota-full", ".crumbs", ".heading", "[aria-labelledby=refusals]")

    click(alice, "Ask for more")
    fill(alice, "Pods", "5")
    fill(alice, "Reason", "We are adding a cache.")
    photograph(alice, "ask", "main .card")
    click(alice, "Send request")
    expect(alice.get_by_text("Your request is with the admins")).to_be_visible()

    click(admin, "Requests")
    admin.get_by_role("link", name="steam #").click()
    expect(admin.get_by_role("row", name="Pods").first).to_contain_text("2 of 2")
    photograph(admin, "approve", ".crumbs", ".heading", "[aria-labelledby=decide]")
    click(admin, "Approve")

    alice.goto("/tenants/steam/")
    expect_ready_with_pods(alice, "2 of 5")
    terminal.run_next_block()  # the third pod again
    expect_ready_with_pods(alice, "3 of 5")
    photograph(alice, "granted", ".crumbs", ".heading", "[aria-labelledby=grants]")
    assert terminal.blocks_left == []
