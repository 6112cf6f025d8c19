"""One tick a second, from whichever replica claims that second."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime

import structlog
from prometheus_client import Counter

from recado.messages.commands import Tick
from recado.messages.topics import EVENT_TOPICS, WHATSAPP, WORKFLOWS
from recado.runtime.kafka import KafkaUnavailable, Message, Publisher
from recado.runtime.offsets import Offsets
from recado.runtime.service import Service
from recado.runtime.transactions import nap
from recado.runtime.watermark import MOST_TICKS
from recado_scheduler import store

log = structlog.get_logger()

TICKS = Counter("recado_ticks", "Ticks that this replica published.")
KEY = b"tick"
"""The same for all, so that one consumer sees them all."""

# A replica that alone can't reach Kafka leaves the next seconds to the others.
_SIT_OUT = 2.5
_PAST_THE_SECOND = 0.005

Listener = Callable[[Sequence[Tick]], Awaitable[object]]


class Ticker:
    def __init__(self, service: Service, offsets: Offsets, publisher: Publisher) -> None:
        self._service = service
        self._offsets = offsets
        self._publisher = publisher
        self._listeners: list[tuple[deque[Tick], asyncio.Event]] = []
        self._troubled = False

    def listen(self, name: str, handle: Listener) -> None:
        """Hand over the ticks that this replica makes, in a loop of the listener's own.

        A slow listener delays no tick: it gets the latest that it missed together.
        """
        unheard, news = deque[Tick](maxlen=MOST_TICKS), asyncio.Event()
        self._listeners.append((unheard, news))

        async def hand_over() -> None:
            await nap(news, 1)
            news.clear()
            if ticks := [unheard.popleft() for _ in range(len(unheard))]:
                await handle(ticks)

        self._service.every(0, name, hand_over)

    async def turn(self) -> None:
        """Tick unless another replica has, and wait for the database's next second."""
        now, ours = await self._service.transactions.run(store.claim_second)
        next_turn = time.monotonic() + 1 - now.microsecond / 1e6 + _PAST_THE_SECOND
        try:
            if ours:
                await self._tick(now)
        except KafkaUnavailable as error:
            if not self._troubled:
                log.warning("not ticking", reason=str(error))
            self._troubled = True
            next_turn = time.monotonic() + _SIT_OUT
        await nap(self._service.stopping, next_turn - time.monotonic())

    async def _tick(self, now: datetime) -> None:
        # The time came first: whatever Kafka held by then lies before these offsets.
        tick = Tick(at=now, offsets=await self._offsets.ends([*EVENT_TOPICS, WHATSAPP]))
        for unheard, news in self._listeners:
            unheard.append(tick)
            news.set()
        await self._publisher.publish([Message(WORKFLOWS, tick.model_dump_json().encode(), KEY)])
        TICKS.inc()
        if self._troubled:
            log.info("ticking again")
        self._troubled = False
