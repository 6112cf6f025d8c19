"""What can come of one attempt at a task. Reasons are for operators, and hold no credentials."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any


@dataclass(frozen=True, slots=True)
class Done:
    detail: str = ""
    result: Any = None
    """For the lane's own bookkeeping, such as a provider's id or a reply."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """The work is no longer wanted, and that is no failure."""

    reason: str
    simulated: bool = False


@dataclass(frozen=True, slots=True)
class Retry:
    """It certainly didn't happen, and may work next time. Uses up a try."""

    reason: str
    after: timedelta | None = None
    """The least wait that the destination asked for."""
    result: Any = None


@dataclass(frozen=True, slots=True)
class Later:
    """This task must wait. Uses no try."""

    reason: str
    after: timedelta
    planned: bool = False
    """The wait is no obstacle: it doesn't count towards expiry, and gives up the ordering key."""


@dataclass(frozen=True, slots=True)
class Down:
    """The whole destination is unreachable or refuses us. Uses no try, and pauses the lane."""

    reason: str
    after: timedelta | None = None
    throttled: bool = False
    """It only wants us slower: the lane slows, and pauses once it can go no slower."""


@dataclass(frozen=True, slots=True)
class Failed:
    """Another attempt cannot succeed."""

    reason: str
    cause: str = "refused"
    """A short fixed name that the failed list groups by."""
    result: Any = None


@dataclass(frozen=True, slots=True)
class Unknown:
    """The destination may have accepted it."""

    reason: str


Outcome = Done | Skipped | Retry | Later | Down | Failed | Unknown
