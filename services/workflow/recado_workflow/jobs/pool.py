"""The job processes of one replica: started when there is work, and fed in batches."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from datetime import timedelta
from pathlib import Path

import structlog

from recado.rules.outcomes import Later
from recado.rules.secrets import mask_text
from recado_workflow.jobs.calls import Call
from recado_workflow.jobs.output import Output
from recado_workflow.jobs.process import SLICE, JobProcess

log = structlog.get_logger()

_BATCH_SECONDS = 0.01
_BACKLOG_SECONDS = 0.1
"""How much work is claimed ahead for each process."""
_MOST_CLAIMED = 2000
_QUICKEST = 0.000_02
_SLOW = 1.0
_IDLE_LIFE = 300
_LOOK_AGAIN = timedelta(seconds=5)
_BUSY = Later("every job process was busy", timedelta(0))
_STOPPING = Later("the service was stopping", timedelta(0))


class Pool:
    def __init__(
        self,
        file: Path,
        size: int,
        lifetime: timedelta,
        stopping: asyncio.Event,
        listed: Callable[[], Collection[str]] = tuple,
    ) -> None:
        """`listed` gives the fields that the project lists as secret."""
        self._listed = listed
        self._file = file.absolute()
        self._size = size
        self._lifetime = lifetime.total_seconds()
        self._stopping = stopping
        self._processes: dict[JobProcess, asyncio.Task[None]] = {}
        self._waiting: deque[Call] = deque()
        self._durations: dict[str, float] = {}
        self._typical = _SLOW
        self._scheduled = False
        self._modified: int | None = None
        self._modified_at = 0.0
        self._obstacle: tuple[float, Later] | None = None

    @property
    def appetite(self) -> int:
        """How many jobs to hold: one for each process, and more only while jobs are quick."""
        ahead = int(self._size * _BACKLOG_SECONDS / max(self._typical, _QUICKEST))
        return self._size + min(ahead, _MOST_CLAIMED)

    def submit(self, call: Call) -> None:
        self._waiting.append(call)
        self.look_soon()

    def learn(self, name: str, seconds: float) -> None:
        seconds = min(seconds, 10 * _SLOW)
        self._typical += (seconds - self._typical) / 4
        # One slow run is believed at once, and it takes several quick ones to forget it.
        self._durations[name] = max(seconds, self._durations.get(name, 0) / 2, _QUICKEST)

    def look_soon(self) -> None:
        if not self._scheduled:
            self._scheduled = True
            asyncio.get_running_loop().call_soon(self._look)

    async def close(self) -> None:
        """Idle processes exit, and the others are killed."""
        self._stopping.set()
        for process, life in self._processes.items():
            if process.idle:
                process.retire()
            elif not process.leaving:
                life.cancel()
        await asyncio.gather(*self._processes.values(), return_exceptions=True)

    def _look(self) -> None:
        self._scheduled, now = False, time.monotonic()
        if self._stopping.is_set():
            self._release(_STOPPING)
            return
        self._notice_edits(now)
        for process in [each for each in self._processes if each.idle]:
            old = process.has_worked and now - process.born > self._lifetime
            if old or process.born < self._modified_at or now - process.since > _IDLE_LIFE:
                process.retire()
            elif batch := self._batch_for(process):
                process.give(batch)
        if self._waiting:
            self._make_room(now)

    def _notice_edits(self, now: float) -> None:
        try:
            modified = self._file.stat().st_mtime_ns
        except OSError:
            modified = None
        if modified != self._modified:
            self._modified, self._modified_at, self._obstacle = modified, now, None

    def _batch_for(self, process: JobProcess) -> list[Call]:
        """What should take a moment in all. A job that is slow or new goes by itself."""
        assert process.jobs is not None
        batch: list[Call] = []
        seconds = 0.0
        while self._waiting:
            seconds += self._durations.get(self._waiting[0].name, _SLOW)
            if batch and seconds > _BATCH_SECONDS:
                break
            call = self._waiting.popleft()
            call.options = process.jobs.get(call.name)
            if call.options:
                batch.append(call)
            else:
                call.end(Later(f"this replica's jobs.py has no job `{call.name}` yet", _LOOK_AGAIN))
                seconds = seconds if batch else 0
        return batch

    def _make_room(self, now: float) -> None:
        staying = [process for process in self._processes if not process.leaving]
        loaded = [process for process in staying if process.jobs is not None]
        if self._modified is None:
            self._release(
                Later(f"this replica has no {self._file} (RECADO_JOBS_FILE)", _LOOK_AGAIN)
            )
        elif self._obstacle and now < self._obstacle[0]:
            if all(now - process.since > SLICE for process in loaded):
                self._release(self._obstacle[1])
        elif len(staying) < self._size:
            moving = sum(now - process.since < SLICE for process in loaded)
            backlog = len(self._waiting) * self._typical
            wanted = min(len(self._waiting), int(backlog / SLICE) + (not moving))
            starting = len(staying) - len(loaded)
            for _ in range(min(wanted - starting, self._size - len(staying))):
                process = JobProcess(self.look_soon, self._take_back, Output(self._listed))
                self._processes[process] = asyncio.create_task(self._live(process))
        elif loaded == staying and all(now - process.since > _SLOW for process in loaded):
            # Another replica may be free, and a job of a higher queue may have come meanwhile.
            self._typical = max(self._typical, 10 * _SLOW)
            self._release(_BUSY)

    async def _live(self, process: JobProcess) -> None:
        try:
            await process.run(self._file)
        finally:
            del self._processes[process]
            self.look_soon()
        if process.error and process.born >= self._modified_at:
            why = f"this replica's jobs.py can't be loaded: {mask_text(process.error)}"
            log.error("jobs are waiting", reason=why)
            self._obstacle = time.monotonic() + _LOOK_AGAIN.total_seconds(), Later(why, _LOOK_AGAIN)

    def _take_back(self, calls: Sequence[Call]) -> None:
        self._waiting.extendleft(reversed(calls))
        self.look_soon()

    def _release(self, outcome: Later) -> None:
        while self._waiting:
            self._waiting.popleft().end(outcome)
