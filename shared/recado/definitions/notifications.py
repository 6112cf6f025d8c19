"""notifications/NAME.yaml: who is told what, on which channels."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from recado.definitions import fields
from recado.definitions.app import APP_FIELDS
from recado.definitions.fields import short_for
from recado.definitions.languages import Label, as_sections, translations
from recado.definitions.models import Model, Named, Names, Source, flaws_in
from recado.definitions.phone import Sms, Whatsapp
from recado.definitions.problems import Flaw, Flawed
from recado.definitions.renames import OldFileNames
from recado.definitions.timing import Digest, Fallback, QuietHours, Throttle, combination_flaws
from recado.definitions.waits import AwaitedList, Delay
from recado.messages.addresses import DETAILS
from recado.render.expressions import Scope, Template, Tree
from recado.render.locales import in_locale
from recado.render.mail.attachments import KEYS, Attachment, read_attachments
from recado.rules.consent import Preferences, objection
from recado.rules.sequels import Reported

CHANNELS = ("inbox", "mail", "whatsapp", "sms")
NAMES: Names = {
    "data": None,
    "event": None,
    "recipient": ("id", "role", *DETAILS),
    "app": APP_FIELDS,
    "digest": ("count", "events"),
}


class Inbox(Model, frozen=True):
    title: fields.Text
    body: fields.Text | None = None
    link: fields.Link | None = None
    icon: fields.Text | None = None
    data: fields.DataMap | None = None


def _names_files(tree: Tree) -> Tree:
    advice = f'write "{{{{ data.invoice }}}}", or a list of maps with {", ".join(KEYS)}'
    for entry in tree.source if isinstance(tree.source, list) else [tree.source]:
        if isinstance(entry, dict):
            usable = {"filename", "content"} <= entry.keys() <= set(KEYS)
        else:
            usable = isinstance(entry, Template) and bool(entry.reads)
        if not usable:
            raise Flawed(Flaw("an attachment is base64 from the event, not a path or URL", advice))
    return tree


class Mail(Fallback, frozen=True):
    INSTEAD: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("cc", "bcc"), "each person gets a mail of their own: add them to `to`"),
        "from": "set `mail_from` in recado.yaml, or use `reply_to`",
    }

    subject: fields.Text
    template: fields.MarkdownFile | None = None
    body: fields.Markdown | None = None
    reply_to: fields.Text | None = None
    attachments: Annotated[fields.Data, AfterValidator(_names_files)] | None = None

    def files(self, scope: Scope) -> list[Attachment]:
        return read_attachments(self.attachments.value(scope)) if self.attachments else []

    @cached_property
    def markdown(self) -> Template:
        markdown = self.template or self.body
        assert markdown is not None
        return markdown

    @classmethod
    def key_flaws(cls, keys: Collection[str]) -> Iterator[Flaw]:
        if "template" in keys and "body" in keys:
            yield Flaw("a mail has `template` or `body`, never both", "remove one", ("body",))
        elif "template" not in keys and "body" not in keys:
            yield Flaw("the mail has no text", "add `template: NAME.md`, or Markdown under `body:`")


class WhatsappSection(Whatsapp, Fallback, frozen=True):
    pass


class SmsSection(Sms, Fallback, frozen=True):
    pass


class Wording(Model, frozen=True):
    """A notification's sections in one locale, whole."""

    label: fields.Word | None = None
    inbox: Inbox | None = None
    mail: Mail | None = None
    whatsapp: WhatsappSection | None = None
    sms: SmsSection | None = None

    @cached_property
    def translated(self) -> Mapping[str, frozenset[str]]:
        """By channel, the keys that aren't the notification's own. `_wordings` sets it."""
        return {}


def _as_written(value: Any, _: Source) -> Any:
    if not isinstance(value, dict):
        raise Flawed(Flaw("`locales` must be a map", "indent `pt-BR:` and its sections under it"))
    return value


