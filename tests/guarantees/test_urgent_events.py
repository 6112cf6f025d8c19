"""An event on `events-high` passes a backlog, and every guarantee holds through that topic."""

import json
from datetime import UTC, datetime

import pytest

from recado.messages.commands import Tick
from recado.runtime.watermark import Watermark
from tests.support import shop
from tests.support.waiting import wait_until
from tests.support.web import web

BACKLOG = 1500
FILES = shop.PROJECT | {
    "flows/recover.yaml": """
trigger: {event: account.locked}
steps:
  tell: {subflow: {flow: tell}}
""",
    "flows/tell.yaml": """
steps:
  note: {notify: {name: note}}
""",
    "flows/count.yaml": """
trigger: {event: page.seen}
steps:
  count: {emit: {type: page.counted}}
""",
}


@pytest.fixture(scope="module")
def world(module_system):
    module_system.migrate()
    module_system.apply(FILES)
    module_system.start("notifier", RECADO_BATCH_SIZE="10")
    wait_until(
        lambda: module_system.members("notifier") == module_system.members("notifier-high") == 1
    )
    return module_system


def send_high(system, event):
    system.produce("events-high", json.dumps(event).encode())


def read_after(system, service, event):
    """How many events the service read after it had first traced this one."""
    system.wait_consumed(service)
    first = "SELECT min(at) FROM trace WHERE event_id = %s AND service = %s"
    later = f"SELECT count(*) FROM trace WHERE service = %s AND at > ({first})"
    return system.scalar(later, service, event["id"], service)


def test_an_urgent_event_passes_a_backlog(world):
    ana = shop.person()
    reset = shop.note(ana)
    world.send(*(shop.note(shop.person()) for _ in range(BACKLOG)))
    send_high(world, reset)
    assert read_after(world, "notifier", reset) > BACKLOG / 2
    assert len(shop.inbox(world, ana)) == 1


def test_an_event_on_both_topics_acts_once_and_is_found_by_either_position(world):
    ana = shop.person()
    note = shop.note(ana)
    world.send(note)
    send_high(world, note)
    world.wait_consumed("notifier")
    world.wait_consumed("notifier-high", "events-high")
    assert len(shop.inbox(world, ana)) == 1
    [record] = [each for each in world.read("events-high") if note["id"].encode() in each.value()]
    position = f"events-high/{record.partition()}/{record.offset()}"
    assert note["id"] in world.cli("why", position).stdout


def test_a_failed_record_is_retried_on_its_own_topic(world):
    world.produce("events-high", b"not an event")
    failure = wait_until(lambda: world.scalar("SELECT id FROM failures WHERE cause = 'malformed'"))
    world.cli("failed", "retry", str(failure), "--include", "malformed")
    wait_until(lambda: [r.value() for r in world.read("events-high")].count(b"not an event") == 2)


def test_the_api_and_the_command_take_a_priority(world, tmp_path):
    by_http, by_command = shop.event("x.sent"), shop.event("x.sent")
    api = world.start("api")
    key = {"Authorization": f"Bearer {world.env['RECADO_API_KEY']}"}
    replies = [
        web.post(f"{api.url}/api/v1/events?priority={priority}", json=by_http, headers=key)
        for priority in ("high", "urgent")
    ]
    api.stop()
    assert [reply.status_code for reply in replies] == [202, 422]
    world.cli("send", "--priority", "high", "-", input=json.dumps(by_command))
    on_high = b"".join(record.value() for record in world.read("events-high"))
    assert [on_high.count(each["id"].encode()) for each in (by_http, by_command)] == [1, 1]


async def test_a_deadline_waits_for_unread_urgent_events_even_with_an_older_schedulers_tick(system):
    system.migrate()
    system.apply(shop.PROJECT)
    send_high(system, shop.event("order.cancelled"))
    now = datetime.now(UTC)
    older = Tick(at=now, offsets={"events": {0: 0, 1: 0, 2: 0}})
    async with (
        Watermark(system.settings, {"events": "notifier"}) as by_ticks,
        Watermark(system.settings, {"events": "notifier"}) as by_asking,
    ):
        assert [await by_ticks.observe([older]), await by_asking.tick(now)] == [None, None]
        system.start("notifier")
        system.wait_consumed("notifier-high", "events-high")
        assert [await by_ticks.observe([]), await by_asking.tick(now)] == [now, now]


def test_what_an_urgent_event_causes_through_a_flow_is_urgent_too(world):
    world.start("workflow")
    ana = shop.person()
    world.send(shop.event("page.seen"))
    send_high(world, shop.event("account.locked", to=ana, text="Hola"))
    wait_until(lambda: shop.inbox(world, ana))
    wait_until(lambda: any(b"page.counted" in record.value() for record in world.read("events")))
    topics = [
        topic
        for topic in ("events", "events-high")
        for record in world.read(topic)
        if b"recado/flows/tell" in record.value()
    ]
    assert topics == ["events-high"]
