"""Verdicts, as two analysts give them in a browser."""

from playwright.sync_api import expect
from web.pages import card, figure, visit
from web.story import COPIES, VIRAL_DAY

DAY = {"topic": "housing", "day": str(VIRAL_DAY)}
PAGE = f"/#/day?topic=housing&day={VIRAL_DAY}"


def exclude(client):
    text = client.get("/api/explanation", params=DAY).json()["copied_text"]
    verdict = DAY | {"action": "exclude", "texts": [text], "who": "Ann", "why": "Copies"}
    client.post("/api/verdicts", json=verdict).raise_for_status()
    return text


def test_a_verdict_begun_before_another_is_refused_with_what_changed(page, address, client):
    visit(page, address + PAGE)
    page.get_by_label("Accept", exact=False).first.check()
    page.get_by_label("Your name").fill("Bo")
    page.get_by_label("Why").fill("Looks real")
    exclude(client)
    page.get_by_role("button", name="Record the verdict").click()
    expect(card(page, "Verdict").get_by_role("alert")).to_contain_text("Ann excluded posts")
    expect(card(page, "Decided so far")).to_contain_text("Copies")
    expect(page.get_by_label("Why")).to_have_value("Looks real")
    assert [entry["who"] for entry in client.get("/api/verdicts").json()] == ["Ann"]
    assert "409" in page.errors.pop()


def test_the_log_shows_what_was_excluded_and_undo_has_its_own_reason(page, address, client):
    text = exclude(client)
    visit(page, address + PAGE)
    expect(page.locator(".lead")).to_contain_text("Nothing unusual")
    expect(card(page, "Alerts on this day")).to_contain_text("Raised at")
    page.get_by_text("What was excluded").click()
    expect(card(page, "Decided so far")).to_contain_text(f"{text}{COPIES} posts")
    page.get_by_label("Why").fill("Meant for another verdict")
    page.get_by_text("Undo…").click()
    page.get_by_label("Undone by").fill("Bo")
    page.get_by_label("Reason to undo").fill("It was real")
    page.get_by_role("button", name="Undo no. 1").click()
    expect(page.locator(".lead")).to_contain_text("One viral text")
    assert client.get("/api/verdicts").json()[0]["why"] == "It was real"


def test_some_hours_are_explained_and_the_summary_links_to_them(page, address):
    visit(page, address + PAGE)
    page.get_by_label("Start").fill(f"{VIRAL_DAY}T11:30")
    page.get_by_label("End").fill(f"{VIRAL_DAY}T12:30")
    page.get_by_role("button", name="Explain these hours").click()
    expect(page.locator("h1")).to_contain_text("11:30 to 12:30")
    shown = figure(page, "Volume").inner_text()
    assert int(shown) >= COPIES
    summary = card(page, "Summary to forward").locator(".selectable").inner_text()
    assert "↑" in summary
    visit(page, summary.splitlines()[-1])
    expect(figure(page, "Volume")).to_have_text(shown)
