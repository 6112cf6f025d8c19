"""How often something happens: a cron expression, or one of the readable forms."""

import re
from collections.abc import Collection, Iterator
from datetime import UTC, datetime, time, timedelta
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from recado.definitions import fields
from recado.definitions.cron import read_cron
from recado.definitions.fields import OneOrMore, read_by
from recado.definitions.models import Model, Source
from recado.definitions.problems import Flaw, Flawed
from recado.messages.text import BadInput
from recado.render.errors import did_you_mean
from recado.rules.calendar import DAYS, Calendar, next_after
from recado.rules.durations import parse_duration

_DATED = ("weekly_on", "monthly_on", "quarterly_on", "yearly_on")
FORMS = ("cron", "every", "hourly_at", "daily_at", "twice_daily", *_DATED, "last_day_of_month")

_SOME_DAY = datetime(2024, 1, 1, tzinfo=UTC)
_TEXT = {"type": ["string", "integer"]}
_DAY_NAMES = {
    "weekdays": (1, 2, 3, 4, 5),
    "weekends": (6, 7),
    "0": (7,),
    **{
        spelling: (number,)
        for number, name in enumerate(DAYS, 1)
        for spelling in (name, f"{name}s", name[:3], str(number))
    },
}


def _cron(value: Any, source: Source) -> tuple[str, ...]:
    return read_cron(str(value), applied=source.applied)


def _interval(value: Any, _: Source) -> timedelta:
    text = str(value).strip()
    try:
        every = parse_duration(f"1 {text}" if text in ("second", "minute", "hour") else text)
    except BadInput:
        advice = "write it like 10s, 5m or 2h; for a time of day, use `daily_at` or `weekly_on`"
        raise Flawed(Flaw(f"`{text}` is not an interval", advice)) from None
    if not every or every.microseconds:
        raise Flawed(Flaw("an interval is a whole number of seconds", "write 1s or more"))
    return every


def _clock(value: Any, _: Source) -> time:
    found = re.fullmatch(r"([01]?[0-9]|2[0-3])(?::([0-5][0-9])(?::00)?)?", str(value).strip())
    if not found:
        raise Flawed(Flaw(f"`{value}` is not a time of day", 'write it from "00:00" to "23:59"'))
    return time(int(found[1]), int(found[2] or 0))


def _weekdays(value: Any, _: Source) -> tuple[int, ...]:
    if days := _DAY_NAMES.get(str(value).strip().lower()):
        return days
    advice = did_you_mean(str(value), [*DAYS, "weekdays", "weekends"])
    raise Flawed(Flaw(f"`{value}` is not a day of the week", advice))


def _day_of_month(value: Any, _: Source) -> str:
    if not re.fullmatch(r"0?[1-9]|[12][0-9]|3[01]|last", text := str(value).strip().lower()):
        raise Flawed(Flaw(f"`{value}` is not a day of the month", "write 1 to 31, or last"))
    return "L" if text == "last" else text


def _day_of_year(value: Any, source: Source) -> str:
    found = re.fullmatch(r"(0?[1-9]|1[0-2])-([0-9]{1,2})", str(value).strip())
    if not found:
        raise Flawed(Flaw(f"`{value}` is not a day of the year", "write month-day, like 12-24"))
    _cron(f"0 0 {found[2]} {found[1]} *", source)
    return f"{found[2]} {found[1]}"


Clock = Annotated[time, read_by(_clock, _TEXT)]
Clocks = Annotated[OneOrMore[Clock], Field(max_length=48)]
Weekdays = OneOrMore[Annotated[tuple[int, ...], read_by(_weekdays, _TEXT)]]
DaysOfMonth = OneOrMore[Annotated[str, read_by(_day_of_month, _TEXT)]]
Pair = Annotated[OneOrMore[Clock], Field(min_length=2, max_length=2)]


class Frequency(Model, frozen=True):
    cron: Annotated[tuple[str, ...], read_by(_cron, _TEXT)] | None = None
    every: Annotated[timedelta, read_by(_interval, _TEXT)] | None = None
    hourly_at: OneOrMore[Annotated[int, Field(ge=0, le=59)]] = ()
    daily_at: Clocks = ()
    twice_daily: Pair | None = None
    weekly_on: Weekdays = ()
    monthly_on: DaysOfMonth = ()
    quarterly_on: DaysOfMonth = ()
    yearly_on: Annotated[str, read_by(_day_of_year, _TEXT)] | None = None
    last_day_of_month: Clocks = ()
    at: Clocks = (time(),)
    days: Weekdays = ()
    between: Pair | None = None
    unless_between: Pair | None = None
    timezone: fields.Timezone | None = None
    """The project's, if left out."""

    @classmethod
    def key_flaws(cls, keys: Collection[str]) -> Iterator[Flaw]:
        forms = [form for form in FORMS if form in keys]
        if not forms:
            yield Flaw("nothing says when it is due", f"add one of: {', '.join(FORMS)}")
        for form in forms[1:]:
            yield Flaw(f"`{forms[0]}` already says when it is due", "keep one of them", (form,))
        if "at" in keys and forms and forms[0] not in _DATED:
            advice = f"it goes with {', '.join(_DATED)}; for every day, write `daily_at`"
            yield Flaw(f"`{forms[0]}` takes no `at`", advice, ("at",))

    @model_validator(mode="after")
    def _is_ever_due(self) -> Self:
        if next_after(self.calendar("UTC"), _SOME_DAY) is None:
            advice = "check that its time lies within `days`, `between` and `unless_between`"
            raise Flawed(Flaw("it would never be due", advice))
        return self

    def calendar(self, default_zone: str) -> Calendar:
        between, unless = self.between, self.unless_between
        return Calendar(
            self.timezone or default_zone,
            tuple(self._crons()),
            self.every,
            _merged(self.days),
            (between[0], between[1]) if between else None,
            (unless[0], unless[1]) if unless else None,
        )

    def _crons(self) -> Iterator[str]:
        yield from self.cron or ()
        if self.hourly_at:
            yield f"{','.join(map(str, self.hourly_at))} * * * *"
        for wanted, clocks, days in (
            (True, self.daily_at or self.twice_daily or (), "* * *"),
            (True, self.last_day_of_month, "L * *"),
            (self.weekly_on, self.at, f"* * {','.join(map(str, _merged(self.weekly_on)))}"),
            (self.monthly_on, self.at, f"{','.join(self.monthly_on)} * *"),
            (self.quarterly_on, self.at, f"{','.join(self.quarterly_on)} 1,4,7,10 *"),
            (self.yearly_on, self.at, f"{self.yearly_on} *"),
        ):
            if wanted:
                yield from (f"{clock.minute} {clock.hour} {days}" for clock in sorted(clocks))


def _merged(weekdays: Collection[tuple[int, ...]]) -> tuple[int, ...]:
    return tuple(sorted({day for days in weekdays for day in days}))
