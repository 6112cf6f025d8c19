"""Records that Kafka loses unread raise the alarm, though the group's offsets are gone too."""

import json

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewTopic

from tests.support import shop
from tests.support.topics import _unless_refused
from tests.support.waiting import wait_until
from tests.support.web import web

GROUPS = {"events": "notifier", "events-high": "notifier-high"}


@pytest.fixture
def ready(system):
    system.migrate()
    system.apply(shop.PROJECT)
    return system


def send(system, count, topic="events"):
    notes = (json.dumps(shop.note(shop.person())).encode() for _ in range(count))
    system.produce(topic, *notes, partition=0)


def read_all(system):
    notifier = system.start("notifier")
    for topic, group in GROUPS.items():
        system.wait_consumed(group, topic)
        wait_until(lambda group=group, topic=topic: len(system.committed(group, topic)) == 3)
    return notifier


def expire_records(system, before, topic="events"):
    [reply] = system._admin.delete_records(
        [TopicPartition(system.prefix + topic, 0, before)]
    ).values()
    reply.result()


def expire_offsets(system):
    for group in map(system._group, GROUPS.values()):
        delete = system._admin.delete_consumer_groups
        wait_until(lambda g=group, d=delete: _unless_refused(lambda: d([g])[g].result() or True))


def delete_topic(system, topic):
    name = system.prefix + topic
    system._admin.delete_topics([name])[name].result()
    wait_until(lambda: name not in system._admin.list_topics().topics)


def create_topic(system, topic):
    name = system.prefix + topic
    system._admin.create_topics([NewTopic(name, 3)])[name].result()


def alarms(system):
    rows = system.query("SELECT reason FROM failures WHERE cause = 'skipped_offsets' ORDER BY 1")
    return [row["reason"].replace(system.prefix, "") for row in rows]


def test_only_unread_records_that_expired_with_the_offsets_raise_the_alarm(ready):
    for topic in GROUPS:  # An old topic, which has lost records before the first start.
        send(ready, 5, topic)
        expire_records(ready, 3, topic)
    read_all(ready).stop()
    assert alarms(ready) == []

    # After an upgrade, Kafka has the offsets and Postgres has no copy yet.
    ready.query("DELETE FROM positions")
    notifier = read_all(ready)
    wait_until(lambda: ready.scalar("SELECT count(*) FROM positions") == 6)
    notifier.stop()
    assert alarms(ready) == []

    send(ready, 52)
    expire_records(ready, 55)
    expire_records(ready, 5, "events-high")  # These were all read.
    expire_offsets(ready)
    read_all(ready)
    assert alarms(ready) == ["Kafka deleted offsets 5 to 54 before recado-notifier had read them"]
    assert ready.scalar("SELECT count(*) FROM notifications") == 6


def test_a_topic_that_was_made_anew_raises_the_alarm_though_it_has_outgrown_the_old(ready):
    send(ready, 2, "events-high")
    read_all(ready).stop()
    delete_topic(ready, "events-high")

    notifier = ready.start("notifier", RECADO_STALLED_AFTER="0.1s")
    wait_until(lambda: "events-high doesn't exist: run `recado migrate`" in notifier.log)
    stalled = 'recado_stalled_seconds{cause="kafka",loop="consumer notifier-high"}'
    wait_until(lambda: stalled in web.get(f"{notifier.url}/metrics").text)

    create_topic(ready, "events-high")
    send(ready, 4, "events-high")
    ready.wait_consumed("notifier-high", "events-high")
    assert alarms(ready) == [
        "events-high was deleted and made anew; what recado-notifier-high hadn't read is lost"
    ]
    assert ready.scalar("SELECT count(*) FROM notifications") == 6
    assert stalled not in web.get(f"{notifier.url}/metrics").text
