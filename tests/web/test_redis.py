"""The dashboard over the cluster's store. Kafka is not contacted."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import httpx
import pytest
from playwright.sync_api import expect
from web.pages import card, figure, visit
from web.story import VIRAL_DAY

from moodwatch.analyses.attitudes.settings import Attitudes
from moodwatch.config.cluster import Cluster
from moodwatch.services.job_table import job_table
from moodwatch.services.web.server import serve
from moodwatch.storage.redis import RedisStore
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.jobs import run_job


@pytest.fixture
def shared(stored, redis, tmp_path):
    """The embedded store's entries are copied over, so any difference is the back end's."""
    with closing(sqlite3.connect(stored.data_path / "store.sqlite")) as database:
        rows = database.execute("SELECT collection, key, value FROM entries").fetchall()
    cluster = Cluster(kafka="127.0.0.1:1", redis=redis.url, prefix=tmp_path.name)
    with closing(RedisStore(cluster)) as store:
        store.apply(Change(put={(name, key): value for name, key, value in rows}))
    return stored.replace(cluster=cluster)


@pytest.fixture
def servers(shared):
    """Clients of two servers on the one store."""
    with (
        serve(shared) as first,
        serve(shared) as second,
        httpx.Client(base_url=first, timeout=None, trust_env=False) as one,
        httpx.Client(base_url=second, timeout=None, trust_env=False) as other,
    ):
        yield one, other


def test_redis_serves_the_same_answers(client, servers):
    query = {"topic": "housing", "day": str(VIRAL_DAY)}
    for path in ("overview", "series", "regions", "alerts", "releases/1", "explanation"):
        embedded, shared = (
            server.get(f"/api/{path}", params=query).raise_for_status().json()
            for server in (client, servers[0])
        )
        assert shared == embedded


def test_two_verdicts_at_once_are_both_recorded_and_both_take_effect(servers):
    days, together = ["2024-04-10", "2024-04-11"], Barrier(2)

    def exclude(server, day):
        chosen = {"topic": "housing", "day": day}
        examples = server.get("/api/explanation", params=chosen).json()["examples"]
        verdict = chosen | {"action": "exclude", "texts": [post["text_key"] for post in examples]}
        _, after = server.post("/api/verdicts/preview", json=verdict).raise_for_status().json()
        together.wait()
        answer = server.post("/api/verdicts", json=verdict | {"who": day, "why": "Copies"})
        return answer.raise_for_status().json()["number"], after["posts"]

    def posts(server):
        query = {"topic": "housing", "first": days[0], "last": days[1]}
        return tuple(day["posts"] for day in server.get("/api/series", params=query).json()["days"])

    before = posts(servers[0])
    with ThreadPoolExecutor(2) as pool:
        numbers, previewed = zip(*pool.map(exclude, servers, days), strict=True)
    assert sorted(numbers) == [1, 2]
    assert posts(servers[0]) == posts(servers[1]) == previewed
    assert all(after < earlier for after, earlier in zip(previewed, before, strict=True))


def test_a_verdict_and_a_saved_query_show_on_another_servers_page(page, servers):
    here, there = (str(server.base_url) for server in servers)
    with page.context.new_page() as other:
        visit(other, f"{there}/#/topic?topic=housing&from={VIRAL_DAY}&to={VIRAL_DAY}")
        before = figure(other, "Posts").inner_text()
        visit(page, f"{here}/#/day?topic=housing&day={VIRAL_DAY}")
        page.get_by_label("Exclude posts").check()
        page.get_by_label("Your name").fill("On call")
        page.get_by_label("Why", exact=True).fill("Copies")
        page.get_by_role("button", name="Record the verdict").click()
        expect(card(other, "Latest days")).to_contain_text("Excluded")
        expect(figure(other, "Posts")).not_to_have_text(before)

        page.goto(f"{here}/#/queries?topic=travel&query=trains")
        page.get_by_role("button", name="Save as a new topic").click()
        expect(page.get_by_role("link", name="Open travel")).to_be_visible()
        expect(other.get_by_role("combobox", name="Topic")).to_contain_text("travel")
    page.goto("about:blank")


def test_a_periodic_refit_changes_the_labels_with_the_figures(page, servers, shared):
    visit(page, f"{servers[0].base_url}/#/attitudes?topic=green")
    expect(figure(page, "Positive side")).to_have_text("pass")
    swapped = Attitudes(topics={"green": {"power": ["green energy"], "pass": ["green pass"]}})
    with open_workspace(config := shared.replace(attitudes=swapped)) as workspace:
        run_job(workspace, next(job for job in job_table(config) if job.name == "attitudes"))
    expect(figure(page, "Positive side")).to_have_text("power")
    expect(card(page, "Tendency over time")).to_contain_text("Above zero leans to power")
    page.goto("about:blank")
