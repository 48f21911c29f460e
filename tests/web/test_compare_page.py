"""Estimates, differences and releases, in a browser."""

import pytest
from playwright.sync_api import expect

import moodwatch as mw


def signed(value):
    return f"{value:+.1f}".replace("-", "−")


def test_compare_gives_the_figures_of_estimate(page, address, stored):
    page.goto(f"{address}/#/compare?topic=housing&region=North&region=South&by=region")
    where = {"region": ["North", "South"]}
    levels = mw.estimate(stored, topics="housing", by="region", where=where)
    for mood in levels["mood"]:
        expect(page.get_by_role("region", name="Estimates")).to_contain_text(signed(mood))
    page.get_by_label("Test a change from").fill("2024-04-01")
    change = mw.difference(
        stored, topics="housing", by="region", where=where, change_at="2024-04-01"
    )
    for row in change.itertuples():
        bounds = f"{signed(row.difference_low)} to {signed(row.difference_high)}"
        expect(page.get_by_role("region", name="Differences")).to_contain_text(bounds)
    page.get_by_label("A row for").select_option("week")
    expect(page.get_by_role("heading", name="Mood by week")).to_be_visible()


def test_the_map_has_the_interval_of_estimate(client, stored):
    ranking = client.get("/api/regions", params={"topic": "housing"}).json()
    days = {name: ranking[name] for name in ("first", "last")}
    levels = mw.estimate(stored, topics="housing", by="region", **days).set_index("region")
    for row in ranking["regions"]:
        names = ["posts", "mood", "mood_low", "mood_high"]
        expected = levels.loc[row["region"], names].tolist()
        assert [row[name] for name in names] == pytest.approx(expected, abs=1e-3)
    assert len(ranking["regions"]) == 3


def test_a_release_asks_about_provisional_days_and_shows_the_checked_level(page, address, stored):
    sample = mw.export_posts(stored, sample=200, topics="housing")
    labels = sample.assign(label=sample[["negative", "neutral", "positive"]].idxmax(axis=1))
    corrected = mw.validate(labels, stored, topics="housing", save=True)["corrected"][0]
    page.goto(f"{address}/#/topic?topic=housing")
    expect(page.get_by_text(f"is corrected to {signed(corrected)}")).to_be_visible()
    page.goto(f"{address}/#/releases?topic=housing")
    page.get_by_role("button", name="Freeze a release").click()
    expect(page.get_by_role("alert")).to_contain_text("an alert and no verdict")
    page.errors.clear()  # The browser logs the refusal.
    page.get_by_label("Publish provisional days too").check()
    page.get_by_role("button", name="Freeze a release").click()
    expect(page.get_by_role("link", name="validation.csv")).to_be_visible()
    expect(page.get_by_role("region", name="Peaks")).to_contain_text("Provisional")
