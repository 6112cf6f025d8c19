"""Templates that would fail whatever the event holds, found by reading or by trying them."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime

from recado.definitions.kinds import LAYOUT_FILES
from recado.definitions.models import parts_in, reads_in
from recado.definitions.notifications import NAMES, Inbox, Mail
from recado.definitions.problems import Flaw, KeyPath
from recado.definitions.project import Project
from recado.definitions.schedules import Schedule
from recado.definitions.steps import Emit
from recado.definitions.waits import period
from recado.messages.text import BadInput
from recado.messages.times import read_instant
from recado.render.errors import did_you_mean
from recado.render.expressions import Condition, Scope, Template, Tree
from recado.render.links import link_from
from recado.render.mail import MailLayout
from recado.rules.calendar import next_after

ALLOWS_FOR_ABSENCE = re.compile(r"\|\s*(default|d)\b|\b(un)?defined\b")
"""In a template's source: it may work without something that it reads."""
_SET_FRONTEND_URL = "add `frontend_url: https://app.example.com` to recado.yaml"

_RELATIVE_LINK = "a relative link in a mail needs `frontend_url`"
_TIMES = ("until", "expires_at")
_NEVER_PROSE = (*_TIMES, "key", "in", "audience", "match")
_BARE = re.compile(r"(data|trigger|steps|vars|recipient)(\.\w+)+|event\.(id|subject|time)")
_FOR_PEOPLE = re.compile(r"\{\{[^{}]*\|\s*(date|time|datetime)\s*\}\}")
_SCHEME = re.compile(r"[a-zA-Z][\w+.-]*:(//)?")
# They differ in every part, so that what fails only at some hour or on some day is accepted.
_MOMENTS = (
    datetime(2024, 1, 1, tzinfo=UTC),
    datetime(2025, 6, 14, 9, 21, 17, tzinfo=UTC),
    datetime(2026, 11, 25, 19, 43, 38, tzinfo=UTC),
)


def template_flaws(definition: object, project: Project) -> Iterator[Flaw]:
    app = project.app
    scope = Scope({"app": app.as_json()}, app.locale, app.timezone)
    seen = set()
    free_form: KeyPath = ()
    for path, part in parts_in(definition):
        if isinstance(part, Tree):
            free_form = path
        # Inside data, a key called `until` means nothing to us.
        key = None if free_form and path[:-1][: len(free_form)] == free_form else _key(path)
        for flaw in _flaws(part, path, key, scope):
            # Each locale repeats what it inherits.
            place = flaw.path[2:] if flaw.path[:1] == ("locales",) else flaw.path
            if (flaw.message, place) not in seen:
                seen.add((flaw.message, place))
                yield flaw


def schedule_flaws(schedule: Schedule, project: Project) -> Iterator[Flaw]:
    """A schedule's templates see no event, so they are tried on a few of its instants."""
    instants = filter(None, (next_after(schedule.calendar, moment) for moment in _MOMENTS))
    scopes = [schedule.scope(project.app, instant, instant) for instant in instants]
    condition = schedule.timing.condition
    if condition and (flaw := _fails_in_all(condition, scopes, ("if",))):
        yield flaw
        return
    if condition:
        scopes = [each for each in scopes if not _error(condition, each) and condition.holds(each)]
    for _, part in parts_in(schedule.action):
        if isinstance(part, Template) and (flaw := _fails_in_all(part, scopes, ())):
            yield flaw


def layout_flaws(project: Project) -> Iterator[Flaw]:
    file = LAYOUT_FILES["html"]
    if (source := project.files.get(file)) is None:
        return
    try:
        reads = MailLayout(source).reads
    except BadInput:
        return  # Reading the project has reported it.
    plain = [name for name, each in project.notifications.items() if each.mail and not each.digest]
    for line, (name, *keys) in reads:
        if ALLOWS_FOR_ABSENCE.search(source.split("\n")[line - 1]):
            continue
        if keys and (fields := NAMES.get(name)) and keys[0] not in fields:
            advice = did_you_mean(keys[0], fields)
            yield Flaw(f"`{name}` has no `{keys[0]}`", advice, (), line, file)
        elif name == "digest" and plain and not re.search(r"digest\S* is|digest\S* *\|", source):
            advice = "put this inside {% if digest is defined %}"
            yield Flaw(f"the mail of `{plain[0]}` has no `digest`", advice, (), line, file)
    for style in re.finditer(r"(?is)<style\b[^>]*>((?:(?!<style).)*?)</style", source):
        if "{{" in style[1]:
            line = source.count("\n", 0, style.start(1) + style[1].index("{{")) + 1
            advice = "write the value out, or choose between classes with {% if %}"
            yield Flaw("the mail layout can't print a value in CSS", advice, (), line, file)
    if project.app.frontend_url is None and (link := re.search(r'(href|src)="/', source)):
        line = source.count("\n", 0, link.start()) + 1
        yield Flaw(_RELATIVE_LINK, _SET_FRONTEND_URL, (), line, file)


