import os
import shutil

import httpx
import pytest
from playwright.sync_api import expect
from web import chromium
from web.story import build

from moodwatch.services.web.server import serve

_PATIENCE_MS = int(os.environ.get("BROWSER_TIMEOUT_MS", 120_000))


@pytest.fixture(autouse=True)
def _no_token(monkeypatch):
    monkeypatch.delenv("MOODWATCH_TOKEN", raising=False)


@pytest.fixture(scope="session")
def _built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("web"))


@pytest.fixture
def stored(_built, tmp_path):
    """The settings of a filled store that the test may change."""
    return _built.replace(data=str(shutil.copytree(_built.data, tmp_path / "copy")))


@pytest.fixture
def address(stored):
    with serve(stored) as address:
        yield address


@pytest.fixture
def client(address):
    with httpx.Client(base_url=address, timeout=None, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    if chromium.PATH is None:
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=_PATIENCE_MS)
    with chromium.launched() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page on which any console error fails the test, unless the test takes it off `errors`."""
    with browser.new_context(viewport={"width": 1300, "height": 900}) as context:
        context.set_default_timeout(_PATIENCE_MS)
        page = context.new_page()
        page.errors = []
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("console", lambda it: it.type == "error" and page.errors.append(it.text))
        page.on("dialog", lambda dialog: (page.errors.append("a script ran"), dialog.dismiss()))
        yield page
        assert page.errors == []
