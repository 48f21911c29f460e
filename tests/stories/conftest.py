import pytest
from stories.chatter import save

import moodwatch


@pytest.fixture
def replay(config, tmp_path):
    """Runs lists of posts as one more file, and gives the stories and the standing bursts."""

    def run(*lists, settings=config):
        moodwatch.run([save(tmp_path / f"{len(list(tmp_path.iterdir()))}.csv", *lists)], settings)
        alerts = moodwatch.export_alerts(settings)
        bursts = alerts.query("topic.notna() and rule != 'daily' and state != 'withdrawn'")
        return moodwatch.export_stories(settings), bursts

    return run
