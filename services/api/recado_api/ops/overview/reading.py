"""Reading the overview from small tables and bounded counts."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import text

from recado.messages.text import BadInput
from recado.rules.queues import TOPIC_QUEUES, Backlog, is_among
from recado.rules.stalls import Stall
from recado.store import monitoring, obstacles
from recado.store.sql import Tx
from recado_api.ops.overview.findings import findings
from recado_api.ops.overview.model import Overview, Point, Queue, Replica, State

LONGEST_WINDOW = monitoring.RETENTION
_MOST_POINTS = 120
_WORK_TABLES = ("tasks", "lanes", "failures")

_CLOCKS = text("SELECT now(), (SELECT second FROM ticks)")
_REPLICAS = text("""
    SELECT service, host, version, started_at, seen_at, loops, serves, stuck,
           seen_at > now() - interval '30 s', stalls
    FROM heartbeats WHERE seen_at > now() - interval '1 hour' ORDER BY service, seen_at DESC
""")
_LAGS = text("""
    SELECT queue, waiting, oldest_age FROM lags WHERE sampled_at > now() - interval '90 s'
""")
_STEPS = text("""
    SELECT queue, date_bin(:step, minute, 'epoch'), CAST(sum(handled) AS bigint),
           sum(total_wait) / nullif(sum(handled), 0), max(longest_wait), max(waiting),
           max(oldest_age)
    FROM queue_minutes WHERE minute >= :since GROUP BY 1, 2
""")


async def overview(
    tx: Tx, window: timedelta = timedelta(hours=1), lags: Sequence[Backlog] | None = None
) -> Overview:
    """With series that cover the window. `lags` stands in for the services' latest samples."""
    if not timedelta(minutes=1) <= window <= LONGEST_WINDOW:
        raise BadInput(f"the window must be from 1m to {LONGEST_WINDOW.days}d")
    now, ticked_at = (await tx.execute(_CLOCKS)).one()
    step = 60 * math.ceil(window / timedelta(minutes=_MOST_POINTS))
    last = int(now.timestamp()) // step
    numbers = range(last - math.ceil(window.total_seconds() / step) + 1, last + 1)
    times = [datetime.fromtimestamp(number * step, UTC) for number in numbers]
    points = await _points(tx, times[0], timedelta(seconds=step), now)
    replicas = [_replica(*row) for row in await tx.execute(_REPLICAS)]
    if lags is None:
        lags = [Backlog(*row) for row in await tx.execute(_LAGS)]
    locked = await obstacles.unreadable(tx, _WORK_TABLES)
    due = [] if locked else await monitoring.lane_backlogs(tx)
    backlogs = {each.queue: each for each in [*lags, *due]}
    queues = [
        _queue(name, backlogs.get(name), replicas, [points[name].get(t, Point(t)) for t in times])
        for name in [*TOPIC_QUEUES, *sorted({*backlogs, *points} - TOPIC_QUEUES.keys())]
    ]
    paused, failures = (
        ([], []) if locked else (await monitoring.pauses(tx), await monitoring.causes(tx))
    )
    facts = (now, queues, replicas, paused, failures, ticked_at)
    read_only = await obstacles.is_read_only(tx)
    found = findings(State(*facts, read_only=read_only, locked=locked))
    return Overview(*facts, step, found, read_only=read_only, locked=locked)


def _replica(*row: Any) -> Replica:
    return replace(Replica(*row[:-1]), stalls=[Stall(**each) for each in row[-1]])


async def _points(
    tx: Tx, since: datetime, step: timedelta, now: datetime
) -> defaultdict[str, dict[datetime, Point]]:
    points: defaultdict[str, dict[datetime, Point]] = defaultdict(dict)
    for queue, at, handled, *rest in await tx.execute(_STEPS, {"since": since, "step": step}):
        seconds = max(min(step, now - at).total_seconds(), 5)  # The last step is under way.
        points[queue][at] = Point(at, handled, handled / seconds, *rest)
    return points


def _queue(
    name: str, backlog: Backlog | None, replicas: Sequence[Replica], series: list[Point]
) -> Queue:
    serving = sum(each.alive and is_among(name, each.serves) for each in replicas)
    waiting, age = (backlog.waiting, backlog.oldest_age) if backlog else (None, None)
    if name in TOPIC_QUEUES:
        return Queue(name, "topic", waiting, age, serving, series)
    return Queue(name, "lane", waiting or 0, age or 0, serving, series)
