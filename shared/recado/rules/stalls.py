"""Why a consumer, lane or timer makes no progress, and what an operator can do about it."""

from dataclasses import dataclass
from typing import Literal

Cause = Literal[
    "failing",
    "read_only",
    "postgres",
    "definitions",
    "kafka",
    "lock",
    "slow",
    "hanging",
    "put_off",
    "throttled",
]
"""Of a loop's several causes, the earliest in this list is reported: it explains the later ones."""

ACTIONS: dict[Cause, str] = {
    "failing": "Read the service's log, then roll back the release or the definitions at fault.",
    "read_only": "Let the failover finish, or make Postgres writable. No restart is needed.",
    "postgres": "Mend Postgres, or the way to it. No restart is needed.",
    "definitions": "Run `recado apply`.",
    "kafka": "Mend what it names. No restart is needed.",
    "lock": "Let the holder finish, or end it with `SELECT pg_terminate_backend(PID)`.",
    "slow": "Look at Postgres's load, and at the statement in pg_stat_activity.",
    "hanging": "See whether the destination answers.",
    "put_off": "Mend what it names. The tasks wait until their tries or their time run out.",
    "throttled": "Keep within the provider's limit, or have it raised. More replicas won't help.",
}


@dataclass(frozen=True, slots=True)
class Stall:
    loop: str
    cause: Cause
    reason: str
    seconds: float
