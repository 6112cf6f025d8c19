"""Ticks from the running scheduler, and the watermark that follows them."""

import asyncio
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from types import SimpleNamespace

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions

from recado.messages.commands import Tick
from recado.runtime.database import connect
from recado.runtime.kafka import Publisher
from recado.runtime.offsets import Offsets
from recado.runtime.transactions import Transactions
from recado.runtime.watermark import MOST_TICKS, Watermark, thin
from recado_cli.dev.ports import free_port
from recado_scheduler.ticks import Ticker
from tests.support.waiting import wait_until

NOON = datetime(2026, 12, 5, 12, tzinfo=UTC)


def published(system):
    return [Tick.model_validate_json(record.value()) for record in system.read("workflows")]


def tick(second, *ends):
    return Tick(at=NOON + timedelta(seconds=second), offsets={"events": dict(enumerate(ends))})


def test_two_replicas_tick_once_a_second_and_either_carries_on_alone(system):
    system.migrate()
    first, _ = system.start("scheduler"), system.start("scheduler")
    count = len(published(system))
    wait_until(lambda: len(published(system)) >= count + 3)
    first.kill()
    count = len(published(system))
    wait_until(lambda: len(published(system)) >= count + 2)

    seconds = [each.at.replace(microsecond=0) for each in published(system)]
    assert len(set(seconds)) == len(seconds)
    assert len({record.partition() for record in system.read("workflows")}) == 1


def test_a_tick_reaches_past_an_open_transaction_and_into_a_new_partition(system):
    system.migrate()
    system.start("scheduler")
    wait_until(lambda: published(system))
    config, topic = {"bootstrap.servers": system.brokers}, system.prefix + "events"
    admin = AdminClient(config)
    admin.create_partitions([NewPartitions(topic, 4)])[topic].result(60)
    wait_until(lambda: len(admin.list_topics(topic, 60).topics[topic].partitions) == 4)
    slow = Producer(config | {"transactional.id": system.prefix + "slow"})
    slow.init_transactions(60)
    slow.begin_transaction()
    slow.produce(topic, b"open", partition=0)
    slow.flush(60)
    system.produce("events", b"committed", partition=0)
    system.produce("events", b"new", partition=3)
    system.produce("whatsapp", b"inbound", partition=1)
    now = system.scalar("SELECT now()")

    later = wait_until(lambda: [each for each in published(system) if each.at > now])
    slow.abort_transaction(60)
    assert later[0].offsets == {
        "events": {0: 2, 1: 0, 2: 0, 3: 1},
        "events-high": {0: 0, 1: 0, 2: 0},
        "whatsapp": {0: 0, 1: 1, 2: 0},
    }


async def test_a_listener_gets_the_ticks_that_it_missed_together(system):
    system.migrate()
    settings, loops, heard, stopping = system.settings, {}, [], asyncio.Event()

    async def hear(ticks):
        heard.append(ticks)

    async with connect(settings) as db, Publisher(settings) as kafka, Offsets(settings) as offsets:
        service = SimpleNamespace(
            transactions=Transactions(db, stopping),
            stopping=stopping,
            every=lambda _, name, work: loops.update({name: work}),
        )
        ticker = Ticker(service, offsets, kafka)
        ticker.listen("expiries", hear)
        while len(published(system)) < 2:
            await ticker.turn()
        await loops["expiries"]()
    assert heard == [published(system)]


def commit(system, *offsets):
    config = {"bootstrap.servers": system.brokers, "group.id": system.prefix + "recado-workflow"}
    consumer = Consumer(config)
    places = [TopicPartition(system.prefix + "events", *place) for place in enumerate(offsets)]
    consumer.commit(offsets=places, asynchronous=False)
    consumer.close()


async def test_the_watermark_is_the_newest_tick_that_the_group_has_passed_everywhere(system):
    system.migrate()
    async with Watermark(system.settings, {"events": "workflow"}) as watermark:
        assert (
            await watermark.observe([tick(1, 5, 0, 0), tick(3, 9, 2, 0), tick(2, 7, 0, 0)]) is None
        )
        commit(system, 9, 1)
        assert await watermark.observe([]) == tick(2).at
        assert await watermark.observe([tick(4, 9, 2, 0)]) == tick(2).at
        commit(system, 9, 2)
        assert await watermark.observe([tick(5, 9, 2, 1)]) == tick(4).at


async def test_the_watermark_is_unknown_while_kafka_is_away(system):
    settings = system.settings.model_copy(update={"kafka_brokers": f"127.0.0.1:{free_port()}"})
    async with Watermark(settings, {"events": "workflow"}) as watermark:
        assert [await watermark.observe([tick(second, 1)]) for second in (1, 2)] == [None, None]


def test_a_group_that_is_always_far_behind_still_passes_ticks_regularly():
    lag, ahead, passed = 1000, [], []
    for second in range(3 * lag):
        ahead = thin([*ahead, tick(second, second)])
        assert len(ahead) <= MOST_TICKS
        if ahead[0].offsets["events"][0] <= second - lag:
            passed.append(ahead.pop(0).offsets["events"][0])
    assert passed[-1] > 1.9 * lag
    assert max(later - earlier for earlier, later in pairwise(passed)) < lag / 10
