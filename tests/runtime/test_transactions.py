"""Whose fault a timeout is, on real Postgres."""

import asyncio
import time

import pytest

from recado.runtime.budget import MOST_BYTES, Budget
from recado.runtime.database import connect
from recado.runtime.transactions import Transactions

IDLE_LIMIT = "SET LOCAL idle_in_transaction_session_timeout = '100ms'"


@pytest.fixture
async def db(module_system):
    async with connect(module_system.settings) as db:
        yield db


async def run(db, items, work, **options):
    """The batches that were committed, and the reason of each item that was set aside."""
    committed, reasons = [], {}

    async def do(tx, batch):
        await work(tx, batch)
        await tx.exec_driver_sql("SELECT 1")
        committed.append(list(batch))

    async def set_aside(tx, item, reason):
        reasons[item] = reason

    async with asyncio.timeout(20):
        await Transactions(db, asyncio.Event(), **options).run_batch(items, do, set_aside)
    return committed, reasons


def compute(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass


async def test_an_item_that_computes_past_the_idle_limit_is_set_aside(db):
    async def work(tx, batch):
        if "heavy" in batch:
            await tx.exec_driver_sql(IDLE_LIMIT)
            compute(0.3)

    committed, reasons = await run(db, ["heavy", "light"], work)
    assert (committed, list(reasons)) == ([["light"]], ["heavy"])
    assert "took too long" in reasons["heavy"]


async def test_an_item_whose_statement_runs_too_long_is_set_aside(db):
    async def work(tx, batch):
        await tx.exec_driver_sql(f"SELECT pg_sleep({60 if 'heavy' in batch else 0})")

    committed, reasons = await run(db, ["heavy", "light"], work, longest_statement=0.5)
    assert (committed, list(reasons)) == ([["light"]], ["heavy"])


@pytest.mark.parametrize("hold_up", [time.sleep, compute], ids=["frozen", "busy elsewhere"])
async def test_a_process_that_is_held_up_fails_nothing(db, hold_up):
    times = iter(range(3))

    async def elsewhere():
        hold_up(0.3)

    async def work(tx, batch):
        if next(times, None) is not None:
            await tx.exec_driver_sql(IDLE_LIMIT)
            await (elsewhere() if hold_up is time.sleep else asyncio.create_task(elsewhere()))

    assert await run(db, ["good"], work) == ([["good"]], {})


async def test_waiting_for_a_lock_fails_nothing(db):
    tries = []
    async with db.connect() as holder:
        await holder.exec_driver_sql("SELECT pg_advisory_xact_lock(1)")

        async def work(tx, batch):
            tries.append(batch)
            if len(tries) == 5:
                await holder.rollback()
            await tx.exec_driver_sql("SELECT pg_advisory_xact_lock(1)")

        assert await run(db, ["good"], work, longest_statement=0.6) == ([["good"]], {})


async def test_a_batch_over_its_budget_is_halved_and_a_single_item_is_not(db):
    async def work(tx, batch):
        Budget(len(batch)).spend(size=sum(batch))

    huge = 2 * MOST_BYTES
    assert await run(db, [1, 2, 3, huge], work) == ([[1, 2], [3], [huge]], {})
