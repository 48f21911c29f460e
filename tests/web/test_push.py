"""The stream of events, the answers that pages share, and work that is started from a page."""

import json
from base64 import b64encode
from contextlib import ExitStack
from itertools import accumulate, count
from threading import Event

import httpx
import pytest
from pydantic import ValidationError
from stack.servers import wait_for

from moodwatch import MoodwatchError
from moodwatch.config.web import Web
from moodwatch.interface.site import Site
from moodwatch.interface.tasks import Task, Tasks, Upload
from moodwatch.services.web.pacing import Pacing
from moodwatch.services.web.push import REVISION_HEADER
from moodwatch.services.web.server import serve, serving_probes
from moodwatch.storage.workspace import open_workspace

TOKEN = "correct horse battery staple"


def events(response):
    return (json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line)


def test_pages_share_any_answer_that_is_no_older_than_their_revision(client, monkeypatch):
    reads, figures = [], Site.figures
    monkeypatch.setattr(Site, "figures", lambda site: reads.append(1) or figures(site))
    with client.stream("GET", "/api/events") as response:
        stream = events(response)
        first = {REVISION_HEADER: str(next(stream)["revision"])}
        before = len(reads)
        answers = {client.get("/api/overview", headers=first).text for _ in range(20)}
        assert len(answers) == 1
        assert len(reads) - before < 20
        assert len(client.get("/api/topics", headers=first).json()) == 2

        client.post("/api/topics", json={"name": "travel", "query": "trains"}).raise_for_status()
        assert len(client.get("/api/topics").json()) == 3
        event = next(event for event in stream if "travel" in event["status"]["topics"])
        later = {REVISION_HEADER: str(event["revision"])}
        counts = [len(client.get("/api/topics", headers=at).json()) for at in (first, later, first)]
        assert counts == [2, 3, 3]


@pytest.mark.parametrize(
    ("arrivals", "shown"),
    [
        ([100] * 5, [0, 1, 2, 3, 4]),
        ([0, 50_000, 0], [0, 1, 2]),
        ([20_000] * 12 + [0], [0, 1, 9, 12]),
    ],
    ids=["a feed", "one large file", "a backlog"],
)
def test_pages_wait_only_during_a_backlog_and_for_eight_seconds_at_most(arrivals, shown):
    pacing, kept = Pacing(count().__next__), enumerate(accumulate(arrivals))
    assert [second for second, posts in kept if not pacing.must_wait(posts)] == shown


@pytest.mark.parametrize(("requests", "waits"), [(6, []), (50, [2, 3, 4, 5, 6, 7])])
def test_a_crowd_of_requests_is_followed_by_a_rest(requests, waits):
    now = 0
    pacing = Pacing(lambda: now)
    with ExitStack() as stack:
        for _ in range(requests):
            stack.enter_context(pacing.answering())
        now = 2
    waited = []
    while now < 10:
        waited += [now] * pacing.must_wait(0)
        now += 1
    assert waited == waits


def test_the_stream_and_shared_answers_need_the_token(stored):
    right = {"Authorization": f"Bearer {TOKEN}"}
    with (
        serve(stored.replace(web=Web(port=0, token=TOKEN))) as address,
        httpx.Client(base_url=address, timeout=None, trust_env=False) as client,
        client.stream("GET", "/api/events", headers=right) as response,
    ):
        stream = events(response)
        shared = {REVISION_HEADER: str(next(stream)["revision"])}
        assert client.get("/api/overview", headers=shared | right).status_code == 200
        for path in ("/api/overview", "/api/events"):
            assert client.get(path, headers=shared).status_code == 401


def test_a_worker_serves_its_probes_and_no_dashboard(stored, caplog):
    troubles = ["waiting for Kafka"]
    caplog.set_level("INFO")
    web = Web(port=0, token=TOKEN)
    with open_workspace(stored) as workspace, serving_probes(workspace, web, troubles.pop):
        address = caplog.records[-1].args[0]
        with httpx.Client(base_url=address, timeout=None, trust_env=False) as client:
            paths = ("/healthz", "/readyz", "/metrics", "/", "/api/status")
            assert [client.get(path).status_code for path in paths] == [200, 503, 401, 404, 404]
            troubles.append(None)
            assert client.get("/readyz").status_code == 200
            metrics = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
            assert "moodwatch_mood{" in metrics.text


def test_a_task_reports_progress_and_is_not_started_twice():
    tasks, may_end = Tasks(), Event()

    def work(progress):
        progress("Fitting", 1, 4)
        may_end.wait()
        return "Fitted."

    tasks.start("fit", work)
    wait_for(lambda: tasks.latest["fit"] == Task("running", "Fitting", 0.25))
    with pytest.raises(MoodwatchError, match="already running"):
        tasks.start("fit", work)
    may_end.set()
    wait_for(lambda: tasks.latest["fit"] == Task("finished", "Fitted."))


@pytest.mark.parametrize(
    ("error", "message"), [(MoodwatchError("too few posts"), "too few"), (KeyError(1), "log")]
)
def test_a_task_that_fails_says_why(error, message):
    def work(_):
        raise error

    tasks = Tasks()
    tasks.start("fit", work)
    wait_for(lambda: tasks.latest["fit"].state == "failed")
    assert message in tasks.latest["fit"].message


def test_an_upload_keeps_its_bytes_and_its_name_is_no_path():
    content = b64encode("día".encode("cp1252"))
    with Upload(name="casos año.csv", content=content).as_file() as path:
        assert (path.name, path.read_bytes()) == ("casos año.csv", b"d\xeda")
    assert not path.exists()
    for name in ("../a.csv", "/a.csv", "..", "C:a.csv", ""):
        with pytest.raises(ValidationError):
            Upload(name=name, content=content)
