"""The last look for cancels before a message leaves, which counts those still unread in Kafka."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import get_args

from recado.messages.cancels import Cancellable, Reader
from recado.messages.topics import EVENTS
from recado.rules.cancels import Reasons, whole
from recado.rules.outcomes import Later
from recado.runtime.settings import Settings
from recado.runtime.transactions import Transactions
from recado.runtime.watermark import Watermark
from recado.store import cancels
from recado.store.sql import Tx
from recado.store.tasks import Task

BEHIND = Later("checking that no unread event cancels it", timedelta(seconds=1))

# While a queue drains, one look at Kafka serves the messages that leave this soon after it.
_FRESH = timedelta(seconds=2)
_FORGET_AFTER = timedelta(minutes=1)
_BETWEEN_TICKS = 0.1
# How long an attempt keeps its sender to wait for the reader, and for how long none does after
# one has waited in vain.
_PATIENCE = 0.5
_NO_WAITING_FOR = 10.0


@dataclass(slots=True)
class Lookup:
    """What was found for one message."""

    cancellable: Cancellable
    reasons: Reasons
    read_until: Mapping[Reader, datetime | None]
    """How far each service had read before the look-up."""

    @property
    def reason(self) -> str | None:
        return whole(self.reasons)

    @property
    def readers(self) -> set[Reader]:
        return {on.reader for ways in self.cancellable for on in ways if on.reader}


class _Progress:
    """The time up to which a service has read `events`. It asks Kafka only when it is asked."""

    def __init__(self, watermark: Watermark) -> None:
        self.until: datetime | None = None
        self._watermark = watermark
        self._asking = asyncio.Lock()
        self._asked_at = self._gave_up_at = -_NO_WAITING_FOR

    async def reaches(self, moment: datetime, now: datetime) -> bool:
        began = time.monotonic()
        patient = began - self._gave_up_at > _NO_WAITING_FOR
        while True:
            if not _is_past(self.until, moment):
                await self._ask(now)
            if (reached := _is_past(self.until, moment)) or not patient:
                return reached
            if time.monotonic() - began > _PATIENCE:
                self._gave_up_at = time.monotonic()
                return False
            await asyncio.sleep(_BETWEEN_TICKS / 4)

    async def _ask(self, now: datetime) -> None:
        if not self._asking.locked() and time.monotonic() - self._asked_at > _BETWEEN_TICKS:
            async with self._asking:
                self.until = await self._watermark.tick(now) or self.until
                self._asked_at = time.monotonic()


class CancelCheck:
    def __init__(self, settings: Settings) -> None:
        self._watermarks = {each: Watermark(settings, {EVENTS: each}) for each in get_args(Reader)}
        self._progress = {reader: _Progress(each) for reader, each in self._watermarks.items()}
        self._awaited: dict[str, datetime] = {}
        """By task, the moment that it waits for. A moving one would never be reached under lag."""

    async def __aenter__(self) -> "CancelCheck":
        return self

    async def __aexit__(self, *_: object) -> None:
        for watermark in self._watermarks.values():
            await watermark.__aexit__()

    async def look_up(self, tx: Tx, by_task: Mapping[str, Cancellable]) -> dict[str, Lookup]:
        """For a lane's `prepare`."""
        read_until = {reader: progress.until for reader, progress in self._progress.items()}
        found = await cancels.reasons(tx, by_task)
        return {id_: Lookup(each, found[id_], read_until) for id_, each in by_task.items()}

    async def has_read(self, task: Task, lookup: Lookup) -> bool:
        """Whether every event that could cancel it, from before it was to leave, has been read."""
        moment = self._moment(task)
        for reader in lookup.readers:
            if not await self._progress[reader].reaches(moment, task.claimed_at):
                self._awaited[task.id] = moment
                return False
        if self._awaited.pop(task.id, None):
            self._forget_before(moment - _FORGET_AFTER)
        return True

    async def catch_up(self, transactions: Transactions, task: Task, lookup: Lookup) -> bool:
        """Bring the look-up up to the moment of sending. False if the task must wait for that."""
        if lookup.reason or not (readers := lookup.readers):
            return True
        moment = self._moment(task)
        if not await self.has_read(task, lookup):
            return False
        if not all(_is_past(lookup.read_until[reader], moment) for reader in readers):
            wanted = {task.id: lookup.cancellable}
            found = await transactions.run(lambda tx: cancels.reasons(tx, wanted))
            lookup.reasons = found[task.id]
        return True

    def _moment(self, task: Task) -> datetime:
        if task.reason == BEHIND.reason and task.id in self._awaited:
            return self._awaited[task.id]
        return task.claimed_at - min(timedelta(seconds=task.waited), _FRESH)

    def _forget_before(self, moment: datetime) -> None:
        """Those that another replica went on with. The oldest are first."""
        while (first := next(iter(self._awaited), None)) and self._awaited[first] < moment:
            del self._awaited[first]


def _is_past(read_until: datetime | None, moment: datetime) -> bool:
    return read_until is not None and read_until >= moment
