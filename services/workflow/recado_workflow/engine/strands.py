"""Driving strands through their steps until each has ended or is blocked."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from recado.definitions.steps import END, MESSAGES
from recado.messages.lists import without_gaps
from recado.messages.text import BadInput
from recado_workflow.engine import effects, output, phones, waiting
from recado_workflow.engine.state import Fork, Reply, Strand
from recado_workflow.engine.step_log import log_step
from recado_workflow.engine.turn import Exit, NotLookedUp, Runaway, StepError, Turn, Visit, visit_id

MAX_VISITS = 10_000
MAX_ITEMS = 1_000


class Unhandled(StepError):
    """A step's error on its way out, through the forks around it."""

    def __init__(self, step: str, reason: str, result: dict[str, Any]) -> None:
        super().__init__(reason, result)
        self.step = step


@dataclass(frozen=True, slots=True)
class _Frame:
    """What a strand inherits from the forks around it."""

    names: dict[str, Any]
    results: tuple[dict[str, Any], ...]
    """The run's results, then those of each iteration that it is in. It writes to the last."""
    marks: tuple[dict[str, datetime], ...]


def drive_run(turn: Turn) -> bool:
    """Says whether the run has come to its end."""
    state = turn.run.state
    return _drive(turn, state.root, _Frame({}, (state.steps,), (state.marks,)))


def abandon(turn: Turn, strand: Strand, reason: str) -> None:
    """Call off whatever the strand and those under it are blocked on."""
    for member in list(strand.family()):
        if member.awaits_effect:
            if turn.flow.nodes[member.step].step.subflow:
                child = visit_id(turn.run, member)
                turn.signals.append({"run_id": child, "kind": "cancel", "value": reason})
            else:
                turn.withdrawn.append(visit_id(turn.run, member))
        if member.reply and member.reply.event_key:
            turn.run.state.used.remove(member.reply.event_key)  # A later wait may still want it.
        if member.blocked and not (member.reply and member.reply.kind == "error"):
            turn.log.append({"step": member.step, "visit": member.visit, "status": "cancelled"})
        member.blocked, member.waiting, member.fork, member.reply = False, None, None, None


def _drive(turn: Turn, strand: Strand, frame: _Frame) -> bool:
    while strand.step != END:
        if strand.blocked and not (strand.reply or strand.fork):
            return False
        if turn.paused if strand.blocked else turn.pauses():
            return False
        names = frame.names
        if len(frame.results) > 1:
            names = names | {"steps": {k: v for level in frame.results for k, v in level.items()}}
        scope = replace(turn.scope, names=turn.scope.names | names) if names else turn.scope
        visit = Visit(turn, strand, turn.flow.nodes[strand.step], scope, frame.marks)
        was_blocked = strand.blocked
        try:
            way_out = _resume(visit, frame) if strand.blocked else _begin(visit, frame)
        except NotLookedUp:
            return False
        except BadInput as error:
            way_out = _recover(visit, error)
        if way_out is None:
            if not was_blocked:
                log_step(visit, "waiting")
            return False
        log_step(visit, way_out.status, way_out.result)
        if way_out.status != "skipped":
            strand.last = way_out.result
        frame.results[-1][strand.step] = way_out.result
        strand.step, strand.visit = way_out.to or visit.node.next, 0
        strand.blocked, strand.waiting, strand.fork, strand.reply = False, None, None, None
    return True


def _begin(visit: Visit, frame: _Frame) -> Exit | None:
    state, step, strand = visit.turn.run.state, visit.node.step, visit.strand
    if not strand.visit:
        if state.visits >= MAX_VISITS:
            raise Runaway(
                f"it took more than {MAX_VISITS:,} steps: is there a loop with no way out?"
            )
        state.visits += 1
        strand.visit = state.visits
        if strand.step in visit.turn.flow.marked:
            frame.marks[-1][strand.step] = visit.turn.now
    if step.condition and not step.condition.holds(visit.scope):
        strand.phone_waits = 0
        return Exit(status="skipped")
    output.check_step(visit)
    way_out = _BEGIN[step.kind](visit)
    strand.blocked = way_out is None
    return _drive_fork(visit, frame) if strand.fork else way_out


def _resume(visit: Visit, frame: _Frame) -> Exit | None:
    if visit.strand.fork:
        return _drive_fork(visit, frame)
    assert visit.strand.reply is not None
    if visit.strand.phone_waits and visit.node.step.kind in (*MESSAGES, "conversation"):
        return Exit(to=visit.strand.step, status="waiting")
    return _END.get(visit.node.step.kind, effects.end_effect)(visit, visit.strand.reply)


