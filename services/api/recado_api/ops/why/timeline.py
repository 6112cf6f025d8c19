"""From the trace's entries to a timeline that stays short, however much happened."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from operator import attrgetter
from typing import Any

from recado.store.trace import Note

MOST_STEPS = 200
_CROWD = 10
_MOST_REASONS = 5
_INDIVIDUAL = frozenset({"to", "task", "record", "run"})
_OF_PIECES = ("put off", "resumed")
"""How many pieces a large event takes depends on the machine, and tells its reader nothing."""


@dataclass(slots=True)
class Step:
    at: datetime
    last_at: datetime
    service: str
    what: str
    why: str | None
    about: dict[str, Any]
    times: int = 1
    """How many notes it stands for."""
    recipients: int = 0
    """How many people it stands for, where it summarises more than one."""
    text: str = ""


def steps_of(at: datetime, service: str, record: str | None, notes: list[Note]) -> Iterator[Step]:
    """An entry with a record was written as it was consumed, which is a step too."""
    if record and notes and notes[0].get("what") in ("duplicate", "rejected"):
        notes = [{**notes[0], "record": record}, *notes[1:]]
    elif record:
        notes = [{"what": "received", "record": record}, *notes]
    for note in notes:
        about = {name: value for name, value in note.items() if value is not None}
        what, why = about.pop("what", "noted"), about.pop("why", None)
        yield Step(at, at, service, str(what), str(why) if why else None, about)


def condense(steps: Iterable[Step]) -> tuple[list[Step], int]:
    """The timeline, and how many steps in its middle are left out."""
    kinds: dict[object, list[Step]] = defaultdict(list)
    folded = _fold(steps)
    for step in folded:
        kinds[step.service, step.what, _key(step, _INDIVIDUAL)].append(step)
    leaders = {id(crowd[0]): crowd for kind in kinds.values() for crowd in _crowds(kind)}
    timeline = [_summary(leaders[id(step)]) for step in folded if id(step) in leaders]
    omitted = max(0, len(timeline) - MOST_STEPS)
    del timeline[MOST_STEPS // 2 : MOST_STEPS // 2 + omitted]
    return timeline, omitted


def _fold(steps: Iterable[Step]) -> list[Step]:
    """Count a step that only repeats the last word on its subject."""
    folded = []
    latest: dict[object, Step] = {}
    for step in steps:
        subject = step.about.get("task") or (step.service, _key(step, ()))
        last = latest.get(subject)
        if last and (last.what, last.why, last.about) == (step.what, step.why, step.about):
            last.times += 1
            last.last_at = step.at
        else:
            latest[subject] = step
            folded.append(step)
    return folded


def _key(step: Step, without: Collection[str]) -> str:
    return repr([item for item in step.about.items() if item[0] not in without])


def _crowds(alike: Sequence[Step]) -> Iterator[Sequence[Step]]:
    """What gets one line each. A rare reason stays apart, unless every step has its own."""
    if alike[0].what in _OF_PIECES:
        yield alike
        return
    by_reason: dict[str | None, list[Step]] = defaultdict(list)
    for step in alike:
        by_reason[step.why].append(step)
    parts: Iterable[Sequence[Step]] = by_reason.values()
    for part in parts if len(by_reason) <= _MOST_REASONS else [alike]:
        if len(part) > _CROWD and not _one_persons_attempts(part):
            yield part
        else:
            yield from ([step] for step in part)


def _one_persons_attempts(steps: Sequence[Step]) -> bool:
    return "task" in steps[0].about and all(step.about == steps[0].about for step in steps)


def _summary(crowd: Sequence[Step]) -> Step:
    first = crowd[0]
    if len(crowd) == 1:
        return first
    people = {step.about.get("to") for step in crowd}
    varied = any(step.why != first.why for step in crowd)
    return replace(
        first,
        last_at=max(map(attrgetter("last_at"), crowd)),
        why=f"for example, {first.why}" if varied and first.why else first.why,
        about={
            name: value
            for name, value in first.about.items()
            if all(step.about.get(name) == value for step in crowd)
        },
        times=sum(step.times for step in crowd),
        recipients=len(people) if len(people) > 1 else 0,
    )
