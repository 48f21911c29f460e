"""Each reliance on the private parts of Faust and aiokafka, so that an upgrade names what broke."""

import asyncio
import inspect
from types import SimpleNamespace

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from faust.transport.drivers import aiokafka as driver

from moodwatch.config.cluster import Cluster
from moodwatch.streaming.cluster import faust_driver


class Reader:
    def connect(self, group):
        return f"the consumer of {group}"

    async def fetch(self, consumer, assignment):
        return {TopicPartition("posts", 1): "first", TopicPartition("posts", 2): "second"}


@pytest.fixture
def with_app(tmp_path):
    async def use(work):
        app = faust_driver.make_app(Cluster(prefix="p."), Reader(), str(tmp_path))
        result = work(app)
        return await result if inspect.isawaitable(result) else result

    return lambda work: asyncio.run(use(work))


def test_every_method_that_is_replaced_is_one_of_fausts(with_app):
    consumer, thread = with_app(lambda app: (type(app.consumer), type(app.consumer._thread)))
    for ours, theirs in [(consumer, driver.Consumer), (thread, driver.AIOKafkaConsumerThread)]:
        replaced = [name for name, value in vars(ours).items() if inspect.isfunction(value)]
        assert replaced
        for name in replaced:
            own, original = (inspect.signature(getattr(kind, name)) for kind in (ours, theirs))
            assert list(own.parameters) == list(original.parameters)


def test_the_reader_makes_the_kafka_client(with_app):
    client = with_app(lambda app: app.consumer._thread._create_consumer(None))
    assert client == "the consumer of p.moodwatch"


def test_faust_starts_no_producer_and_seeks_nowhere(with_app):
    assert with_app(lambda app: list(app.boot_strategy.kafka_producer())) == []
    assert with_app(lambda app: app.consumer.seek_to_committed()) == {}


def test_a_fetch_is_one_event_of_the_current_generation(with_app):
    async def events(app):
        async def call_thread(function, *arguments):
            return await function(*arguments)

        assert callable(app.consumer._thread._ensure_consumer)
        assert callable(app.consumer._thread.call_thread)
        app.consumer._thread = SimpleNamespace(call_thread=call_thread, _ensure_consumer=object)
        app.consumer_generation_id = 7
        return [message async for _, message in app.consumer.getmany(1)]

    found = [(one.partition, one.offset, one.value, one.generation_id) for one in with_app(events)]
    assert found == [(1, 0, "first", 7), (2, 1, "second", 7)]


def test_each_assignment_is_a_new_object():
    async def assignments():
        consumer = AIOKafkaConsumer()
        found = [faust_driver.assignment_of(consumer)]
        for _ in range(2):
            consumer.assign([TopicPartition("posts", 0)])
            found.append(faust_driver.assignment_of(consumer))
        await consumer.stop()
        return found

    none, first, second = asyncio.run(assignments())
    assert none is None
    assert first.tps == second.tps
    assert first is not second
