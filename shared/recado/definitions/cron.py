"""From a cron expression as Laravel takes it to those that the calendar runs."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from cronsim import CronSim, CronSimError

from recado.definitions.problems import Flaw, Flawed
from recado.render.errors import did_you_mean

_MAX_LENGTH = 500
_SOME_DAY = datetime(2024, 1, 1, tzinfo=UTC)
_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_RANGE = re.compile(r"(\w+)-(\w+)(/.*)?")


@dataclass(frozen=True, slots=True)
class _Field:
    name: str
    low: int
    high: int
    unit: str = ""
    """As `every` spells it."""
    also: str = ""
    """What it takes besides numbers."""
    names: tuple[str, ...] = ()

    def number(self, text: str) -> int | None:
        if text.upper() in self.names:
            return self.low + self.names.index(text.upper())
        number = int(text) if text.isdecimal() else None
        return number if number is not None and self.low <= number <= self.high else None


_DAY = _Field("day of the month", 1, 31, "d", "; or L, LW, ? or one day such as 15W")
_WEEKDAY = _Field("day of the week", 0, 7, "d", "; or MON to SUN, 5L, MON#2 or ?", _WEEKDAYS)
_FIELDS = (
    _Field("minute", 0, 59, "m"),
    _Field("hour", 0, 23, "h"),
    _DAY,
    _Field("month", 1, 12, "", "; or JAN to DEC", _MONTHS),
    _WEEKDAY,
)


def read_cron(text: str, *, applied: bool = False) -> tuple[str, ...]:
    """One expression or two, which are due together when the text is. Raises `Flawed`."""
    written = _fields_of(text.strip())
    minute, hour, day, month, weekday = map(_read_field, _FIELDS, written)
    if not applied:
        for field, value in zip(_FIELDS, written, strict=True):
            _check_steps(field, value)
    # In Laravel either day is enough. cronsim would ask for both if one starts with `*`.
    days = [(day, weekday)] if "*" in (day, weekday) else [(day, "*"), ("*", weekday)]
    crons = tuple(
        f"{minute} {hour} {of_month} {month} {of_week}"
        for of_month, of_week in days
        if _parses(f"0 0 {_plain_day(of_month)} {month} *")
    )
    if not crons:
        message = f"`{' '.join(written)}` can never be due: that month has no such day"
        raise Flawed(Flaw(message, "choose an earlier day, or L for the month's last"))
    return crons


def _fields_of(text: str) -> list[str]:
    if text.startswith("@") and text.lower() not in _MACROS:
        raise Flawed(Flaw(f"`{text[:50]}` is not supported", did_you_mean(text, _MACROS)))
    written = _MACROS.get(text.lower(), text).split()
    if len(written) != len(_FIELDS) or len(" ".join(written)) > _MAX_LENGTH:
        advice = 'write minute, hour, day, month and weekday: "0 3 * * *"; for seconds, `every: 5s`'
        raise Flawed(Flaw("a cron expression has five fields", advice))
    return written


def _read_field(field: _Field, written: str) -> str:
    if written == "?" and field in (_DAY, _WEEKDAY):
        return "*"
    value = ",".join(_read_term(field, term) for term in written.split(","))
    tried = _plain_day(value) if field is _DAY else value
    if not _parses(" ".join(tried if each is field else "*" for each in _FIELDS)):
        advice = f"write {field.low} to {field.high}, with *, lists, ranges and steps{field.also}"
        raise Flawed(Flaw(f"`{written}` is not valid as the {field.name}", advice))
    return value


def _read_term(field: _Field, term: str) -> str:
    if field is _WEEKDAY and term[-1:] in ("L", "l") and term[:-1].upper() in _WEEKDAYS:
        return f"{field.number(term[:-1])}L"
    if not (found := _RANGE.fullmatch(term)):
        return term
    start, end = field.number(found[1]), field.number(found[2])
    if start is None or end is None or start <= end:
        return term
    if field is _WEEKDAY and (start == 7 or end == 0):  # Sunday begins the week, and ends it.
        return f"{start % 7}-{end or (0 if start == 7 else 7)}{found[3] or ''}"
    advice = f"write `{start}-{field.high},{field.low}-{end}`"
    raise Flawed(Flaw(f"the range `{found[1]}-{found[2]}` runs backwards", advice))


def _check_steps(field: _Field, written: str) -> None:
    """Laravel wraps a step that is longer than its field, and cron doesn't. Neither is meant."""
    for start, digits in re.findall(r"([^,/-]+)[^,/]*/([0-9]+)", written):
        step, first = int(digits), field.low if start == "*" else field.number(start)
        if step > field.high and field.low + step % (field.high - field.low + 1) != first:
            interval = f", or `every: {step}{field.unit}` in place of `cron`" if field.unit else ""
            message = f"a step of {step} is not supported: the {field.name} ends at {field.high}"
            raise Flawed(Flaw(message, f"list the values that you mean{interval}"))


def _plain_day(day: str) -> str:
    """15 for `15W`, which cronsim doesn't know."""
    return re.sub(r"^([0-9]+)[Ww]$", r"\1", day)


def _parses(cron: str) -> bool:
    try:
        CronSim(cron, _SOME_DAY)
    except (CronSimError, AssertionError, TypeError):
        return False
    return True
