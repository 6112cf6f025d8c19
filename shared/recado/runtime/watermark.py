"""The time up to which a service has read everything, so that deadlines before it may fire."""

import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from operator import attrgetter

import structlog

from recado.messages.commands import Tick
from recado.messages.topics import EVENTS, EVENTS_HIGH
from recado.rules.queues import high_group
from recado.runtime.kafka import KafkaUnavailable
from recado.runtime.metrics import WATERMARK_DELAY
from recado.runtime.offsets import Offsets
from recado.runtime.settings import Settings

log = structlog.get_logger()

MOST_TICKS = 64


class Watermark:
    """`groups` gives the group that must have read each topic, both without prefix or `recado-`.

    Whoever must have read `events` must have read `events-high` too.
    """

    def __init__(self, settings: Settings, groups: Mapping[str, str]) -> None:
        self._groups = dict(groups)
        if EVENTS in groups:
            self._groups[EVENTS_HIGH] = high_group(groups[EVENTS])
        self._kafka = Offsets(settings)
        self._ahead: list[Tick] = []
        self._reached: Tick | None = None

    async def __aenter__(self) -> "Watermark":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._kafka.close()

    async def observe(self, ticks: Sequence[Tick]) -> datetime | None:
        """The time of the newest tick, of these and earlier ones, that the groups have passed.

        None before the first, and when Kafka doesn't answer within a few seconds.
        """
        self._ahead = thin(sorted([*self._ahead, *ticks], key=attrgetter("at")))
        if self._ahead:
            try:
                await self._complete()
                read = await self._read()
            except KafkaUnavailable as error:
                log.warning("deadlines are waiting", reason=str(error))
                return None
            if passed := [n for n, tick in enumerate(self._ahead) if _is_passed(tick, read)]:
                self._reached, *self._ahead = self._ahead[passed[-1] :]
        if ticks:
            delay = time.time() - (self._reached or self._ahead[0]).at.timestamp()
            WATERMARK_DELAY.labels(min(self._groups.values())).observe(max(delay, 0))
        return self._reached.at if self._reached else None

    async def tick(self, now: datetime) -> datetime | None:
        """Observe a tick of our own, for a service that hears none. Take `now` before the call."""
        try:
            offsets = await self._kafka.ends(self._groups)
        except KafkaUnavailable as error:
            log.warning("deadlines are waiting", reason=str(error))
            return None
        return await self.observe([Tick(at=now, offsets=offsets)])

    async def _complete(self) -> None:
        """An older scheduler's ticks lack a topic. Its end now is at least its end back then."""
        if lacking := {t for tick in self._ahead for t in self._groups if t not in tick.offsets}:
            ends = await self._kafka.ends(lacking)
            self._ahead = [Tick(at=tick.at, offsets=ends | tick.offsets) for tick in self._ahead]

    async def _read(self) -> dict[str, dict[int, int]]:
        reached, read = self._reached, {}
        for topic, group in self._groups.items():
            newest = self._ahead[-1].offsets[topic]
            # While nothing is written there is nothing to ask.
            if not any(newest.values()) or (reached and newest == reached.offsets[topic]):
                read[topic] = newest
            else:
                read[topic] = await self._kafka.committed(group, topic)
        return read


def thin(ticks: Sequence[Tick]) -> list[Tick]:
    """At most `MOST_TICKS` of these, which are in order, spread evenly from oldest to newest.

    Keeping only the newest would starve a group that is always further behind than they reach.
    """
    kept: list[Tick] = []
    for tick in ticks:
        if kept and kept[-1].offsets == tick.offsets:
            kept.pop()
        kept.append(tick)
        if len(kept) > MOST_TICKS:
            del kept[min(range(1, MOST_TICKS), key=lambda n: kept[n + 1].at - kept[n - 1].at)]
    return kept


def _is_passed(tick: Tick, read: Mapping[str, Mapping[int, int]]) -> bool:
    return all(
        end <= max(offsets.get(number, 0), 0)
        for topic, offsets in read.items()
        for number, end in tick.offsets[topic].items()
    )
