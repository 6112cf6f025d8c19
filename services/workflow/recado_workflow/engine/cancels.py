"""What cancels a run also cancels its messages that haven't left, even once it has completed."""

from collections.abc import Iterable, Iterator

from recado.definitions import Project
from recado.messages.cancels import CancelOn
from recado.messages.events import Event
from recado.rules.cancels import Cancel, cancels_in
from recado_workflow.engine.state import Run


def cancel_on(run: Run) -> list[CancelOn]:
    """Its own `cancel_on` and its id, after those of the runs that called it."""
    state = run.state
    ways = [*state.cancelled_with, CancelOn(keys=[run.id])]
    if state.cancel_keys:
        # A subflow also starts out having used the newest event of its parent.
        triggers = state.used[: 2 if run.parent_id else 1]
        keys, since = state.cancel_keys, run.since
        ways.append(CancelOn(keys=keys, reader="workflow", since=since, triggers=triggers))
    return ways


def cancels_among(project: Project, events: Iterable[Event]) -> Iterator[Cancel]:
    for event in events:
        yield from cancels_in(event, project.flow_cancel_shapes.get(event.type, ()))
