"""Checks across files. Each takes the definitions that are valid by themselves."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from recado.definitions.graphs import flow_flaws
from recado.definitions.problems import Flaw
from recado.definitions.project import Project
from recado.definitions.timetable import placed_schedules, schedules_hold_together
from recado.definitions.timing_checks import timing_flaws
from recado.definitions.trials import layout_flaws, schedule_flaws, template_flaws
from recado.render.errors import did_you_mean

Finding = tuple[str, str, Flaw]
"""The `Project` field and the name of the definition at fault, and its flaw."""


def templates_can_work(project: Project) -> Iterator[Finding]:
    definitions: list[tuple[str, str, object]] = [
        *(("notifications", name, each) for name, each in project.notifications.items()),
        *(("flows", name, each) for name, each in project.flows.items()),
        ("schedule_file", "schedules", project.schedule_file and project.schedule_file.root),
        ("expiry_file", "expiries", project.expiries),
    ]
    for field, name, definition in definitions:
        for flaw in template_flaws(definition, project):
            yield field, name, flaw
    for (field, name, path), schedule in placed_schedules(project):
        for flaw in schedule_flaws(schedule, project):
            yield field, name, replace(flaw, path=(*path, *flaw.path))
    for flaw in layout_flaws(project):
        yield "app", "recado", flaw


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
    templates_can_work,
    categories_are_declared,
    flows_hold_together,
    timings_hold_together,
    schedules_hold_together,
    old_names_are_free,
)
