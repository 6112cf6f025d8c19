"""The parts of a flow that block: on events, and on time."""

import re
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta
from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from recado.definitions import fields
from recado.definitions.models import Model
from recado.definitions.problems import Flaw, Flawed
from recado.messages.text import BadInput
from recado.messages.times import read_instant
from recado.render.expressions import Scope, Template
from recado.rules.durations import parse_duration
from recado.rules.matching import Shape

_ATTRIBUTES = ("id", "source", "subject")


def _path(text: str) -> str:
    if text not in _ATTRIBUTES and not re.fullmatch(r"data(\.[^\s.{}]+)*", text):
        meant = text.removeprefix("event.").removeprefix("trigger.").removeprefix("data.")
        raise Flawed(Flaw(f"`{text}` is not a field of an event", f"write it as data.{meant}"))
    return text


Match = Mapping[Annotated[str, AfterValidator(_path)], fields.Text]


class Awaited(Model, frozen=True):
    """An event of one of these types, whose fields have these values."""

    event: fields.EventTypes
    match: Match = Field(default_factory=dict)

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        return tuple(Shape(event_type, tuple(sorted(self.match))) for event_type in self.event)


AwaitedList = Annotated[
    tuple[Awaited, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, dict) else value),
    Field(min_length=1, max_length=20),
]


class Wait(Model, frozen=True):
    event: fields.EventTypes = ()
    match: Match = Field(default_factory=dict)
    any: AwaitedList | None = None
    all: AwaitedList | None = None
    timeout: fields.Period | None = None
    since: fields.Word | None = None
    """The step from whose start events count. Otherwise they count from the trigger's time."""

    @cached_property
    def awaited(self) -> tuple[Awaited, ...]:
        return (
            self.any or self.all or (Awaited.model_construct(event=self.event, match=self.match),)
        )

    @classmethod
    def key_flaws(cls, keys: Collection[str]) -> Iterator[Flaw]:
        if sum(key in keys for key in ("event", "any", "all")) != 1:
            advice = "give `event:`, or a list of events under `any:` or `all:`"
            yield Flaw("a wait has exactly one of `event`, `any` and `all`", advice)
        elif "match" in keys and "event" not in keys:
            yield Flaw("`match` belongs with an `event`", "move it into the list", ("match",))


class Sleep(Model, frozen=True):
    duration: fields.Period | None = Field(default=None, alias="for")
    until: fields.Text | None = None
    before: fields.Period | None = None
    """How long before `until`."""

    def end(self, start: datetime, scope: Scope) -> datetime:
        if self.until:
            until = _moment(self.until, scope)
            return until - period(self.before, scope) if self.before else until
        assert self.duration is not None
        return start + period(self.duration, scope)

    def lead(self, scope: Scope) -> timedelta:
        return period(self.before, scope) if self.before else timedelta()

    def appointment(self, scope: Scope) -> datetime | None:
        """The time that it comes `before`, after which what follows it is too late."""
        return _moment(self.until, scope) if self.until and self.lead(scope) else None

    @classmethod
    def key_flaws(cls, keys: Collection[str]) -> Iterator[Flaw]:
        if ("for" in keys) == ("until" in keys) or ("before" in keys and "until" not in keys):
            key = cls.__name__.lower()
            advice = f'write {key}: 5m, or `until: "{{{{ a time }}}}"` with `before: 1h` if need be'
            yield Flaw(f"a {key} is for a duration, or until a time", advice)


class Delay(Sleep, frozen=True):
    """A notification's."""


def period(template: Template, scope: Scope) -> timedelta:
    try:
        return parse_duration(template.text(scope))
    except BadInput as error:
        raise BadInput(f"{template.source} gives no duration: {error}") from None


def _moment(template: Template, scope: Scope) -> datetime:
    """A time with no offset, or a date alone, is in the scope's zone."""
    moment = read_instant(template.value(scope), template.source, scope.timezone)
    if moment is None or moment.year < 1970:
        raise BadInput(f"{template.source} gives no time such as 2026-12-05T18:00:00Z")
    return moment
