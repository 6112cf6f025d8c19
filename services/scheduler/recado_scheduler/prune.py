"""The daily prune, which applies the rules of `retention` a few pages of a table at a time.

Going by pages reads each row once however many must stay, and needs no index by age on the hot
tables. The place reached commits with each batch, so any replica carries on from there.
"""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import structlog

from recado.messages.text import dump_json
from recado.runtime.database import describe, is_outage
from recado.runtime.logs import log_crash
from recado.runtime.service import Service
from recado.runtime.transactions import Transactions, nap
from recado.store.sql import Tx
from recado.store.versions import Catalog, NothingApplied
from recado_scheduler import store
from recado_scheduler.retention import RECEIPTS, RULES, wanted_events

log = structlog.get_logger()

EVERY = timedelta(days=1)
PAGES = 64
"""Half a megabyte of a table."""
CLEAR_FOR = timedelta(hours=1)
"""How long an event keeps its secrets for a run that is yet to start."""

_BETWEEN_BATCHES = 0.02
_LOOK_AGAIN = 60
_FORGET_EVERY = 300


@dataclass(frozen=True, slots=True)
class Progress:
    ended: bool
    removed: dict[str, int]
    """Rows by table, since the prune began."""


class Pruner:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._looked_up_for: tuple[datetime, str] | None = None
        self._looked_up: dict[str, Any] = {}

    async def begin(self, tx: Tx, *, anyway: bool = False) -> None:
        """Begin a prune if the last has ended and began a day ago, or `anyway`."""
        await store.begin_prune(tx, next(iter(RULES)), EVERY, anyway=anyway)

    async def step(self, tx: Tx) -> Progress:
        """Do the next batch of the prune that has begun."""
        try:
            return await self._step(tx)
        except BaseException:
            self._looked_up_for = None  # What a lookup wrote is rolled back too.
            raise

    async def _step(self, tx: Tx) -> Progress:
        started_at, table, page, before = await store.lock_prune(tx)
        if table is None:
            return Progress(True, before)
        rule, periods = RULES[table], await self._periods(tx, started_at)
        if page == 0 or self._looked_up_for != (started_at, table):
            self._looked_up = await rule.lookup(tx, self._catalog, periods) if rule.lookup else {}
            self._looked_up_for = (started_at, table)
        pages = range(page, page + PAGES)
        counts = await store.prune_pages(tx, table, rule, pages, periods | self._looked_up)
        removed = Counter(before) + Counter(counts)
        page += PAGES
        if page >= await store.pages_of(tx, table):
            tables = [*RULES, None]
            table, page = tables[tables.index(table) + 1], 0
        await store.move_prune(tx, table, page, removed)
        if table is None:
            log.info("pruned", **removed)
        return Progress(table is None, dict(removed))

    async def _periods(self, tx: Tx, now: datetime) -> dict[str, Any]:
        project = await self._catalog.project(tx, None)
        # A run keeps the name that its flow had when it started.
        flows = {
            name: flow
            for flow in project.flows.values()
            for name in project.renames.names("flow", flow.name)
        }
        own = {n: f.retention.total_seconds() for n, f in flows.items() if f.retention}
        stored_as = {name: project.renames.stored_as("flow", name) for name in flows}
        return dict(project.app.retention) | {
            "now": now,
            "receipts": RECEIPTS,
            "flows": dump_json(own),
            "stored_as": dump_json(stored_as),
            "keep_events": list(project.app.retention.keep_events),
        }


async def forget_secrets(transactions: Transactions, catalog: Catalog) -> int:
    """Drop the clear copy of each event that no run can want any more, and say of how many."""

    async def look_up(tx: Tx) -> dict[str, Any]:
        old = {"before": (await catalog.present(tx)).now - CLEAR_FOR}
        # Few events with secrets are of a type that flows wait for, which spares reading the runs.
        if await store.any_shape_wants_secrets(tx, old["before"]):
            return old | await wanted_events(tx, catalog)
        return old | {"wanted": "{}"}

    async def forget(tx: Tx) -> list[datetime]:
        return await store.forget_secrets(tx, parameters)

    parameters = await transactions.once(look_up) | {"after": datetime.fromtimestamp(0, UTC)}
    forgotten = 0
    while times := await transactions.once(forget):
        forgotten += len(times)
        parameters["after"] = max(times)
    return forgotten


def keep_pruned(service: Service) -> None:
    pruner = Pruner(service.catalog)

    async def begin_and_step(tx: Tx) -> Progress:
        await pruner.begin(tx)
        return await pruner.step(tx)

    async def prune() -> float:
        ended = (await service.transactions.once(begin_and_step)).ended
        return _LOOK_AGAIN if ended else _BETWEEN_BATCHES

    async def forget() -> float:
        await forget_secrets(service.transactions, service.catalog)
        return _FORGET_EVERY

    _repeat(service, "prune", prune)
    _repeat(service, "secrets", forget)


def _repeat(service: Service, name: str, work: Callable[[], Awaitable[float]]) -> None:
    """The work says how long to pause. No error in it may stop the service, and with it ticks."""
    left = 0.0

    async def turn() -> None:
        nonlocal left
        try:
            left = left or await work()
        except Exception as error:
            left = _LOOK_AGAIN
            if is_outage(error):
                log.warning("postponed", work=name, reason=describe(error))
            elif not isinstance(error, NothingApplied):
                log_crash("postponed", error, work=name)
        # In parts, since a loop that is silent for minutes counts as stuck.
        pause = min(left, _LOOK_AGAIN)
        left -= pause
        await nap(service.stopping, pause)

    service.every(0, name, turn)
