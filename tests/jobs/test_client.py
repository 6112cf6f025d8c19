import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import pytest

from recado import client
from recado.jobs import job
from recado.messages.text import BadInput
from recado.testing import record


@job(queue="low")
async def report(day: date, copies: int = 1):
    await client.apublish("report.ready", {"weekday": day.isoweekday()})
    return copies


def test_events_are_recorded_as_the_json_that_would_be_sent():
    with record() as recorded:
        assert client.publish("order.paid", {"on": date(2026, 12, 5)}, id="e1") == "e1"
        client.notify("alarm", {"n": 1}, to={"email": "ana@example.com"})
    [paid] = recorded.published("order.paid")
    assert (paid.id, paid.data) == ("e1", {"on": "2026-12-05"})
    assert recorded.notified("alarm") == [{"data": {"n": 1}, "to": {"email": "ana@example.com"}}]


async def test_a_high_priority_chooses_the_urgent_topic(monkeypatch):
    topics = []
    monkeypatch.setattr(client, "diversions", [lambda topic, _: topics.append(topic)])
    client.publish("order.paid")
    client.notify("reset", priority="high")
    await client.anotify("reset", priority="high")
    assert topics == ["events", "events-high", "events-high"]
    with record() as recorded:
        client.publish("password.forgotten", priority="high")
    assert len(recorded.published("password.forgotten")) == 1


def test_a_dispatch_takes_a_delay_a_queue_and_a_key():
    with record() as recorded:
        report.dispatch(date(2026, 12, 5))
        later = report.using(delay="1h", queue="high", key="k")
        assert later.dispatch(day="2026-12-06") == later.dispatch(day="2026-12-06")
    first, second, _ = recorded.dispatched(report)
    assert (first.queue, first.args, first.due_at) == ("low", {"day": "2026-12-05"}, None)
    assert second.queue == "high"
    assert second.due_at > datetime.now(UTC) + timedelta(minutes=50)
    assert recorded.events == []


async def test_jobs_run_synchronously_for_tests_even_inside_a_loop():
    with record(run=[report]) as recorded:
        await report.adispatch(day="2026-12-05")
        assert report.run_now(day="2026-12-06", copies="2") == 2
    assert [event.data["weekday"] for event in recorded.events] == [6, 7]


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda: client.publish(""), "has no `type`"),
        (lambda: client.publish("a", priority="low"), "`normal` or `high`"),
        (lambda: client.publish("a", {"x": object()}), "can't be written as JSON"),
        (lambda: client.publish("a", "x" * 1_000_001), "over the limit"),
        (lambda: client.publish("a", time=datetime.fromisoformat("2026-12-05")), "UTC offset"),
        (lambda: report.dispatch(day="ayer"), "`day`"),
        (lambda: report.dispatch(), "`day`: Field required"),
        (lambda: report.using(delay=-1), "`delay`"),
        (lambda: report.using(queue="mail"), "no queue"),
    ],
)
def test_a_mistake_is_raised_to_the_caller_and_nothing_is_sent(mistake, said):
    with record() as recorded, pytest.raises(BadInput, match=said):
        mistake()
    assert recorded.events == recorded.jobs == []


def test_importing_loads_no_driver():
    code = "import recado.testing, sys; print({'faust', 'aiokafka', 'sqlalchemy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
