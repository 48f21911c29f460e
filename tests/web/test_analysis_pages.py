"""The analyses' pages, each started from its own form."""

from contextlib import ExitStack
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from accounts import WORDS, make_accounts
from attitude_samples import planted_posts
from playwright.sync_api import expect
from samples import START
from web.pages import card, figure, visit

import moodwatch
from moodwatch.analyses.attitudes.job import refit
from moodwatch.analyses.attitudes.settings import sides_of
from moodwatch.analyses.superdiversity.settings import Superdiversity
from moodwatch.config.web import Web
from moodwatch.storage.workspace import open_workspace


@pytest.fixture
def opened(page, config):
    """Fills a new store with some posts, serves it, and opens one of its pages."""
    with ExitStack() as stack:

        def open_page(view, posts, **settings):
            served = config.replace(web=Web(port=0), **settings)
            moodwatch.run(pd.DataFrame(posts), served)
            address = stack.enter_context(moodwatch.serve(served))
            visit(page, f"{address}/#/{view}")

        yield open_page
        page.goto("about:blank")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="All, as CSV").click()
    return pl.read_csv(download.value.path())


def test_attitudes_are_fitted_and_their_authors_found(page, opened):
    opened(
        "attitudes",
        [*planted_posts(), {"time": START.isoformat(), "author": "mute", "text": "zzz"}],
    )
    form = {"name0": "for", "seeds0": "#welcome\nopen arms", "name1": "against", "seeds1": "absent"}
    for name, text in form.items():
        page.fill(f"[name={name}]", text)
    press(page, "Fit")
    expect(page.get_by_role("alert")).to_contain_text("no author as 'against'")
    page.fill("[name=seeds1]", "#closed, go home")
    press(page, "Fit")
    expect(figure(page, "Positive side")).to_have_text("for")
    expect(page.get_by_text("No one seed decides the result")).to_be_visible()
    expect(card(page, "Authors by tendency")).to_contain_text("1 on neither side")

    expect(page.get_by_text("1 to 25 of 121")).to_be_visible()
    rows = page.get_by_role("region", name="Authors", exact=True).locator("tbody tr")
    for name, side in [("@Person3", "against"), ("mute", "Neither")]:
        page.get_by_label("Find an author").fill(name)
        expect(rows).to_have_count(1)
        expect(rows).to_contain_text(side)
    rows.get_by_role("button").click()
    expect(page.locator("blockquote")).to_have_text("zzz")
    assert downloaded(page).height == 121


def test_a_topic_with_no_fit_shows_no_other_topics(page, address):
    visit(page, f"{address}/#/attitudes?topic=housing")
    expect(page.locator("h1")).to_have_text("Attitudes to housing")
    expect(page.get_by_text("This topic has no sides yet")).to_be_visible()
    expect(page.get_by_text("Tendency over time")).to_have_count(0)


def test_days_that_await_a_new_fit_are_not_drawn_under_its_names(page, address, stored):
    visit(page, f"{address}/#/attitudes?topic=green")
    trend = card(page, "Tendency over time")

    def tendencies():
        with page.expect_download() as download:
            trend.get_by_role("button", name="CSV").click()
        return pl.read_csv(download.value.path())["tendency"].count()

    assert tendencies() > 40
    with open_workspace(stored) as workspace:  # As a refit stands until the days are settled.
        refit(workspace, "green", sides_of({"power": ["green energy"], "pass": ["green pass"]}))
    expect(trend).to_contain_text("Above zero leans to power")
    assert tendencies() == 0


def test_every_suspect_can_be_reached_with_habits_and_posts(page, opened):
    opened("bots", make_accounts(people=5, bots=30, posts=12))
    expect(page.get_by_text("Without suspected")).to_have_count(0)
    press(page, "Score the authors")
    expect(figure(page, "Suspected")).to_have_text("30")
    press(page, "Next")
    expect(page.get_by_text("26 to 35 of 35")).to_be_visible()
    rows = page.get_by_role("region", name="Scored authors").locator("tbody tr")
    expect(rows.filter(has_text="Suspected")).to_have_count(5)
    expect(rows.first).to_contain_text("same wording")
    rows.first.get_by_role("button").click()
    expect(page.locator("blockquote").first).to_contain_text("Great Offer")
    assert downloaded(page)["suspected"].sum() == 30


def test_a_monthly_study_opens_on_its_latest_month_with_a_figure(page, opened, tmp_path):
    rng, words = np.random.default_rng(0), np.array([f"zq{word}x" for word in WORDS[:200]])
    places = (rng.integers(200, size=(1240, 1)) + rng.integers(-9, 10, (1240, 4))).clip(0, 199)
    times = [START + timedelta(number % 62) for number in range(1240)]
    posts = {"time": times, "text": map(" ".join, words[places])}
    opened("superdiversity", posts, superdiversity=Superdiversity(min_sample=400))
    pl.DataFrame({"word": words, "valence": np.linspace(1, 9, 200)}).write_csv(tmp_path / "own.csv")
    page.set_input_files("[name=lexicon]", tmp_path / "own.csv")
    page.select_option("form [name=period]", "month")
    press(page, "Measure")
    expect(card(page, "All regions: 1 Apr to 30 Apr 2024")).to_contain_text("Lexicon: own.csv")
    page.get_by_role("combobox", name="Period").select_option(label="1 May 2024 (no figure)")
    expect(card(page, "All regions: 1 May 2024")).to_contain_text("Too few posts")


def test_an_outside_series_is_added_and_removed(page, opened, config):
    days = [(START + timedelta(number)).date() for number in range(30)]
    posts = [
        {"time": day, "text": f"rent {n}"} for k, day in enumerate(days) for n in range(20 + k)
    ]
    opened("correlate?index=posts", posts)
    table = pl.DataFrame(
        {"date": days * 2, "area": ["N"] * 30 + ["S"] * 30, "cases": [*range(30)] * 2}
    )
    upload = {"name": "cases.csv", "mimeType": "text/csv", "buffer": table.write_csv().encode()}
    page.set_input_files("[name=file]", upload)
    press(page, "Add")
    expect(page.get_by_role("alert")).to_contain_text("none of the file's 2 regions")
    page.select_option("[name=total]", "sum")
    press(page, "Add")
    expect(card(page, "The strongest lag of each")).to_contain_text("+1.00")
    assert moodwatch.correlate(None, config, indices=["posts"])["series"].tolist() == ["cases"]
    press(page, "Remove")
    expect(page.get_by_text("The strongest lag of each")).to_have_count(0)


def test_keywords_open_on_a_topic_that_has_some_and_train_their_vectors(page, opened):
    pytest.importorskip("gensim", reason="the words extra needs Python 3.11 to 3.13")
    opened("words", planted_posts(), topics={"all": "*", "care": "family OR help OR school"})
    expect(page.locator("h1")).to_have_text("Keywords of care")
    press(page, "Train word vectors")
    expect(card(page, "Advice").locator("tbody tr")).to_have_count(3)
    expect(page.get_by_text("Neighbour graph of “family”")).to_be_visible()
