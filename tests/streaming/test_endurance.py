"""Trouble around the store gives the right result or one clear line, and loses nothing."""

import os
import re
import resource
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest
from pandas.testing import assert_frame_equal
from samples import make_posts, write_posts

import moodwatch as mw
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.jobs import Job, due, run_job


@pytest.fixture
def stored(tmp_path, config):
    """A store with one file in it, another file, and the index before and after that one."""
    first = write_posts(tmp_path / "first.csv", make_posts(100))
    second = write_posts(tmp_path / "second.csv", make_posts(8000, seed=1))
    mw.run(first, config)
    whole = config.replace(data=str(tmp_path / "whole"))
    mw.run([first, second], whole)
    return second, mw.export_index(config), mw.export_index(whole)


def failed_run(config, file, *launcher, **options):
    command = [
        sys.executable,
        "-m",
        "moodwatch",
        "run",
        file,
        "--data",
        config.data,
        "--lang",
        "en",
    ]
    result = subprocess.run([*launcher, *command], capture_output=True, text=True, **options)
    assert result.returncode == 1
    (line,) = (
        line for line in result.stderr.splitlines() if not re.match("Reading|.*: Columns: ", line)
    )
    return line


def test_a_full_disk(config, stored):
    file, before, after = stored

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    assert "cannot use the store" in failed_run(config, file, preexec_fn=fill_disk)
    assert_frame_equal(mw.export_index(config), before)
    mw.run(file, config)
    assert_frame_equal(mw.export_index(config), after)


def test_a_read_only_directory(config, stored):
    file, before, after = stored
    # Root ignores permissions unless it gives that up.
    launcher = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    subprocess.check_call(["chmod", "-R", "a-w", config.data])
    assert "Permission denied" in failed_run(config, file, *launcher)
    subprocess.check_call(["chmod", "-R", "u+w", config.data])
    assert_frame_equal(mw.export_index(config), before)
    mw.run(file, config)
    assert_frame_equal(mw.export_index(config), after)


def test_a_backup_taken_while_collecting_carries_on(tmp_path, config, stored, cli):
    file, before, after = stored
    posts = mw.export_posts(config)
    (tmp_path / "copy.part/archive").mkdir(parents=True)  # As a killed backup leaves it.
    with open_workspace(config, collecting=True):
        cli("backup", tmp_path / "copy")
    assert "exists already" in cli("backup", tmp_path / "copy", ok=False).stderr
    shutil.rmtree(config.data)
    restored = config.replace(data=str(tmp_path / "copy"))
    assert_frame_equal(mw.export_index(restored), before)
    assert_frame_equal(mw.export_posts(restored), posts)
    mw.run(file, restored)
    assert_frame_equal(mw.export_index(restored), after)


@pytest.mark.parametrize(("day", "hours"), [("2024-03-31", 23), ("2024-10-27", 25)])
def test_the_days_on_which_clocks_change(tmp_path, config, day, hours):
    start = datetime.fromisoformat(day).replace(tzinfo=UTC) - timedelta(2)
    times = (start + timedelta(minutes=15 * step) for step in range(5 * 96))
    file = write_posts(tmp_path / "a.csv", [{"time": it, "text": "hello"} for it in times])
    days = mw.run(file, config.replace(timezone="Europe/Rome")).table
    assert days[1:4].select("posts", "status").rows() == [(96, "ok"), (4 * hours, "ok"), (96, "ok")]
    with open_workspace(config) as workspace:
        by_hour = Figures(workspace.store).hourly("all", days["day"][2], days["day"][2])
    assert dict(by_hour["hour", "posts"].rows()).get(2, 0) == 4 * (hours - 23)


def test_a_clock_that_is_set_back_stops_no_job(config):
    job = Job("hourly", 3600, lambda workspace, part: None)
    with open_workspace(config, collecting=True) as workspace:
        run_job(workspace, job)
        waits = [due(workspace.store, [job], time.time() + shift) for shift in (60, 4000, -86400)]
    assert waits == [[], [job], [job]]
