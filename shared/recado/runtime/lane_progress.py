"""Noticing that a lane keeps turning and gets nothing done."""

import time
from collections.abc import Sequence

from recado.rules import jobs
from recado.rules.outcomes import Done, Down, Later
from recado.rules.retries import Again
from recado.runtime.settings import Settings
from recado.runtime.stalls import Wait
from recado.store.tasks import Settled

FEWEST_PUT_OFF = 5
"""Fewer may each have trouble of their own, such as a full mailbox."""
_MOST_REMEMBERED = 100
_THROTTLING_OVER_AFTER = 30.0


class LaneProgress:
    def __init__(self, lane: str, settings: Settings) -> None:
        self._may_run_long = lane == jobs.LANE
        self._grace = settings.stalled_after.total_seconds()
        self._hanging: Wait | None = None
        self._putting_off: Wait | None = None
        self._throttled: Wait | None = None
        self._put_off: dict[str, float] = {}
        """Tasks put off since the last success, each with the time until which it counts.

        That is a little after it is due: by then another replica has had it, or it was cancelled.
        """

    def note(self, settled: Sequence[Settled], under_way: int) -> None:
        """After each turn of the lane."""
        if self._hanging and (settled or not under_way):
            self._hanging.end()
            self._hanging = None
        if under_way and not self._hanging and not self._may_run_long:
            self._hanging = Wait("hanging", "none of the attempts under way has ended")
        for attempt in settled:
            if isinstance(attempt.outcome, Down) and attempt.outcome.throttled:
                self._note_throttling(attempt.reason)
        if any(isinstance(attempt.outcome, Done) for attempt in settled):
            self._put_off.clear()
            self._report("")
        elif settled:
            self._count_put_off(settled)

    def _note_throttling(self, reason: str) -> None:
        now, wait = time.monotonic(), self._throttled
        if wait and wait.until < now:
            wait.end()
            wait = None
        self._throttled = wait = wait or Wait("throttled", reason)
        wait.reason, wait.until = reason, now + _THROTTLING_OVER_AFTER

    def _count_put_off(self, settled: Sequence[Settled]) -> None:
        now, reason = time.monotonic(), ""
        put_off = {id_: until for id_, until in self._put_off.items() if until > now}
        for attempt in settled:
            put_off.pop(attempt.task.id, None)
            outcome, verdict = attempt.outcome, attempt.verdict
            # A pause is reported by itself, and a planned wait is no trouble.
            expected = isinstance(outcome, Down) or (isinstance(outcome, Later) and outcome.planned)
            if isinstance(verdict, Again) and not expected:
                put_off[attempt.task.id] = now + verdict.after.total_seconds() + self._grace
                reason = attempt.reason
        self._put_off = dict(list(put_off.items())[-_MOST_REMEMBERED:])
        self._report(reason)

    def _report(self, reason: str) -> None:
        wait, enough = self._putting_off, len(self._put_off) >= FEWEST_PUT_OFF
        if wait and (not enough or wait.until < time.monotonic()):
            wait.end()
            self._putting_off = wait = None
        if enough:
            self._putting_off = wait = wait or Wait("put_off", "every task is being put off")
            wait.until = sorted(self._put_off.values())[-FEWEST_PUT_OFF]
            if reason:
                wait.reason = f"every task is being put off, the latest because: {reason}"
