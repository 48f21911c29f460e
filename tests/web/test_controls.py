"""What a control shows is what is used."""

import json
import re

import pytest
from playwright.sync_api import expect
from samples import make_posts, write_posts
from web.pages import allow_failed_requests, card, figure, settled, visit

import moodwatch
from moodwatch.config.web import Web
from moodwatch.services.web import STATIC
from moodwatch.services.web.server import serve
from moodwatch.sources import towns


def test_a_picture_saved_from_the_table_is_of_the_period_in_view(page, address):
    def picture():
        with page.expect_download() as saved:
            chart.get_by_role("button", name="PNG").click()
        return saved.value.path().read_bytes()

    visit(page, f"{address}/#/topic")
    chart = card(page, "Mood on housing").first
    whole = picture()
    chart.get_by_role("button", name="Table:").click()
    page.get_by_role("button", name="30 days").click()
    expect(chart.get_by_role("row")).to_have_count(31)
    from_table = picture()
    visit(page, page.url)
    assert from_table == picture() != whole


def test_dates_outside_the_posts_or_in_the_wrong_order_are_explained(page, address):
    visit(page, f"{address}/#/topic?from=2024-03-10&to=2024-03-20")
    start, notice, posts = page.get_by_label("From", exact=True), ".notice", figure(page, "Posts")
    chosen = posts.inner_text()
    start.fill("2024-04-01")
    expect(page.locator(notice)).to_contain_text("From is after To")
    expect(posts).to_have_text(chosen)
    start.fill("2019-01-01")
    expect(page.locator(notice)).to_contain_text("Posts run from Fri 1 Mar 2024")
    expect(page.get_by_text("in 20 days")).to_be_visible()
    start.blur()
    expect(start).to_have_value("2024-03-01")


def test_a_query_that_is_edited_during_its_preview_cannot_be_saved(page, address):
    visit(page, f"{address}/#/queries")
    held = []
    page.route("**/topics/preview", lambda route: held.append(route))
    with page.expect_request("**/topics/preview"):
        page.get_by_role("button", name="Try on the archive").click()
    page.get_by_role("textbox", name="Query").fill("trains")
    held[0].continue_()
    expect(page.get_by_text("Try it again")).to_be_visible()
    expect(page.get_by_role("button", name="Save")).to_have_count(0)


def test_a_topic_whose_posts_were_not_kept_gains_nothing_and_is_told_why(page, tmp_path):
    config = moodwatch.Config(data=str(tmp_path / "data"), lang="en", web=Web(port=0))
    posts = [post | {"text": f"{post['text']} on the bus"} for post in make_posts(600)]
    kept = config.replace(topics={"housing": "rent"}, keep="rent")
    moodwatch.run(write_posts(tmp_path / "posts.csv", posts), kept)
    with serve(config) as address:
        page.goto(f"{address}/#/queries?topic=travel&query=bus")
        expect(page.locator(".problem")).to_contain_text("no figures on any of these days")
        expect(figure(page, "Posts gained")).to_have_text("0")
        page.goto("about:blank")


def test_a_topic_is_removed_and_restored(page, address, client):
    before = client.get("/api/series?topic=housing").json()["days"]
    visit(page, f"{address}/#/queries")
    page.get_by_role("button", name="Remove housing").click()
    expect(card(page, "History")).to_contain_text("Removed")
    assert client.get("/api/status").json()["topics"] == ["green"]
    assert "only topic" in client.post("/api/topics/remove", json={"name": "green"}).text
    page.get_by_role("button", name="Restore housing").click()
    expect(page.get_by_role("button", name="Remove housing")).to_be_visible()
    expect(card(page, "Topics").locator(".badge, .loading")).to_have_count(0)
    assert client.get("/api/series?topic=housing").json()["days"] == before


@pytest.mark.parametrize("view", ["topic", "day", "attitudes", "emotions", "bots", "words"])
def test_an_unknown_topic_is_never_shown_as_another(page, address, view):
    page.goto(f"{address}/#/{view}?topic=nowhere")
    expect(page.locator(".problem, .empty").first).to_contain_text("nowhere")
    allow_failed_requests(page)


def test_many_regions_are_searched(page, tmp_path):
    names = [f"Town {number}" for number in range(30)] + ["São Tomé"]
    posts = [post | {"region": names[n % 31]} for n, post in enumerate(make_posts(310))]
    config = moodwatch.Config(data=str(tmp_path / "data"), lang="en", web=Web(port=0))
    moodwatch.run(write_posts(tmp_path / "posts.csv", posts), config)
    with serve(config) as address:
        visit(page, f"{address}/#/topic")
        search = page.get_by_role("combobox", name="Region")
        search.fill("town")
        search.press("Enter")
        assert search.evaluate("input => input.validationMessage") == "30 match: choose one"
        search.fill("sao t")
        search.press("Enter")
        expect(page.locator("h1")).to_have_text("all posts in São Tomé")
        settled(page)
        page.goto("about:blank")


def test_the_atlas_knows_countries_and_states_by_their_regions_names():
    features = json.loads((STATIC / "vendor/atlas.json").read_bytes())["features"]
    drawn = {level: set() for level in ("country", "state")}
    for feature in features:
        drawn[feature["properties"]["level"]].add(feature["properties"]["name"])
    assert drawn["country"] <= set(towns.countries().values())
    assert len(drawn["country"]) > 230
    assert drawn["state"] == set((towns.us_states() | {"GA": "Georgia (US state)"}).values())


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("series", "'topic' is missing"),
        ("series?topic=", "'topic' is empty"),
        ("series?topic=a&first=2024-02-30", "'first' is not a day in the calendar: .*"),
        ("hours?topic=a&day=9999-01-01", "'day' cannot be above 2199-12-31"),
        ("releases/one?topic=a", "'number' must be a whole number"),
    ],
)
def test_refusals_are_in_plain_words(client, path, message):
    assert re.fullmatch(message, client.get(f"/api/{path}").json()["detail"])


def test_a_preview_draws_thin_days_as_thin(page, address):
    page.goto(f"{address}/#/queries?topic=narrow&query=rent love")
    expect(card(page, "Both indices")).to_contain_text("Under 40 posts")
