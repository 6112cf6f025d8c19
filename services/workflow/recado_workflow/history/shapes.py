"""Which fields of which events are worth a match key."""

import asyncio
from collections.abc import Sequence
from functools import partial

from recado.rules.matching import Shape
from recado.runtime.intake import Arrival
from recado.runtime.service import Service
from recado.store.sql import Tx
from recado.store.versions import Present
from recado_workflow.history import store


class Shapes:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._version = 0
        self._caught_up = 0
        self._by_type: dict[str, list[Shape]] = {}
        self._registering = asyncio.Lock()

    async def at(self, present: Present) -> dict[str, list[Shape]]:
        """By event type. A new version's are committed apart, whatever becomes of the batch."""
        async with self._registering:
            if present.version > self._version:
                self._by_type = await self._service.transactions.once(partial(_register, present))
                self._version = present.version
        return self._by_type

    async def awaited(self, tx: Tx, stored: Sequence[Arrival]) -> list[str]:
        """The keys of those events whose type some flow waits for.

        If a version came while they were being stored, its own look at recent events could not
        see them yet, so this commits the match keys that they lack.
        """
        present = await self._service.catalog.present(tx)
        by_type = await self.at(present)
        event_keys = [arrival.key for arrival in stored if arrival.event.type in by_type]
        if present.version > self._caught_up:
            await self._service.transactions.once(
                lambda apart: store.index_again(apart, event_keys, by_type)
            )
            self._caught_up = present.version
        return event_keys


async def _register(present: Present, tx: Tx) -> dict[str, list[Shape]]:
    wanted = {shape for flow in present.project.flows.values() for shape in flow.shapes}
    return await store.register(tx, present.version, wanted)
