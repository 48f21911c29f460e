import re
import socket

import httpx
import pytest
from web.story import VIRAL_DAY

from moodwatch import MoodwatchError
from moodwatch.config.web import Web
from moodwatch.services.web.app import MAX_BODY_BYTES
from moodwatch.services.web.server import serve

TOKEN = "correct horse battery staple"
VERDICT = {"topic": "housing", "day": str(VIRAL_DAY), "action": "accept", "who": "a", "why": "b"}


@pytest.fixture
def locked(stored):
    web = Web(port=0, token=TOKEN, allowed_hosts=("mood.example",))
    with (
        serve(stored.replace(web=web)) as address,
        httpx.Client(base_url=address, timeout=None, trust_env=False) as client,
    ):
        yield client


@pytest.mark.parametrize(
    "web", [Web("0.0.0.0"), Web("::"), Web(""), Web("mood.example"), Web(allowed_hosts=("a.b",))]
)
def test_any_name_but_loopback_needs_a_token(web, monkeypatch):
    with pytest.raises(MoodwatchError, match="MOODWATCH_TOKEN"):
        web.required_token()
    monkeypatch.setenv("MOODWATCH_TOKEN", "short")
    with pytest.raises(MoodwatchError, match="16"):
        web.required_token()
    monkeypatch.setenv("MOODWATCH_TOKEN", TOKEN)
    assert web.required_token() == TOKEN


@pytest.mark.parametrize("command", ["serve", "demo"])
def test_commands_refuse_before_they_listen(cli, command, monkeypatch):
    monkeypatch.delattr(socket, "create_server")
    assert "MOODWATCH_TOKEN" in cli(command, "--host", "0.0.0.0", ok=False).output


def test_a_taken_port_gets_one_line(stored, address):
    taken = stored.replace(web=Web(port=httpx.URL(address).port))
    with pytest.raises(MoodwatchError, match="--port"), serve(taken):
        pass


def test_every_route_with_data_checks_the_token(locked):
    paths = locked.get("/openapi.json").json()["paths"]
    routes = [("get", "/metrics"), *((verb, path) for path in paths for verb in paths[path])]
    assert len(routes) > 25
    for verb, path in routes:
        for headers in ({}, {"Authorization": "Bearer no"}, {"Cookie": "moodwatch_session=no"}):
            answer = locked.request(verb, re.sub(r"\{\w+\}", "1", path), headers=headers)
            assert answer.status_code == 401, path
    right = {"Authorization": f"Bearer {TOKEN}"}
    assert "moodwatch_mood{" in locked.get("/metrics", headers=right).text
    assert [locked.get(path).status_code for path in ("/", "/healthz", "/readyz")] == [200] * 3


def test_signing_in_gives_a_cookie_that_is_not_the_token(locked):
    assert locked.post("/api/session", json={"token": "wröng"}).status_code == 401
    cookie = locked.post("/api/session", json={"token": TOKEN}).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert "horse" not in cookie
    assert locked.get("/api/status").status_code == 200


def test_only_known_host_names_are_answered(client, locked):
    def status(server, host):
        return server.get("/", headers={"Host": host}).status_code

    assert {status(client, it) for it in ("localhost:1", "[::1]:1", "127.0.0.1")} == {200}
    assert {status(client, it) for it in ("other.example", "localhost.example", "[")} == {403}
    assert (status(locked, "MOOD.example:443"), status(locked, "other.example")) == (200, 403)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Content-Type": "text/plain"},
    ],
)
def test_another_site_cannot_record_a_verdict(client, address, headers):
    assert client.post("/api/verdicts", json=VERDICT, headers=headers).is_client_error
    assert client.get("/api/verdicts").json() == []
    assert client.post("/api/verdicts", json=VERDICT, headers={"Origin": address}).is_success


def test_another_site_may_link_to_the_dashboard(client):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    policy = client.get("/", headers=link).raise_for_status().headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_sizes_and_ranges_are_bounded(client):
    huge = b" " * (MAX_BODY_BYTES + 1)
    json = {"Content-Type": "application/json"}
    assert client.post("/api/topics/preview", content=huge, headers=json).status_code == 413
    for path, message in {
        "series?topic=housing&first=2000-01-01": "at most 3,660 days",
        "series?topic=housing&first=2024-03-02&last=2024-03-01": "after the last",
        "series?topic=housing&last=0001-01-01": "'last' cannot be below 1970-01-01",
        "regions?topic=housing&first=2024-03-01": "at most 30 days",
        "compare?topic=a&topic=b&topic=c&region=x&region=y&region=z": "at most 8 series",
    }.items():
        answer = client.get(f"/api/{path}")
        assert answer.is_client_error
        assert message in answer.json()["detail"]
