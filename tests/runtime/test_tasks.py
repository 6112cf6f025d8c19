"""Claims, on real Postgres."""

import asyncio
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from sqlalchemy.exc import DBAPIError

from recado.runtime.database import connect
from recado.store import limits, tasks

MINUTE = timedelta(minutes=1)


@pytest.fixture
async def queue(module_system):
    module_system.migrate()
    async with connect(module_system.settings) as db:
        yield Queue(db)


class Queue:
    """A lane of its own, whose tasks are known by name."""

    def __init__(self, db):
        self.db, self.lane = db, str(uuid4())

    async def add(self, **named):
        common = {"kind": "job", "lane": self.lane}
        async with self.db.begin() as tx:
            await tasks.add(
                tx,
                [
                    {"id": str(uuid4()), "payload": {"name": name}, **common, **options}
                    for name, options in named.items()
                ],
            )

    async def claim(self, most=100, length=MINUTE):
        async with self.db.begin() as tx:
            claimed = await tasks.claim(tx, self.lane, str(uuid4()), length, most, [0, 1, 2])
        return {task.payload["name"]: task for task in claimed}

    async def finish(self, task):
        async with self.db.begin() as tx:
            return bool(await tasks.finish(tx, [task.id], task.lease))


async def test_concurrent_claims_never_share_a_task(queue):
    await queue.add(**{f"t{n}": {} for n in range(200)})
    claims = await asyncio.gather(*(queue.claim(40) for _ in range(6)))
    names = [name for claimed in claims for name in claimed]
    assert len(names) == len(set(names)) == 200


async def test_due_tasks_go_by_priority_and_then_by_age(queue):
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    await queue.add(old={}, new={}, later={"priority": 0, "due_at": tomorrow}, high={"priority": 0})
    assert [list(await queue.claim(1)) for _ in range(4)] == [["high"], ["old"], ["new"], []]


async def test_a_claim_ends_with_the_payload_that_fills_it(queue):
    text = "x" * (tasks.MOST_CLAIMED_BYTES // 2)
    await queue.add(**{name: {"payload": {"name": name, "text": text}} for name in "abcde"})
    assert [len(await queue.claim()) for _ in range(3)] == [2, 2, 1]


async def test_a_shared_payload_counts_once_in_a_claim(queue):
    for event in "abc":
        shared = {"text": event * (tasks.MOST_CLAIMED_BYTES * 2 // 3)}
        await queue.add(**{f"{event}{n}": {"shared": shared} for n in range(10)})
    assert [len(await queue.claim()) for _ in range(3)] == [11, 10, 9]


async def test_only_a_keys_oldest_task_is_claimable(queue):
    await queue.add(a1={"key": "a"}, a2={"key": "a", "priority": 0}, b1={"key": "b"})
    first = await queue.claim()
    assert (set(first), await queue.claim()) == ({"a1", "b1"}, {})
    await queue.finish(first["a1"])
    assert set(await queue.claim()) == {"a2"}


async def test_a_lease_that_ran_out_is_in_doubt_and_its_holder_can_finish_nothing(queue):
    await queue.add(task={})
    first = (await queue.claim(length=timedelta(0)))["task"]
    second = (await queue.claim(length=timedelta(0)))["task"]
    assert (first.abandoned, second.abandoned) == (False, True)
    assert (await queue.finish(first), await queue.finish(second)) == (False, True)


async def test_a_replica_that_freezes_holding_the_rate_bucket_soon_loses_it(queue):
    async with queue.db.connect() as frozen, queue.db.begin() as other:
        await limits.available(frozen, queue.lane, 10)
        await other.exec_driver_sql("SET LOCAL lock_timeout = '20s'")
        assert await limits.available(other, queue.lane, 10) == 1
        with pytest.raises(DBAPIError):
            await frozen.commit()