class Notification(Named, frozen=True):
    event: fields.EventTypes = ()
    """Empty where only flows send it."""
    condition: fields.If | None = Field(default=None, alias="if")
    to: fields.Recipients | None = None
    audience: fields.Text | None = None
    excepted: fields.Recipients | None = Field(default=None, alias="except")
    """Those who aren't told, such as whoever caused the event."""
    type: fields.Word = Field(default_factory=lambda values: values["name"])
    renamed_from: OldFileNames = ()
    label: Label | None = None
    category: fields.Word | None = None
    opt_in: bool = False
    """Also true where its category is opt-in."""
    critical: bool = False
    """Sent whatever the recipient's preferences say, as a password reset must be."""
    priority: Literal["high", "normal", "low"] = "normal"
    expires_after: fields.Duration | None = None
    """When it is too late to send, counted from the event's time, or a delay's or digest's end."""
    delay: Annotated[Delay, short_for("for")] | None = None
    cancel_on: AwaitedList | None = None
    digest: Annotated[Digest, short_for("window")] | None = None
    throttle: Annotated[Throttle, short_for("per")] | None = None
    quiet_hours: QuietHours | None = None
    """In place of the project's."""
    outcomes: fields.OneOrMore[Reported] = ()
    """Those that are published on `events`."""
    inbox: Inbox | None = None
    mail: Mail | None = None
    whatsapp: Annotated[WhatsappSection, short_for("text")] | None = None
    sms: Annotated[SmsSection, short_for("text")] | None = None
    locales: Annotated[Mapping[str, Wording], fields.read_by(_as_written, {"type": "object"})] = (
        Field(default_factory=dict)
    )

    @cached_property
    def stored_as(self) -> str:
        """Its first name, under which choices are kept and ids derive. `build` sets it."""
        return self.name

    @cached_property
    def category_stored_as(self) -> str | None:
        """The same for its category."""
        return self.category

    @cached_property
    def written_in(self) -> str | None:
        """The locale of its own text, if recado.yaml names one. `build` sets it."""
        return None

    @cached_property
    def channels(self) -> tuple[str, ...]:
        return tuple(channel for channel in CHANNELS if getattr(self, channel) is not None)

    @cached_property
    def fallbacks(self) -> dict[str, Fallback]:
        """The channels whose message depends on another's."""
        sections = {"mail": self.mail, "whatsapp": self.whatsapp, "sms": self.sms}
        return {c: s for c, s in sections.items() if s and (s.unless_read or s.fallback_for)}

    @cached_property
    def asks_of_each(self) -> bool:
        """Whether its `if` reads `recipient`."""
        reads = self.condition.reads if self.condition else ()
        return any(read.path[0] == "recipient" for read in reads)

    @cached_property
    def is_reminder(self) -> bool:
        return bool(self.delay and self.delay.before)

    @cached_property
    def is_paced(self) -> bool:
        return bool(self.delay or self.digest or self.throttle)

    @classmethod
    def key_flaws(cls, keys: Collection[str]) -> Iterator[Flaw]:
        yield from combination_flaws(keys)
        if "event" in keys and "to" not in keys and "audience" not in keys:
            advice = 'say who is told, as in to: "{{ data.user }}", or name an `audience`'
            yield Flaw("a notification with an `event` needs `to`", advice, ("event",))
        if not any(channel in keys for channel in CHANNELS):
            yield Flaw("the notification has no channel", f"add a section: {', '.join(CHANNELS)}")

    def worded(self, locale: str) -> "Wording | Notification":
        """What has the channels' sections in this locale, its language, or else the project's."""
        return (self.locales and in_locale(self.locales, locale)) or self

    def objection(self, preferences: Preferences, channel: str) -> str | None:
        """Why someone with these preferences may not be sent it, or None if they may."""
        if not (preferences or self.opt_in):
            return None
        return objection(
            preferences,
            self.stored_as,
            channel,
            opt_in=self.opt_in,
            critical=self.critical,
            category=self.category_stored_as,
        )

    @model_validator(mode="wrap")
    @classmethod
    def _translated(
        cls, given: Any, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        """Only once the notification is sound, or each locale would repeat its mistakes."""
        model = validate(given)
        if not isinstance(given, dict) or not isinstance(info.context, Source):
            return model
        own = as_sections({channel: given[channel] for channel in model.channels})
        locales = _wordings(own, model.locales, info.context)
        label = dict(model.label or {})
        for locale, wording in locales.items():
            label |= {locale: wording.label} if wording.label else {}
        return model.model_copy(update={"locales": locales, "label": label or None})


def _wordings(own: dict[str, Any], given: object, source: Source) -> dict[str, Wording]:
    wordings = {}
    flaws: dict[tuple[object, ...], Flaw] = {}  # A region inherits its language's mistakes.
    for locale, typed, sections in translations(own, given, source):
        advice = "write the section in the project's language too, outside `locales`"
        found = [
            Flaw(f"the notification itself has no `{channel}`", advice, (channel,))
            for channel in CHANNELS
            if channel in sections and channel not in own
        ]
        try:
            wording = Wording.model_validate(sections, context=source)
            wordings[locale] = wording.model_copy(update={"translated": _changed(own, sections)})
        except ValidationError as error:
            found += flaws_in(error)
        for flaw in found:
            placed = replace(flaw, path=("locales", typed, *flaw.path))
            flaws.setdefault((locale.partition("_")[0], flaw.message, flaw.path, flaw.file), placed)
    if flaws:
        raise Flawed(*flaws.values())
    return wordings


def _changed(own: dict[str, Any], sections: dict[str, Any]) -> dict[str, frozenset[str]]:
    """By identity, since a translation may be spelt as its original is."""
    return {
        channel: frozenset(k for k, v in sections[channel].items() if v is not section.get(k))
        for channel, section in own.items()
    }
