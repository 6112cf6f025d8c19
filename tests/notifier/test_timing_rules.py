"""Delays, throttles, digests, quiet hours and fallbacks, on a virtual clock."""

import json
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.definitions import InvalidProject, build
from recado.messages.events import Event
from recado.messages.text import dump_json
from recado.rules.cancels import reasons_for, whole
from recado.rules.digests import summary
from recado.rules.directory import Directory
from recado.rules.outcomes import Later, Skipped
from recado.rules.quiet import Hours, quiet_until
from recado_notifier.rules import delay, fallback
from recado_notifier.rules.notices import notices_of
from recado_notifier.rules.pacing import Pacing
from recado_notifier.rules.plan import Plan
from recado_notifier.rules.throttle import Tally

NOON = datetime(2026, 12, 5, 12, tzinfo=UTC)
HOUR, SECOND = timedelta(hours=1), timedelta(seconds=1)
NIGHT = Hours(time(22), time(8))
INBOX = "inbox: {title: Hola}\n"
MAIL = "mail: {subject: Hola, body: Hola}\n"
CANCEL = 'cancel_on: {event: [a, paid], match: {data.n: "{{ data.n }}"}}\n'


def project(text, app=""):
    head = 'event: a\nto: "{{ data.to }}"\n' if "event: notif" not in text else ""
    return build({"recado.yaml": f"name: T\n{app}", "notifications/n.yaml": head + text})


def happened(type="a", at=NOON, id="e", **data):
    return Event(id, "shop", type, at, {"to": 1, "n": 7, **data}, {})


def paced(defined, event, now=NOON, shadow=False):
    pacing = Pacing(now, Directory(), shadow)
    for notice in notices_of(defined, event, event.key, []):
        pacing.add(notice)
    return pacing


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (INBOX + "cancel_on: {event: b}", "needs a `delay`"),
        (INBOX + "delay: 5", "not a usable duration"),
        (INBOX + "delay: {before: 1h}", "a delay is for a duration"),
        (INBOX + "digest: 1h\nthrottle: 1h", "don't go together"),
        (INBOX + "throttle: {limit: 0, per: 1h}", "`limit` is not valid"),
        ('inbox: {title: x, data: {n: "{{ digest.count }}"}}', "has no `digest`"),
        (INBOX + "digest: 1h\nif: digest.count > 1", "only the channels"),
        (MAIL + "quiet_hours: night", "two times of day"),
        (MAIL + "quiet_hours: 0-24", "never end"),
        (MAIL + "quiet_hours: 22-8\nexpires_after: 1h", "never drop"),
        (MAIL + "quiet_hours: 22-8\ncritical: true", "ignores quiet hours"),
        ("sms: {text: x, unless_read: 1h}", "no inbox item"),
        (INBOX + "sms: {text: x, unless_read: 1h}\nexpires_after: 1h", "expire before"),
        ("sms: {text: x, fallback_for: whatsapp}", "no other `whatsapp`"),
        (INBOX + "outcomes: [opened]", "must be"),
        (INBOX + "event: notification.read\nto: x\noutcomes: read", "set itself off"),
    ],
)
def test_check_refuses_timing_that_cannot_work(text, message):
    with pytest.raises(InvalidProject) as error:
        project(text)
    [problem] = error.value.problems
    assert message in problem.message


@pytest.mark.parametrize(
    ("own", "hours"),
    [
        ("", NIGHT),
        ("quiet_hours: 13:30 - 15:00", Hours(time(13, 30), time(15))),
        ("quiet_hours: off", None),
        ("critical: true", None),
        ("expires_after: 1h", None),
    ],
)
def test_the_projects_quiet_hours_hold_unless_the_notification_says_otherwise(own, hours):
    defined = project(MAIL + own, "quiet_hours: 22:00-08:00")
    assert defined.quiet_hours_of(defined.notifications["n"]) == hours


@pytest.mark.parametrize(
    ("hours", "now", "end"),
    [
        (NIGHT, "2026-12-05T21:59-05:00", None),
        (NIGHT, "2026-12-05T22:00-05:00", "2026-12-06T08:00-05:00"),
        (NIGHT, "2026-12-06T07:59-05:00", "2026-12-06T08:00-05:00"),
        (NIGHT, "2026-12-06T08:00-05:00", None),
        (NIGHT, "2026-03-07T23:00-05:00", "2026-03-08T08:00-04:00"),
        (NIGHT, "2026-10-31T23:00-04:00", "2026-11-01T08:00-05:00"),
        (Hours(time(22), time(2, 30)), "2026-03-08T01:00-05:00", "2026-03-08T03:30-04:00"),
        (Hours(time(22), time(1, 30)), "2026-11-01T01:10-05:00", "2026-11-01T01:30-05:00"),
    ],
)
def test_quiet_hours_follow_the_wall_clock_through_midnight_and_its_changes(hours, now, end):
    until = quiet_until(hours, "America/New_York", datetime.fromisoformat(now))
    assert until == (end and datetime.fromisoformat(end))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, 47), st.integers(1, 44), st.integers(0, 72 * 6), st.sampled_from([3, 10]))
