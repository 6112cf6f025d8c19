"""A mail in its layout. Parsing and inlining are done once per outline, not once per mail."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from html import escape
from importlib.resources import files
from typing import Literal
from zoneinfo import ZoneInfo

from babel import Locale
from css_inline import CSSInliner, InlineError

from recado.render.errors import InvalidTemplate, Mistake, did_you_mean
from recado.render.expressions import RenderError, Scope, Template
from recado.render.locales import known_locale
from recado.render.mail.html import content_html, place_slots
from recado.render.mail.markdown import parse
from recado.render.mail.slots import (
    JINJA,
    Outline,
    Skeleton,
    Slots,
    outline_of,
    slot,
    take_values,
    with_slots,
)
from recado.render.mail.text import content_text, opening_words

SHORT_OUTLINES_KEPT = 512
LONG_OUTLINE = 300
"""More pieces than this come from a loop. Only the last is kept, for the event's other mails."""

_NAMES = (
    *("app", "data", "digest", "event", "recipient"),
    *("subject", "lang", "dir", "year", "unsubscribe"),
)
_LINK_VALUES = ("label", "url", "preferences_label", "preferences_url")
_FOOTER_VALUES = 2 + len(_LINK_VALUES)
_LINKS = (
    f'<div class="footer"><a href="{slot(3)}">{slot(2)}</a> &nbsp;·&nbsp; '
    f'<a href="{slot(5)}">{slot(4)}</a></div>'
)
"""For a layout that doesn't place them."""
_MARKS = {"content": "\ufdd3", "preheader": "\ufdd4"}
_MARKED = re.compile(r"\{\{-?\s*(content|preheader)\s*(?:\|\s*safe\s*)?-?\}\}")
_INLINER = CSSInliner(keep_at_rules=True, load_remote_stylesheets=False)

_Links = Literal["placed", "added"] | None
"""Whether the layout placed a mail's unsubscribe links. None if the mail has none."""


@dataclass(frozen=True, slots=True)
class MailContent:
    subject: str
    html: str
    text: str


