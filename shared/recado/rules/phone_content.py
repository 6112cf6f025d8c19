"""What a message to a phone may hold, checked before any provider is asked."""

import re
from collections.abc import Sequence

from recado.messages.text import BadInput
from recado.messages.whatsapp import Channel, Choice, Content, Media, Menu, TemplateUse
from recado.rules import folding

MAX_TEXT = 4096
MAX_BODY = 1024
"""A caption, the text above buttons or a list, or a filled template."""
MAX_PLAIN_TEXT = 1600
"""An SMS, or anything through Twilio."""
MAX_BUTTONS = 3
MAX_QUICK_REPLIES = 10
"""A template's buttons."""
MAX_ROWS = 10

_LINK = re.compile(r"https?://[^\s/]\S*", re.I)
_PARAMETER_NAME = re.compile(r"[a-z0-9_]+")
_HEADER_KINDS = ("image", "video", "document")
_FOLDS = (
    folding.without_case,
    folding.without_punctuation,
    folding.without_accents,
    folding.without_courtesy,
)
_NUMBERED = re.compile(r"(?:(?:opcion|opcao|option) )?([0-9]{1,2})(?: (.+))?")


def fit(content: Content, channel: Channel) -> Content:
    """The content as the channel takes it, or `BadInput` naming the limit. Nothing is cut short.

    An SMS comes back as text alone. Fitting twice changes nothing.
    """
    text = content.text if content.text and content.text.strip() else None
    content = content.model_copy(update={"text": text})
    if content.media:
        _check_link(content.media)
    if content.buttons and content.menu:
        raise BadInput("a message takes buttons or a list, not both")
    of_template = content.buttons and content.template and not content.media
    if (content.buttons or content.menu) and not (text or of_template):
        raise BadInput("buttons and lists need a text above them")
    return _sms(content) if channel == "sms" else _whatsapp(content)


def choices(content: Content) -> list[Choice]:
    """The buttons, or the rows of the list, in order."""
    sections = content.menu.sections if content.menu else []
    return [*content.buttons, *(row for section in sections for row in section.rows)]


def is_content_sid(name: str) -> bool:
    """Whether it is how Twilio names a template."""
    return re.fullmatch("HX[0-9a-f]{32}", name) is not None


def plain_text(content: Content, *more: str) -> str:
    """The text with its choices as numbered lines, for where there is nothing to tap."""
    lines = [
        f"{number}. {choice.title}" + (f": {choice.description}" if choice.description else "")
        for number, choice in enumerate(choices(content), 1)
    ]
    text = "\n\n".join(filter(None, [content.text, "\n".join(lines), *more]))
    _within(MAX_PLAIN_TEXT, "the text", text)
    return text


def typed_choice(offered: Sequence[Choice], reply: str) -> Choice | None:
    """The choice that a person named by typing its title, or else its number."""
    return _titled_choice(offered, reply) or _numbered_choice(offered, reply)


def choice_in(offered: Sequence[Choice], text: str | None, button_id: str | None) -> Choice | None:
    """The choice that a reply picks, by a tap or in writing."""
    if not offered:
        return None
    if button_id:
        return _tapped_choice(offered, button_id, text or button_id)
    return typed_choice(offered, text) if text else None


def _tapped_choice(offered: Sequence[Choice], button_id: str, title: str) -> Choice | None:
    """The title outranks the id: a template's own ids, or their order, may differ from ours."""
    by_id = next((choice for choice in offered if choice.id == button_id), None)
    if by_id and title in (by_id.title, by_id.id):
        return by_id
    return _titled_choice(offered, title) or by_id


def _titled_choice(offered: Sequence[Choice], text: str) -> Choice | None:
    """The closest spelling wins, and a text that fits two titles equally names neither."""
    for fold in _FOLDS:
        said = fold(text)
        if said and (named := [choice for choice in offered if fold(choice.title) == said]):
            return named[0] if len(named) == 1 else None
    return None


def _numbered_choice(offered: Sequence[Choice], reply: str) -> Choice | None:
    by_number = {str(number): choice for number, choice in enumerate(offered, 1)}
    titles = {folding.without_accents(choice.title) for choice in offered}
    parts = _NUMBERED.fullmatch(folding.without_courtesy(reply))
    # Among the titles 1, 2 and 4, a typed 3 doesn't mean the third.
    if titles & by_number.keys() or not parts:
        return None
    choice = by_number.get(parts[1])
    return choice if choice and parts[2] in (None, folding.without_accents(choice.title)) else None


