"""A message to a phone, as notifications and steps write it, and the steps about conversations."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import count
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, model_validator

from recado.definitions import fields
from recado.definitions.fields import short_for
from recado.definitions.models import Model
from recado.definitions.problems import Flaw, Flawed
from recado.messages import whatsapp as wire
from recado.messages.text import BadInput
from recado.render.expressions import Scope, Template, Tree
from recado.rules.phone_content import fit

Fill = Callable[[Template], str]

_OF_A_TEMPLATE = ("language", "params", "header", "url_button", "category")
_NO_NAMES = Scope({}, "en", "UTC")


def _map_or(as_map: Any, otherwise: Any, *json_types: str) -> Any:
    """A union whose mistakes are those of the form that was written."""
    forms = {True: TypeAdapter(as_map), False: TypeAdapter(otherwise)}
    return fields.read_by(
        lambda value, source: forms[isinstance(value, dict)].validate_python(value, context=source),
        {"type": ["object", *json_types]},
    )


class Option(Model, frozen=True):
    """A button, or a row of a list."""

    title: fields.Text
    id: fields.Text | None = None
    """What the reply gives as `button_id`. Otherwise that is the title."""
    description: fields.Text | None = None

    def filled(self, fill: Fill) -> wire.Choice:
        title = fill(self.title)
        return wire.Choice(
            id=fill(self.id) if self.id else title.strip(),
            title=title,
            description=fill(self.description) if self.description else None,
        )


Options = tuple[Annotated[Option, short_for("title")], ...]


class Section(Model, frozen=True):
    title: fields.Text | None = None
    rows: Options

    def filled(self, fill: Fill) -> wire.Section:
        rows = [row.filled(fill) for row in self.rows]
        return wire.Section(title=fill(self.title) if self.title else None, rows=rows)


class Menu(Model, frozen=True):
    button: fields.Text
    rows: Options = ()
    sections: tuple[Section, ...] = ()

    @classmethod
    def key_flaws(cls, keys: Collection[str]) -> Iterator[Flaw]:
        if ("rows" in keys) == ("sections" in keys):
            yield Flaw("a list has either `rows` or `sections`", "give exactly one of them")

    def filled(self, fill: Fill) -> wire.Menu:
        sections = self.sections or [Section.model_construct(rows=self.rows)]
        return wire.Menu(button=fill(self.button), sections=[s.filled(fill) for s in sections])


class Media(Model, frozen=True):
    kind: Literal["image", "video", "document", "audio", "sticker"]
    link: fields.Link
    filename: fields.Text | None = None

    def filled(self, fill: Fill, link: Fill) -> wire.Media:
        filename = fill(self.filename) if self.filename else None
        return wire.Media(kind=self.kind, link=link(self.link), filename=filename)


Params = Annotated[
    Mapping[str, Template] | tuple[Template, ...],
    _map_or(Mapping[str, fields.Text], tuple[fields.Text, ...], "array"),
]
Header = Annotated[Media | Template, _map_or(Media, fields.Text, "string")]
To = Annotated[Tree | Template, _map_or(fields.DataMap, fields.Text, "string", "number")]


class Whatsapp(Model, frozen=True):
    text: fields.Text | None = None
    media: Media | None = None
    buttons: Options = ()
    menu: Menu | None = Field(default=None, alias="list")
    template: fields.Text | None = None
    language: fields.Text | None = None
    """The template's. Otherwise the project's locale: a recipient's may have no translation."""
    params: Params | None = None
    header: Header | None = None
    url_button: fields.Text | None = None
    category: wire.Category | None = None
    """The template's. Without it, one that isn't critical counts as marketing."""

    @property
    def sent_by(self) -> wire.Channel:
        return "whatsapp"

    def content(self, scope: Scope, template_scope: Scope | None = None) -> wire.Content:
        """The message for this scope, or `BadInput` if it breaks a limit of its channel.

        `template_scope` is for a template that is in another language than the text.
        """
        return self._filled(
            lambda text: text.text(scope),
            lambda text: text.text(template_scope or scope),
            lambda link: link.url(scope),
            scope.names["app"]["locale"],
        )

    @classmethod
    def key_flaws(cls, keys: Collection[str]) -> Iterator[Flaw]:
        for key in _OF_A_TEMPLATE:
            if key in keys and "template" not in keys:
                yield Flaw(f"`{key}` belongs to a template", "add `template: NAME`", (key,))

    @model_validator(mode="after")
    def _could_be_sent(self) -> Self:
        """Tried with the shortest stand-ins for whatever depends on an event."""
        if self.template and self.sent_by == "sms":
            raise Flawed(Flaw("an SMS has no template", "write it under `text`", ("template",)))
        numbers = count()

        def fill(text: Template) -> str:
            return f"…{next(numbers)}" if text.reads else text.text(_NO_NAMES)

        def link(text: Template) -> str:
            return "https://example.com" if text.reads else text.url(_NO_NAMES)

        try:
            self._filled(fill, fill, link, "en")
        except BadInput as error:
            raise Flawed(Flaw("this message could never be sent", str(error))) from None
        return self

    def _filled(self, fill: Fill, fill_template: Fill, link: Fill, locale: str) -> wire.Content:
        content = wire.Content(
            text=fill(self.text) if self.text else None,
            media=self.media.filled(fill, link) if self.media else None,
            buttons=[button.filled(fill) for button in self.buttons],
            menu=self.menu.filled(fill) if self.menu else None,
            template=self._template(fill_template, link, locale),
        )
        fitted = fit(content, self.sent_by)
        # An SMS keeps its choices until it is sent, so that a typed "2" can be read as one.
        return content if self.sent_by == "sms" else fitted

    def _template(self, fill: Fill, link: Fill, locale: str) -> wire.TemplateUse | None:
        if self.template is None:
            return None
        params, header = self.params or (), self.header
        return wire.TemplateUse(
            name=fill(self.template).strip(),
            language=fill(self.language) if self.language else locale,
            params=[fill(text) for text in params]
            if isinstance(params, tuple)
            else {name: fill(text) for name, text in params.items()},
            header=header.filled(fill, link)
            if isinstance(header, Media)
            else (fill(header) if header else None),
            url_button=fill(self.url_button) if self.url_button else None,
            category=self.category,
        )


class Sms(Whatsapp, frozen=True):
    @property
    def sent_by(self) -> wire.Channel:
        return "sms"


class WhatsappStep(Whatsapp, frozen=True):
    to: To | None = None
    """A number, a recipient, or a conversation's id. Otherwise the trigger's conversation."""
    critical: bool = False
    """Sent whatever the recipient's preferences say, as a critical notification is."""


class SmsStep(Sms, WhatsappStep, frozen=True):
    pass


class Ask(WhatsappStep, frozen=True):
    channel: Literal["whatsapp", "sms"] = "whatsapp"
    timeout: fields.Period = Template("24h")

    @property
    def sent_by(self) -> wire.Channel:
        return self.channel


class Handover(Model, frozen=True):
    """The `conversation` step."""

    assign: fields.Text | None = None
    block: bool = False
    release: bool = False
    to: To | None = None

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if (self.assign is not None) + self.block + self.release != 1:
            advice = "write `block` or `release` after the colon, or `assign: WHO` under it"
            raise Flawed(Flaw("a conversation is assigned, blocked or released", advice))
        return self


def switched_on(value: Any) -> Any:
    """`conversation: block` is short for `conversation: {block: true}`."""
    if not isinstance(value, str):
        return value
    return {value: True} if value in ("block", "release") else {}
