import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.chromium import FLAGS, find_chromium
from tests.support.sandbox import ROOT

expect.set_options(timeout=45_000)
SCREENSHOTS = ROOT / "test-results"


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        path = find_chromium(playwright)
        assert path, "no Chromium was found; ./dev test installs one"
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def log_in(chromium, sandbox):
    """`log_in("alice")` is a page in a browser of her own, after a real OIDC login."""
    contexts, script_errors = [], []

    def visit(login, **options):
        contexts.append(
            chromium.new_context(
                base_url=sandbox["portal"], **{"viewport": {"width": 1280, "height": 800}} | options
            )
        )
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: script_errors.append(str(error)))
        page.on(
            "console", lambda line: "Content Security Policy" in line.text and script_errors.append(line.text)
        )
        page.goto("/")
        page.get_by_role("link", name="Log in with single sign-on").click()
        page.get_by_role("button", name=f"{login}@example.com").click()
        expect(page.get_by_role("button", name="Log out")).to_be_visible()
        return page

    yield visit
    for context in contexts:
        context.close()
    assert script_errors == []


@pytest.fixture
def screenshot():
    """Saves a screenshot in test-results/, for a person to look at."""
    return lambda page, name: page.screenshot(path=SCREENSHOTS / f"{name}.png", full_page=True)
