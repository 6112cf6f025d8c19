"""scenarios/NAME.yaml: what happens to a project, and what it should do about it."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field

from recado.definitions.documents import Scalar
from recado.definitions.fields import Country, Duration, Locale, OneOrMore, Timezone, Word, read_by
from recado.definitions.models import Model, Source
from recado.definitions.notifications import CHANNELS
from recado.definitions.problems import Flaw, Flawed
from recado.messages.events import read_time
from recado.messages.text import BadInput
from recado.messages.whatsapp import Channel
from recado.render.errors import did_you_mean
from recado.rules.durations import parse_duration

T = TypeVar("T")

OTHER_KINDS = ("emitted", "http", "job", "unsent", "failure")


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    value = value.typed() if isinstance(value, Scalar) else value
    return str(value) if isinstance(value, str) else value


def _map(value: Any, _: Source) -> Any:
    if not isinstance(value, dict):
        raise Flawed(Flaw("expected a map here", "indent `key: value` lines under it"))
    return _plain(value)


def _instant(value: Any, _: Source) -> datetime:
    try:
        time = read_time(value, "it")
    except BadInput:
        raise Flawed(
            Flaw(f"`{value}` is not a time", "write it like 2027-01-04T09:00-06:00")
        ) from None
    if not 1970 < time.year < 3000:
        raise Flawed(Flaw(f"`{value}` is out of range", "choose a year from 1971 to 2999"))
    return time


def _moment(value: Any, source: Source) -> datetime | timedelta:
    if str(value)[4:5] == "-":
        return _instant(value, source)
    try:
        return timedelta(0) if value == "0" else parse_duration(str(value))
    except BadInput:
        advice = "write how long after the start, like 2h30m, or a time like 2027-01-04T09:00-06:00"
        raise Flawed(Flaw(f"`{value}` is not a moment", advice)) from None


def _channel(value: Any, _: Source) -> str:
    if not isinstance(value, str) or value not in CHANNELS:
        raise Flawed(Flaw(f"there is no channel `{value}`", did_you_mean(str(value), CHANNELS)))
    return str(value)


Json = Annotated[Any, read_by(lambda value, _: _plain(value), {})]
JsonMap = Annotated[dict[str, Any], read_by(_map, {"type": "object"})]
Moment = Annotated[datetime | timedelta, read_by(_moment, {"type": "string"})]
Listed = Annotated[
    tuple[T, ...], BeforeValidator(lambda value: [value] if isinstance(value, dict) else value)
]
ReplyType = Literal["text", "reaction", "edit", "revoke"]


class Preference(Model, frozen=True):
    notification: Word | None = None
    category: Word | None = None
    channel: Word | None = None
    enabled: bool


class Person(Model, frozen=True):
    id: Word
    name: Word | None = None
    email: Word | None = None
    phone: Word | None = None
    locale: Locale | None = None
    timezone: Timezone | None = None
    country: Country | None = None
    preferences: Listed[Preference] = ()
    audiences: OneOrMore[Word] = ()


class Timed(Model, frozen=True):
    at: Moment = timedelta(0)
    """How long after the start, or a time."""


class GivenEvent(Timed, frozen=True):
    sample: Word | None = None
    """A file in samples/. The other keys are laid over it."""
    type: Word | None = None
    id: Word | None = None
    source: Word | None = None
    subject: Word | None = None
    data: JsonMap | None = None

    @classmethod
    def key_flaws(cls, keys: Collection[str]) -> Iterator[Flaw]:
        if "sample" not in keys and "type" not in keys:
            yield Flaw("the event has no type", "add `type:`, or `sample:` with a file of samples/")


class Reply(Timed, frozen=True):
    sender: Word = Field(alias="from")
    name: Word | None = None
    channel: Channel = "whatsapp"
    text: str | None = None
    button: Word | None = None
    """The id of a tapped button or row, whose title is `text`."""
    type: ReplyType = "text"
    marketing: Literal["stop", "resume"] | None = None
    """WhatsApp's own control for marketing messages."""

    @classmethod
    def key_flaws(cls, keys: Collection[str]) -> Iterator[Flaw]:
        if not {"text", "button", "type", "marketing"} & set(keys):
            yield Flaw("the reply says nothing", "add `text:`, `button:`, `type:` or `marketing:`")
        elif "marketing" in keys and {"text", "button", "type", "channel"} & set(keys):
            yield Flaw("`marketing` is no message", "give it an entry of its own", ("marketing",))
        elif "button" in keys and "type" in keys:
            yield Flaw("a tap has no other type", "remove `type`", ("type",))


class Read(Timed, frozen=True):
    recipient: Word
    notification: Word | None = None


class Stub(Model, frozen=True):
    status: int | None = Field(default=None, ge=200, le=599)
    headers: JsonMap | None = None
    body: Json = None
    result: Json = None
    """What a job returns."""
    error: Word | None = None
    """A job raises it, or an HTTP call gets no reply."""


class Expectation(Model, frozen=True):
    at: Moment | None = None
    notification: Word | None = None
    flow: Word | None = None
    channel: OneOrMore[Annotated[str, read_by(_channel, {})]] = ()
    to: OneOrMore[Word] = ()
    contains: OneOrMore[str] = ()
    content: JsonMap | None = None
    emitted: Word | None = None
    http: Word | None = None
    job: Word | None = None
    unsent: Word | None = None
    failure: Word | None = None

    @classmethod
    def key_flaws(cls, keys: Collection[str]) -> Iterator[Flaw]:
        for kind in [kind for kind in OTHER_KINDS if kind in keys][1:]:
            yield Flaw("an entry expects one kind of thing", "make an entry of each", (kind,))


class Scenario(Model, frozen=True):
    start: Annotated[datetime, read_by(_instant, {"type": "string"})]
    run_for: Duration | None = None
    """Without it, until an hour after the last moment that the file names."""
    recipients: Listed[Person] = ()
    events: Listed[GivenEvent] = ()
    replies: Listed[Reply] = ()
    reads: Listed[Read] = ()
    stubs: Mapping[Word, Listed[Stub]] = Field(default_factory=dict)
    expect: Listed[Expectation]
    allow_unexpected: bool = False

    def time_of(self, moment: datetime | timedelta) -> datetime:
        return self.start + moment if isinstance(moment, timedelta) else moment

    @property
    def moments(self) -> dict[tuple[str, int, str], datetime]:
        """Each `at`, by its path of keys."""
        return {
            (key, number, "at"): self.time_of(entry.at)
            for key in ("events", "replies", "reads", "expect")
            for number, entry in enumerate(getattr(self, key))
            if entry.at is not None
        }

    @property
    def end(self) -> datetime:
        if self.run_for:
            return self.start + self.run_for
        return max([self.start, *self.moments.values()]) + timedelta(hours=1)
