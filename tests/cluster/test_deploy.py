"""docker-compose.yml, and the monitoring in deploy/."""

import json
import os
import re
import secrets
import subprocess
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import quote

import pytest
import yaml
from samples import make_posts, write_posts
from stack.fixtures import or_skip
from stack.local import LocalStack
from stack.servers import ROOT, get, program, wait_for

from moodwatch import Config
from moodwatch.storage.alerts import ALERTS, Alert
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import open_workspace

RULES = yaml.safe_load((ROOT / "deploy/prometheus/rules.yml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboards/moodwatch.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]


def tool(name, *arguments, **environment):
    with or_skip():
        command = [program(name), *arguments]
    environment = {"PATH": os.environ["PATH"], **environment}
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def test_each_rule_has_a_firing_and_a_quiet_case_that_pass():
    result = tool("promtool", "test", "rules", "deploy/prometheus/rules.test.yml")
    assert result.returncode == 0, result.stdout + result.stderr
    tests = yaml.safe_load((ROOT / "deploy/prometheus/rules.test.yml").read_text())["tests"]
    cases = {
        (case["alertname"], bool(case["exp_alerts"]))
        for t in tests
        for case in t["alert_rule_test"]
    }
    assert cases == {(rule["alert"], fires) for rule in RULES for fires in (True, False)}


def test_compose_is_valid_and_closed():
    assert "missing a value" in tool("docker-compose", "config").stderr
    given = dict.fromkeys(["MOODWATCH_KEY", "MOODWATCH_TOKEN", "GRAFANA_PASSWORD"], "x" * 16)
    result = tool("docker-compose", "config", **given)
    assert result.returncode == 0, result.stderr
    for service in yaml.safe_load(result.stdout)["services"].values():
        assert "build" in service or re.search(r":v?\d+\.\d+\.\d+", service["image"])
        assert service["user"] not in ("0", "root")
        assert service["healthcheck"]["test"]
        assert any(volume["type"] == "volume" for volume in service["volumes"])
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.alerts += json.loads(self.rfile.read(int(self.headers["Content-Length"])))[
                "alerts"
            ]
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.alerts = []
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_services_of_compose_take_a_file_to_prometheus_and_an_alert_to_a_person(
    tmp_path, kafka, webhook
):
    hook = f"\n    webhook_configs: [{{url: 'http://127.0.0.1:{webhook.server_port}'}}]"

    def edit(name, text):
        return {
            "moodwatch.toml": text + f'prefix = "t{secrets.token_hex(4)}."\n',
            "prometheus.yml": text.replace("15s", "1s"),
            "alertmanager.yml": text.replace("name: analysts", f"name: analysts{hook}").replace(
                "route:\n", "route:\n  group_wait: 0s\n"
            ),
        }[name]

    def query(expression):
        status, body = get(stack.ports["prometheus"], f"/api/v1/query?query={quote(expression)}")
        assert status == 200, body
        return [float(sample["value"][1]) for sample in json.loads(body)["data"]["result"]]

    with or_skip(), LocalStack(tmp_path, ports={}, kafka=kafka, edit=edit) as stack:
        write_posts(tmp_path / "posts.csv", make_posts(600)).rename(stack.inbox / "posts.csv")
        wait_for(lambda: query('moodwatch_rows_total{outcome="kept"}') == [600] * 4, "4 targets")
        assert get(stack.ports["ingest"], "/metrics")[0] == 401
        # These posts are old, so nothing is recent.
        for expression in (expr for expr in QUERIES if "recent" not in expr):
            wait_for(lambda: query(expression), expression)  # noqa: B023

        page = get(stack.ports["web"], "/metrics", {"Authorization": f"Bearer {stack.token}"})[1]
        used = set(
            re.findall(r"moodwatch_\w+", " ".join([*QUERIES, *(rule["expr"] for rule in RULES)]))
        )
        used -= {"moodwatch_latency_seconds_bucket"}
        assert used <= set(re.findall(r"^# TYPE (\w+)", page, re.MULTILINE))
        with or_skip():
            subprocess.run(
                [program("promtool"), "check", "metrics"], input=page.encode(), check=True
            )

        day = datetime.now(UTC).date()
        alert = Alert(
            topic="a", region="all", measure="mood", days=(day,), peak=day, announced=True
        )
        with open_workspace(Config.load(stack.config)) as workspace:
            workspace.store.apply(ALERTS.put(Change(), f"{day}-test", alert))
        labels = wait_for(lambda: webhook.alerts, "Alertmanager")[0]["labels"]
        assert (labels["alertname"], labels["topic"]) == ("MoodwatchAnomaly", "a")
    assert [process.child.returncode for process in stack.processes.values()] == [0] * 6
