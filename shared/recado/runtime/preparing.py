"""Getting claimed tasks ready, with a bound on the payloads that a lane holds at once."""

import time
from collections.abc import Sequence
from typing import Any

from recado.rules.flow_requests import joined
from recado.runtime.database import is_outage
from recado.runtime.lanes import Lane
from recado.runtime.transactions import Failure
from recado.store import parcels
from recado.store.sql import Tx
from recado.store.tasks import MOST_CLAIMED_BYTES, Task
from recado.store.versions import NothingApplied

# A lane that keeps up with the one that feeds it would otherwise load a parcel for each few tasks.
_KEPT_FOR = 5.0


class Preparer:
    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._held: dict[str, Task] = {}
        self._parcels: dict[str, dict[str, Any]] = {}
        self._needed_at = 0.0
        self.most: int | None = None
        """While bytes cut the claims short, how many tasks are worth measuring for the next."""

    def free_bytes(self) -> int:
        shared = {task.parcel: task.parcel_size for task in self._held.values() if task.parcel}
        own = sum(task.size for task in self._held.values())
        return MOST_CLAIMED_BYTES - own - sum(shared.values())

    def hold(self, claimed: Sequence[Task]) -> None:
        if claimed:
            self._held |= {task.id: task for task in claimed}
            if self.free_bytes() <= 0:
                self.most = 2 * len(self._held)
            elif self.most and len(claimed) >= self.most:
                self.most = 2 * self.most if self.most < self._lane.senders else None

    def release(self, task: Task) -> None:
        self._held.pop(task.id, None)

    async def prepare(self, tx: Tx, claimed: Sequence[Task]) -> None:
        for task in claimed:
            if task.unreadable:
                raise ValueError(f"its payload can't be read: {task.unreadable}")
        needed = {task.parcel for task in claimed if task.parcel}
        wanted = needed.union(task.parcel for task in self._held.values() if task.parcel)
        is_recent = time.monotonic() - self._needed_at < _KEPT_FOR
        if needed or not is_recent:
            kept = wanted & self._parcels.keys() if is_recent or self._held else ()
            self._parcels = {id_: self._parcels[id_] for id_ in kept}
        if needed:
            self._needed_at = time.monotonic()
        self._parcels |= await parcels.load(tx, list(needed - self._parcels.keys()))
        for task in claimed:
            if task.parcel:
                task.payload = joined(self._parcels[task.parcel], task.payload)
        if self._lane.prepare and claimed:
            await self._lane.prepare(tx, claimed)

    async def prepare_apart(self, tx: Tx, claimed: Sequence[Task]) -> list[Failure[Task]]:
        """After `prepare` has raised: halve the tasks under savepoints, and return the bad ones."""
        try:
            async with tx.begin_nested():
                await self.prepare(tx, claimed)
        except Exception as error:
            if is_outage(error) or isinstance(error, NothingApplied) or not claimed:
                raise
            for task in claimed:
                task.context = None
            if len(claimed) == 1:
                return [Failure.of(claimed[0], error)]
        else:
            return []
        half = len(claimed) // 2
        first = await self.prepare_apart(tx, claimed[:half])
        return first + await self.prepare_apart(tx, claimed[half:])
