"""What the simulated services share: a clock, the `events` topic, and a record of what they did."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from heapq import heappop, heappush
from itertools import count
from typing import Any, Literal

from recado.definitions import Project
from recado_cli.simulate.cancels import Cancels

Kind = Literal["message", "unsent", "failure", "emitted", "http", "job", "fired"]


@dataclass(frozen=True, slots=True)
class Happening:
    at: datetime
    kind: Kind
    what: str = ""
    """An event's type, a request, a job's name, or the reason for a failure or for not sending."""
    notification: str | None = None
    flow: str | None = None
    channel: str | None = None
    to: str | None = None
    """The recipient's id."""
    address: str | None = None
    content: Mapping[str, Any] = field(default_factory=dict)
    cause: str | None = None
    """The id of the event that it comes from."""


class Stage:
    def __init__(self, project: Project, now: datetime, keep: Callable[[Happening], None]) -> None:
        self.project, self.now = project, now
        self.unread: deque[dict[str, Any]] = deque()
        self.cancels = Cancels()
        self._keep = keep
        self._agenda: list[tuple[datetime, int, Callable[[], None]]] = []
        self._order = count()

    def record(self, kind: Kind, what: str = "", **details: Any) -> None:
        self._keep(Happening(self.now, kind, what, **details))

    def emit(self, event: dict[str, Any], flow: str | None = None) -> None:
        self.record("emitted", event["type"], flow=flow, content=event["data"], cause=event["id"])
        self.unread.append(event)

    def at(self, time: datetime | None, action: Callable[[], None]) -> None:
        """Actions of one moment keep their order. None is now."""
        heappush(self._agenda, (max(time or self.now, self.now), next(self._order), action))

    def next_time(self) -> datetime | None:
        return self._agenda[0][0] if self._agenda else None

    def act(self) -> None:
        heappop(self._agenda)[2]()
