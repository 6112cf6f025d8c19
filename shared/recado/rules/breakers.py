"""Telling a bug of ours, which fails nearly everything, from bad data, which fails by itself."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace

HALT_AT = 20
"""So many failures, beyond those that successes have made up for, halt a consumer or a lane."""
FAILURES_PER_SUCCESS = 9


@dataclass(frozen=True, slots=True)
class State:
    failures: int = 0
    bad_kind: str | None = None
    """The one kind of item that may keep failing, as long as another kind is known to work."""
    halted: bool = False
    accepted: bool = False
    """An operator has said that the data is at fault."""


def kind_of(about: Mapping[str, object] | None) -> str:
    """The notification, job or flow that a task or a message belongs to."""
    if not isinstance(about, dict):
        return ""
    return str(about.get("notification") or about.get("job") or about.get("flow") or "")


def after_batch(
    state: State, failed: Sequence[str], succeeded: Sequence[str], working: Set[str]
) -> State:
    """Each item is given by its kind. `working` is the kinds that this release has last done well.

    The failures of a batch that halts are not set aside, so they will be given again.
    """
    credit = FAILURES_PER_SUCCESS * len(succeeded)
    if not failed:
        if not succeeded:
            return state
        left = state.failures - credit
        return replace(state, failures=left, halted=False) if left > 0 else State()
    bad_kind = state.bad_kind
    if bad_kind is None or state.halted:
        [(bad_kind, _)] = Counter(failed).most_common(1)
    # What worked before a halt says nothing about now.
    others = (set(succeeded) if state.halted else working) - {bad_kind}
    counted = len(failed) - (failed.count(bad_kind) if others else 0)
    failures = min(max(0, state.failures + counted - credit), HALT_AT)
    return State(failures, bad_kind, failures == HALT_AT and not state.accepted, state.accepted)
