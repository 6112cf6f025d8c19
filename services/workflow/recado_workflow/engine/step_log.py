"""The step log. It weighs what each step takes and gives, and shortens what is large."""

from itertools import islice
from typing import Any

from pydantic_core import to_json

from recado_workflow.engine import masking
from recado_workflow.engine.turn import Visit

ALWAYS_WHOLE = 2_000
"""The bytes of an input or a result that are logged however long the log is."""
MAX_LOGGED = 1_000_000
"""The bytes of larger values that one run's log holds."""
MAX_EVENT_LOGGED = 16_000
"""A larger answer is in the event history, once for all the runs that it answers."""

_FIELD_BYTES = 500
_MOST_FIELDS = 30


def log_step(visit: Visit, status: str, result: Any = None) -> None:
    turn, is_wait = visit.turn, visit.node.step.wait is not None
    entry = {"step": visit.node.name, "visit": visit.strand.visit, "status": status}
    if visit.input is not None:
        written = to_json(visit.input)
        turn.size += len(written)
        turn.run.state.passed_on += len(written)
        entry["input"] = _to_log(visit, visit.input, written, MAX_LOGGED)
    if result is not None:
        written = to_json(result)
        turn.size += 0 if is_wait else len(written)  # An answer was counted when it was loaded.
        most = MAX_EVENT_LOGGED if is_wait else MAX_LOGGED
        entry["output"] = _to_log(visit, result, written, most)
    turn.log.append(entry)


def _to_log(visit: Visit, value: Any, written: bytes, most: int) -> Any:
    state, size = visit.turn.run.state, len(written)
    if size <= ALWAYS_WHOLE:
        return value
    if size <= most and state.logged + size <= MAX_LOGGED:
        state.logged += size
        return value
    masking.remember_secrets_in(visit.turn, value, written)
    return shortened(value)


def shortened(value: Any) -> Any:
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
