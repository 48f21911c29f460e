"""The backup procedure of docs/cluster.md."""

import shutil

from redis import Redis
from samples import make_posts, write_posts
from stack.deployment import Deployment, assert_same_results
from stack.fixtures import or_skip
from stack.servers import RedisServer

from moodwatch.services.cluster import ingest


def test_a_restored_cluster_catches_up_from_kafka(tmp_path, kafka, working):
    files = [write_posts(tmp_path / f"{n}.csv", make_posts(400, seed=n)) for n in range(2)]
    with (
        or_skip(),
        RedisServer(tmp_path / "redis") as redis,
        Deployment(tmp_path / "cluster", kafka, redis, partitions=2) as cluster,
    ):
        kept = [redis.folder / "appendonlydir", cluster.config.data_path / "archive"]

        def send(file):
            ingest(file, cluster.config)
            with working(cluster, []):
                cluster.finish()

        send(files[0])
        with Redis.from_url(redis.url) as client:
            client.shutdown()
        redis.child.wait()
        for folder in kept:
            shutil.copytree(folder, tmp_path / "backup" / folder.name)
        redis.start().ready()
        send(files[1])

        redis.kill()
        for folder in kept:
            shutil.rmtree(folder)
            shutil.copytree(tmp_path / "backup" / folder.name, folder)
        redis.start().ready()
        assert cluster.account.kept == 400
        with working(cluster, []):
            cluster.finish()
        embedded, account = cluster.embedded(files)
        assert cluster.account == account
        assert_same_results(embedded, cluster.config)
