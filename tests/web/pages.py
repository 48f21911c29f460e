"""Looking at a page."""

from playwright.sync_api import expect

_DRAWN = """async (plot) => {
  const echarts = await import("./static/vendor/echarts.js");
  return echarts.getInstanceByDom(plot).getOption();
}"""


def visit(page, address):
    page.goto("about:blank")
    page.goto(address)
    settled(page)


def settled(page):
    expect(page.locator("main h1")).to_be_visible()
    expect(page.locator(".loading")).to_have_count(0)
    assert page.locator(".problem").all_inner_texts() == []


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title))


def figure(page, label):
    """The headline figure with this label."""
    term = page.get_by_role("term").get_by_text(label, exact=True)
    return page.locator(".figures > div", has=term).locator(".value")


def drawn(chart_card):
    """What ECharts has been given to draw in a card."""
    expect(chart_card.locator("canvas")).to_be_visible()
    return chart_card.locator(".plot").evaluate(_DRAWN)


def allow_failed_requests(page):
    """Leave the page, in a test that has taken its server away or has been refused."""
    page.goto("about:blank")
    page.errors = [text for text in page.errors if not text.startswith("Failed to load resource")]
