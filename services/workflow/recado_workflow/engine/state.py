"""A run, as it is stored between two turns."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from recado.messages.cancels import CancelOn
from recado.messages.events import DEPTH, ORIGIN, Lineage
from recado.rules.runs import Mode, Status

CANCEL_VISIT = 0
"""Steps' visits count from 1, so this number is free for what cancels the whole run."""


@dataclass(slots=True)
class Reply:
    """What ended a visit's blocking."""

    kind: Literal["result", "error", "deadline"]
    value: Any = None
    time: datetime | None = None
    """Of the event or the deadline. The earliest wins a `join: any`."""
    event_key: str | None = None


@dataclass(slots=True)
class Waiting:
    """Events or a time that a visit waits for."""

    deadline: datetime | None
    since: datetime | None = None
    keys: list[list[str]] = field(default_factory=list)
    """For each awaited event, the keys that it may have."""
    answers: list[dict[str, Any] | None] = field(default_factory=list)
    needs_all: bool = False

    def unanswered(self) -> "Waiting":
        """With only the keys of the events that are still to come."""
        if not any(self.answers):
            return self
        pairs = zip(self.keys, self.answers, strict=True)
        return replace(self, keys=[keys for keys, answer in pairs if answer is None])


@dataclass(slots=True)
class Fork:
    """The strands of a `parallel` or a `for_each`."""

    results: list[Any]
    items: list[Any] = field(default_factory=list)
    started: int = 0
    strands: "list[Strand]" = field(default_factory=list)


@dataclass(slots=True)
class Strand:
    """One path through a list of steps."""

    step: str
    slot: int = 0
    """Its place among its fork's results."""
    visit: int = 0
    """The number of the visit to its step, once that has begun. A retry keeps it."""
    blocked: bool = False
    waiting: Waiting | None = None
    fork: Fork | None = None
    reply: Reply | None = None
    results: dict[str, Any] | None = None
    """An iteration's own results. Other strands write to the run's."""
    marks: dict[str, datetime] = field(default_factory=dict)
    """Likewise its own marks."""
    last: Any = None
    """The result of the last step that it ran."""
    phone_waits: int = 0
    """How often its step has waited for a recipient's phone number to be known."""
    asked_in: tuple[str, str] | None = None
    """The locale and the zone of its last question, in which the reply is read."""

    @property
    def awaits_effect(self) -> bool:
        """It is blocked on a task, a message or a subflow."""
        return self.blocked and not (self.waiting or self.fork or self.reply)

    def family(self) -> "Iterator[Strand]":
        yield self
        for strand in self.fork.strands if self.fork else ():
            yield from strand.family()


@dataclass(slots=True)
class State:
    root: Strand
    clock: datetime
    """The time of the newest event or deadline that the run has acted on."""
    used: list[str]
    """The keys of the events that started or answered it: each does so once."""
    depth: int = 0
    """How many runs lie behind it, each the parent or the cause of the next."""
    origin: str | None = None
    """The key of the event that led to its trigger. None if its trigger came from outside."""
    parent_visit: int | None = None
    visits: int = 0
    steps: dict[str, Any] = field(default_factory=dict)
    vars: dict[str, Any] = field(default_factory=dict)
    marks: dict[str, datetime] = field(default_factory=dict)
    """When the steps that a `since` names last began."""
    cancel_keys: list[str] | None = None
    """None until the run's `cancel_on` and `unique` have been worked out."""
    cancelled_with: list[CancelOn] = field(default_factory=list)
    """What cancels the runs that called it."""
    conversation: str | None = None
    """The one in which a person's message started it, or a run that called it."""
    conditional: bool = False
    """Started by its trigger's event, so the trigger's `if` must hold."""
    stubs: dict[str, Any] = field(default_factory=dict)
    secrets: set[str] = field(default_factory=set)
    """The secret values that it has seen, so that copies of them are masked too."""
    passed_on: int = 0
    """The bytes of its steps' inputs."""
    logged: int = 0
    """The bytes of large values in its log."""


@dataclass(slots=True)
class Run:
    id: str
    flow: str
    version: int
    mode: Mode
    status: Status
    event_id: str
    source: str
    """With `event_id`: the event whose trace tells of this run. A subflow's is its parent's."""
    parent_id: str | None
    trigger: dict[str, Any]
    state: State
    since: datetime
    """From when events count as its answers."""
    step: str | None = None
    reason: str | None = None
    """Why it failed or was cancelled, masked."""

    @property
    def lineage(self) -> Lineage:
        """For the events and the runs that it causes."""
        return {DEPTH: self.state.depth + 1, ORIGIN: self.state.origin or self.state.used[0]}

    @property
    def simulated(self) -> bool:
        return self.mode in ("test", "shadow")