def _sms(content: Content) -> Content:
    if not content.text and not content.media:
        raise BadInput("an SMS needs a text")
    return Content(text=plain_text(content, content.media.link if content.media else ""))


def _whatsapp(content: Content) -> Content:
    text, media = content.text, content.media
    if not (text or media or content.template):
        raise BadInput("a WhatsApp message needs a text, media or a template")
    if text and media and media.kind not in _HEADER_KINDS:
        raise BadInput(f"{media.kind} takes no text: send the text as a message of its own")
    if media and content.menu:
        raise BadInput("a list takes no media")
    if text and (media or content.buttons or content.menu):
        _within(MAX_BODY, "a text with media, buttons or a list", text)
    elif text:
        _within(MAX_TEXT, "the text", text)
    return content.model_copy(
        update={
            "buttons": _buttons(content.buttons, of_template=not text),
            "menu": content.menu and _menu(content.menu),
            "template": content.template and _template(content.template),
        }
    )


def _buttons(buttons: list[Choice], *, of_template: bool) -> list[Choice]:
    most, advice = (MAX_QUICK_REPLIES, "") if of_template else (MAX_BUTTONS, ": use a list")
    if len(buttons) > most:
        raise BadInput(f"{len(buttons)} buttons, over the limit of {most}{advice}")
    for button in buttons:
        _check_choice(button, "button", id_limit=256, title_limit=25 if of_template else 20)
    _distinct("buttons have the id", [button.id for button in buttons])
    _distinct("buttons have the title", [button.title for button in buttons])
    return buttons


def _menu(menu: Menu) -> Menu:
    rows = [row for section in menu.sections for row in section.rows]
    if not rows or not all(section.rows for section in menu.sections):
        raise BadInput("a list, and each of its sections, needs at least one row")
    if len(rows) > MAX_ROWS:
        raise BadInput(f"the list has {len(rows)} rows, over the limit of {MAX_ROWS}")
    _within(20, "the list's button", menu.button)
    for section in menu.sections:
        if section.title or len(menu.sections) > 1:
            _within(24, "a section's title", section.title or "")
    for row in rows:
        _check_choice(row, "row", id_limit=200, title_limit=24)
        if row.description:
            _within(72, "a row's description", row.description)
    _distinct("rows have the id", [row.id for row in rows])
    return menu


def _check_choice(choice: Choice, noun: str, *, id_limit: int, title_limit: int) -> None:
    _within(id_limit, f"a {noun}'s id", choice.id)
    _within(title_limit, f"a {noun}'s title", choice.title)
    if choice.id != choice.id.strip():
        raise BadInput(f"a {noun}'s id can't start or end with a space")


def _template(template: TemplateUse) -> TemplateUse:
    _within(512, "the template's name", template.name)
    _within(15, "the template's language", template.language)
    given = template.params
    named = given if isinstance(given, dict) else {str(n): v for n, v in enumerate(given, 1)}
    if not all(map(_PARAMETER_NAME.fullmatch, named)):
        raise BadInput("a template parameter's name has only a-z, 0-9 and underscores")
    safe = {name: _parameter(MAX_BODY, f"parameter {name}", text) for name, text in named.items()}
    if safe:
        _within(MAX_BODY, "the text of the template's parameters", "".join(safe.values()))
    header, tail = template.header, template.url_button
    if isinstance(header, Media):
        _check_link(header)
        if header.kind not in _HEADER_KINDS:
            raise BadInput("a template's header is a text, an image, a video or a document")
    return template.model_copy(
        update={
            # Meta knows `pt_BR`, while a recipient's locale is usually written `pt-BR`.
            "language": template.language.strip().replace("-", "_"),
            "params": safe if isinstance(given, dict) else list(safe.values()),
            "header": _parameter(60, "header", header) if isinstance(header, str) else header,
            "url_button": None if tail is None else _parameter(2000, "url_button", tail),
        }
    )


def _parameter(limit: int, name: str, text: str) -> str:
    """Meta refuses line breaks, tabs and long runs of spaces."""
    line = " ".join(text.split())
    _within(limit, f"the template's {name}", line)
    return line


def _check_link(media: Media) -> None:
    if not _LINK.fullmatch(media.link):
        raise BadInput(f"the {media.kind}'s link must be an http(s) URL without spaces")


def _within(limit: int, what: str, text: str) -> None:
    if not text.strip():
        raise BadInput(f"{what} is empty")
    if len(text) > limit:
        raise BadInput(f"{what} has {len(text):,} characters, over the limit of {limit:,}")


def _distinct(what: str, values: list[str]) -> None:
    for value in values:
        if values.count(value) > 1:
            raise BadInput(f"two {what} {value!r}")
