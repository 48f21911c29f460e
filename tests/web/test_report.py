"""The report, as its reader sees it."""

import re
from datetime import UTC, datetime

import pandas as pd
import pytest
from playwright.sync_api import expect
from samples import make_posts, write_posts
from web.pages import card

import moodwatch
from moodwatch.services.web.report import report
from moodwatch.storage.sources import SOURCES, Source
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import open_workspace


def test_it_is_one_file_with_no_post_or_author(page, stored, tmp_path):
    html = report(stored)
    assert "anon_" not in html
    assert "I hate the awful" not in html
    (file := tmp_path / "report.html").write_text(html, "utf-8")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    expect(page.locator(".lead").first).to_contain_text("One viral text")
    expect(card(page, "Word shift").first.locator("canvas")).to_be_visible()
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]


def test_it_has_no_id_of_a_storys_posts(stored):
    ids = range(1712345678900000000, 1712345678900000060)
    posts = [
        {
            "id": n,
            "time": "2024-04-10T15:10Z",
            "author": f"u{n}",
            "text": f"rent riot in Zembla {n % 99}",
        }
        for n in ids
    ]
    moodwatch.run(pd.DataFrame(posts), stored)
    html = report(stored)
    assert "zembla" in html.lower()
    assert '"examples":["' not in html
    assert "17123456789" not in html


def test_it_names_regional_alerts_and_years_and_prints_its_legend(page, tmp_path):
    posts = [
        post | {"region": "Wales" if number % 15 == 0 else "England"}
        for number, post in enumerate(make_posts(30_000, 36))
    ]
    for post in posts:
        if post["region"] == "Wales" and post["time"].startswith("2024-04-03"):
            post["text"] = f"I hate the awful floods, terrible {post['id']}"
    config = moodwatch.Config(data=str(tmp_path / "data"), lang="en")
    moodwatch.run(write_posts(tmp_path / "posts.csv", posts), config)
    with open_workspace(config) as workspace:  # As if a feed were still on the last day.
        feed = Source("feed", live=True, watermark=datetime(2024, 4, 5, 23, tzinfo=UTC).timestamp())
        workspace.store.apply(SOURCES.put(Change(), "feed", feed))
    (file := tmp_path / "report.html").write_text(report(config), "utf-8")
    page.goto(file.as_uri())
    expect(card(page, "Alerts")).to_contain_text("in Wales")
    text = page.locator("main").inner_text()
    assert "today" not in text.lower()
    assert re.findall(r"\d (?:Mar|Apr)\b(?! 2024| to)", text) == []
    page.emulate_media(media="print")
    expect(page.locator(".key.area").first).to_have_css("print-color-adjust", "exact")


@pytest.mark.parametrize(
    ("name", "message"), [("mood.PDF", "print it"), ("absent/mood.html", "no folder")]
)
def test_a_name_that_cannot_work_is_refused(cli, tmp_path, name, message):
    assert message in cli("report", tmp_path / name, ok=False).output
    assert list(tmp_path.iterdir()) == []
