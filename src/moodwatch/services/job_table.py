"""The jobs that `watch` and `worker` run."""

import time

from moodwatch import analyses
from moodwatch.alerts.bursts.monitor import Monitor
from moodwatch.alerts.delivery import deliver
from moodwatch.alerts.monitor import check, check_feeds
from moodwatch.config import Config
from moodwatch.services.rebuild import checkpoint_or_catch_up
from moodwatch.storage import rejected_rows
from moodwatch.storage.archive import FILE_POSTS
from moodwatch.streaming import erasure, retention
from moodwatch.streaming.jobs import Job
from moodwatch.streaming.settle import settle

_MINUTE, _HOUR = 60, 3600
_FLUSH_AGE_S = 10 * _MINUTE


def job_table(config: Config) -> list[Job]:
    """The jobs for these settings, in the order in which they should run when due together."""
    return [
        Job(
            "flush",
            5,
            lambda workspace, _: workspace.archive.flush(
                min_posts=FILE_POSTS, max_age_s=_FLUSH_AGE_S
            ),
        ),
        Job(
            "checkpoint",
            5,
            lambda workspace, _: checkpoint_or_catch_up(workspace),
            lane="checkpoint",
        ),
        Job(
            "erase",
            10,
            lambda workspace, _: erasure.erase_when_due(workspace, analyses.forget),
            at_stop=True,
        ),
        Job("close-days", 10, lambda workspace, _: settle(workspace)),
        Job("stories", 3, Monitor(), lane="stories"),
        Job("detect", 10, lambda workspace, _: check(workspace)),
        Job("outages", 30, lambda workspace, _: check_feeds(workspace, time.time())),
        Job("deliver", 2, lambda workspace, _: deliver(workspace, time.time()), lane="delivery"),
        Job("compact", 10 * _MINUTE, lambda workspace, _: workspace.archive.compact(time.time())),
        Job("retention", _HOUR, lambda workspace, _: retention.retire(workspace)),
        Job(
            "expire-rejected",
            _HOUR,
            lambda workspace, _: rejected_rows.expire_raw_rows(workspace.store, time.time()),
        ),
        *analyses.jobs(config),
    ]
