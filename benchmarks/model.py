"""What a workload is made of."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from recado_cli.dev.servers import Servers

T = TypeVar("T")

Figures = dict[str, float]
"""One run's measures by name. `seconds` is always there; the report knows the names' headings,
and leaves out those that start with an underscore.
"""


class BadRun(Exception):
    """A side did the wrong work or stopped, so it has no figure."""


@dataclass(frozen=True, slots=True)
class Kept:
    """What is slow to set up and no run changes. It lasts until the last workload has ended."""

    folder: Path
    cleanup: ExitStack
    made: dict[object, Any] = field(default_factory=dict)

    def once(self, make: Callable[["Run"], AbstractContextManager[T]], run: "Run") -> T:
        if make not in self.made:
            self.made[make] = self.cleanup.enter_context(make(replace(run, folder=self.folder)))
        return self.made[make]


@dataclass(frozen=True, slots=True)
class Run:
    servers: Servers
    kept: Kept
    folder: Path
    count: int
    processes: int


@dataclass(frozen=True, slots=True)
class Side:
    name: str
    measure: Callable[[Run], Figures]
    processes: int
    usual_rate: float | None
    """Items a second, which sizes the first queue. Later ones go by the rate seen.

    None where the side has a size of its own.
    """
    missing: Callable[[], list[str]] = list
    """Names what must be installed before this side can run."""
    memory_limit_mb: float | None = None
    size: int = 1
    """Its queue is this many times as long as that of the workload's last side."""
    most_rounds: int | None = None


@dataclass(frozen=True, slots=True)
class Comparison:
    """The first side's figure divided by a peer's or, with no peer, a percentage as it is."""

    peer: str | None
    target: float | None = None
    goal: float | None = None
    figure: str = "rate"
    at_most: bool = False
    """The target is a limit, and lower is better."""
    side: str | None = None
    """In place of the first."""


AS_AT_THE_USUAL_SIZE = (
    Comparison("usual", target=0.7),
    # A process's peak varies by a few per cent from run to run.
    Comparison("usual", target=1.1, figure="memory_mb", at_most=True),
)


@dataclass(frozen=True, slots=True)
class Workload:
    summary: str
    sides: tuple[Side, ...]
    comparisons: tuple[Comparison, ...]
    note: str = ""


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise BadRun(f"{what}: found {found!r}, expected {wanted!r}")
