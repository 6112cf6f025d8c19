"""Whether midnight in UTC is a day or an instant, as far as a definition tells.

Laravel writes 5 December and 18:00 on the 4th in Mexico City as the same text. It is an instant
where the definition also shows its time of day, or counts hours back from it.
"""

import re
from collections.abc import Iterator

from recado.definitions.models import parts_in
from recado.definitions.project import Project
from recado.definitions.waits import Sleep
from recado.render.expressions import Condition, Template

_IN_DAYS = re.compile(r"[0-9.]+\s*(d|days?|w|weeks?)", re.IGNORECASE)


def share_instants(project: Project) -> None:
    """Tell each template what the others of its definition know. Part of compiling a project."""
    listeners = [
        *((each.event, _share(each)) for each in project.notifications.values()),
        *((f.trigger.event if f.trigger else (), _share(f)) for f in project.flows.values()),
    ]
    for expiry in project.expiries.values():
        types = {*expiry.verbs, *expiry.notices.values()}
        for events, paths in listeners:
            if not types.isdisjoint(events):
                expiry.expires_at.assume_instants(paths)
        if expiry.expires_at.field and any(lead.seconds for lead in expiry.before):
            expiry.expires_at.assume_instants([expiry.expires_at.field])


def _share(definition: object) -> set[str]:
    parts = [part for _, part in parts_in(definition)]
    paths = {path for part in parts for path in _timed(part)}
    for part in parts:
        if isinstance(part, Template | Condition):
            part.assume_instants(paths)
    return paths


def _timed(part: object) -> Iterator[str]:
    if isinstance(part, Template | Condition):
        yield from part.timed
    elif isinstance(part, Sleep) and part.until and part.before:
        counts_days = _IN_DAYS.fullmatch(part.before.source.strip())
        if part.until.field and not counts_days:
            yield part.until.field
