"""Pages that stay open while `watch` collects from a folder."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

import pytest
from playwright.sync_api import expect
from samples import make_posts, write_posts
from stack.servers import free_port, get, wait_for
from web.pages import allow_failed_requests, card, drawn, figure, settled, visit

import moodwatch
from moodwatch.config.web import Web
from moodwatch.storage.sqlite import SqliteStore


@dataclass
class Watch:
    folder: Path
    address: str
    stop: Event = field(default_factory=Event)
    files: int = 0

    def drop(self, posts, **changes):
        """Put a file in the folder, all at once."""
        self.files += 1
        rows = [post | changes for post in posts]
        write_posts(self.folder.parent / "next", rows).rename(self.folder / f"{self.files}.csv")


@pytest.fixture
def watch(tmp_path):
    port = free_port()
    watch = Watch(tmp_path / "inbox", f"http://127.0.0.1:{port}")
    watch.folder.mkdir()
    config = moodwatch.Config(data=str(tmp_path / "data"), lang="en", web=Web(port=port))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(
            moodwatch.watch, str(watch.folder), config, stop=watch.stop, dashboard=True
        )
        try:
            wait_for(lambda: running.done() or get(port, "/healthz")[0] == 200)
            yield watch
        finally:
            watch.stop.set()
            running.result()


@pytest.fixture
def topic_page(watch, page):
    """The page of a topic that has 600 posts in 40 days."""
    watch.drop(make_posts(600, 40), region="Italy")
    page.goto(f"{watch.address}/#/topic")
    expect(figure(page, "Posts")).to_have_text("600")
    settled(page)
    yield page
    allow_failed_requests(page)


def test_an_empty_watch_names_its_folder_and_then_shows_each_file(watch, page):
    page.goto(f"{watch.address}/#/topic")
    expect(page.locator("main code").first).to_have_text(str(watch.folder))
    watch.drop([{"colour": "red", "size": "3"}])
    expect(card(page, "Rejected")).to_contain_text("1.csv")
    expect(card(page, "Rejected")).to_contain_text("column")
    for seed, total in enumerate(("100", "200")):
        watch.drop(make_posts(100, seed=seed))
        expect(figure(page, "Posts")).to_have_text(total)
    expect(page.locator("#pulse")).to_contain_text("Live")
    page.goto("about:blank")


def test_every_card_follows_and_the_reader_is_not_disturbed(watch, topic_page):
    page = topic_page
    chart = card(page, "Mood on all posts").first
    chart.get_by_role("button", name="Table:").click()
    table = chart.locator(".scroll")
    table.evaluate("table => table.scrollTo(120, 300)")
    link = card(page, "Latest days").get_by_role("link").nth(3)
    link.focus()
    position = page.evaluate("scrollY")

    watch.drop(make_posts(600, 40, seed=1), region="Canada")
    expect(figure(page, "Posts")).to_have_text("1,200")
    assert table.evaluate("table => [table.scrollLeft, table.scrollTop]") == [120, 300]
    expect(link).to_be_focused()
    assert page.evaluate("scrollY") == position > 0
    (areas,) = drawn(card(page, "on the map"))["series"]
    coloured = {area["name"] for area in areas["data"] if area.get("value") is not None}
    assert (areas["type"], coloured) == ("map", {"Canada", "Italy"})
    assert set(drawn(card(page, "by country"))["yAxis"][0]["data"]) == {"Canada", "Italy"}
    expect(page.get_by_role("combobox", name="Region")).to_contain_text("Canada")


def test_a_half_typed_date_and_a_half_typed_query_outlast_changes(watch, topic_page):
    page, start = topic_page, topic_page.get_by_label("From", exact=True)
    start.focus()
    page.keyboard.press("Backspace")
    page.locator("h1").click()
    watch.drop(make_posts(50, 45, seed=1))
    expect(figure(page, "Posts")).to_have_text("650")
    expect(start).to_have_value("")
    expect(page.locator(".notice")).to_contain_text("not complete")

    visit(page, f"{watch.address}/#/queries")
    query = page.get_by_role("textbox", name="Query")
    query.fill("half a query")
    page.keyboard.press("Home")
    before = query.element_handle()
    page.request.post(f"{watch.address}/api/topics", data={"name": "travel", "query": "trains"})
    page.wait_for_function("input => !input.isConnected", arg=before)
    page.keyboard.type("not ")
    expect(query).to_have_value("not half a query")


def test_more_tabs_than_a_browser_has_connections_all_follow(watch, topic_page):
    with ExitStack() as stack:
        tabs = [stack.enter_context(topic_page.context.new_page()) for _ in range(6)]
        for tab in tabs:
            visit(tab, f"{watch.address}/#/topic")
        topic_page.goto("about:blank")  # It held the stream that the others listened to.
        watch.drop(make_posts(10, seed=1))
        for tab in tabs:
            expect(figure(tab, "Posts")).to_have_text("610")


def test_a_hung_server_and_a_stopped_one_are_shown_on_a_phone(watch, topic_page, monkeypatch):
    page, answering, read = topic_page, Event(), SqliteStore.read
    page.set_viewport_size({"width": 360, "height": 740})
    card(page, "Latest days").scroll_into_view_if_needed()
    monkeypatch.setattr(SqliteStore, "read", lambda *ranges: answering.wait() and read(*ranges))
    try:
        expect(page.locator("#pulse")).to_have_text("Offline")
        expect(page.get_by_text("Not updating")).to_be_in_viewport()
        expect(figure(page, "Posts")).to_have_text("600")
    finally:
        answering.set()
    expect(page.locator("#pulse")).not_to_have_text("Offline")
    expect(page.locator("#banner")).to_be_empty()
    watch.stop.set()
    expect(page.locator("#pulse")).to_have_text("Offline")


def test_one_post_makes_no_headline_and_no_peak(watch, page):
    watch.drop(make_posts(1), time="2024-03-09T12:00:00Z", text="I love it, wonderful!")
    page.goto(f"{watch.address}/#/topic")
    expect(page.locator(".value").first).to_have_text("Too few")
    watch.drop(make_posts(400, 4, seed=1))
    watch.drop(make_posts(10, seed=2), time="2024-03-07T12:00:00Z")
    expect(figure(page, "Posts")).to_have_text("411")
    option = drawn(card(page, "Mood on all posts").first)
    line, rings = option["series"][0], next(s for s in option["series"] if s["type"] == "scatter")
    assert [point["value"][1] is not None for point in line["data"]] == 4 * [True] + 5 * [False]
    assert len(rings["data"]) == 1
    assert -100 <= option["yAxis"][0]["min"] < option["yAxis"][0]["max"] < 80
    page.goto("about:blank")
