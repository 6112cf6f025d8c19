"""A run's turn: take in its news, go as far as it can, and end if it must."""

from collections.abc import Collection, Sequence
from operator import attrgetter

from pydantic_core import to_json

from recado.definitions.steps import MESSAGES
from recado.messages.text import BadInput
from recado.rules.directory import Directory
from recado.rules.runs import ACTIVE, Signal, Status
from recado_workflow.engine import masking
from recado_workflow.engine.run_limit import MAX_DEPTH, TOO_DEEP, stop_parent
from recado_workflow.engine.starting import qualify
from recado_workflow.engine.state import CANCEL_VISIT, Reply, Run
from recado_workflow.engine.strands import Unhandled, abandon, drive_run
from recado_workflow.engine.turn import Runaway, Turn, visit_id
from recado_workflow.engine.waiting import Answer, expire, hear

MAX_STATE_BYTES = 5_000_000
MAX_PAUSED_STATE_BYTES = 10_000_000

_SECRETS = "recado_secrets"
"""Beside a subflow's result: the secrets in it, for its parent to mask too."""


def advance(
    turn: Turn, signals: Sequence[Signal], answers: Sequence[Answer], *, more: bool = False
) -> list[Signal]:
    """Move the run on, and return the signals that its next turn must still act on.

    Whatever cancels it comes first, then answers by their time, and only then deadlines.
    `more` says that later answers were left for the next turn.
    """
    run = turn.run
    if reason := _cancellation(signals, answers):
        abandon(turn, run.state.root, "its parent was cancelled")
        if any(signal["kind"] == "cancel" and signal.get("visit") for signal in signals):
            run.status, run.reason, run.step = "cancelled", reason, None
            turn.signals += stop_parent(run, reason)
        else:
            _end(turn, "cancelled", reason)
        return []
    if run.state.cancel_keys is None and not _qualified(turn):
        return [{"run_id": run.id, "kind": "look"}] if run.status in ACTIVE else []
    kept = _take_in(run, signals, answers, more)
    try:
        if run.state.depth > MAX_DEPTH:
            raise Runaway(TOO_DEEP)
        ended = drive_run(turn)
        masking.remember_secrets(turn)
        turn.kept_size = 0 if ended else len(to_json(run.state))
        if turn.kept_size > (most := MAX_PAUSED_STATE_BYTES if turn.paused else MAX_STATE_BYTES):
            raise Runaway(f"its results and variables passed {most:,} bytes")
    except Unhandled as error:
        fail(turn, str(error), error.step)
    except Runaway as error:
        fail(turn, str(error), _place(run))
    else:
        if ended:
            _end(turn, "completed")
        else:
            run.status, run.step = "waiting", _place(run)
    return kept


def go_on_with(turn: Turn, directory: Directory) -> None:
    """Continue a turn that `wanted` recipients, with a directory that has them and `looked_up`."""
    turn.directory, turn.looked_up, turn.wanted = directory, turn.looked_up | turn.wanted, set()
    if turn.run.status in ACTIVE:
        advance(turn, [], [])


def fail(turn: Turn, reason: str, step: str | None) -> None:
    """Stop the run where it is. Effects under way go on, and a retry finds their results."""
    masking.remember_secrets(turn)
    _end(turn, "failed", masking.masked_reason(turn, reason))
    turn.run.step = step
    turn.kept_size += len(to_json(turn.run))


def revive(turn: Turn, lost_children: Collection[str]) -> list[str]:
    """Make a failed run ready to go on from its failed step. Returns the subflows to retry too.

    A subflow in `lost_children` was cancelled or forgotten, so a new one takes its place.
    """
    run, children = turn.run, []
    for strand in run.state.root.family():
        if strand.reply and strand.reply.kind == "error":
            step, child = turn.flow.nodes[strand.step].step, visit_id(run, strand)
            if step.on_error:
                continue
            strand.reply = None
            strand.blocked = bool(step.subflow) and child not in lost_children
            if strand.blocked:
                children.append(child)
            elif step.subflow or step.kind in MESSAGES:  # Neither can use an id twice.
                strand.visit = 0
    run.status, run.reason = "waiting", None
    turn.log.append({"step": run.step, "status": "retried"})
    return children


def _cancellation(signals: Sequence[Signal], answers: Sequence[Answer]) -> str | None:
    for signal in signals:
        if signal["kind"] == "cancel":
            return str(signal["value"])
    for answer in answers:
        if answer.visit == CANCEL_VISIT:
            return f"by event {answer.event['id']} ({answer.event['type']})"
    return None


def _qualified(turn: Turn) -> bool:
    """Whether it can start at once. If events can cancel it, its keys must be committed first."""
    try:
        wanted, _ = qualify(turn)
    except BadInput as error:
        fail(turn, str(error), None)
        return False
    if not wanted:
        _end(turn, "cancelled", "its trigger's condition is false")
    return wanted and not turn.run.state.cancel_keys


def _take_in(
    run: Run, signals: Sequence[Signal], answers: Sequence[Answer], more: bool
) -> list[Signal]:
    blocked = {strand.visit: strand for strand in run.state.root.family() if strand.blocked}
    heard: set[str] = set()
    forestalled: set[int] = set()
    for answer in sorted(answers, key=attrgetter("time", "event_key", "visit")):
        if answer.event_key in heard:
            forestalled.add(answer.visit)
        listens = answer.visit in blocked and answer.visit not in forestalled
        if listens and hear(run, blocked[answer.visit], answer):
            heard.add(answer.event_key)
    # Behind an event that was used there may be another, which a wait must see before its deadline.
    listening = more or (heard and any(strand.waiting for strand in blocked.values()))
    kept: list[Signal] = [{"run_id": run.id, "kind": "look"}] if listening else []
    for signal in signals:
        strand, kind = blocked.get(signal.get("visit") or 0), signal["kind"]
        if strand is None or strand.reply or strand.fork:
            continue
        if kind == "deadline" and listening:
            kept.append(signal)
        elif kind == "deadline":
            expire(run, strand)
        elif kind in ("result", "error"):
            value = signal.get("value")
            if isinstance(value, dict) and _SECRETS in value:
                value = dict(value)
                run.state.secrets.update(value.pop(_SECRETS))
            strand.waiting, strand.reply = None, Reply(kind, value)
    return kept


def _place(run: Run) -> str:
    """The step that the run's first strand is at."""
    strand = run.state.root
    while strand.fork and strand.fork.strands:
        strand = strand.fork.strands[0]
    return strand.step


def _end(turn: Turn, status: Status, reason: str | None = None) -> None:
    run, state = turn.run, turn.run.state
    run.status, run.reason, run.step = status, reason, None
    if run.parent_id is None or state.parent_visit is None:
        return
    result = {"run": run.id, "status": status, "vars": state.vars, "result": state.root.last}
    signal: Signal = {"run_id": run.parent_id, "visit": state.parent_visit, "kind": "result"}
    if status != "completed":
        signal["kind"], result["error"] = "error", f"subflow {run.flow} {status}: {reason}"
    if secrets := masking.copied_secrets(turn, result):
        result[_SECRETS] = secrets
    turn.kept_size += len(to_json(result))
    turn.signals.append({**signal, "value": result})
