"""Serving behind nginx with TLS, set up as the manual says."""

import re
import ssl
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect
from stack.fixtures import or_skip
from stack.servers import Process, free_port, program
from web.pages import card, settled
from web.story import VIRAL_DAY

from moodwatch.config.web import Web
from moodwatch.services.web.server import serve

TOKEN = "correct horse battery staple"
NAME = "mood.localhost"  # Chromium sends it to loopback, and the server takes it for any name.
MANUAL = Path(__file__).parents[2] / "docs/dashboard.md"
SETTINGS = """
daemon off; master_process off; pid pid; error_log stderr;
events {{}}
http {{
  access_log off; client_body_temp_path .; proxy_temp_path .;
  fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate {certificate}; ssl_certificate_key {certificate};
    {location}
  }}
}}
"""


@pytest.fixture
def proxy_port(stored, certificate, tmp_path):
    with or_skip():
        command = [program("nginx"), "-p", tmp_path, "-e", "stderr", "-c", "nginx.conf"]
    location = re.search(r"```nginx\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    port, web = free_port(), Web(port=0, token=TOKEN, allowed_hosts=(NAME,))
    with serve(stored.replace(web=web)) as address:
        location = location.replace("http://127.0.0.1:8000", address)
        settings = SETTINGS.format(port=port, certificate=certificate, location=location)
        (tmp_path / "nginx.conf").write_text(settings)
        with Process(tmp_path, command, port):
            yield port


def test_a_browser_signs_in_records_a_verdict_and_gets_events(browser, proxy_port):
    with browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.goto(f"https://{NAME}:{proxy_port}/mood/#/day?topic=housing&day={VIRAL_DAY}")
        page.get_by_label("token").fill(TOKEN)
        # A page names a revision only once an event has come through the proxy.
        with page.expect_request(lambda request: "moodwatch-revision" in request.headers):
            page.keyboard.press("Enter")
        settled(page)
        assert [cookie["secure"] for cookie in context.cookies()] == [True]
        page.get_by_label("Impute").check()
        page.get_by_label("Your name").fill("On call")
        page.get_by_label("Why", exact=True).fill("Copies")
        page.get_by_role("button", name="Record the verdict").click()
        expect(card(page, "Decided so far")).to_contain_text("Copies")


def test_only_the_allowed_name_is_answered_and_only_with_the_token(proxy_port, certificate):
    trusted = ssl.create_default_context(cafile=certificate)
    with httpx.Client(verify=trusted, timeout=None, trust_env=False) as client:
        statuses = [
            client.get(
                f"https://127.0.0.1:{proxy_port}/mood/api/status",
                headers={"Host": host, "Authorization": f"Bearer {token}"},
            ).status_code
            for host, token in ((NAME, TOKEN), (NAME, "wrong"), ("other.example", TOKEN))
        ]
    assert statuses == [200, 401, 403]
