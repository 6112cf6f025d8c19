"""Checks across files. Each takes the definitions that are valid by themselves."""

from collections.abc import Callable, Iterable, Iterator

from recado.definitions.graphs import flow_flaws
from recado.definitions.problems import Flaw
from recado.definitions.project import Project
from recado.definitions.timetable import schedules_hold_together
from recado.definitions.timing_checks import timing_flaws
from recado.render.errors import did_you_mean

Finding = tuple[str, str, Flaw]
"""The `Project` field and the name of the definition at fault, and its flaw."""


def frontend_url_is_set_where_used(project: Project) -> Iterator[Finding]:
    if project.app.frontend_url is not None:
        return
    for name, notification in project.notifications.items():
        wordings = (notification, *notification.locales.values())
        for section, key in (("inbox", "link"), ("mail", "template"), ("mail", "body")):
            templates = [getattr(getattr(each, section), key, None) for each in wordings]
            if any(r.path == ("app", "frontend_url") for t in templates if t for r in t.reads):
                advice = "add `frontend_url: https://app.example.com` to recado.yaml"
                flaw = Flaw("`app.frontend_url` is not set", advice, (section, key))
                yield "notifications", name, flaw


def categories_are_declared(project: Project) -> Iterator[Finding]:
    """A project that declares none may use any."""
    declared = project.app.categories
    for name, notification in project.notifications.items():
        if declared and (category := notification.category) and category not in declared:
            advice = did_you_mean(category, declared, "add it to `categories` in recado.yaml")
            yield (
                "notifications",
                name,
                Flaw(f"unknown category `{category}`", advice, ("category",)),
            )


def flows_hold_together(project: Project) -> Iterator[Finding]:
    for name, flow in project.flows.items():
        for flaw in flow_flaws(flow, project):
            yield "flows", name, flaw


def timings_hold_together(project: Project) -> Iterator[Finding]:
    for name, notification in project.notifications.items():
        for flaw in timing_flaws(notification):
            yield "notifications", name, flaw


def old_names_are_free(project: Project) -> Iterator[Finding]:
    """Links in sent mails, producers and pending work may use an old name for ever."""
    for noun, name, renamed_from, (field, file, path) in project.declared():
        for other in project.renames.names(noun, name):
            if other == name or other not in project.defined[noun]:
                continue
            message = f"`{name}` and `{other}` are names of one {noun}, and both are defined"
            advice = f"remove one, or give it a name that no renamed {noun} has had"
            yield (
                field,
                file,
                Flaw(message, advice, (*path, "renamed_from") if renamed_from else path),
            )


CHECKS: tuple[Callable[[Project], Iterable[Finding]], ...] = (
    frontend_url_is_set_where_used,
    categories_are_declared,
    flows_hold_together,
    timings_hold_together,
    schedules_hold_together,
    old_names_are_free,
)