def test_a_hold_ends_outside_the_quiet_hours_within_about_a_day(start, length, step, month):
    hours = Hours(*(time(n // 2 % 24, n % 2 * 30) for n in (start, start + length)))
    now = datetime(2026, month, 7 if month == 3 else 30, tzinfo=UTC) + step * HOUR / 6
    if end := quiet_until(hours, "America/Havana", now):
        assert now < end <= now + 24 * HOUR
        assert not hours.cover(end.astimezone(ZoneInfo("America/Havana")).time())


def test_a_throttle_admits_its_limit_in_any_period_for_each_recipient_and_key():
    defined = project(INBOX + 'throttle: {limit: 2, per: 1h, key: "{{ data.n }}"}')
    tallies = {}

    def goes(minute, **data):
        pacing = paced(defined, happened(**data), NOON + timedelta(minutes=minute))
        tallies.setdefault(pacing.throttled[0].group, Tally([], NOON))
        pacing.count(tallies)
        return bool(pacing.ready[0].recipients)

    assert [goes(m) for m in (0, 50, 59, 60, 61, 110)] == [True, True, False, True, False, True]
    assert [goes(111), goes(111, n=8), goes(111, to=2)] == [False, True, True]


def is_cancelled(cancellable, defined, event):
    stored = {cancel.key: [cancel] for cancel in delay.cancels_of(defined, event)}
    return whole(reasons_for(cancellable, stored)) is not None


@pytest.mark.parametrize(
    ("cancel", "cancels"),
    [
        (happened("paid", NOON - 5 * SECOND, "c"), True),
        (happened("paid", NOON - 6 * SECOND, "c"), False),
        (happened("paid", NOON + HOUR, "c", n="7"), True),
        (happened("paid", NOON + HOUR + SECOND, "c"), True),
        (happened("paid", NOON, "c", n=8), False),
        (happened(), False),
        (happened(at=NOON + SECOND, id="the next trigger"), True),
        (happened(at=NOON - SECOND, id="the one before"), False),
    ],
)
def test_a_cancel_counts_from_just_before_the_trigger(cancel, cancels):
    defined = project(INBOX + "delay: 1h\n" + CANCEL)
    [waiting] = paced(defined, happened()).cancellable.values()
    assert is_cancelled(waiting, defined, cancel) == cancels


def test_a_waiting_delay_hears_the_cancels_of_a_changed_definition():
    [task] = paced(project(INBOX + "delay: 1h\n" + CANCEL), happened()).tasks
    changed = project(INBOX + "delay: 1h\n" + CANCEL.replace("paid", "settled"))
    payload = json.loads(dump_json(task["shared"] | task["payload"]))
    waiting = delay.brought_up_to_date(delay.Delay.from_json(payload["delay"]), changed, payload)
    assert is_cancelled(waiting.cancellable(()), changed, happened("settled", id="c"))


def test_a_delay_until_a_time_is_in_the_recipients_zone_and_a_past_one_goes_at_once():
    defined = project(INBOX + 'delay: {until: "{{ data.at }}", before: 1h}')
    to = {"id": 1, "timezone": "America/Sao_Paulo"}
    event = happened(to=to)
    event.data["at"] = "2026-12-05 12:00"
    assert paced(defined, event).tasks[0]["due_at"] == NOON + 2 * HOUR
    late = paced(defined, event, NOON + 3 * HOUR)
    assert (late.tasks, len(late.ready[0].recipients)) == ([], 1)


def test_a_retry_after_a_mistake_in_the_timing_leaves_out_those_who_are_waiting():
    defined = project(INBOX + 'delay: "{{ recipient.name }}"')
    pacing = paced(defined, happened(to=[{"id": 1, "name": "1h"}, {"id": 2, "name": "Ana"}]))
    plan = Plan(NOON, 1, Directory())
    plan.add(pacing.ready[0])
    assert (len(pacing.tasks), plan.inbox) == (1, [])
    assert plan.failures[0]["payload"] == {"told": ["id:1"]}
    assert "gives no duration" in plan.failures[0]["reason"]


def test_a_real_event_joins_no_digest_that_shadow_mode_opened():
    defined = project(INBOX + "digest: 1h")
    real, shadow = (paced(defined, happened(), shadow=on).digested[0] for on in (False, True))
    assert real.group != shadow.group


@pytest.mark.parametrize(("shadow", "published"), [(False, 1), (True, 0)])
def test_shadow_mode_publishes_no_outcome(shadow, published):
    defined = project('outcomes: [failed]\ninbox: {title: "{{ data.missing }}"}')
    plan = Plan(NOON, 1, Directory(), shadow)
    plan.add(paced(defined, happened()).ready[0])
    assert (len(plan.failures), len(plan.tasks)) == (1, published)


def test_a_digest_shows_the_newest_events_that_fit_and_counts_them_all():
    events = [happened(id=str(n)).as_json() for n in range(80, 0, -1)]
    shown = summary(events, 80).attributes["recadodigest"]
    assert (shown["count"], [e["id"] for e in shown["events"]]) == (80, [*map(str, range(31, 81))])
    large = [happened(text="x" * 100_000).as_json()] * 5
    assert len(summary(large, 5).attributes["recadodigest"]["events"]) == 2


@pytest.mark.parametrize(
    ("state", "cause", "hours", "expected"),
    [
        ("failed", "not_on_whatsapp", 0, type(None)),
        ("failed", "opted_out", 0, Skipped),
        ("skipped", None, 0, Skipped),
        ("delivered", None, 0, Skipped),
        ("sent", None, 23, Later),
        ("sent", None, 24, Skipped),
        ("unknown", "unknown", 1, Later),
        ("unknown", "unknown", 24, Skipped),
        ("pending", None, 48, Later),
    ],
)
def test_a_fallback_goes_only_for_a_certain_failure(state, cause, hours, expected):
    after = {"channel": "whatsapp", "too_late_at": None}
    earlier = fallback.Earlier("whatsapp", state, NOON, cause)
    assert isinstance(fallback.obstacle(after, earlier, NOON + hours * HOUR), expected)
