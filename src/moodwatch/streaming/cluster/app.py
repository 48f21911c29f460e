"""The Faust app: its topics, its agents and its timer.

An event is a `Fetch`, many records of one partition. An agent moves a partition's position only
together with its results, in Redis, so nothing is acknowledged to Faust.
"""

from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import Any

from moodwatch.streaming.cluster.broker import JOBS, POSTS, SCORED
from moodwatch.streaming.cluster.hops import Classifier, Tallier
from moodwatch.streaming.cluster.positions import Fetch
from moodwatch.streaming.cluster.schedule import Leader, carry_out
from moodwatch.streaming.cluster.worker import Worker
from moodwatch.streaming.jobs import Job


def add_agents(app: Any, worker: Worker, job_table: Sequence[Job]) -> None:
    """Give a Faust app the work of one worker."""
    context = worker.context
    posts = app.topic(context.topics[POSTS].name, acks=False)
    scored = app.topic(context.topics[SCORED].name, acks=False)
    jobs = app.topic(context.topics[JOBS].name, acks=False)
    leader = Leader(context, worker.new_sender(), job_table)

    @app.agent(posts)
    async def filter_and_classify(stream: AsyncIterator[Fetch]) -> None:
        """Keep the posts that are wanted, score them, and send them to `scored`."""
        await worker.consume(POSTS, stream, Classifier(context, worker.new_sender()))

    @app.agent(scored)
    async def tally(stream: AsyncIterator[Fetch]) -> None:
        """Drop repeats, and add moods, emotions and attitudes to the tallies in Redis."""
        await worker.consume(SCORED, stream, Tallier(context, worker.new_sender()))

    @app.agent(jobs)
    async def run_jobs(stream: AsyncIterator[Fetch]) -> None:
        """Carry out the periodic jobs: closing days, alerts and the analyses."""
        await worker.consume(JOBS, stream, partial(carry_out, context, job_table))

    @app.timer(1.0)
    async def schedule() -> None:
        """On the leader, move the sources' clocks and send the jobs that are due to `jobs`."""
        await worker.if_leader(leader.tick)