class MailLayout:
    """The built-in layout and theme, or a project's own layout and additions to the theme."""

    def __init__(self, html: str | None = None, css: str | None = None) -> None:
        source = _built_in("layout.html") if html is None else html.removeprefix("\ufeff")
        source = _MARKED.sub(_mark, source)
        if _MARKS["content"] not in source:
            raise RenderError("the mail layout has no `{{ content }}` to show the mail in")
        self._layout = Template(source)
        if mistakes := _unknown_names(self._layout):
            raise InvalidTemplate(mistakes)
        self.reads = self._layout.reads
        css = (css or "").removeprefix("\ufeff")
        if "</style" in css.lower():
            line = css.count("\n", 0, len(re.split("(?i)</?style", css)[0])) + 1
            advice = "remove its <style> tags"
            raise InvalidTemplate([Mistake(line, "the mail theme holds only CSS", advice)])
        theme = _built_in("theme.css")
        self._css = {"ltr": theme + css, "rtl": theme + _built_in("rtl.css") + css}
        self._short = lru_cache(SHORT_OUTLINES_KEPT)(self._skeleton)
        self._long = lru_cache(1)(self._skeleton)
        # A trial finds what is wrong with the layout now, instead of failing every mail later.
        if problem := self._trial(source):
            line = self._line_of(problem, source) if html else 1
            advice = "correct it, or remove the file to use the built-in one"
            raise InvalidTemplate([Mistake(line, problem, advice)])

    def render(
        self,
        subject: Template,
        markdown: Template,
        scope: Scope,
        unsubscribe: Mapping[str, str] | None = None,
        subject_scope: Scope | None = None,
    ) -> MailContent:
        """The mail for the scope's recipient. Whatever a `{{ }}` prints stays text.

        `subject_scope` is for a subject that is in another language than the body.
        """
        line = " ".join(subject.text(subject_scope or scope).split())
        app, year = scope.names["app"], _year(scope)
        lang = scope.locale.replace("_", "-")
        direction = _direction(scope.locale)
        extras = {
            "subject": line,
            "lang": lang,
            "dir": direction,
            "year": year,
            "unsubscribe": unsubscribe,
        }
        layout_scope = Scope({**scope.names, **extras}, scope.locale, scope.timezone)
        values: list[str] = [str(year), app["name"]]
        values += (unsubscribe[name] if unsubscribe else "" for name in _LINK_VALUES)
        body = take_values(markdown.parts(scope), values)
        before_frame = len(values)
        frame = take_values(self._layout.parts(layout_scope), values)
        links = _links_in(values[before_frame:], unsubscribe) if unsubscribe else None
        build = self._long if len(body) + len(frame) > LONG_OUTLINE else self._short
        skeleton = build(body, frame, links, direction)
        return MailContent(line, *skeleton.fill(values, app))

    def _trial(self, source: str) -> str | None:
        """What would fail every mail in this layout."""
        try:
            self._skeleton((), outline_of(source), None, "ltr")
        except RenderError as error:
            return str(error)
        return None

    def _line_of(self, problem: str, source: str) -> int:
        """The CSS inliner keeps no positions, so this tries the layout with less and less in it."""
        lines = source.split("\n")

        def with_values_of(count: int) -> bool:
            rest = JINJA.sub("", "\n".join(lines[count:]))
            return self._trial("\n".join([*lines[:count], rest])) == problem

        def with_only(count: int) -> bool:
            return self._trial("\n".join(lines[:count])) == problem

        has_it = with_only if with_values_of(0) else with_values_of
        return max(bisect_left(range(len(lines)), True, key=has_it), 1)

    def _skeleton(self, body: Outline, frame: Outline, links: _Links, direction: str) -> Skeleton:
        footer = f"© {slot(0)} {slot(1)}" + (f"\n{slot(2)}: {slot(3)}" if links else "")
        blocks, mistakes = parse(with_slots(body, _FOOTER_VALUES))
        if mistakes:
            _, message, suggestion = mistakes[0]
            raise RenderError(f"in the mail's Markdown, {message}: {suggestion}")
        slots = Slots(_FOOTER_VALUES + body.count(None) + frame.count(None))
        text = slots.shown_as("text", f"{content_text(blocks, slots)}\n\n{footer}\n")
        preheader = slots.shown_as("html line", escape(opening_words(blocks)))
        content = content_html(blocks)
        if direction == "rtl":
            # Gmail drops the attributes of <html>, and a project's own layout may not set `dir`.
            content = f'<div dir="rtl" align="right">\n{content}</div>\n'
        document = (
            _themed(with_slots(frame, _FOOTER_VALUES + body.count(None)), self._css[direction])
            .replace(_MARKS["preheader"], preheader)
            .replace(_MARKS["content"], content)
        )
        if links == "added":
            document = _with_links(document)
        try:
            return Skeleton(place_slots(_INLINER.inline(document), slots), text, slots)
        except InlineError as error:
            raise RenderError(f"the mail's CSS can't be inlined: {error}") from None


def _mark(found: re.Match[str]) -> str:
    """With its line breaks, so that mistakes further down keep their lines."""
    return _MARKS[found[1]] + "\n" * found[0].count("\n")


@lru_cache(maxsize=1024)
def _direction(locale: str) -> str:
    return Locale.parse(known_locale(locale) or "en").text_direction


def _unknown_names(layout: Template) -> list[Mistake]:
    return [
        Mistake(line, f"the mail layout has no `{path[0]}`", did_you_mean(path[0], _NAMES))
        for line, path in layout.reads
        if path[0] not in _NAMES
    ]


def _themed(document: str, css: str) -> str:
    """The theme comes first, so that the layout's own styles win over it."""
    place = re.search(r"<style\b|</head\b|<body\b", document, re.IGNORECASE)
    at = place.start() if place else 0
    return f"{document[:at]}<style>{css}</style>{document[at:]}"


def _links_in(printed: Sequence[str], unsubscribe: Mapping[str, str]) -> _Links:
    """Judged by what the layout printed, since it may place them only under a condition."""
    text = " ".join(printed)
    placed = unsubscribe["url"] in text or unsubscribe["preferences_url"] in text
    return "placed" if placed else "added"


def _with_links(document: str) -> str:
    end = re.search(r"</body\b|</html\b", document, re.IGNORECASE)
    at = end.start() if end else len(document)
    return f"{document[:at]}{_LINKS}{document[at:]}"


def _built_in(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _year(scope: Scope) -> int:
    """The event's year where the recipient lives, so that a resent mail is the same mail."""
    time = scope.names.get("event", {}).get("time")
    # Go writes a time that was never set as the year 1, which zones west of UTC can't hold.
    is_set = time and not time.startswith("0001")
    moment = datetime.fromisoformat(time) if is_set else datetime.now(UTC)
    return moment.astimezone(ZoneInfo(scope.timezone)).year
