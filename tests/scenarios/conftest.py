import time

import pytest
from scenarios import runners

from moodwatch.sources.live import folder, pump
from moodwatch.streaming import clock


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(pump, "BEAT_S", 0.05)
    monkeypatch.setattr(folder, "POLL_S", 0.05)
    monkeypatch.setattr(clock, "PAUSE_S", 0)
    monkeypatch.setattr(clock, "REPLAY_PAUSE_S", 0)


@pytest.fixture
def config(config):
    """In a zone where it is now between three and four in the afternoon."""
    ahead = (15 - time.gmtime().tm_hour + 11) % 24 - 11
    return config.replace(topics={"all": "*"}, timezone=f"Etc/GMT{-ahead:+d}", min_posts=20)


@pytest.fixture
def runner(request, config, tmp_path):
    """The runner that the test is parametrised with, such as `Pipe` or `Ingest on Kafka`."""
    name, _, broker = request.param.partition(" on ")
    if not broker:
        yield getattr(runners, name)(config, tmp_path / "inbox")
        return
    from scenarios import brokers

    if broker == "Kafka":
        cluster = brokers.KafkaCluster(config, *map(request.getfixturevalue, ("kafka", "redis")))
    else:
        cluster = brokers.MemoryCluster(config)
    with cluster:
        yield getattr(runners, name)(cluster, tmp_path / "inbox")


@pytest.fixture
def reference(config, tmp_path):
    """`run`, on a store of its own."""
    return runners.Run(config.replace(data=str(tmp_path / "reference")), tmp_path / "files")