def _recover(visit: Visit, error: BadInput) -> Exit:
    """The way to `on_error`. Without one, the strand stays as it is, for a retry to find."""
    result = {**(error.result if isinstance(error, StepError) else {}), "error": str(error)}
    if not visit.node.step.on_error:
        log_step(visit, "failed", result)
        origin = error.step if isinstance(error, Unhandled) else visit.node.name
        raise Unhandled(origin, str(error), result) from None
    for strand in visit.strand.fork.strands if visit.strand.fork else ():
        abandon(visit.turn, strand, "another branch of its parent failed")
    return Exit(result, visit.node.step.on_error, "failed")


def _set(visit: Visit) -> Exit:
    assert visit.node.step.set is not None
    values = visit.node.step.set.value(visit.scope)
    if not isinstance(values, dict):
        raise BadInput("`set` must give a map")
    visit.turn.run.state.vars.update(values)
    return Exit(values)


def _branch(visit: Visit) -> Exit:
    for choice in visit.node.step.branch or ():
        if choice.condition is None or choice.condition.holds(visit.scope):
            return Exit({"next": choice.next}, choice.next)
    return Exit({"next": visit.node.next})


def _begin_parallel(visit: Visit) -> None:
    branches = list((visit.node.step.parallel or {}).values())
    strands = [Strand(next(iter(steps)), slot) for slot, steps in enumerate(branches)]
    visit.strand.fork = Fork([None] * len(strands), strands=strands)


def _begin_for_each(visit: Visit) -> None:
    assert visit.node.step.for_each is not None
    items = without_gaps(visit.node.step.for_each.items.value(visit.scope))
    if not isinstance(items, list | None):
        raise BadInput("`in` must give a list")
    items = list(items or ())
    if len(items) > MAX_ITEMS:
        raise BadInput(f"{len(items):,} items, over the limit of {MAX_ITEMS:,} for `for_each`")
    output.check_for_each(visit, len(items))
    visit.input = {"items": len(items)}
    visit.strand.fork = Fork([None] * len(items), items)


def _drive_fork(visit: Visit, frame: _Frame) -> Exit | None:
    step, fork = visit.node.step, visit.strand.fork
    assert fork is not None
    if step.join == "any":
        fork.strands.sort(key=_answered_at)
    position = 0
    while position < len(fork.strands) or _start_iteration(visit, fork):
        strand = fork.strands[position]
        if not _drive(visit.turn, strand, _frame_for(strand, fork, frame)):
            position += 1
            continue
        fork.results[fork.strands.pop(position).slot] = strand.last
        if fork.items:
            fork.items[strand.slot] = None  # The state is stored again at each turn.
        if step.join == "any":
            while fork.strands:
                abandon(visit.turn, fork.strands.pop(), "another branch of its parent ended first")
    if fork.strands:
        return None
    return Exit(
        dict(zip(step.parallel, fork.results, strict=True)) if step.parallel else fork.results
    )


def _answered_at(strand: Strand) -> datetime:
    """One that was left between two steps had already been answered, so it comes first."""
    if not all(each.blocked for each in strand.family()):
        return datetime.min.replace(tzinfo=UTC)
    times = [each.reply.time for each in strand.family() if each.reply and each.reply.time]
    return min(times, default=datetime.max.replace(tzinfo=UTC))


def _start_iteration(visit: Visit, fork: Fork) -> bool:
    loop = visit.node.step.for_each
    if loop is None or fork.started == len(fork.items) or len(fork.strands) >= loop.concurrency:
        return False
    fork.strands.append(Strand(next(iter(loop.steps)), fork.started, results={}))
    fork.started += 1
    return True


def _frame_for(strand: Strand, fork: Fork, around: _Frame) -> _Frame:
    if strand.results is None:
        return around
    names = {"item": fork.items[strand.slot], "index": strand.slot, "outer": around.names}
    return _Frame(names, (*around.results, strand.results), (*around.marks, strand.marks))


_BEGIN: dict[str, Callable[[Visit], Exit | None]] = {
    "set": _set,
    "branch": _branch,
    "sleep": waiting.begin_sleep,
    "wait": waiting.begin_wait,
    "emit": effects.emit,
    "notify": effects.notify,
    "http": effects.begin_http,
    "job": effects.begin_job,
    "whatsapp": phones.begin_message,
    "sms": phones.begin_message,
    "ask": phones.begin_message,
    "conversation": phones.begin_conversation,
    "subflow": effects.begin_subflow,
    "parallel": _begin_parallel,
    "for_each": _begin_for_each,
}
"""What each kind of step does first. None blocks the strand."""

_END: dict[str, Callable[[Visit, Reply], Exit]] = {
    "sleep": waiting.end_sleep,
    "wait": waiting.end_wait,
    "ask": phones.end_ask,
}
"""What it makes of its reply, where that isn't simply its result or its error."""
