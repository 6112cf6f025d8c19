"""When a schedule is due. Instants are whole seconds in UTC.

cronsim only ever sees wall-clock times, which are placed in the zone here: its own handling
assumes that clocks change by whole hours, and can go backwards during a repeated one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim

from recado.rules.durations import length_in_words

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

CatchUp = Literal["latest", "all", "skip"]
Window = tuple[time, time]

_SECOND, _MINUTE, _DAY = timedelta(seconds=1), timedelta(minutes=1), timedelta(days=1)
_NEAREST_WEEKDAY = re.compile(r"(\S+ \S+) ([0-9]+)[Ww] (\S+) \*")
_LONGEST_CHANGE = timedelta(hours=3)
_ORIGIN = datetime(2024, 1, 1)  # noqa: DTZ001
_MOST_REFUSED = 400
_MINUTES_IN_EIGHT_DAYS = 8 * 24 * 60


@dataclass(frozen=True, slots=True)
class Calendar:
    """An interval, or the instants of all its cron expressions, narrowed by the rest."""

    zone: str
    crons: tuple[str, ...] = ()
    every: timedelta | None = None
    days: tuple[int, ...] = ()
    """Monday is 1."""
    between: Window | None = None
    unless_between: Window | None = None


def next_after(calendar: Calendar, moment: datetime) -> datetime | None:
    """The first instant later than the moment, or None if there is never one."""
    zone, moment = ZoneInfo(calendar.zone), moment.astimezone(UTC)
    for _ in range(_MOST_REFUSED):
        if calendar.every:
            instant = _next_interval(calendar.every, zone, moment)
        elif found := [at for cron in calendar.crons for at in _next_cron(cron, zone, moment)]:
            instant = min(found)
        else:
            return None
        if _allows(calendar, instant.astimezone(zone)):
            return instant
        minutes = (instant.replace(second=0) + n * _MINUTE for n in range(_MINUTES_IN_EIGHT_DAYS))
        opening = next((at for at in minutes if _allows(calendar, at.astimezone(zone))), None)
        if opening is None:
            return None
        moment = opening - _SECOND
    return None


def in_words(calendar: Calendar) -> str:
    if calendar.every:
        parts = [f"every {length_in_words(calendar.every).removeprefix('1 ')}"]
    else:
        each = (_explain(cron) for cron in calendar.crons)
        parts = [" and ".join(words[0].lower() + words[1:] for words in each)]
    if calendar.days:
        names = ", ".join(DAYS[day - 1].title() for day in calendar.days)
        usual: dict[tuple[int, ...], str] = {(1, 2, 3, 4, 5): "weekdays", (6, 7): "weekends"}
        parts.append(f"on {usual.get(calendar.days, names)}")
    for word, window in (("between", calendar.between), ("not between", calendar.unless_between)):
        if window:
            parts.append(f"{word} {window[0]:%H:%M} and {window[1]:%H:%M}")
    return f"{', '.join(parts)} ({calendar.zone})"


def _next_interval(every: timedelta, zone: ZoneInfo, moment: datetime) -> datetime:
    """Counted from a Monday's midnight in standard time, so that no change of clocks moves it."""
    origin = _ORIGIN.replace(tzinfo=zone).astimezone(UTC) + (zone.dst(_ORIGIN) or timedelta())
    return origin + ((moment - origin) // every + 1) * every


def _next_cron(cron: str, zone: ZoneInfo, moment: datetime) -> Iterator[datetime]:
    """Candidates, of which the earliest is the next instant."""
    minute, hour, *_ = cron.split()
    place = _every_time if minute.startswith("*") or hour in ("*", "*/1") else _once
    # Just before the clocks go back, wall-clock times that have passed are still to come.
    present = _offset(moment, zone)
    for offset in {present, min(present, _offset(moment + _LONGEST_CHANGE, zone))}:
        start = (moment + offset).replace(tzinfo=None)
        for wall in _wall_times(cron, start):
            if later := [at for at in place(wall, zone) if at > moment]:
                yield min(later)
                break


def _wall_times(cron: str, start: datetime) -> Iterator[datetime]:
    """What cronsim gives, and also for `15W`, which it doesn't know."""
    if not (found := _NEAREST_WEEKDAY.fullmatch(cron)):
        yield from CronSim(cron, start)
        return
    clock, day, month = found.groups()
    for target in CronSim(f"0 0 {day} {month} *", start - 4 * _DAY):
        near = (target + days * _DAY for days in (0, -1, 1, -2, 2))
        midnight = next(at for at in near if at.isoweekday() <= 5 and at.month == target.month)
        for wall in CronSim(f"{clock} * * *", max(start, midnight - _SECOND)):
            if wall.date() != midnight.date():
                break
            yield wall


def _explain(cron: str) -> str:
    if not (found := _NEAREST_WEEKDAY.fullmatch(cron)):
        return CronSim(cron, _ORIGIN).explain()
    clock, day, month = found.groups()
    words = CronSim(f"{clock} * {month} *", _ORIGIN).explain().replace(" every day", "")
    return f"{words} on the weekday nearest to day {day} of the month"


def _offset(moment: datetime, zone: ZoneInfo) -> timedelta:
    return moment.astimezone(zone).utcoffset() or timedelta()


def _every_time(wall: datetime, zone: ZoneInfo) -> list[datetime]:
    """The instants at which clocks show this: none in a gap, and two in a repeated hour."""
    both = (wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    return [at for at in both if at.astimezone(zone).replace(tzinfo=None) == wall]


def _once(wall: datetime, zone: ZoneInfo) -> list[datetime]:
    """The first time that clocks show this, or the end of the gap that holds it."""
    while not (instants := _every_time(wall, zone)):
        wall += _MINUTE
    return instants[:1]


def _allows(calendar: Calendar, local: datetime) -> bool:
    clock = time(local.hour, local.minute)
    return (
        (not calendar.days or local.isoweekday() in calendar.days)
        and (not calendar.between or _within(clock, *calendar.between))
        and not (calendar.unless_between and _within(clock, *calendar.unless_between))
    )


def _within(clock: time, start: time, end: time) -> bool:
    return start <= clock <= end if start <= end else clock >= start or clock <= end
