"""The agent of `workflows`: runs take their turns, and ticks fire deadlines."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import islice

from recado.messages.commands import WORKFLOW_COMMAND, Advance, Tick
from recado.runtime.bridge import Record
from recado.runtime.commands import read_commands
from recado.runtime.database import is_outage
from recado.runtime.logs import log_crash
from recado.runtime.service import Service
from recado.runtime.watermark import Watermark
from recado.store import signals
from recado.store.sql import Tx
from recado_workflow.history import waits
from recado_workflow.runs import store
from recado_workflow.runs.triggers import Triggers
from recado_workflow.runs.turns import postpone, set_aside, take_turns

_RUNS_AT_ONCE = 500
_DEADLINES_AT_ONCE = 2000
_OVERDUE_AFTER = timedelta(seconds=10)


async def obey(
    service: Service, watermark: Watermark, triggers: Triggers, records: Sequence[Record]
) -> None:
    commands = [each for _, each in await read_commands(service, WORKFLOW_COMMAND, records)]
    named = (id_ for c in commands if isinstance(c, Advance) for id_ in c.runs)
    await advance(service, named, triggers)
    if ticks := [command for command in commands if isinstance(command, Tick)]:
        if passed := await watermark.observe(ticks):
            await _fire_deadlines(service, passed)
        overdue = service.transactions.run(
            lambda tx: store.overdue(tx, _OVERDUE_AFTER, _RUNS_AT_ONCE)
        )
        await advance(service, await overdue, triggers)


async def advance(service: Service, run_ids: Iterable[str], triggers: Triggers) -> None:
    """Give the runs turns until none has news left."""
    due = dict.fromkeys(run_ids)
    flows: dict[str, str] = {}

    async def take(tx: Tx, ids: Sequence[str]) -> None:
        due.update(dict.fromkeys(await take_turns(tx, service.catalog, ids, flows, triggers)))

    async def give_up(tx: Tx, run_id: str, reason: str) -> None:
        try:
            async with tx.begin_nested():
                await set_aside(tx, service.catalog, run_id, reason)
        except Exception as error:
            if is_outage(error):
                raise
            log_crash("run postponed", error, run=run_id)
            await postpone(tx, run_id, type(error).__name__)

    while due:
        batch = list(islice(due, _RUNS_AT_ONCE))
        for run_id in batch:
            del due[run_id]
        await service.breaker("workflow-runs").run_batch(batch, take, give_up, flows.get)
        flows.clear()


async def _fire_deadlines(service: Service, passed: datetime) -> None:
    async def fire(tx: Tx) -> int:
        fired = await waits.take_deadlines(tx, passed, _DEADLINES_AT_ONCE)
        await signals.send(tx, fired)
        return len(fired)

    while await service.transactions.run(fire) == _DEADLINES_AT_ONCE:
        pass
