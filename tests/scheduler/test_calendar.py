"""When schedules are due, on a virtual clock."""

from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.definitions import InvalidProject, build
from recado.rules.calendar import Calendar, in_words, next_after
from recado_scheduler.schedules.catching_up import MOST_FIRED, due

ZONES = ["America/New_York", "America/Santiago", "Australia/Lord_Howe", "Europe/Dublin"]
SECOND, MINUTE, HOUR, DAY = (timedelta(seconds=n) for n in (1, 60, 3600, 86_400))
NEW_YEAR = datetime(2027, 1, 1, tzinfo=UTC)  # A Friday.

seeded = settings(derandomize=True, max_examples=150, deadline=None)


def project(entry, action="emit: x"):
    return build({"recado.yaml": "name: T", "schedules.yaml": f"s: {{{entry}, {action}}}"})


def instants(calendar, start, end):
    while (start := next_after(calendar, start)) <= end:
        yield start


@cache
def changes(name):
    hours = (NEW_YEAR + n * HOUR for n in range(365 * 24))
    local = ((at, at.astimezone(ZoneInfo(name)).utcoffset()) for at in hours)
    return [(name, at) for (_, before), (at, after) in pairwise(local) if before != after]


a_change = st.sampled_from(ZONES).flatmap(lambda name: st.sampled_from(changes(name)))


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("every: minute", ["01-01 00:01", "01-01 00:02"]),
        ("every: 6h, timezone: America/Sao_Paulo", ["01-01 03:00", "01-01 09:00"]),
        ("hourly_at: 17", ["01-01 00:17", "01-01 01:17"]),
        ("daily_at: 00:15, timezone: America/Mexico_City", ["01-01 06:15", "01-02 06:15"]),
        ("twice_daily: [1, 13]", ["01-01 01:00", "01-01 13:00"]),
        ("daily_at: [8:30, 17:45], days: weekdays", ["01-01 08:30", "01-01 17:45", "01-04 08:30"]),
        ("weekly_on: [Sunday, tue], at: 8:00", ["01-03 08:00", "01-05 08:00"]),
        ("monthly_on: 31", ["01-31 00:00", "03-31 00:00"]),
        ("last_day_of_month: 15:00", ["01-31 15:00", "02-28 15:00"]),
        ("quarterly_on: 4", ["01-04 00:00", "04-04 00:00"]),
        ("yearly_on: 12-24, at: 20", ["12-24 20:00"]),
        ("every: 1h, between: [23:00, 01:00]", ["01-01 01:00", "01-01 23:00", "01-02 00:00"]),
        ("every: 1s, days: monday, unless_between: [0:00, 8:59]", ["01-04 09:00"]),
        ("cron: '0 3 * * MON'", ["01-04 03:00", "01-11 03:00"]),
    ],
)
def test_each_form_is_due_when_it_says(entry, expected):
    calendar, at = project(entry).schedules["s"].calendar, NEW_YEAR
    assert [f"{(at := next_after(calendar, at)):%m-%d %H:%M}" for _ in expected] == expected
    assert calendar.zone in in_words(calendar)


@pytest.mark.parametrize(
    ("entry", "action", "message"),
    [
        ("cron: '0 0 31 2 *'", "emit: x", "can never be due"),
        ("yearly_on: 02-31", "emit: x", "can never be due"),
        ("daily_at: 3:00, between: [9, 17]", "emit: x", "never be due"),
        ("daily_at: 24:00", "emit: x", "not a time of day"),
        ("every: 500ms", "emit: x", "whole number of seconds"),
        ("every: 1m, daily_at: 3", "emit: x", "already says when"),
        ("every: 1m, if: instant.wekday", "emit: x", "did you mean `weekday`"),
        ("every: 1m, without_overlapping: true", "emit: x", "no end to wait for"),
        ("every: 1m", "flow: absent", "there is no flow"),
        ("every: 1m", "job: absent", "there is no job"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(entry, action, message):
    with pytest.raises(InvalidProject, match=message):
        project(entry, action)


def test_a_flows_schedule_is_checked_like_any_other():
    flow = "trigger:\n  schedule:\n    daily_at: 25:00\nsteps: {a: {sleep: 1s}}"
    with pytest.raises(InvalidProject, match=r"f\.yaml:3: `25:00` is not a time"):
        build({"recado.yaml": "name: T", "flows/f.yaml": flow, "schedules.yaml": "# none yet"})


@seeded
@given(a_change, st.sampled_from([0, 1, 2, 3, 12, 23]), st.integers(0, 59))
def test_a_fixed_time_fires_once_a_day_through_a_change_of_clocks(change, hour, minute):
    name, at = change
    zone = ZoneInfo(name)
    found = list(instants(Calendar(name, (f"{minute} {hour} * * *",)), at - 3 * DAY, at + 3 * DAY))
    local = [each.astimezone(zone) for each in found]
    assert len(found) >= 5
    assert {b.date() - a.date() for a, b in pairwise(local)} == {DAY}
    for moved in (each for each in local if (each.hour, each.minute) != (hour, minute)):
        assert (moved.astimezone(UTC) - SECOND).astimezone(zone).utcoffset() < moved.utcoffset()


@seeded
@given(a_change, st.sampled_from([5, 10, 15, 30]), st.booleans())
def test_an_interval_keeps_its_pace_through_a_change_of_clocks(change, minutes, as_cron):
    name, at = change
    every = minutes * MINUTE
    calendar = Calendar(name, (f"*/{minutes} * * * *",)) if as_cron else Calendar(name, every=every)
    assert {b - a for a, b in pairwise(instants(calendar, at - 4 * HOUR, at + 3 * HOUR))} == {every}


@seeded
@given(a_change, st.sampled_from(["30 1,2,23 * * *", "10 * * * *"]), st.integers(-9000, 9000))
def test_the_next_instant_is_the_same_from_wherever_one_looks(change, cron, seconds):
    name, at = change
    calendar, moment = Calendar(name, (cron,)), at + seconds * SECOND
    walked = instants(calendar, at - 6 * HOUR, at + 2 * DAY)
    assert next_after(calendar, moment) == next(each for each in walked if each > moment)


@pytest.mark.parametrize(
    ("catch_up", "fired"), [("latest", [3]), ("all", [0, 1, 2, 3]), ("skip", [])]
)
def test_after_downtime_each_instant_is_fired_or_recorded_as_missed(catch_up, fired):
    found = due(Calendar("UTC", every=HOUR), NEW_YEAR, NEW_YEAR + 3.5 * HOUR, catch_up)
    assert found.to_fire == [NEW_YEAR + n * HOUR for n in fired]
    assert found.missed + found.to_fire == [NEW_YEAR + n * HOUR for n in range(4)]
    assert found.next_at == NEW_YEAR + 4 * HOUR


@pytest.mark.parametrize(("catch_up", "count"), [("latest", 1), ("all", 10_004)])
def test_a_long_downtime_is_caught_up_in_chunks(catch_up, count):
    at, now, fired = NEW_YEAR, NEW_YEAR + 10_003 * SECOND, []
    while at <= now:
        found = due(Calendar("UTC", every=SECOND), at, now, catch_up)
        assert len(found.to_fire) <= MOST_FIRED + 61
        at, fired = found.next_at, fired + found.to_fire
    assert (len(set(fired)), len(fired), fired[-1]) == (count, count, now)
