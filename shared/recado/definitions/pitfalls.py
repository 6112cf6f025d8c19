"""Lines that are legal, and easily mean something other than their author thinks."""

import re
from collections.abc import Iterator

from recado.definitions.kinds import YAML_SUFFIXES
from recado.definitions.loops import loop_warnings
from recado.definitions.problems import Problem
from recado.definitions.project import Project
from recado.definitions.steps import MESSAGES

_CRON = re.compile(r"""\b(?:cron|schedule): *["']?[\d*]\S* +\S+ +(\S+) +\S+ +([^\s"'}]+)""")
_COMPARED_TAP = re.compile(r"""\bbutton_id *[=!]= *\\?["']([^"'\\]+)""")


def warnings_of(project: Project) -> list[Problem]:
    ids = _ids_by_title(project)
    warnings = list(loop_warnings(project))
    for file, line, text in _lines(project):
        if (cron := _CRON.search(text)) and _reads_two_ways(*cron.groups()):
            message = "this is due on either of its two days, as in Laravel; Unix cron needs both"
            advice = "for both, write * as the weekday and add `days`; for either, list the days"
            warnings.append(Problem(file, line, message, advice))
        for title in ids.keys() & _COMPARED_TAP.findall(text):
            message = f"`button_id` is a button's id, and `{title}` is only a title"
            warnings.append(Problem(file, line, message, f"compare it with `{ids[title]}`"))
    return warnings


def _lines(project: Project) -> Iterator[tuple[str, int, str]]:
    for file, content in project.files.items():
        for line, text in enumerate(content.split("\n") if file.endswith(YAML_SUFFIXES) else (), 1):
            if not text.lstrip().startswith("#"):
                yield file, line, text


def _reads_two_ways(day: str, weekday: str) -> bool:
    return {day, weekday}.isdisjoint("*?") and "*" in (day[0], weekday[0])


def _ids_by_title(project: Project) -> dict[str, str]:
    """Of the flows' buttons whose title is no button's id."""
    steps = [node.step for flow in project.flows.values() for node in flow.walk()]
    buttons = [
        b for step in steps if step.kind in MESSAGES for b in getattr(step, step.kind).buttons
    ]
    ids = {(button.id or button.title).source for button in buttons}
    return {b.title.source: b.id.source for b in buttons if b.id and b.title.source not in ids}
