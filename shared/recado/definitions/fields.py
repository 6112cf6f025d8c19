"""The types of definitions' fields. Each reads YAML's text and describes itself in JSON Schema."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    GetPydanticSchema,
    StringConstraints,
    ValidationInfo,
    WithJsonSchema,
)
from pydantic_core import core_schema

from recado.definitions.documents import Scalar
from recado.definitions.models import Names, Source
from recado.definitions.problems import Flaw, Flawed, KeyPath
from recado.messages.events import MAX_ATTRIBUTE_LENGTH
from recado.messages.places import known_country
from recado.messages.spellings import mailbox_in
from recado.messages.text import BadInput
from recado.render.errors import InvalidTemplate, Read, RenderError, closest, did_you_mean
from recado.render.expressions import Condition, Scope, Template, Tree
from recado.render.locales import known_locale, known_timezone, timezones
from recado.render.mail import check_markdown
from recado.rules.durations import parse_duration

Compiled = TypeVar("Compiled", Template, Condition)

_STRING = {"type": "string"}


def read_by(reader: Callable[[Any, Source], Any], schema: dict[str, Any]) -> GetPydanticSchema:
    """The annotation for a field that `reader` makes from what the file says."""

    def validate(value: Any, info: ValidationInfo) -> Any:
        assert isinstance(info.context, Source)
        return reader(value, info.context)

    return GetPydanticSchema(
        lambda *_: core_schema.with_info_plain_validator_function(validate),
        lambda *_: dict(schema),
    )


def short_for(key: str) -> BeforeValidator:
    """Lets text alone stand for a section that has only this key."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise Flawed(Flaw("expected text here", "put the text in quotes, after the colon"))
    return str(value)


def _compiled(kind: type[Compiled], value: Any, source: Source) -> Compiled:
    try:
        compiled = kind(_text(value))
    except InvalidTemplate as error:
        flaws = [Flaw(m.message, m.suggestion, line=m.line) for m in error.mistakes]
        raise Flawed(*flaws, *_unknown_names(error.reads, source.names)) from None
    if flaws := list(_unknown_names(compiled.reads, source.names)):
        raise Flawed(*flaws)
    return compiled


def _unknown_names(reads: Sequence[Read], names: Names) -> Iterator[Flaw]:
    for line, (name, *keys) in reads:
        if name not in names:
            visible = f"templates here see {', '.join(names)}; text in an expression needs quotes"
            yield Flaw(f"unknown name `{name}`", did_you_mean(name, names, visible), line=line)
        elif keys and (fields := names[name]) is not None and keys[0] not in fields:
            yield Flaw(f"`{name}` has no `{keys[0]}`", did_you_mean(keys[0], fields), line=line)


def _template(value: Any, source: Source) -> Template:
    return _compiled(Template, value, source)


def _link(value: Any, source: Source) -> Template:
    template = _template(value, source)
    if not template.reads:
        try:
            template.url(Scope({}, "en", "UTC"))
        except RenderError as error:
            raise Flawed(Flaw(str(error), "start it with https:// or /")) from None
    return template


def _markdown(value: Any, source: Source) -> Template:
    flaws = [Flaw(text, advice, line=line) for line, text, advice in check_markdown(_text(value))]
    try:
        template = _template(value, source)
    except Flawed as error:
        flaws += error.flaws
    if flaws:
        raise Flawed(*flaws)
    return template


def _markdown_file(value: Any, source: Source) -> Template:
    folder = posixpath.dirname(source.file)
    file = posixpath.normpath(posixpath.join(folder, _text(value).strip().replace("\\", "/")))
    if file not in source.files or not file.endswith(".md"):
        present = [posixpath.relpath(f, folder) for f in source.files if f.endswith(".md")]
        advice = f"create it as a .md file in {folder}/, or write the Markdown under `body:`"
        raise Flawed(Flaw(f"there is no template {file}", did_you_mean(value, present, advice)))
    if not source.files[file].strip():
        raise Flawed(Flaw("the template is empty", "write the mail in Markdown", file=file))
    try:
        return _markdown(source.files[file], source)
    except Flawed as error:
        raise Flawed(*(replace(flaw, file=file) for flaw in error.flaws)) from None


def _tree(value: Any, source: Source) -> Tree:
    flaws: list[Flaw] = []

    def branch(node: Any, path: KeyPath) -> Any:
        if isinstance(node, dict):
            return {str(key): branch(item, (*path, key)) for key, item in node.items()}
        if isinstance(node, list):
            return [branch(item, (*path, index)) for index, item in enumerate(node)]
        node = node.typed() if isinstance(node, Scalar) else node
        try:
            return _template(node, source) if isinstance(node, str) else node
        except Flawed as error:
            flaws.extend(replace(flaw, path=path) for flaw in error.flaws)

    tree = Tree(branch(value, ()))
    if flaws:
        raise Flawed(*flaws)
    return tree


