"""schedules.yaml, and the schedule that a flow may have for a trigger."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, RootModel

from recado.definitions import fields
from recado.definitions.app import APP_FIELDS, App
from recado.definitions.fields import short_for
from recado.definitions.frequencies import Frequency
from recado.definitions.jobs import JobCall
from recado.definitions.models import Names, Source
from recado.definitions.problems import Flaw, Flawed
from recado.definitions.renames import OldNames
from recado.definitions.steps import Emit, Subflow
from recado.messages.text import BadInput
from recado.render.expressions import Scope
from recado.rules.calendar import DAYS, Calendar, CatchUp
from recado.rules.durations import parse_duration

_NUMBERS = ("year", "month", "day", "hour", "minute", "second")
NAMES: Names = {
    "instant": ("at", "date", "time", "weekday", "day_name", *_NUMBERS),
    "now": (),
    "app": APP_FIELDS,
}

_ACTIONS = ("emit", "flow", "job")
_USUAL_LOCK = timedelta(hours=24)


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.:-]{0,99}", text):
        advice = "use up to 100 letters, digits, `-`, `_`, `.` and `:`"
        raise Flawed(Flaw(f"`{text}` can't be a name", advice))
    return text


def _lock(value: Any, _: Source) -> timedelta | None:
    text = str(value).strip()
    if text.lower() in ("true", "false"):
        return _USUAL_LOCK if text.lower() == "true" else None
    try:
        return parse_duration(text)
    except BadInput:
        advice = "write true, or how long the lock may last, like 30m"
        raise Flawed(Flaw(f"`{text}` is neither true nor a duration", advice)) from None


Name = Annotated[str, AfterValidator(_name)]
MAY_BE_EMPTY = BeforeValidator(lambda document: document or {})


class Timing(Frequency, frozen=True):
    condition: fields.If | None = Field(default=None, alias="if")
    catch_up: CatchUp = "latest"
    without_overlapping: Annotated[
        timedelta | None, fields.read_by(_lock, {"type": ["boolean", "string"]})
    ] = None
    """The longest that one run or job keeps the next from starting."""


def _timing(value: Any, source: Source) -> Timing:
    given = {"cron": value} if isinstance(value, str) else value
    return Timing.model_validate(given, context=replace(source, names=NAMES))


FlowTiming = Annotated[Timing, fields.read_by(_timing, {"type": ["object", "string"]})]
"""Its condition sees what any schedule's does, and not the flow's names."""


class Entry(Timing, frozen=True):
    emit: Annotated[Emit, short_for("type")] | None = None
    flow: Annotated[Subflow, short_for("flow")] | None = None
    job: Annotated[JobCall, short_for("name")] | None = None
    renamed_from: OldNames = ()

    @classmethod
    def key_flaws(cls, keys: Collection[str]) -> Iterator[Flaw]:
        yield from super().key_flaws(keys)
        actions = [action for action in _ACTIONS if action in keys]
        if not actions:
            yield Flaw("the schedule does nothing", f"add one of: {', '.join(_ACTIONS)}")
        for action in actions[1:]:
            yield Flaw("a schedule does one thing", "keep one, or start a flow", (action,))
        if "emit" in keys and "without_overlapping" in keys:
            advice = "start a `flow` or a `job`, whose end can be told"
            yield Flaw("an event has no end to wait for", advice, ("without_overlapping",))


class ScheduleFile(RootModel[Annotated[dict[Name, Entry], MAY_BE_EMPTY]]):
    pass


@dataclass(frozen=True, slots=True)
class Sweeping:
    expiry: str


@dataclass(frozen=True, slots=True)
class Schedule:
    """Anything that the calendar starts, wherever it is defined."""

    name: str
    timing: Timing
    calendar: Calendar
    action: Emit | Subflow | JobCall | Sweeping
    renamed_from: Sequence[str] = ()
    stored_as: str = ""
    """Its first name, which `Project.schedules` fills in."""

    def scope(self, app: App, instant: datetime, now: datetime) -> Scope:
        zone = ZoneInfo(self.calendar.zone)
        local = instant.astimezone(zone)
        parts = {
            "at": local.isoformat(timespec="seconds"),
            "date": local.date().isoformat(),
            "time": f"{local:%H:%M}",
            "weekday": local.isoweekday(),
            "day_name": DAYS[local.weekday()],
            **{part: getattr(local, part) for part in _NUMBERS},
        }
        names = {"instant": parts, "now": now.astimezone(zone).isoformat(), "app": app.as_json()}
        return Scope(names, app.locale, self.calendar.zone)
