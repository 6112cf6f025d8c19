"""The steps of a flow. A new kind is a field of `Step`, a name in `KINDS`, and its engine rule."""

import re
from collections.abc import Collection, Iterator, Mapping
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from recado.definitions import fields
from recado.definitions.fields import short_for
from recado.definitions.http import Http
from recado.definitions.jobs import JobCall
from recado.definitions.models import Model
from recado.definitions.phone import Ask, Handover, SmsStep, WhatsappStep, switched_on
from recado.definitions.problems import Flaw, Flawed
from recado.definitions.waits import Sleep, Wait

END = "end"
EFFECTS = ("emit", "notify", "http", "job")
MESSAGES = ("whatsapp", "sms", "ask")
KINDS = (
    "set",
    "branch",
    "sleep",
    "wait",
    *EFFECTS,
    *MESSAGES,
    "conversation",
    "subflow",
    "parallel",
    "for_each",
)

_ONLY_WITH = {
    "retry": (*EFFECTS, *MESSAGES),
    "timeout": EFFECTS,
    "on_timeout": ("wait", "ask"),
    "on_past": ("sleep",),
    "join": ("parallel",),
}
_BESIDE_THE_KIND = ("if", "next", "on_error", *_ONLY_WITH)


def _identifier(text: str) -> str:
    if text == END:
        raise Flawed(Flaw("`end` ends a run, so it can't be a name", "call it `finish`"))
    if not text.isidentifier():
        meant = re.sub(r"\W|^(?=\d)", "_", text)
        raise Flawed(Flaw(f"`{text}` is not an identifier", f"call it `{meant}`"))
    return str(text)


Name = Annotated[str, AfterValidator(_identifier)]


class Retry(Model, frozen=True):
    tries: int = Field(default=3, ge=1, le=100)
    """All attempts, the first included."""
    backoff: Annotated[fields.OneOrMany[fields.Duration], Field(min_length=1)] = (
        timedelta(seconds=2),
        timedelta(seconds=15),
        timedelta(minutes=1),
    )


class Choice(Model, frozen=True):
    condition: fields.If | None = Field(default=None, alias="if")
    next: fields.Word


class Emit(Model, frozen=True):
    type: fields.Text
    subject: fields.Text | None = None
    data: fields.DataMap | None = None


class Notify(Model, frozen=True):
    name: fields.Word
    to: fields.Recipients | None = None
    """In place of the notification's own."""
    data: fields.DataMap | None = None
    """What the notification sees as `data`. Otherwise it sees the trigger's."""


class Subflow(Model, frozen=True):
    flow: fields.Word
    data: fields.DataMap | None = None


class ForEach(Model, frozen=True):
    items: fields.Data = Field(alias="in")
    concurrency: int = Field(default=5, ge=1, le=100)
    steps: "Steps"


class Step(Model, frozen=True):
    set: fields.DataMap | None = None
    branch: Annotated[tuple[Choice, ...], Field(min_length=1)] | None = None
    sleep: Annotated[Sleep, short_for("for")] | None = None
    wait: Wait | None = None
    emit: Emit | None = None
    notify: Notify | None = None
    http: Http | None = None
    job: JobCall | None = None
    whatsapp: Annotated[WhatsappStep, short_for("text")] | None = None
    sms: Annotated[SmsStep, short_for("text")] | None = None
    ask: Annotated[Ask, short_for("text")] | None = None
    conversation: Annotated[Handover, BeforeValidator(switched_on)] | None = None
    subflow: Subflow | None = None
    parallel: Annotated[Mapping[Name, "Steps"], Field(min_length=1)] | None = None
    for_each: ForEach | None = None

    condition: fields.If | None = Field(default=None, alias="if")
    next: fields.Word | None = None
    on_error: fields.Word | None = None
    on_timeout: fields.Word | None = None
    on_past: fields.Word | None = None
    join: Literal["all", "any"] = "all"
    retry: Annotated[Retry, short_for("tries")] = Retry.model_construct()
    timeout: fields.Duration = timedelta(seconds=90)

    @field_validator(
        "sleep", "wait", *EFFECTS, *MESSAGES, "conversation", "subflow", "for_each", mode="before"
    )
    @classmethod
    def _holds_no_key_of_the_step(cls, section: Any, info: ValidationInfo) -> Any:
        kind = info.field_name
        flaws = [
            Flaw(f"`{key}` belongs to the step", f"indent it less, level with `{kind}`", (key,))
            for key in _BESIDE_THE_KIND
            if isinstance(section, dict) and key in section and kind in _ONLY_WITH.get(key, KINDS)
        ]
        if flaws:
            raise Flawed(*flaws)
        return section

    @cached_property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @cached_property
    def blocks(self) -> "Mapping[tuple[str, ...], Steps]":
        """The lists of steps inside this one, by their path of keys."""
        if self.for_each:
            return {("for_each", "steps"): self.for_each.steps}
        return {("parallel", name): steps for name, steps in (self.parallel or {}).items()}

    @classmethod
    def key_flaws(cls, keys: Collection[str]) -> Iterator[Flaw]:
        kinds = [kind for kind in KINDS if kind in keys]
        if not kinds:
            yield Flaw("the step does nothing", f"add one of: {', '.join(KINDS)}")
        elif len(kinds) > 1:
            what = f"a step does one thing, and this has {' and '.join(kinds)}"
            yield Flaw(what, "make a step of each", (kinds[1],))
        else:
            for key, allowed in _ONLY_WITH.items():
                if key in keys and kinds[0] not in allowed:
                    advice = f"it goes with {', '.join(allowed)}; or is it indented too little?"
                    yield Flaw(f"a `{kinds[0]}` step has no `{key}`", advice, (key,))


Steps = Annotated[Mapping[Name, Step], Field(min_length=1)]

ForEach.model_rebuild()
Step.model_rebuild()
