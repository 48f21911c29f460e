"""The first page, the stories' pages and their routes."""

import pytest
from playwright.sync_api import expect
from stories.chatter import DAY, HOUR, START, event, ordinary, save

import moodwatch

EVENING = START + 8 * DAY + 22 * HOUR
MARKUP = "awful blackout in Eastgate <img src=x onerror=alert(1) title="


@pytest.fixture
def stored(config, tmp_path):
    posts = save(tmp_path / "posts.csv", ordinary(9 * DAY), event(EVENING, leads=[MARKUP]))
    moodwatch.run([posts], config)
    return config


def test_the_last_hours_have_the_burst_beside_the_usual(client):
    now = client.get("/api/now").json()
    assert (now["live"], now["going_on"], len(now["earlier"])) == (False, [], 1)
    timeline = now["timeline"]
    peak = max(timeline["steps"], key=lambda step: step["posts"])
    assert peak["time"].startswith("2024-03-09T22:0")
    assert peak["posts"] > 20 * peak["expected"] > 0
    assert {burst["story"] for burst in timeline["bursts"]} == {timeline["stories"][0]["id"]}
    assert client.get("/api/now", params={"topic": "x"}).status_code in range(400, 500)
    assert client.get("/api/story", params={"topic": "all", "id": "x"}).status_code == 404


def test_from_the_first_page_to_a_storys_posts(page, address):
    page.goto(address)
    expect(page.get_by_role("heading", name="The last hours collected: all posts")).to_be_visible()
    page.locator(".card", has_text="Latest stories").get_by_role("link").first.click()
    expect(page.locator("blockquote")).to_have_count(5)
    expect(page.locator("blockquote").first).to_contain_text(MARKUP)
    expect(page.locator(".figures")).to_contain_text("150")
    page.get_by_role("link", name="All stories").click()
    expect(page.get_by_role("heading", name="1 story on all posts")).to_be_visible()
