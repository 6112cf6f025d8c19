"""Text by locale: labels, a notification's `locales`, and the NAME.LOCALE.md beside a template."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from recado.definitions import fields
from recado.definitions.models import Source
from recado.definitions.problems import Flaw, Flawed
from recado.render.locales import fallbacks, in_locale, known_locale

Sections = dict[str, Any]
"""By channel, as the file has them."""

_LIKE_A_LOCALE = r"[a-zA-Z]{2}(?:[-_]\w+)*|[a-z]{2}[A-Z]{2}"
_ADVICE = "write it like pt-BR, pt or en"
_EVERY_LOCALE = ""


def exact_locale(typed: str) -> str | None:
    """Unlike a recipient's, an author's misspelt region is not passed over."""
    locale = known_locale(typed)
    return locale if locale and ("_" in locale or not re.search("[-_]", typed)) else None


def _label(value: Any, _: Source) -> dict[str, str]:
    texts = value if isinstance(value, dict) else {_EVERY_LOCALE: value}
    label = {}
    for typed, text in texts.items():
        if not (locale := exact_locale(typed)) and typed != _EVERY_LOCALE:
            raise Flawed(Flaw(f"unknown locale `{typed}`", _ADVICE, (typed,)))
        if not isinstance(text, str) or not text.strip() or "{{" in text:
            advice = "write a few words, or a map such as {es: Ofertas, en: Offers}"
            raise Flawed(Flaw("a label is plain text, and no template", advice))
        label[locale or _EVERY_LOCALE] = text.strip()
    return label


Label = Annotated[Mapping[str, str], fields.read_by(_label, {"type": ["string", "object"]})]
"""What end users call something: one text, or a text for each locale."""


def label_in(label: Mapping[str, str] | None, name: str, locale: str, project_locale: str) -> str:
    """Without a label, the name is made readable."""
    if not label:
        return re.sub("[-_.]+", " ", name).capitalize()
    own = in_locale(label, locale) or label.get(_EVERY_LOCALE)
    return own or in_locale(label, project_locale) or next(iter(label.values()))


def translations(own: Sections, given: Any, source: Source) -> Iterator[tuple[str, str, Sections]]:
    """Each locale, its spelling, and its whole sections: its keys over its language's over `own`.

    A language comes before its regions.
    """
    changes, spellings = _changes(own, given)
    for typed, template in _templates_beside(own.get("mail", {}).get("template"), source):
        if not (locale := exact_locale(typed)):
            file = posixpath.normpath(posixpath.join(posixpath.dirname(source.file), template))
            raise Flawed(Flaw(f"unknown locale `{typed}` in the file's name", _ADVICE, file=file))
        spellings.setdefault(locale, typed)
        mail = changes.setdefault(locale, {}).setdefault("mail", {})
        if isinstance(mail, dict) and "body" not in mail:
            mail.setdefault("template", template)
    for locale in sorted(changes):
        sections = own
        for wider in reversed(fallbacks(locale)):
            sections = _overridden(sections, changes.get(wider, {}))
        yield locale, spellings[locale], sections


def _changes(own: Sections, given: Any) -> tuple[dict[str, Sections], dict[str, str]]:
    changes: dict[str, Sections] = {}
    spellings: dict[str, str] = {}
    flaws = []
    for typed, sections in given.items():
        path = ("locales", typed)
        if not (locale := exact_locale(typed)):
            flaws.append(Flaw(f"unknown locale `{typed}`", _ADVICE, path))
        elif locale in changes:
            flaws.append(Flaw(f"`{spellings[locale]}` is the same locale", "keep one", path))
        elif not isinstance(sections, dict):
            advice = f"indent the sections that differ under it: {', '.join(own)}"
            flaws.append(Flaw("expected keys and values here", advice, path))
        else:
            changes[locale], spellings[locale] = as_sections(sections), typed
    if flaws:
        raise Flawed(*flaws)
    return changes, spellings


def as_sections(given: Mapping[str, Any]) -> Sections:
    """A copy without null sections, in which a message written as text alone has its key."""
    sections = {k: dict(v) if isinstance(v, dict) else v for k, v in given.items() if v is not None}
    for key in ("whatsapp", "sms"):
        if isinstance(sections.get(key), str):
            sections[key] = {"text": sections[key]}
    return sections


def _overridden(sections: Sections, changes: Sections) -> Sections:
    merged = dict(sections)
    for key, change in changes.items():
        before = sections.get(key)
        if key != "label" and isinstance(before, dict) and isinstance(change, dict):
            if key == "mail" and ("template" in change or "body" in change):
                before = {k: v for k, v in before.items() if k not in ("template", "body")}
            if isinstance(before.get("data"), dict) and isinstance(change.get("data"), dict):
                change = {**change, "data": before["data"] | change["data"]}
            change = before | change
        merged[key] = change
    return merged


def _templates_beside(template: str | None, source: Source) -> Iterator[tuple[str, str]]:
    if template is None:
        return
    stem = template.strip().replace("\\", "/").removesuffix(".md")
    whole = posixpath.normpath(posixpath.join(posixpath.dirname(source.file), stem))
    beside = re.compile(rf"{re.escape(whole)}\.({_LIKE_A_LOCALE})\.md")
    for file in source.files:
        if found := beside.fullmatch(file):
            yield found[1], f"{stem}.{found[1]}.md"
