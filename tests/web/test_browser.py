"""The pages, in real Chromium."""

import csv
import re
from datetime import UTC, datetime
from urllib.parse import quote

from playwright.sync_api import expect
from stack.servers import free_port
from web.pages import allow_failed_requests, card, settled, visit
from web.story import MARKUP, MISSING_DAY, ODD_REGION, VIRAL_DAY, VIRAL_TEXT

import moodwatch
from moodwatch.config.web import Web
from moodwatch.services.demo import demo
from moodwatch.services.web.server import serve

VIRAL_PAGE = f"#/day?topic=housing&day={VIRAL_DAY}"


def test_the_demo_tells_its_story_with_no_console_error(page, monkeypatch):
    same_story = datetime.now(UTC) - datetime(2024, 6, 1, 12, tzinfo=UTC)
    monkeypatch.setattr("moodwatch.services.demo._HEAD_START", same_story)
    with demo(moodwatch.Config(web=Web(port=0))) as address:
        page.goto(address)
        expect(page.locator("#banner")).to_contain_text("Synthetic data")
        kept = card(page, "Collection").locator(".value").first
        expect(kept).not_to_have_text(kept.inner_text())
        page.get_by_role("link", name="Alerts", exact=True).click()
        rows = card(page, "All alerts").get_by_role("row")
        for topic, reading in (("housing", "Broad shift"), ("transport", "One viral text")):
            expect(rows.filter(has_text=f"Mood fell on {topic}").first).to_contain_text(reading)
        expect(rows.filter(has_text="Outage")).to_contain_text("3 days")
        page.get_by_role("link", name="Topic", exact=True).click()
        expect(card(page, "on the map").locator("canvas")).to_be_visible()
        page.goto("about:blank")


def test_every_page_fits_a_phone_and_shows_markup_as_text(page, address):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    visit(page, address)
    menu = [link.get_attribute("href") for link in page.locator("nav a").all()]
    assert len(menu) > 10
    others = [f"#/day?day={MISSING_DAY}", f"#/topic?region={quote(ODD_REGION)}", VIRAL_PAGE]
    for view in [*menu[1:], *others]:
        page.evaluate("view => new Promise(done => { onhashchange = done; location = view })", view)
        settled(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view
        assert page.locator("main video, main script").count() == 0, view
    expect(card(page, "Example posts").locator("blockquote").first).to_have_text(VIRAL_TEXT)


def test_tooltips_and_downloads_keep_text_as_text(page, address):
    visit(page, f"{address}/#/topic")
    regions = card(page, "by region")
    regions.locator("canvas").hover(position={"x": 500, "y": 14})
    expect(regions.locator(".tip")).to_contain_text(MARKUP)
    with page.expect_download() as saved:
        regions.get_by_role("button", name="CSV").click()
    with saved.value.path().open(newline="", encoding="utf-8") as file:
        assert [row["region"] for row in csv.DictReader(file)] == [f"'{ODD_REGION}"]
    with page.expect_download() as saved:
        card(page, "on the map").get_by_role("button", name="PNG").click()
    assert saved.value.path().read_bytes().startswith(b"\x89PNG")


def test_an_alert_is_reviewed_from_one_screen(page, address, client):
    visit(page, f"{address}/#/alerts")
    page.get_by_role("link", name="Mood fell on housing").click()
    expect(page.locator(".lead")).to_contain_text("One viral text")
    page.get_by_label("Exclude posts").check()
    previewed = page.get_by_role("row", name="After").locator("strong").inner_text()
    page.get_by_label("Your name").fill("On call")
    page.get_by_label("Why").fill(MARKUP)
    page.get_by_role("button", name="Record the verdict").click()
    expect(card(page, "Decided so far")).to_contain_text(MARKUP)
    expect(page.locator(".value").first).to_have_text(previewed)
    assert not any(it["open"] for it in client.get("/api/alerts?topic=housing").json())

    page.get_by_text("Undo…").click()
    page.get_by_label("Reason to undo").fill("It was real")
    page.get_by_role("button", name="Undo no. 1").click()
    expect(page.get_by_text("To review").first).to_be_visible()


def test_a_link_restores_the_view_and_the_keyboard_opens_a_day(page, address):
    visit(page, f"{address}/#/topic?topic=green")
    page.get_by_role("combobox", name="Region").select_option("North")
    expect(page.locator("h1")).to_have_text("green in North")
    page.get_by_role("button", name="30 days").click()
    page.get_by_label("To", exact=True).fill("2024-04-10")
    visit(page, page.url)
    expect(page.get_by_label("From")).to_have_value("2024-03-21")
    page.locator(".plot").first.focus()
    for key in ("ArrowLeft", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.locator(".tip")).to_contain_text("9 Apr 2024")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("green in North, Tue 9 Apr 2024")
    settled(page)


def test_the_slider_zooms(page, address):
    visit(page, f"{address}/#/topic")
    box = page.locator(".plot").first.bounding_box()
    page.mouse.move(box["x"] + 43, height := box["y"] + box["height"] - 16)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, height, steps=4)
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"from=2024-03-2\d$"))
    settled(page)


def test_a_query_is_tried_and_then_saved(page, address, client):
    visit(page, f"{address}/#/queries?topic=travel&query=trains")
    expect(card(page, "Posts gained").locator("blockquote").first).to_contain_text("trains")
    assert len(client.get("/api/topics").json()) == 2
    page.get_by_role("button", name="Save as a new topic").click()
    page.get_by_role("link", name="Open travel").click()
    expect(card(page, "Mood on travel").first.locator("canvas")).to_be_visible()
    expect(page.get_by_role("combobox", name="Topic")).to_have_value("travel")
    settled(page)


def test_signing_in_and_out_and_a_change_of_token(page, stored):
    def sign_in(token):
        page.get_by_label("token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator(".lead")).to_contain_text("One viral text")

    port = free_port()
    with serve(stored.replace(web=Web(port=port, token="a long enough token"))) as address:
        page.goto(f"{address}/{VIRAL_PAGE}")
        sign_in("a long enough token")
    expect(page.locator("#banner")).to_contain_text("Not updating")
    expect(page.locator(".lead")).to_be_visible()
    with serve(stored.replace(web=Web(port=port, token="another long token"))):
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
        expect(page.locator("#banner")).to_be_empty()
        sign_in("another long token")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
        assert page.context.cookies() == []
        allow_failed_requests(page)


def test_the_api_page_works_offline(page, address):
    page.goto(f"{address}/docs#/")
    page.get_by_text("/api/status", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("housing")
