"""The step log. It weighs what each step takes and gives, and shortens what is large."""

from itertools import islice
from typing import Any

from pydantic_core import to_json

from recado.rules.secrets import secrets_in
from recado_workflow.engine import masking
from recado_workflow.engine.turn import Turn, Visit

ALWAYS_WHOLE = 2_000
"""The bytes of an input or a result that are logged however long the log is."""
MAX_LOGGED = 1_000_000
"""The bytes of larger values that one run's log holds."""
MAX_EVENT_LOGGED = 16_000
"""A larger answer is in the event history, once for all the runs that it answers."""

_FIELD_BYTES = 500
_MOST_FIELDS = 30


def log_step(visit: Visit, status: str, result: Any = None) -> None:
    turn = visit.turn
    entry = {"step": visit.node.name, "visit": visit.strand.visit, "status": status}
    if visit.input is not None:
        size = len(to_json(visit.input))
        turn.size += size
        turn.run.state.passed_on += size
        entry["input"] = _to_log(turn, visit.input, size)
    if visit.node.step.wait and status == "done" and "events" not in result:
        entry["output"] = _answer_to_log(turn, result)
    elif result is not None:
        size = len(to_json(result))
        turn.size += size
        entry["output"] = _to_log(turn, result, size)
    turn.log.append(entry)


def _to_log(turn: Turn, value: Any, size: int) -> Any:
    if size <= ALWAYS_WHOLE:
        return value
    if turn.run.state.logged + size <= MAX_LOGGED:
        turn.run.state.logged += size
        return value
    masking.add_secrets(turn, secrets_in(value, turn.project.app.secrets))
    return _shortened(value)


def _answer_to_log(turn: Turn, event: dict[str, Any]) -> Any:
    """It was weighed when it was loaded, and a large one is read once for all its runs."""
    key = turn.run.version, event["source"], event["id"]
    if key not in turn.large_answers:
        if (size := len(to_json(event))) <= MAX_EVENT_LOGGED:
            return _to_log(turn, event, size)
        turn.large_answers[key] = _shortened(event), secrets_in(event, turn.project.app.secrets)
    shown, secrets = turn.large_answers[key]
    masking.add_secrets(turn, secrets)
    return shown


def _shortened(value: Any) -> Any:
    """A map keeps its small fields. No text is cut, since half a secret wouldn't be masked."""
    if not isinstance(value, dict):
        return _small(value)
    names = [*islice(value, _MOST_FIELDS), *sorted(value.keys() & ("id", "type", "error"))]
    kept = {name: _small(value[name]) for name in names if len(name) <= _FIELD_BYTES}
    if more := len(value) - len(kept):
        kept["…"] = f"[left out: {more:,} fields]"
    return kept


def _small(value: Any) -> Any:
    size = len(to_json(value))
    return value if size <= _FIELD_BYTES else f"[left out: {size:,} bytes]"