def _map_tree(value: Any, source: Source) -> Tree:
    if not isinstance(value, dict) and not (isinstance(value, str) and value.startswith("{{")):
        raise Flawed(Flaw("expected a map here", "indent `key: value` lines under it"))
    return _tree(value, source)


def _recipients(value: Any, source: Source) -> Tree:
    names = {name: fields for name, fields in source.names.items() if name != "recipient"}
    if isinstance(value, str) and "{" not in value:
        # Either would be taken for the id of someone who doesn't exist.
        if value.partition(".")[0] in names and "@" not in value:
            raise Flawed(Flaw("only `if` is a bare expression", f'write "{{{{ {value} }}}}"'))
        if "@" in value and not mailbox_in(value):
            advice = "write one, or a list: [ana@example.com, beto@example.com]"
            raise Flawed(Flaw("this is not a mail address", advice))
    return _tree(value, replace(source, names=names))


def _duration(value: Any, _: Source) -> timedelta:
    try:
        duration = parse_duration(_text(value))
    except BadInput as error:
        raise Flawed(Flaw(f"`{value}` is not a usable duration", str(error))) from None
    if not duration:
        raise Flawed(Flaw("a duration must be more than zero", "raise it, or remove the key"))
    return duration


def _period(value: Any, source: Source) -> Template:
    if "{" not in _text(value):
        _duration(value, source)
    return _template(value, source)


def _event_type(text: str) -> str:
    if "," in text:
        raise Flawed(Flaw(f"`{text}` would be one event type", f"write a list: [{text}]"))
    if re.search(r"\*|\{\{", text):
        raise Flawed(Flaw("event types are matched exactly", "list each type: [a.b, a.c]"))
    return text


def _not_empty(items: tuple[str, ...]) -> tuple[str, ...]:
    if not items:
        raise Flawed(Flaw("the list is empty", "add to it, or remove the key"))
    return items


def _locale(text: str) -> str:
    if known_locale(text) is None:
        raise Flawed(Flaw(f"unknown locale `{text}`", "write it like es-MX, pt-BR or en"))
    return text


def _country(text: str) -> str:
    if known := known_country(text):
        return known
    raise Flawed(Flaw(f"unknown country `{text}`", "write its two letters, like MX or BR"))


def _timezone(text: str) -> str:
    if known := known_timezone(text):
        return known
    cities = {name.rpartition("/")[2]: name for name in sorted(timezones().values(), reverse=True)}
    city = closest(text.rpartition("/")[2], cities, 0.75)
    advice = f"did you mean `{cities[city]}`?" if city else "write it like America/Mexico_City"
    raise Flawed(Flaw(f"unknown time zone `{text}`", advice))


Word = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_ATTRIBUTE_LENGTH)
]
"""Short text that is not a template."""

Item = TypeVar("Item")
OneOrMany = Annotated[
    tuple[Item, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    WithJsonSchema({"anyOf": [_STRING, {"type": "array", "items": _STRING}]}),
]
"""One text or a list of them."""
OneOrMore = Annotated[OneOrMany[Item], AfterValidator(lambda items: tuple(dict.fromkeys(items)))]
"""The same, without repeats."""

EventType = Annotated[Word, AfterValidator(_event_type)]
EventTypes = Annotated[OneOrMore[EventType], AfterValidator(_not_empty)]
Duration = Annotated[timedelta, read_by(_duration, _STRING)]
Period = Annotated[Template, read_by(_period, _STRING)]
"""A duration, or a template that gives one."""
Locale = Annotated[Word, AfterValidator(_locale)]
Country = Annotated[Word, AfterValidator(_country)]
Timezone = Annotated[Word, AfterValidator(_timezone)]

Text = Annotated[Template, read_by(_template, {"type": ["string", "number", "boolean"]})]
Link = Annotated[Template, read_by(_link, _STRING)]
Markdown = Annotated[Template, read_by(_markdown, _STRING)]
MarkdownFile = Annotated[Template, read_by(_markdown_file, _STRING)]
"""The name of a file beside the definition, read and compiled."""
If = Annotated[
    Condition,
    read_by(lambda v, source: _compiled(Condition, v, source), {"type": ["string", "boolean"]}),
]
Data = Annotated[Tree, read_by(_tree, {})]
DataMap = Annotated[Tree, read_by(_map_tree, {"type": ["object", "string"]})]
Recipients = Annotated[Tree, read_by(_recipients, {})]
