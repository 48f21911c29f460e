"""`ingest`, `worker` and `doctor` as an operator runs them."""

import signal

from samples import make_posts, write_posts
from stack.deployment import assert_same_results
from stack.servers import get, wait_for

from moodwatch.services.cluster import ingest


def test_files_through_a_cluster_equal_an_embedded_run(cluster, tmp_path):
    posts = make_posts(3000)
    posts += [post | {"text": "a later edit"} for post in posts[:50]]
    posts += [posts[0] | {"time": "last week", "author": "realname"}]
    file = write_posts(tmp_path / "posts.csv", posts)
    worker = cluster.start("worker")
    sent = cluster.run("ingest", file, "--wait")
    assert "3,051 read = 3,050 sent + 1 rejected" in sent.stderr
    assert "3,051 read = 3,000 kept + 0 filtered + 50 repeated + 1 rejected" in sent.stderr
    assert "Read before" in cluster.run("ingest", file).stderr

    cluster.finish()
    embedded, account = cluster.embedded(file)
    assert cluster.account == account
    assert_same_results(embedded, cluster.config)
    assert "the time is unreadable" in cluster.run("export", "rejected").stdout
    on_kafka = b"".join(
        it.value for topic in ("posts", "rejected") for it in cluster.records(topic)
    )
    assert b"the time is unreadable" in on_kafka
    assert b"realname" not in on_kafka
    assert b"person" not in on_kafka

    assert [get(worker.port, path)[0] for path in ("/healthz", "/readyz", "/x")] == [200, 200, 404]
    assert get(worker.port, "/metrics", {"Host": "other.example:80"})[0] == 403
    wait_for(lambda: 'moodwatch_job_failing{task="flush"} 0' in get(worker.port, "/metrics")[1])
    metrics = get(worker.port, "/metrics")[1]
    assert 'moodwatch_rows_total{outcome="kept",source="files"} 3000' in metrics
    assert 'moodwatch_mood{topic="rent"}' in metrics
    assert 'moodwatch_lag_records{kafka_topic="scored"}' in metrics

    doctor = cluster.run("doctor")
    assert (doctor.returncode, doctor.stdout.count(",ok,")) == (0, 6), doctor.stdout
    assert worker.kill(signal.SIGTERM) == 0
    assert "Traceback" not in worker.log


def test_the_other_commands_work_on_a_cluster(cluster, working, cli, tmp_path):
    def run(*arguments):
        return cli(*arguments, "--config", cluster.file, "--data", cluster.config.data)

    posts = make_posts(600)
    ingest(write_posts(tmp_path / "posts.csv", posts), cluster.config)
    with working(cluster, []):
        cluster.finish()
    run("topics", "--topic", "green=green")
    run("forget", "person1")
    run("review", "2024-03-02", "--topic", "green", "--accept", "--why", "a test")
    run("release", "--out", tmp_path / "releases")
    green = run("export", "index").table.filter(topic="green", region="all")
    wanted = [post for post in posts if "green" in post["text"] and post["author"] != "person1"]
    assert green["posts"].cast(int).sum() == len(wanted)
    assert green["review"].to_list().count("accepted") == 1
    assert any((tmp_path / "releases").iterdir())
