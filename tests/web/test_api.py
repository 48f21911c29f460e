import io
from base64 import b64encode
from datetime import date

import polars as pl
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance
from stack.servers import wait_for
from web.story import COPIES, DAYS, MISSING_DAY, VIRAL_DAY, VIRAL_TEXT

import moodwatch
from moodwatch.services import preview
from moodwatch.storage.checkpoints import Checkpoints
from moodwatch.storage.sqlite import SqliteStore
from moodwatch.storage.workspace import archive_files


def get(client, path, **query):
    return client.get(f"/api/{path}", params=query).raise_for_status().json()


def post(client, path, **body):
    return client.post(f"/api/{path}", json=body).raise_for_status().json()


def days_of(client, topic="housing", **query):
    return {row["day"]: row for row in get(client, "series", topic=topic, **query)["days"]}


def test_the_series_is_the_export_and_a_gap_is_null(client, stored):
    days = days_of(client)
    exported = moodwatch.export_index(stored, topics=["housing"], regions=["all"])
    assert len(days) == DAYS
    for column in ("posts", "mood", "mood_low", "mood_7d"):
        known = [row[column] for row in days.values() if row[column] is not None]
        assert known == pytest.approx(exported[column].dropna().tolist(), rel=1e-5)
    gap = days[str(MISSING_DAY)]
    assert (gap["status"], gap["posts"], gap["mood"]) == ("missing", None, None)


def test_the_other_views_agree_with_the_series(client):
    day = str(VIRAL_DAY)
    total, north = days_of(client)[day], days_of(client, region="North")[day]
    assert (
        sum(it["posts"] for it in get(client, "hours", topic="housing", day=day)) == total["posts"]
    )
    assert get(client, "overview")[0]["days"][-5]["mood"] == total["mood"]
    lines = get(client, "compare", topic="housing", region=["all", "North"], first=day, last=day)
    assert [it["days"][0]["mood"] for it in lines] == [total["mood"], north["mood"]]


def test_a_region_is_the_weighted_mean_of_its_days_or_has_no_figure(client):
    ranking = get(client, "regions", topic="housing")
    days = days_of(client, region="North", first=ranking["first"]).values()
    mean = sum(day["mood"] * day["weight"] for day in days) / sum(day["weight"] for day in days)
    north = next(it for it in ranking["regions"] if it["region"] == "North")
    assert north["mood_low"] < north["mood"] == pytest.approx(mean, abs=1e-3)
    thin = get(client, "regions", topic="housing", first="2024-03-01", last="2024-03-01")
    assert {it["mood"] for it in thin["regions"]} == {None}


def test_a_verdict_does_what_its_preview_said_and_can_be_undone(client):
    day = str(VIRAL_DAY)
    before, found = days_of(client)[day], get(client, "explanation", topic="housing", day=day)
    assert (found["copied_text"], found["top_text"]["posts"]) == (VIRAL_TEXT, COPIES)
    verdict = {"topic": "housing", "day": day, "action": "exclude"}
    verdict["texts"] = found["top_text"]["members"]
    now, after = post(client, "verdicts/preview", **verdict)
    assert days_of(client)[day] == before
    assert (now["mood"], after["posts"]) == (before["mood"], before["posts"] - COPIES)

    number = post(client, "verdicts", **verdict, who="A", why="Copies")["number"]
    assert days_of(client)[day]["mood"] == after["mood"]
    assert not any(it["open"] for it in get(client, "alerts", topic="housing"))
    post(client, "verdicts/undo", number=number, who="A", why="On second thoughts")
    assert days_of(client)[day] == before
    assert [it["action"] for it in get(client, "verdicts")] == ["undo", "exclude"]


def test_a_saved_query_gives_the_series_that_its_preview_showed(client):
    before, topic = days_of(client), {"name": "housing", "query": "(rent NOT #rent) OR trains"}
    trial = post(client, "topics/preview", **topic)
    assert days_of(client) == before
    assert trial["kept"] + trial["lost"] == sum(it["posts"] or 0 for it in before.values())
    for change, word in (("gained", "trains"), ("lost", "#rent")):
        assert {word in it["text"] for it in trial["examples"] if it["change"] == change} == {True}

    old = get(client, "topics")
    new = post(client, "topics", **topic)
    assert [a == b for a, b in zip(old, new, strict=True)] == [False, True]
    after = days_of(client)
    assert trial["kept"] + trial["gained"] == sum(it["posts"] or 0 for it in after.values())
    for row in trial["days"]:
        for side, days in (("current", before), ("proposed", after)):
            for name in ("posts", "mood", "mood_low", "status"):
                assert row[f"{side}_{name}"] == days[row["day"]][name]


