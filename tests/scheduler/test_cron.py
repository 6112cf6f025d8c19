"""Cron expressions, read as Laravel reads them."""

from datetime import UTC, datetime

import pytest

from recado.definitions import InvalidProject, build
from recado.rules.calendar import in_words, next_after

SUNDAY = datetime(2017, 1, 8, tzinfo=UTC)


def files(cron):
    return {"recado.yaml": "name: T", "schedules.yaml": f"s: {{cron: '{cron}', emit: x}}"}


def days_due(project, count):
    calendar, at = project.schedules["s"].calendar, SUNDAY
    return " ".join(f"{(at := next_after(calendar, at)):%m-%d}" for _ in range(count))


# These dates are those of dragonmantank/cron-expression 3.3.1, which Laravel uses.
@pytest.mark.parametrize(
    ("cron", "days"),
    [
        ("3 6 */15 1 2-5", "01-10 01-11 01-12 01-13 01-16 01-17"),
        ("0 0 20 * */3", "01-11 01-14 01-15 01-18 01-20"),
        ("0 0 31 2 MON", "02-06 02-13"),
        ("0 0 ? * MON", "01-09 01-16"),
        ("0 0 15 * ?", "01-15 02-15"),
        ("0 0 15W * *", "01-16 02-15 03-15 04-14"),
        ("0 0 1W 4,7,10 *", "04-03 07-03 10-02"),
        ("0 0 30W 4,9 *", "04-28 09-29"),
        ("0 0 15W * 3", "01-11 01-16 01-18"),
        ("0 0 * * 5-0", "01-13 01-14 01-15 01-20"),
        ("0 0 * * 7-2", "01-09 01-10 01-15"),
        ("0 0 * * FRIL", "01-27 02-24"),
        ("0 0 * * sun#2", "02-12 03-12"),
        ("0 0 L * *", "01-31 02-28"),
        ("@Weekly", "01-15 01-22"),
        ("@midnight", "01-09 01-10"),
        ("@annually", "01-01"),
    ],
)
def test_it_is_due_when_it_is_in_laravel(cron, days):
    assert days_due(build(files(cron)), len(days.split())) == days


@pytest.mark.parametrize(
    ("cron", "days"),
    [
        ("0 0 * * SAT-SUN", "01-14 01-15 01-21"),
        ("0 0 * * MON-SUN", "01-09 01-10 01-11 01-12 01-13 01-14 01-15"),
        ("0 0 * * sun-tue", "01-09 01-10 01-15"),
        ("0 0 31W * *", "01-31 03-31 05-31"),
        ("0 0 LW * *", "01-31 02-28 03-31 04-28"),
    ],
)
def test_it_is_due_on_the_days_that_it_names(cron, days):
    assert days_due(build(files(cron)), len(days.split())) == days


def test_the_nearest_weekday_is_said_in_words():
    calendar = build(files("0 9 15W * *")).schedules["s"].calendar
    assert in_words(calendar) == "at 09:00 on the weekday nearest to day 15 of the month (UTC)"


@pytest.mark.parametrize(
    ("cron", "message"),
    [
        ("0 22-2 * * *", "the range `22-2` runs backwards\n  write `22-23,0-2`"),
        ("0 0 * * FRI-MON", "the range `FRI-MON` runs backwards"),
        ("61 * * * *", "`61` is not valid as the minute"),
        ("0 0 L-3 * *", "`L-3` is not valid as the day of the month"),
        ("0 0 1W,15W * *", "`1W,15W` is not valid as the day of the month"),
        ("0 0 * * LUN", "`LUN` is not valid as the day of the week"),
        ("0 0 * * 1#2/2,L", "is not valid as the day of the week"),
        ("@reboot", "`@reboot` is not supported"),
        ("0 0 30W 2 *", "can never be due"),
        ("*/90 * * * *", "`every: 90m`"),
    ],
)
def test_a_refusal_names_its_true_cause(cron, message):
    with pytest.raises(InvalidProject) as raised:
        build(files(cron))
    assert message in str(raised.value)


def test_an_applied_version_with_a_step_that_is_too_long_still_runs():
    calendar = build(files("*/90 * * * *"), applied=True).schedules["s"].calendar
    assert next_after(calendar, SUNDAY) == SUNDAY.replace(hour=1)
