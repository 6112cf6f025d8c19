"""Guarantee 11: what is read or claimed at once is bounded, and a bad task hurts only itself."""

import json

import pytest
from confluent_kafka import Producer

from tests.support.shop import event, failures, inbox, note, order, person, settle, states
from tests.support.waiting import wait_until


def send_as_one_batch(shop, codec, *events):
    sizes = {"message.max.bytes": 100 << 20, "batch.size": 100 << 20, "linger.ms": 5000}
    producer = Producer({"bootstrap.servers": shop.brokers, "compression.type": codec, **sizes})
    producer.list_topics(shop.prefix + "events", 60)
    for each in events:
        producer.produce(shop.prefix + "events", json.dumps(each).encode(), partition=0)
    assert producer.flush(60) == 0


@pytest.mark.parametrize("codec", ["zstd", "gzip", "lz4", "snappy"])
def test_large_events_that_compress_well_are_read_a_few_at_a_time(shop, codec):
    sent = [event("file.saved", text="x" * 900_000) for _ in range(8)]
    send_as_one_batch(shop, codec, *sent)
    settle(shop)
    sql = "SELECT count(*) FROM trace WHERE event_id = ANY(%s) GROUP BY CAST(xmin AS text)"
    by_transaction = [row["count"] for row in shop.query(sql, [each["id"] for each in sent])]
    assert sum(by_transaction) == 8
    assert max(by_transaction) <= 3


def test_a_record_that_inflates_far_past_the_limit_is_listed_and_not_kept(shop):
    ana, huge = person(), event("file.saved", text="x" * 10_000_000)
    send_as_one_batch(shop, "zstd", note(ana), huge, note(ana))
    settle(shop)
    [failure] = failures(shop, huge)
    assert (failure["cause"], len(inbox(shop, ana))) == ("malformed", 2)
    assert "over the limit of 1,000,000" in failure["reason"]
    assert len(json.dumps(failure["payload"])) < 1000


def queued_mails(shop, count):
    """Orders whose mails wait behind a paused lane."""
    shop.query("INSERT INTO lanes (name, reason, probe_at) VALUES ('mail', 'test', 'infinity')")
    people = [person() for _ in range(count)]
    shop.send(*(sent := [order(each) for each in people]))
    shop.wait_consumed("notifier")
    return people, sent


@pytest.mark.parametrize(
    "damage",
    [
        "payload = '{}'",
        "payload = '[]'",
        """payload = '["\\ud83d"]'""",
        "parcel = gen_random_uuid()",
    ],
)
def test_a_task_that_cannot_be_prepared_fails_alone(shop, damage):
    people, sent = queued_mails(shop, 3)
    shop.query(f"UPDATE tasks SET {damage} WHERE event_id = %s", sent[1]["id"])
    shop.query("DELETE FROM lanes")
    wait_until(lambda: failures(shop, sent[1]), 15)
    settle(shop)
    assert [len(shop.smtp.mails_to(each["email"])) for each in people] == [1, 0, 1]
    assert [failure["cause"] for failure in failures(shop, sent[1])] == ["unprocessable"]
    assert "failed" in states(shop, sent[1])