def _flaws(part: object, path: KeyPath, key: str | None, scope: Scope) -> Iterator[Flaw]:
    if isinstance(part, Template | Condition):
        if flaw := _misread(part, path, key, scope) or _fails_alone(part, path, key, scope):
            yield flaw
    elif isinstance(part, Mail):
        if scope.names["app"]["frontend_url"] is None and "](/" in part.markdown.source:
            place = (*path, "template" if part.template else "body")
            yield Flaw(_RELATIVE_LINK, _SET_FRONTEND_URL, place)
        if (to := part.reply_to) and not to.reads and to.source.strip() and "@" not in to.source:
            advice = "write it like Soporte <ayuda@example.com>"
            yield Flaw("`reply_to` is not a mail address", advice, (*path, "reply_to"))
        if not any(reads_in(part.attachments)):
            advice = 'give it in the event, as in "{{ data.invoice }}"'
            yield from _refused(lambda: part.files(scope), advice, (*path, "attachments"))
    elif isinstance(part, Inbox) and part.link and (scheme := _SCHEME.match(part.link.source)):
        advice = "start it with https:// or /, and put any other address in `data`"
        yield from _refused(lambda: link_from([f"{scheme[0]}x"]), advice, (*path, "link"))
    elif isinstance(part, Emit) and not part.type.source.strip():
        yield Flaw("an event needs a `type`", "write it like order.paid", path)


def _refused(attempt: Callable[[], object], advice: str, path: KeyPath) -> Iterator[Flaw]:
    try:
        attempt()
    except BadInput as error:
        yield Flaw(str(error), advice, path)


def _misread(
    template: Template | Condition, path: KeyPath, key: str | None, scope: Scope
) -> Flaw | None:
    source = template.source.strip()
    reads = [read.path for read in template.reads]
    if key in _NEVER_PROSE and _BARE.fullmatch(source):
        return Flaw("only `if` is a bare expression", f'write "{{{{ {source} }}}}"', path)
    if key == "in" and "{" not in source:
        advice = 'write [a, b], or a template such as "{{ trigger.data.items }}"'
        return Flaw("`in` must give a list", advice, path)
    if key in _TIMES and (found := _FOR_PEOPLE.fullmatch(source)):
        message = f"`{key}` can't read a time that is written out for people"
        return Flaw(message, f"remove `| {found[1]}`", path)
    if key == "audience" and any(read[0] == "recipient" for read in reads):
        advice = "choose among its members with `if`, which sees `recipient`"
        return Flaw("`audience` is read before there is a `recipient`", advice, path)
    if isinstance(template, Template) and not ALLOWS_FOR_ABSENCE.search(source):
        unset = ("app", "frontend_url") in reads and scope.names["app"]["frontend_url"] is None
        if unset and not re.search(r"(if|not) app\.frontend_url|frontend_url or", source):
            return Flaw("`app.frontend_url` is not set", _SET_FRONTEND_URL, path)
    for name, *keys in reads:
        if name == "now" and keys and keys[0].isidentifier():
            advice = 'it is a time: for the year, write now | date("yyyy")'
            return Flaw(f"`now` has no `{keys[0]}`", advice, path)
    return None


def _fails_alone(
    template: Template | Condition, path: KeyPath, key: str | None, scope: Scope
) -> Flaw | None:
    """For one that reads nothing of an event, and so always gives the same."""
    if any(read.path[0] != "app" for read in template.reads):
        return None
    if error := _error(template, scope):
        return _sure_failure(error, path)
    try:
        if isinstance(template, Template) and key in _TIMES:
            read_instant(template.value(scope), f"`{key}`", scope.timezone)
        elif isinstance(template, Template) and key in ("for", "before", "timeout"):
            period(template, scope)
    except BadInput as error:
        example = '"{{ data.starts_at }}"' if key in _TIMES else "30m"
        return Flaw(str(error), f"write it like {example}", path)
    return None


def _fails_in_all(
    template: Template | Condition, scopes: Sequence[Scope], path: KeyPath
) -> Flaw | None:
    if all(read.path[0] == "app" for read in template.reads):
        return None  # `template_flaws` reports it.
    errors = [_error(template, scope) for scope in scopes]
    return _sure_failure(errors[0], path) if errors and all(errors) else None


def _sure_failure(error: str | None, path: KeyPath) -> Flaw:
    return Flaw(f"this would fail every time: {error}", "correct the expression", path)


def _error(template: Template | Condition, scope: Scope) -> str | None:
    try:
        template.holds(scope) if isinstance(template, Condition) else template.value(scope)
    except BadInput as error:
        return str(error)
    return None


def _key(path: KeyPath) -> str | None:
    """The key that holds a template, where it is one with a check of its own."""
    match path:
        case (*_, "delay" | "sleep", "until" | "for" | "before" as key):
            return str(key)
        case (*_, "wait" | "ask", "timeout" as key) | (*_, "for_each", "in" as key):
            return str(key)
        case (_, "key" | "expires_at" as key) | ("audience" as key,):
            return str(key)
        case (*_, "match", str(field)) if field.startswith(("data", "id", "source", "subject")):
            return "match"
    return None
