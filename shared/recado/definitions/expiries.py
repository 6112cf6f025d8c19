"""expiries.yaml: which events start, move and end what expires, and what to emit about it."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import MAXYEAR, datetime, timedelta
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, RootModel, model_validator

from recado.definitions import fields
from recado.definitions.app import APP_FIELDS, App
from recado.definitions.fields import short_for
from recado.definitions.frequencies import Frequency
from recado.definitions.models import Model, Names
from recado.definitions.problems import Flaw, Flawed
from recado.definitions.renames import OldNames
from recado.definitions.schedules import MAY_BE_EMPTY, Name
from recado.messages.events import MAX_ATTRIBUTE_LENGTH, Event
from recado.messages.numbers import without_zero_decimals
from recado.messages.text import BadInput
from recado.messages.times import day_or_instant, is_date_cast, read_instant
from recado.render.expressions import Scope
from recado.render.values import follow
from recado.rules.expiries import END, Change, Verb

NAMES: Names = {"data": None, "event": None, "app": APP_FIELDS}


class Sweep(Frequency, frozen=True):
    name: Name | None = None
    """`EXPIRY:expire`, if left out."""
    renamed_from: OldNames = ()


class Expiry(Model, frozen=True):
    key: fields.Text
    expires_at: fields.Text
    starts_on: fields.EventTypes
    moves_on: fields.EventTypes = ()
    ends_on: fields.EventTypes = ()
    data: fields.DataMap | None = None
    """What to track, in place of all the event's data."""
    before: Mapping[fields.Duration, fields.EventType] = Field(default_factory=dict)
    late_notice: Literal["send", "skip"] = "send"
    """For an item that starts, or moves, to within a notice's time of its end."""
    emit: fields.EventType
    sweep: Annotated[Sweep, short_for("daily_at")] | None = None
    renamed_from: OldNames = ()

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        types = [*self.starts_on, *self.moves_on, *self.ends_on]
        flaws = [
            Flaw(f"`{each}` is listed twice", "an event either starts, moves or ends an item")
            for each in self.verbs
            if types.count(each) > 1
        ]
        flaws += [
            Flaw(f"it both emits and listens to `{each}`", "emit an event of another type")
            for each in self.notices.values()
            if each in self.verbs
        ]
        if flaws:
            raise Flawed(*flaws)
        return self

    @cached_property
    def verbs(self) -> dict[str, Verb]:
        """What each type of event does."""
        by_verb: dict[Verb, tuple[str, ...]] = {
            "start": self.starts_on,
            "move": self.moves_on,
            "end": self.ends_on,
        }
        return {each: verb for verb, types in by_verb.items() for each in types}

    @cached_property
    def notices(self) -> dict[timedelta, str]:
        """The type to emit at each lead, the end included."""
        return {**self.before, END: self.emit}

    def change(self, name: str, app: App, event: Event) -> Change:
        """What an event of one of its types says. Raises `BadInput` if that can't be told."""
        names = {"data": event.data, "event": event.as_json(), "app": app.as_json()}
        scope, verb = Scope(names, app.locale, app.timezone), self.verbs[event.type]
        written = self.key.text(scope).strip()
        key = without_zero_decimals(written)
        if not 0 < len(key) <= MAX_ATTRIBUTE_LENGTH:
            raise BadInput(f"`key` must give 1 to {MAX_ATTRIBUTE_LENGTH} characters")
        if any(type(follow(names, read.path, "", False)) is float for read in self.key.reads):
            written = self.key.text(replace(scope, names=_floats_as_text(names))).strip()
        expires_at, data = None, None
        if verb != "end":
            expires_at = self._expires_at(scope)
            data = self.data.value(scope) if self.data else event.data
        return Change(name, key, verb, event.time, event.id, expires_at, data, written)

    def _expires_at(self, scope: Scope) -> datetime | None:
        value = self.expires_at.value(scope)
        moment = read_instant(value, "`expires_at`", scope.timezone)
        # The year 9999, the usual way to say "never", would overflow in the sums that follow.
        if moment is None or moment.year == MAXYEAR:
            return None
        is_doubtful = is_date_cast(value) and self.expires_at.field not in self.expires_at.instants
        if is_doubtful and moment.astimezone(ZoneInfo(scope.timezone)).date() != moment.date():
            raise BadInput(day_or_instant("`expires_at`"))
        return moment


class ExpiryFile(RootModel[Annotated[dict[Name, Expiry], MAY_BE_EMPTY]]):
    pass


def _floats_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _floats_as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_floats_as_text(item) for item in value]
    return repr(value) if isinstance(value, float) else value
