"""What a folder would change in the live version."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from recado.definitions.kinds import LAYOUT_FILES
from recado.definitions.loading import build
from recado.definitions.models import Named
from recado.definitions.project import Project
from recado.definitions.renames import RENAMES_FILE, Noun, Renames

_COMPARED_ELSEWHERE = ("renamed_from", "categories", "connections")


@dataclass(frozen=True, slots=True)
class Change:
    verb: Literal["added", "changed", "renamed", "removed"]
    noun: str
    name: str
    was: str | None = None
    """The name that a renamed one had."""
    keys: tuple[str, ...] = ()
    """Those whose values differ."""


def successor(live: Project | None, project: Project) -> Project:
    """The project as the version after `live`, with its renames. Raises `InvalidProject`."""
    renames = Renames(live.files.get(RENAMES_FILE) if live else None)
    for noun, name, renamed_from, _ in project.declared():
        renames.join(noun, name, renamed_from, live.defined[noun] if live else ())
    return build({**project.files, RENAMES_FILE: renames.as_stored()}) if renames else project


def changes(live: Project | None, new: Project) -> list[Change]:
    before = _definitions(live) if live else {}
    found = []
    for noun, defined in _definitions(new).items():
        gone, kept = before.get(noun, {}), set()
        for old, was in gone.items():
            name = name_in(new, noun, old)
            if name is None or name not in defined:
                found.append(Change("removed", noun, old))
                continue
            kept.add(name)
            keys = tuple(_differences(was, defined[name]))
            if name != old:
                found.append(Change("renamed", noun, name, old, keys))
            elif keys:
                found.append(Change("changed", noun, name, keys=keys))
        found += [Change("added", noun, name) for name in defined if name not in kept]
    if live and (keys := tuple(_differences(live.app, new.app))):
        found.append(Change("changed", "file", "recado.yaml", keys=keys))
    for file in LAYOUT_FILES.values():
        was_text, text = live and live.files.get(file), new.files.get(file)
        if was_text != text:
            found.append(
                Change(
                    "removed" if text is None else "changed" if was_text else "added", "file", file
                )
            )
    return found


def name_in(project: Project, noun: Noun | Literal["job"], name: str) -> str | None:
    """What the project calls the definition that had this name, if it has it."""
    if noun == "job":
        return next((n for n, job in project.jobs.items() if name in (n, *job.renamed_from)), None)
    current = project.current_name(noun, name)
    return current if current in project.defined[noun] else None


def is_empty(project: Project) -> bool:
    parts = (
        project.notifications,
        project.flows,
        project.schedules,
        project.expiries,
        project.jobs,
    )
    return not any(parts)


def _definitions(project: Project) -> dict[Noun | Literal["job"], Mapping[str, BaseModel | None]]:
    """A flow's schedule and an expiry's sweep count as part of them."""
    categories = sorted(project.defined["category"])
    return {
        "notification": project.notifications,
        "category": {name: project.app.categories.get(name) for name in categories},
        "flow": project.flows,
        "schedule": project.schedule_file.root if project.schedule_file else {},
        "expiry": project.expiries,
        "job": project.jobs,
        "connection": project.app.connections,
    }


def _differences(before: BaseModel | None, after: BaseModel | None) -> Iterator[str]:
    if before is None or after is None:
        given = before or after
        yield from sorted(given.model_fields_set - {*_COMPARED_ELSEWHERE}) if given else ()
        return
    for key, field in type(after).model_fields.items():
        was, value = getattr(before, key), getattr(after, key)
        # Steps run in the order in which they are written.
        reordered = key == "steps" and list(was) != list(value)
        if key == "name" and isinstance(after, Named):
            continue
        if key not in _COMPARED_ELSEWHERE and (was != value or reordered):
            yield field.alias or key
