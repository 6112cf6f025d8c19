"""From the queues' topics to tasks. Offsets move on at once, however long the jobs then take."""

from collections.abc import Sequence

from recado.messages.jobs import DISPATCH, Dispatch
from recado.rules import jobs
from recado.runtime.bridge import Record
from recado.runtime.commands import read_commands
from recado.runtime.metrics import RECORDS, count
from recado.runtime.records import Reject, recorded_at, reject
from recado.runtime.service import Service
from recado.store import receipts, tasks
from recado.store.sql import Tx

_Arrival = tuple[Record, Dispatch]


async def take_jobs(service: Service, records: Sequence[Record], *, serves_all: bool) -> None:
    """A replica that runs only some of the queues wakes the others."""
    prefix = service.settings.topic_prefix

    async def queue(tx: Tx, arrivals: Sequence[_Arrival]) -> None:
        # A record older than the receipts can't be told from a replay.
        horizon = (await service.catalog.present(tx)).now - receipts.RETENTION
        recent = [arrival for arrival in arrivals if recorded_at(arrival[0]) > horizon]
        count(tx, RECORDS.labels("too_old"), len(arrivals) - len(recent))
        new = await receipts.take(tx, jobs.LANE, {asked.id for _, asked in recent})
        queued = [jobs.task(a, r.topic.removeprefix(prefix)) for r, a in recent if a.id in new]
        await tasks.add(tx, queued)
        if queued and not serves_all:
            await tasks.announce(tx, [jobs.LANE])

    async def set_aside(tx: Tx, arrival: _Arrival, reason: str) -> None:
        await reject(tx, service.name, prefix, [Reject(arrival[0], "unprocessable", reason)])

    arrivals = await read_commands(service, DISPATCH, records)
    breaker = service.breaker("workflow-jobs")
    await breaker.run_batch(arrivals, queue, set_aside, lambda arrival: arrival[1].name)
