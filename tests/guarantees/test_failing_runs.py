"""Guarantee 11 for the workflow service and the scheduler."""

from datetime import UTC, datetime, timedelta

import pytest

from recado.runtime.database import connect
from recado_scheduler.expiries import store as expiries
from tests.support.runs import statuses
from tests.support.shop import event
from tests.support.waiting import wait_until
from tests.support.web import web

WAITS = """
trigger: {event: order.created}
steps:
  payment:
    wait: {event: order.paid, match: {data.n: "{{ trigger.data.n }}"}}
"""
ENDS = "trigger: {event: ping}\nsteps:\n  pong:\n    emit: {type: pong}\n"


@pytest.fixture(scope="module")
def flows(module_system):
    module_system.migrate()
    module_system.apply({"flows/order.yaml": WAITS, "flows/ping.yaml": ENDS})
    module_system.workflow = module_system.start("workflow")
    return module_system


def test_runs_wait_while_every_turn_fails(flows):
    flows.query("ALTER TABLE runs ADD CONSTRAINT bug CHECK (status <> 'completed') NOT VALID")
    flows.send(*[event("ping") for _ in range(25)], partition=0)
    wait_until(lambda: "workflow-runs" in web.get(f"{flows.workflow.url}/readyz").text, 20)
    failed = flows.scalar("SELECT count(*) FROM failures")
    flows.query("ALTER TABLE runs DROP CONSTRAINT bug")
    wait_until(lambda: statuses(flows, "ping").get("completed") == 25 - failed)
    assert failed < 20


def test_a_run_that_cannot_even_be_failed_is_listed_and_stops_no_other(flows):
    flows.send(bad := event("order.created", n=1), event("order.created", n=2))
    wait_until(lambda: statuses(flows, "order") == {"waiting": 2})
    wait_until(lambda: not flows.query("SELECT 1 FROM signals WHERE due_at < 'infinity'"))
    flows.query("UPDATE runs SET state = '[]' WHERE event_id = %s", bad["id"])
    flows.send(event("order.paid", n=1), event("order.paid", n=2), partition=0)
    wait_until(lambda: statuses(flows, "order") == {"waiting": 1, "completed": 1}, 20)
    listed = "SELECT id FROM failures WHERE event_id = %s"
    [failure] = wait_until(lambda: flows.query(listed, bad["id"]), 20)
    assert "unprocessable" in flows.cli("failed", "show", failure["id"]).stdout
    assert flows.workflow.running


async def test_large_expiring_items_are_taken_a_few_at_a_time(flows):
    flows.query("""
        INSERT INTO tracked (expiry, key, expires_at, stage, cancelled, event_id, start_id, data)
        SELECT 'trials', n, now(), '0', false, n, n, json_build_object('x', repeat('x', 900000))
        FROM generate_series(1, 8) AS n""")
    later = datetime.now(UTC) + timedelta(hours=1)
    async with connect(flows.settings) as db, db.begin() as tx:
        assert len(await expiries.claim(tx, "trials", timedelta(0), later, later, 500)) == 3