def test_a_bad_query_changes_nothing(client):
    before = get(client, "topics")
    for name, query in (("housing", "(rent"), ("<b>", "rent")):
        for path in ("topics/preview", "topics"):
            assert (
                client.post(f"/api/{path}", json={"name": name, "query": query}).status_code == 400
            )
    assert get(client, "topics") == before


def test_a_preview_of_a_large_archive_takes_its_latest_days(stored, monkeypatch):
    monkeypatch.setattr(preview, "MAX_POSTS", 1000)
    trial = moodwatch.preview_topic("new", "*", stored)
    assert 700 < trial.gained <= 1000
    assert trial.day_table["day"][-1] == date(2024, 4, 19)
    with pytest.raises(moodwatch.MoodwatchError, match=f"begin on {trial.day_table['day'][0]}"):
        moodwatch.preview_topic("new", "*", stored, first=date(2024, 3, 1))


def test_a_release_lists_its_revisions_and_serves_its_files(client):
    post(client, "verdicts", topic="housing", day=str(VIRAL_DAY), action="impute", who="A", why="B")
    assert [it["number"] for it in post(client, "releases", note="Second")] == [2, 1]
    revisions = get(client, "releases/2", topic="housing")["revisions"]
    assert {row["day"] for row in revisions if row["cause"] == "verdict"} == {str(VIRAL_DAY)}
    file = client.get("/api/releases/1/daily.csv")
    assert "release-1-daily.csv" in file.headers["content-disposition"]
    assert "imputed" not in pl.read_csv(io.BytesIO(file.content))["status"]


def test_schemathesis_finds_no_server_error(address):
    """Half of the names and days are real ones, or few requests would get past the first check."""
    real = {
        "topic": ["housing", "green"],
        "name": ["housing", "daily.csv"],
        "region": ["all", "North"],
        "word": ["rent"],
        "number": [1],
        **{
            name: ["2024-03-01", str(MISSING_DAY), str(VIRAL_DAY)]
            for name in ("day", "first", "last")
        },
    }
    schema = schemathesis.openapi.from_url(f"{address}/openapi.json")
    succeeded = set()

    @settings(max_examples=14, phases=[Phase.generate], suppress_health_check=HealthCheck)
    @given(data=st.data())
    def check(operation, data):
        mode = data.draw(st.sampled_from(schemathesis.GenerationMode))
        has_input = any(operation.iter_parameters()) or operation.body
        case = data.draw(operation.as_strategy(mode) if has_input else operation.as_strategy())
        if mode.is_positive or data.draw(st.booleans()):
            for part in (case.query, case.path_parameters, case.body):
                for name in real.keys() & part.keys() if isinstance(part, dict) else ():
                    part[name] = data.draw(st.sampled_from(real[name]))
        checks = [not_a_server_error, response_schema_conformance]
        if case.call_and_validate(checks=checks, timeout=120).status_code == 200:
            succeeded.add(operation.label)

    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in operations:
        check(operation)
    assert len(succeeded) >= 0.8 * len(operations)


def test_a_store_that_is_down_is_not_blamed_on_the_request(client, monkeypatch):
    def fail(*_):
        raise moodwatch.MoodwatchError("cannot use the store")

    assert client.get("/api/series?topic=unknown").status_code == 400
    monkeypatch.setattr(SqliteStore, "read", fail)
    statuses = [client.get(it).status_code for it in ("/api/status", "/readyz", "/healthz")]
    assert statuses == [503, 503, 200]


def test_what_a_task_stores_is_in_the_checkpoint_when_it_ends(client, stored):
    content = b64encode(b"day,cases\n2024-03-01,4\n2024-03-02,5\n").decode()
    client.post("/api/outside", json={"file": {"name": "cases.csv", "content": content}})
    wait_for(lambda: client.get("/api/status").json()["tasks"]["outside"]["state"] == "finished")
    _, saved = Checkpoints(archive_files(stored)).load()
    assert list(saved["correlate/series"]) == ["cases.csv"]
