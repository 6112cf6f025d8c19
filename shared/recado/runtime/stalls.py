"""How a loop says why it stands still. Metrics, the overview and the doctor pass that on.

    with Wait("failing", "nearly every record fails", at_once=True):
        await stopping.wait()

A wait belongs to the loop that began it, or that started the task that did.
"""

import math
import time
from contextvars import ContextVar
from datetime import timedelta
from typing import Self, get_args

from recado.rules.stalls import Cause, Stall

_waits: ContextVar[set["Wait"]] = ContextVar("waits")


class Wait:
    """Reported as a stall once it has lasted for `RECADO_STALLED_AFTER`, or `at_once`.

    It lasts until `end`, the end of its `with` block, or `until` on the monotonic clock. Its
    cause and reason may be changed meanwhile. The reason is for operators, and holds no secret.
    """

    __slots__ = ("_among", "at_once", "cause", "reason", "since", "until")

    def __init__(self, cause: Cause, reason: str, *, at_once: bool = False) -> None:
        self.cause = cause
        self.reason = reason
        self.at_once = at_once
        self.since = time.monotonic()
        self.until = math.inf
        self._among = _waits.get(set())
        self._among.add(self)

    def end(self) -> None:
        self._among.discard(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()


class Stalls:
    """The waits of one replica's loops."""

    def __init__(self, after: timedelta) -> None:
        self.lock: str | None = None
        """The lock that transactions were last found waiting for, in words."""
        self._after = after.total_seconds()
        self._by_loop: dict[str, set[Wait]] = {}

    def enter(self, loop: str) -> None:
        """The calling task is that loop's."""
        _waits.set(self._by_loop.setdefault(loop, set()))

    def current(self) -> list[Stall]:
        """At most one for each loop."""
        now, found = time.monotonic(), []
        for loop, waits in sorted(self._by_loop.items()):
            long = [
                w for w in waits if now < w.until and (w.at_once or now > w.since + self._after)
            ]
            if long:
                wait = min(long, key=lambda w: (get_args(Cause).index(w.cause), w.since))
                if self.lock and wait.cause in ("lock", "slow"):
                    found.append(Stall(loop, "lock", self.lock, now - wait.since))
                else:
                    found.append(Stall(loop, wait.cause, wait.reason, now - wait.since))
        return found
