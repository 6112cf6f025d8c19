"""What one instant of a schedule does."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from pydantic_core import to_json

from recado.definitions import Project
from recado.definitions.jobs import JobCall
from recado.definitions.schedules import Schedule, Sweeping
from recado.definitions.steps import Emit, Subflow
from recado.messages.events import read_event
from recado.messages.ids import derive
from recado.messages.text import BadInput
from recado.messages.topics import EVENTS
from recado.rules import jobs, outbox
from recado.rules.delivery import SHADOW
from recado.rules.runs import Mode, start_order
from recado.rules.schedules import source_of
from recado.rules.tasks import NewTask

Outcome = Literal["emitted", "started", "dispatched", "sweeping", "skipped", "failed"]


@dataclass(slots=True)
class Firing:
    """An instant, or a range of them that did nothing for one reason."""

    id: str
    """Also the id of its event, run or job."""
    schedule: str
    first_at: datetime
    last_at: datetime
    outcome: Outcome
    why: str | None = None
    instants: int = 1
    by: str | None = None
    """Who ran it by hand."""
    task: NewTask | None = field(default=None, repr=False)


def firing_id(schedule: str, instant: datetime) -> str:
    return derive("schedule", schedule, int(instant.timestamp()))


def skipped(schedule: str, instants: list[datetime], why: str) -> Firing:
    first, last = instants[0], instants[-1]
    return Firing(firing_id(schedule, first), schedule, first, last, "skipped", why, len(instants))


def fire(
    schedule: Schedule,
    project: Project,
    instant: datetime,
    now: datetime,
    *,
    holder: str | None = None,
    shadow: bool = False,
    by_hand: tuple[str, str] | None = None,
) -> Firing:
    """`holder` is earlier work that has the lock. `by_hand` is the firing's id and who asked."""
    own_id, by = by_hand or (firing_id(schedule.stored_as, instant), None)
    firing = Firing(own_id, schedule.stored_as, instant, instant, "skipped", by=by)
    scope, condition = schedule.scope(project.app, instant, now), schedule.timing.condition
    event: dict[str, Any] = {
        "id": own_id,
        "source": source_of(schedule.stored_as),
        "time": now.isoformat(),
        "scheduledat": scope.names["instant"]["at"],
    }
    try:
        if condition and not by and not condition.holds(scope):
            firing.why = f"its condition is false: {condition.source}"
            return firing
        if holder:
            firing.why = f"it would overlap {holder}, which hasn't ended"
            return firing
        match schedule.action:
            case Sweeping():
                firing.outcome = "sweeping"
            case Subflow(flow=flow, data=data):
                given = data.value(scope) if data else scope.names["instant"]
                trigger = _checked(event | {"type": "recado.schedule", "data": given}, now)
                mode: Mode = "shadow" if shadow else "manual" if by else "production"
                firing.outcome, firing.task = "started", start_order(own_id, flow, mode, trigger)
            case Emit(type=kind, subject=subject, data=data):
                event["type"], event["subject"] = kind.text(scope), subject and subject.text(scope)
                whole = _checked(event | {"data": data.value(scope) if data else {}}, now)
                firing.outcome = "emitted"
                firing.task = outbox.message(own_id, EVENTS, whole, key=schedule.stored_as)
            case JobCall(name=name, args=args) as call:
                firing.outcome = "dispatched"
                firing.task = jobs.dispatch(
                    own_id,
                    name,
                    args.value(scope) if args else {},
                    queue=call.queue_among(project.jobs),
                    event_id=own_id,
                    source=event["source"],
                )
    except BadInput as error:
        firing.outcome, firing.why = "failed", str(error)
    if shadow and firing.outcome in ("emitted", "dispatched"):
        firing.outcome, firing.why, firing.task = "skipped", SHADOW.reason, None
    return firing


def _checked(event: dict[str, Any], now: datetime) -> dict[str, Any]:
    """Fail here, rather than in every consumer."""
    return read_event(to_json(event), {}, now).as_json()


def folded(firings: list[Firing]) -> list[Firing]:
    """With neighbours that did nothing for the same reason as one range."""
    ranges: list[Firing] = []
    for firing in firings:
        last = ranges[-1] if ranges else None
        if last and firing.why and (last.outcome, last.why) == (firing.outcome, firing.why):
            last.last_at = firing.last_at
            last.instants += firing.instants
        else:
            ranges.append(firing)
    return ranges
