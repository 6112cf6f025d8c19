"""How many runs one event can lead to, however they branch."""

from dataclasses import dataclass

from recado.rules.runs import Signal
from recado.rules.sequels import EVENT_TYPES
from recado_workflow.engine.state import Run

MAX_DEPTH = 12
MAX_RUNS = 10_000
RUNS_PER_REPORT = 10

_REPORTS = frozenset({*EVENT_TYPES, "whatsapp.message_status"})

TOO_DEEP = (
    f"more than {MAX_DEPTH} runs in a row each started the next, as a subflow or by an event: "
    "do flows call or trigger each other without end?"
)


@dataclass(slots=True)
class Count:
    """The runs that one event has led to, with those that were refused."""

    runs: int = 0
    reports: int = 0
    """Those started by the outcomes and statuses of its first messages.

    They raise the limit, since an audience of any size may be followed up person by person.
    """
    too_deep: int = 0

    def add(self, run: Run) -> str | None:
        """Returns why the run must not start. The first that is too deep starts, and fails."""
        if run.state.depth > MAX_DEPTH:
            self.too_deep += 1
            return TOO_DEEP if self.too_deep > 1 else None
        self.runs += 1
        self.reports += run.state.depth <= 1 and run.trigger["type"] in _REPORTS
        if self.runs <= (most := max(MAX_RUNS, RUNS_PER_REPORT * self.reports)):
            return None
        return (
            f"one event has led to more than {most:,} runs: do flows call or trigger each other "
            "without end, or does each item of a `for_each` start another?"
        )


def stop_parent(run: Run, reason: str) -> list[Signal]:
    """For a subflow that was refused. Its callers are cancelled: each failure would be listed."""
    if run.parent_id is None or run.state.parent_visit is None:
        return []
    visit = run.state.parent_visit
    return [{"run_id": run.parent_id, "kind": "cancel", "visit": visit, "value": reason}]
