"""What every page must pass in a browser."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

_AXE = Axe()
_PHONE = {"width": 360, "height": 740}
# Plain words that run over two lines. Names, keys and code may.
_BROKEN_WORDS = """() => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), found = [];
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.parentElement.closest("pre, code, textarea")) continue;
    for (const word of node.data.matchAll(/(?<!\\S)[A-Za-z]{2,14}(?!\\S)/g)) {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((each) => each.top)).size > 1) found.push(word[0]);
    }
  }
  return found;
}"""


def _findings(page, options):
    if not page.evaluate("'axe' in window"):
        page.evaluate(_AXE.axe_script)
    run = "options => axe.run(options).then(found => found.violations)"
    violations = page.evaluate(run, {"resultTypes": ["violations"], **options})
    return [
        f"{each['id']} at {node['target']}"
        for each in violations
        if each["impact"] in ("serious", "critical")
        for node in each["nodes"]
    ]


def problems_on(page):
    """axe-core's serious findings, wide in light and then on a phone in dark, and any sideways scrolling."""
    expect(page.locator(".asking")).to_have_count(0)
    found, wide = _findings(page, {}), page.viewport_size
    page.set_viewport_size(_PHONE)
    page.emulate_media(color_scheme="dark")
    found += _findings(page, {"runOnly": ["color-contrast", "scrollable-region-focusable"]})
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        found.append("is wider than a phone")
    found += [f"breaks the word {word}" for word in page.evaluate(_BROKEN_WORDS)]
    page.set_viewport_size(wide)
    page.emulate_media(color_scheme="light")
    return [f"{page.url}: {each}" for each in found]
