import json
import shutil
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from alerts.days import (
    archive,
)
from samples import write_posts

import moodwatch as mw


@pytest.fixture
def run(tmp_path, config):
    return lambda posts, config=config: mw.run(write_posts(tmp_path / "posts.csv", posts), config)


@pytest.fixture(scope="session")
def _built(tmp_path_factory):
    @cache
    def build(event):
        folder = tmp_path_factory.mktemp("alerts")
        config = mw.Config(data=str(folder / "data"), lang="en")
        mw.run(write_posts(folder / "posts.csv", archive(event)), config)
        return config.data

    return build


@pytest.fixture
def planted(_built, config):
    """Fills the test's store with `archive(event)`, which is run only once."""
    return lambda event: shutil.copytree(_built(event), config.data)


@pytest.fixture
def webhook():
    """A receiver that fails while its `failures` last."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.failures -= 1
            server.received += [(self.path, body)] * (server.failures < 0)
            self.send_response(200 if server.failures < 0 else 503)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.failures, server.received = 0, []
        server.url = f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
