"""Each page's shell and Python examples run, in order, on invented files and local servers."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from fake_services import jetstream
from manual.inputs import CASES, POSTS, write_inputs
from manual.pages import PAGES, blocks
from stack.deployment import Deployment
from stack.fixtures import or_skip
from stack.servers import Process, free_port, program, wait_for

import moodwatch

# CI has run these on its way here.
_SET_UP = re.compile(r"(make|pip) ")
_SERVERS = re.compile(r"moodwatch (demo|serve|watch bluesky|worker)\b")
_WITH_EXAMPLES = [page for page in PAGES if {"sh", "python"} & dict(blocks(page)).keys()]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """The files, and the store that most pages take for granted."""
    write_inputs(folder := tmp_path_factory.mktemp("manual"))
    topics = {"all": "*", "housing": "rent", "boris": "boris", "nhs": "nhs"}
    moodwatch.run(POSTS, moodwatch.Config(data=str(folder / "moodwatch-data"), topics=topics))
    shutil.copytree(folder / "moodwatch-data", folder / "study")
    return folder


class Shell(ExitStack):
    """Runs lines as typed, but that servers get a free port on loopback, and feeds a local one."""

    def __init__(self, folder, feed):
        super().__init__()
        self.folder, self.feed = folder, feed
        self.running = self.enter_context(ExitStack())

    def run(self, block):
        """Each block has a shell of its own."""
        self.env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "no_proxy": "*"}
        if block.startswith("curl "):
            self._serve("moodwatch serve")
        for line in filter(None, block.replace("\\\n", " ").splitlines()):
            line = re.sub(r"\s+# .*", "", line)
            line = line.replace("my-collector", "cat posts.csv").replace("=...", "=" + "k" * 32)
            if line.startswith("export "):
                name = line.split()[1].partition("=")[0]
                self.env[name] = self._bash(f'{line}; printf %s "${name}"')
            elif _SERVERS.match(line):
                self._serve(line.removesuffix(" &").replace("0.0.0.0", "127.0.0.1"))
            elif line.startswith("curl "):
                with or_skip():
                    program("curl")
                local = re.sub(r"//[\w.]+:8000", f"//127.0.0.1:{self.port}", line)
                assert self._bash(f"{local} --fail --silent").startswith(("{", "[", "# HELP"))
            elif not _SET_UP.match(line):
                self._bash(line)

    def _bash(self, line):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", line],
            env=os.environ | self.env,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, f"{line}\n{done.stderr}"
        return done.stdout

    def _serve(self, line):
        self.running.close()
        self.port, is_live = free_port(), "bluesky" in line
        line = f"exec {line} --port {self.port}" + f" --url {self.feed.url}/subscribe" * is_live
        command = ["bash", "-c", f"cd '{self.folder}' && {line}"]
        server = Process(self.folder / str(self.port), command, self.port, self.env, "/healthz")
        self.running.enter_context(server)
        if is_live:
            wait_for(lambda: self.feed.requests, "the subscription")
            self.running.close()


@pytest.mark.parametrize("page", _WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, prepared, tmp_path, monkeypatch, request):
    if page.name == "words.md":
        pytest.importorskip("gensim")
    monkeypatch.chdir(folder := shutil.copytree(prepared, tmp_path / "here"))
    if page.name in ("attitudes.md", "first-archive.md", "cluster.md"):
        shutil.rmtree("moodwatch-data")  # These begin with none.
        shutil.rmtree("study")
    with jetstream() as feed, Shell(folder, feed) as shell:
        if page.name == "cluster.md":
            monkeypatch.setenv("MOODWATCH_KEY", "k" * 32)
            servers = map(request.getfixturevalue, ["kafka", "redis"])
            shell.enter_context(Deployment(folder, *servers, partitions=2))
        names = {
            "moodwatch": moodwatch,
            "config": moodwatch.Config(),
            "frame": POSTS[::7],
            "cases": CASES,
        }
        for kind, text in blocks(page):
            if kind == "toml" and page.name == "configuration.md":
                Path("moodwatch.toml").write_text(text)
            elif kind == "sh":
                shell.run(text)
            elif kind == "python":
                exec(text.replace('"bluesky"', '"collected"'), names)
