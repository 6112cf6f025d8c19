"""The steps that block on events and on time: `wait` and `sleep`."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from recado.definitions.steps import END
from recado.definitions.waits import Awaited, period
from recado.messages.text import BadInput
from recado.render.expressions import Scope
from recado.rules.matching import CLOCK_SKEW, match_keys
from recado.rules.runs import ACTIVE
from recado_workflow.engine.state import CANCEL_VISIT, Reply, Run, Strand, Waiting
from recado_workflow.engine.turn import Exit, Visit


@dataclass(frozen=True, slots=True)
class Answer:
    """An event that has one of a run's keys, and is within the wait's time."""

    visit: int
    key: str
    event_key: str
    time: datetime
    event: dict[str, Any]


def keys_for(awaited: Awaited, scope: Scope) -> list[str]:
    values = [awaited.match[path].value(scope) for path in sorted(awaited.match)]
    keys = [key for shape in awaited.shapes for key in match_keys(shape, values)]
    if not keys:
        raise BadInput(f"`match` needs text or a number for each of {', '.join(awaited.match)}")
    return keys


def begin_wait(visit: Visit) -> Exit | None:
    wait, turn = visit.node.step.wait, visit.turn
    assert wait is not None
    run, scope = turn.run, visit.scope
    since = run.since
    if wait.since:
        marks = [level[wait.since] for level in visit.marks if wait.since in level]
        if not marks:
            raise BadInput(f"step `{wait.since}`, which `since` names, hasn't been reached")
        since = marks[-1] - CLOCK_SKEW
    deadline = turn.now + period(wait.timeout, scope) if wait.timeout else None
    keys = [keys_for(awaited, scope) for awaited in wait.awaited]
    types = [event_type for each in wait.awaited for event_type in each.event]
    visit.input = {"events": types, "until": deadline and deadline.isoformat()}
    if run.mode == "test":
        stub = run.state.stubs.get(visit.node.name)
        if stub is None:
            return timed_out(visit, [None] * len(keys))
        if not isinstance(stub, dict):
            raise BadInput('the stub of a wait is an event, such as {"data": {"total": 5}}')
        return Exit({**stub, "timed_out": False}, status="simulated")
    visit.strand.waiting = Waiting(deadline, since, keys, [None] * len(keys), bool(wait.all))
    return None


def end_wait(visit: Visit, reply: Reply) -> Exit:
    if reply.kind == "deadline":
        return timed_out(visit, reply.value)
    return Exit({**reply.value, "timed_out": False})


def timed_out(visit: Visit, answers: list[Any]) -> Exit:
    """Without `on_timeout` the strand ends: the steps below count on an answer."""
    result = {"timed_out": True, "data": None, "events": answers}
    return Exit(result, visit.node.step.on_timeout or END, "timed out")


def begin_sleep(visit: Visit) -> Exit | None:
    step, now = visit.node.step, visit.turn.now
    assert step.sleep is not None
    until = step.sleep.end(now, visit.scope)
    visit.input = {"until": until.isoformat()}
    if until <= now:
        return _too_late(visit, until) or Exit({"past": True}, step.on_past, "past")
    if visit.turn.run.mode == "test":
        return Exit({"past": False}, status="simulated")
    visit.strand.waiting = Waiting(until)
    return None


def end_sleep(visit: Visit, reply: Reply) -> Exit:
    """An outage may have carried it past the time that it came `before`."""
    return (reply.time and _too_late(visit, reply.time)) or Exit({"past": False})


def _too_late(visit: Visit, due: datetime) -> Exit | None:
    """Without `on_past` the strand ends: the steps below speak of what is still to come."""
    step = visit.node.step
    assert step.sleep is not None
    lead = step.sleep.lead(visit.scope)
    if not lead or visit.turn.now < due + lead:
        return None
    return Exit({"past": True}, step.on_past or END, "past" if step.on_past else "too late")


def hear(run: Run, strand: Strand, answer: Answer) -> bool:
    """Give a waiting strand the event, unless the run has used it. Says whether it did."""
    waiting, state = strand.waiting, run.state
    if waiting is None or answer.event_key in state.used:
        return False
    for slot, keys in enumerate(waiting.keys):
        if answer.key in keys and waiting.answers[slot] is None:
            waiting.answers[slot] = answer.event
            state.used.append(answer.event_key)
            state.clock = max(state.clock, answer.time)
            if not waiting.needs_all or None not in waiting.answers:
                events = {"events": waiting.answers} if waiting.needs_all else {}
                newest = max(filter(None, waiting.answers), key=_time_of)
                strand.waiting = None
                strand.reply = Reply("result", newest | events, _time_of(newest), answer.event_key)
            return True
    return False


def _time_of(event: dict[str, Any]) -> datetime:
    return datetime.fromisoformat(event["time"])


def expire(run: Run, strand: Strand) -> None:
    if (waiting := strand.waiting) and waiting.deadline:
        run.state.clock = max(run.state.clock, waiting.deadline)
        strand.waiting, strand.reply = None, Reply("deadline", waiting.answers, waiting.deadline)


def open_waits(run: Run) -> dict[int, Waiting]:
    """By visit, all that the run is listening for."""
    if run.status not in ACTIVE:
        return {}
    waits = {strand.visit: strand.waiting for strand in run.state.root.family() if strand.waiting}
    if run.state.cancel_keys:
        waits[CANCEL_VISIT] = Waiting(None, run.since, [run.state.cancel_keys])
    return waits


def wait_rows(run_id: str, visit: int, waiting: Waiting) -> Iterator[dict[str, Any]]:
    """One for each key, and one without a key for the deadline."""
    row = {"run_id": run_id, "visit": visit, "since": waiting.since, "deadline": waiting.deadline}
    for key in dict.fromkeys(key for keys in waiting.keys for key in keys):
        yield row | {"key": key}
    if waiting.deadline:
        yield row
