"""Long lines of tasks with one key, on real Postgres and Kafka."""

import json
from uuid import uuid4

import pytest

from recado.rules import outbox
from recado.runtime.database import connect
from recado.store import ordering, tasks
from tests.runtime.test_tasks import Queue
from tests.support.waiting import wait_until

LINE = {f"a{n}": {"key": "a"} for n in range(60)}


@pytest.fixture
async def queue(module_system):
    module_system.migrate()
    async with connect(module_system.settings) as db:
        yield Queue(db)


async def park(queue):
    async with queue.db.begin() as tx:
        return await ordering.park_blocked(tx, queue.lane)


async def test_a_line_of_one_key_goes_in_order_and_is_not_rescanned(module_system, queue):
    system, count = module_system, 300
    line = [
        outbox.message(str(uuid4()), "events", {"n": n}, key="ana", in_order=True)
        for n in range(count)
    ]
    other = outbox.message(str(uuid4()), "events", {"n": "other"}, key="bia", in_order=True)
    async with queue.db.begin() as tx:
        await tasks.add(tx, [*line, other])

    service = system.start("whatsapp")
    wait_until(lambda: not system.query("SELECT id FROM tasks WHERE id = %s", line[-1]["id"]))
    service.stop()

    sent = [json.loads(record.value())["n"] for record in system.read("events")]
    assert [n for n in sent if n != "other"] == list(range(count))
    assert "other" in sent
    lookups = "SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = 'tasks_in_order'"
    wait_until(lambda: system.scalar(lookups) >= count)
    assert system.scalar(lookups) < 15 * count


@pytest.mark.parametrize(
    ("change", "due"),
    [
        ("DELETE FROM tasks WHERE {} = 0", {"a1"}),
        ("DELETE FROM tasks WHERE {} < 40", {"a40"}),
        ("DELETE FROM tasks WHERE {} = 7", {"a0"}),
        ("UPDATE tasks SET key = NULL WHERE {} = 0", {"a0", "a1"}),
        ("UPDATE tasks SET key = 'b' WHERE {} >= 20", {"a0", "a20"}),
        ("UPDATE tasks SET key = 'b' WHERE {} >= 0", {"a0"}),
    ],
)
async def test_a_parked_line_goes_on_however_its_tasks_leave_it(module_system, queue, change, due):
    await queue.add(**LINE)
    assert await park(queue) == len(LINE) - 1

    number = "lane = %s AND CAST(substr(payload ->> 'name', 2) AS int)"
    module_system.query(change.format(number), queue.lane)

    claimed = await queue.claim()
    assert set(claimed) == due
    while claimed:
        for task in claimed.values():
            await queue.finish(task)
        claimed = await queue.claim()
    assert module_system.scalar("SELECT count(*) FROM tasks WHERE lane = %s", queue.lane) == 0


async def test_nothing_is_parked_behind_a_task_that_is_being_finished(queue):
    await queue.add(**LINE)
    first = (await queue.claim())["a0"]
    async with queue.db.begin() as finishing:
        await tasks.finish(finishing, [first.id], first.lease)
        assert await park(queue) == 0
    assert set(await queue.claim()) == {"a1"}
