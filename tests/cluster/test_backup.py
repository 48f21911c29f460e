"""The cluster's backup procedure of docs/recovery.md."""

import shutil

from samples import make_posts, write_posts
from stack.deployment import Deployment, assert_same_results

import moodwatch as mw


def test_a_restored_cluster_catches_up_from_kafka(tmp_path, kafka, redis, working):
    files = [write_posts(tmp_path / f"{n}.csv", make_posts(400, seed=n)) for n in range(2)]
    with Deployment(tmp_path / "cluster", kafka, redis, partitions=2) as cluster:
        archive = cluster.config.data_path / "archive"
        with working(cluster, []):
            mw.ingest(files[0], cluster.config)
            cluster.drain()  # The posts still wait in Redis.
            mw.backup(tmp_path / "backup", cluster.config)
            mw.ingest(files[1], cluster.config)
            cluster.finish()

        shutil.rmtree(archive)
        shutil.copytree(tmp_path / "backup/archive", archive)
        cluster.workspace.archive.store.backend.clear(spared="")
        assert mw.rebuild(cluster.config).posts == cluster.account.kept == 400
        with working(cluster, []):
            cluster.finish()
        embedded, account = cluster.embedded(files)
        assert cluster.account == account
        assert_same_results(embedded, cluster.config)
