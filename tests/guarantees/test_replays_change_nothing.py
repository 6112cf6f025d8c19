"""Guarantee 2."""

import time

from tests.support.shop import ORDER, PROJECT, inbox, order, person, set_up, settle, traced
from tests.support.web import web

DAY_MS = 86_400_000


def test_a_repeat_or_a_rewind_sends_nothing_even_under_new_definitions(system, smtp):
    set_up(system, smtp)
    notifiers = [system.start("notifier", wait=False) for _ in range(2)]
    people = [person() for _ in range(50)]
    events = [order(who) for who in people]
    for partition in range(3):
        system.send(*events, partition=partition)
    system.produce("events", b"not JSON")
    settle(system)
    assert system.scalar("SELECT count(*) FROM notifications") == len(smtp.mails) == 50

    for notifier in notifiers:
        notifier.stop()
    system.query("DELETE FROM notifications")
    system.query("DELETE FROM failures")
    system.apply({**PROJECT, "notifications/another.yaml": ORDER})
    system.rewind("notifier")
    system.start("notifier")
    settle(system)
    assert not system.query("SELECT 1 FROM notifications UNION ALL SELECT 1 FROM failures")
    assert len(smtp.mails) == 50
    # More if a rebalance replayed a batch as well.
    assert [note["what"] for note in traced(system, events[0])].count("duplicate") >= 5


def test_the_same_id_from_another_source_is_another_event(shop):
    ana = person()
    first = order(ana)
    shop.send(first, {**first, "source": "elsewhere"})
    settle(shop)
    assert len(inbox(shop, ana)) == 2


def test_history_on_the_topic_updates_recipients_and_mails_nobody(shop):
    ana, forgotten = person(), person()
    now = int(time.time() * 1000)
    shop.send(old := order(ana), timestamp_ms=now - DAY_MS)
    shop.send(order(forgotten), timestamp_ms=now - 31 * DAY_MS)
    settle(shop)
    assert "before this installation began" in traced(shop, old)[0]["why"]
    assert inbox(shop, ana) == inbox(shop, forgotten) == []
    assert 'outcome="too_old"} 1.0' in web.get(f"{shop.services[0].url}/metrics").text

    shop.cli("migrate", "--send-from", "2020-01-01T00:00:00Z")
    shop.send(order(ana["id"], 8), timestamp_ms=now - DAY_MS)
    settle(shop)
    assert [mail["Subject"] for mail in shop.smtp.mails_to(ana["email"])] == ["Pedido 8"]

    # The system that Recado replaces has sent this one, though it reached Kafka late.
    shop.send(late := order(ana["id"], 9) | {"time": "2019-12-31T23:59:59Z"})
    settle(shop)
    assert "before this installation began" in traced(shop, late)[0]["why"]
