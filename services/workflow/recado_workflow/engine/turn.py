"""One turn of a run: what a step can see, and what it can ask for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from recado.definitions import Flow, Project
from recado.definitions.flows import Node
from recado.messages.events import Lineage
from recado.messages.ids import derive
from recado.messages.text import BadInput
from recado.render.expressions import Scope
from recado.rules.conversations import Status
from recado.rules.directory import Directory
from recado.rules.runs import Signal
from recado.rules.tasks import NewTask
from recado_workflow.engine.shared_data import SharedData
from recado_workflow.engine.state import Run, Strand

LargeAnswers = dict[tuple[int, str, str], tuple[Any, list[str]]]
"""By version, source and id: what the log shows of an event, and the event's secrets."""

TURN_BYTES = 2_000_000
"""Once its steps have taken and given this much, a run goes on in another turn."""


@dataclass(frozen=True, slots=True)
class Change:
    """A visit's wish to assign, block or release a conversation."""

    id: str
    run_id: str
    visit: int
    to: str
    status: Status
    assignee: str | None
    lineage: Lineage


@dataclass
class Turn:
    """Its lists are what the turn asks for. They commit with the run, or not at all."""

    run: Run
    project: Project
    flow: Flow
    now: datetime
    tasks: list[NewTask] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)
    """The ids of tasks that nobody waits for any more."""
    changes: list[Change] = field(default_factory=list)
    children: list[Run] = field(default_factory=list)
    signals: list[Signal] = field(default_factory=list)
    log: list[dict[str, Any]] = field(default_factory=list)
    notes: list[dict[str, Any]] = field(default_factory=list)
    """For the trace of the event behind the run."""
    directory: Directory = field(default_factory=Directory)
    looked_up: set[str] = field(default_factory=set)
    """The ids for which `directory` has all that is known."""
    wanted: set[str] = field(default_factory=set)
    """The ids that its steps need looked up, to go on."""
    searched: int | None = None
    """How many entries of the log were searched for secrets. None until the trigger was."""
    large_answers: LargeAnswers = field(default_factory=dict)
    """The turns of a batch share it."""
    size: int = 0
    """The bytes of its steps' inputs and results."""
    kept_size: int = 0
    """The bytes of the state that it leaves to be stored, or hands to its parent."""
    is_out_of_time: Callable[[], bool] = field(default=lambda: False)
    paused: bool = False

    def pauses(self) -> bool:
        """Whether the next step is left for another turn, which queues behind other runs."""
        if not self.paused and self.log and (self.size > TURN_BYTES or self.is_out_of_time()):
            self.paused = True
            self.signals.append({"run_id": self.run.id, "kind": "look"})
        return self.paused

    @cached_property
    def shared_data(self) -> SharedData:
        return SharedData(self.run.trigger["data"], self.project.app.secrets)

    @cached_property
    def scope(self) -> Scope:
        """It shows the run's results and variables as they change."""
        run, app = self.run, self.project.app
        seen = {
            "trigger": run.trigger,
            "steps": run.state.steps,
            "vars": run.state.vars,
            "app": app.as_json(),
            "run": {"id": run.id, "flow": run.flow, "mode": run.mode},
            "now": self.now.isoformat(),
        }
        return Scope(seen, app.locale, app.timezone)


@dataclass(slots=True)
class Visit:
    """One strand at one step."""

    turn: Turn
    strand: Strand
    node: Node
    scope: Scope
    marks: Sequence[dict[str, datetime]]
    """The run's, then those of each iteration that the strand is in."""
    input: Any = None
    """What the step was asked to do, for the log."""

    @property
    def id(self) -> str:
        """The id of its task, event or subflow: the same on every retry."""
        return visit_id(self.turn.run, self.strand)


def visit_id(run: Run, strand: Strand) -> str:
    return derive(run.id, strand.step, strand.visit)


@dataclass(frozen=True, slots=True)
class Exit:
    """A step is over."""

    result: Any = None
    to: str | None = None
    """In place of the step's `next`."""
    status: str = "done"


class StepError(BadInput):
    """A step failed. `on_error` sees the result."""

    def __init__(self, reason: str, result: dict[str, Any] | None = None) -> None:
        super().__init__(reason)
        self.result = result or {}


class NotLookedUp(Exception):
    """The step begins again, in the same turn, once the ids in `Turn.wanted` are looked up."""


class Runaway(Exception):
    """The run has passed a limit. No `on_error` catches it."""
