"""The state of the whole installation, as gauges and as samples for the overview.

Both the scheduler and the api take it, so that either can tell of the other's absence.
"""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial

from prometheus_client import Gauge
from sqlalchemy.ext.asyncio import AsyncEngine

from recado.rules.queues import TOPIC_QUEUES, Backlog
from recado.runtime import metrics
from recado.runtime.database import DatabaseError
from recado.runtime.heartbeat import repeating
from recado.runtime.kafka import KafkaUnavailable
from recado.runtime.lag import topic_backlogs
from recado.runtime.offsets import Offsets
from recado.runtime.postgres import UnsuitableDatabase
from recado.runtime.settings import Settings
from recado.store import monitoring


@asynccontextmanager
async def sampling(settings: Settings, db: AsyncEngine) -> AsyncIterator[None]:
    async with (
        Offsets(settings) as offsets,
        repeating(partial(_sample, settings, db, offsets), settings.heartbeat_every * 3),
    ):
        yield


async def _sample(settings: Settings, db: AsyncEngine, offsets: Offsets) -> None:
    """What a server that is away can't tell is left out, rather than left stale."""
    topics: list[Backlog] = []
    try:
        topics = await topic_backlogs(settings, offsets)
    except KafkaUnavailable:
        metrics.REACHABLE.labels("kafka").set(0)
    else:
        metrics.REACHABLE.labels("kafka").set(1)
    metrics.LAG.clear()
    for each in topics:
        metrics.LAG.labels(*TOPIC_QUEUES[each.queue]).set(each.waiting)
    try:
        async with db.begin() as tx:
            lanes = await monitoring.lane_backlogs(tx)
            causes, pauses = await monitoring.causes(tx), await monitoring.pauses(tx)
            await monitoring.save_backlogs(tx, [*topics, *lanes])
    except (*DatabaseError, UnsuitableDatabase):
        lanes, causes, pauses = [], [], []
        metrics.REACHABLE.labels("postgres").set(0)
    else:
        metrics.REACHABLE.labels("postgres").set(1)
    _show(metrics.DUE, {each.queue: each.waiting for each in lanes})
    _show(metrics.OLDEST_AGE, {each.queue: each.oldest_age for each in [*topics, *lanes]})
    _show(metrics.PAUSED, {each.lane: 1 for each in pauses})
    _show(metrics.FAILURES, {each.cause: each.listed for each in causes})
    _show(metrics.RECENT_FAILURES, {each.cause: each.last_hour for each in causes})


def _show(gauge: Gauge, values: Mapping[str, float]) -> None:
    gauge.clear()
    for label, value in values.items():
        gauge.labels(label).set(value)
