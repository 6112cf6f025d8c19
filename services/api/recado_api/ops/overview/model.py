"""What the overview holds. Ages and waits are in seconds."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from recado.rules.stalls import Stall
from recado.store.monitoring import Cause, Pause

Level = Literal["trouble", "warning", "ok"]


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level
    about: str
    says: str
    action: str | None = None


@dataclass(frozen=True, slots=True)
class Point:
    """One step of a series. None stands for what wasn't measured."""

    at: datetime
    handled: int = 0
    per_second: float = 0
    mean_wait: float | None = None
    longest_wait: float | None = None
    waiting: int | None = None
    oldest_age: float | None = None


@dataclass(frozen=True, slots=True)
class Queue:
    name: str
    """`GROUP/TOPIC`, or a lane."""
    kind: Literal["topic", "lane"]
    waiting: int | None
    """None for a topic that has no recent sample."""
    oldest_age: float | None
    replicas: int
    """The live ones that serve it."""
    series: list[Point] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Replica:
    service: str
    host: str
    version: str
    started_at: datetime
    seen_at: datetime
    loops: list[str]
    serves: list[str]
    stuck: list[str]
    alive: bool
    stalls: list[Stall] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class State:
    at: datetime
    queues: list[Queue]
    replicas: list[Replica]
    """The live ones, and those that have fallen silent within the hour."""
    paused: list[Pause]
    failures: list[Cause]
    ticked_at: datetime | None
    """When a scheduler last began a tick."""
    read_only: bool = field(default=False, kw_only=True)
    """Postgres takes no writes, so the heartbeats and the samples are stale."""
    locked: list[str] = field(default_factory=list, kw_only=True)
    """Tables that a lock kept the overview from reading."""


@dataclass(frozen=True, slots=True)
class Overview(State):
    step: int
    """The seconds between two points of a series."""
    findings: list[Finding]
    """The worst first. There are none while all is well."""
