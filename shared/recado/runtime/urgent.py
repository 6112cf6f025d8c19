"""Reading `events-high` ahead of `events`."""

import asyncio
from collections.abc import Sequence

from recado.messages.topics import EVENTS, EVENTS_HIGH
from recado.rules.queues import high_group
from recado.runtime.bridge import Handler, Record
from recado.runtime.service import Service
from recado.runtime.transactions import nap

_LONGEST_YIELD = 1.0
"""In seconds, for each batch, so that a flood on `events-high` slows `events` and can't stop it."""


def consume_events(service: Service, handle: Handler, handle_high: Handler | None = None) -> None:
    """Each topic has a consumer and a group of its own, so no bulk batch is in an urgent one's way.

    The two handlers run side by side, as two replicas do, and share the service's receipts.
    """
    nothing_urgent = asyncio.Event()
    nothing_urgent.set()

    async def urgent(records: Sequence[Record]) -> None:
        nothing_urgent.clear()
        try:
            await (handle_high or handle)(records)
        finally:
            nothing_urgent.set()

    async def ordinary(records: Sequence[Record]) -> None:
        await nap(nothing_urgent, _LONGEST_YIELD)
        await handle(records)

    service.consume([EVENTS_HIGH], urgent, group=high_group(service.name))
    service.consume([EVENTS], ordinary)
