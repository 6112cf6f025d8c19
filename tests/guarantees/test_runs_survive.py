"""Runs outlive their process, and a step's effect keeps its key."""

from collections import Counter, defaultdict

from recado.rules.outbox import BUNDLES_LANE
from tests.support.http import Recorder
from tests.support.runs import drained, emitted, lane_held, statuses
from tests.support.shop import event
from tests.support.waiting import wait_until

RUNS = 300

FLOW = """
trigger: {event: order.created}
steps:
  reserve:
    http: {connection: erp, path: /reserve, json: {n: "{{ trigger.data.n }}"}}
  payment:
    wait: {event: order.paid, match: {data.n: "{{ trigger.data.n }}"}}
  book:
    http: {connection: erp, path: /book, json: {n: "{{ trigger.data.n }}"}}
  booked:
    emit: {type: order.booked, data: {n: "{{ trigger.data.n }}"}}
"""


def test_under_kill_9_every_run_finishes_with_one_key_for_each_step(system):
    with Recorder() as erp:
        app = f"name: Loja\nconnections:\n  erp:\n    url: {erp.url}\n"
        system.env["RECADO_BATCH_SIZE"] = "20"
        system.migrate()
        system.apply({"recado.yaml": app, "flows/order.yaml": FLOW})
        system.start("scheduler", wait=False)
        system.send(*(event(t, n=n) for n in range(RUNS) for t in ("order.created", "order.paid")))
        for path in ("/reserve", "/book"):
            with erp.hold(path):
                workflow = system.start("workflow", wait=False)
                wait_until(lambda path=path: erp.to(path))
                workflow.kill()
        system.start("workflow", wait=False)
        wait_until(lambda: statuses(system, "order") == {"completed": RUNS}, 120)
        drained(system)

    keys = defaultdict(set)
    for request in erp.requests:
        keys[request.path, request.json["n"]].add(request.key)
    assert Counter(map(len, keys.values())) == {1: 2 * RUNS}
    assert len({request.key for request in erp.requests}) == 2 * RUNS
    assert len(erp.to("/reserve")) > RUNS
    assert len(erp.to("/book")) > RUNS
    assert emitted(system, "order.booked") == Counter(range(RUNS))
    assert not system.query("SELECT 1 FROM failures")


def test_emitted_events_wait_out_a_kafka_outage(crashable_kafka_system):
    system = crashable_kafka_system
    flow = """
    trigger: {event: order.created}
    steps:
      booked:
        emit: {type: order.booked, data: {n: "{{ trigger.data.n }}"}}
    """
    system.migrate()
    system.apply({"flows/order.yaml": flow})
    with lane_held(system, BUNDLES_LANE):
        system.start("workflow", wait=False)
        system.send(*(event("order.created", n=n) for n in range(RUNS)))
        wait_until(lambda: statuses(system, "order") == {"completed": RUNS})
        system.kafka.crash()
    waiting = "SELECT bool_and(tries = 0) FROM tasks WHERE lane = %s AND reason LIKE 'Kafka is%%'"
    wait_until(lambda: system.scalar(waiting, BUNDLES_LANE))

    system.kafka.start()
    stored = "SELECT count(*) FROM events WHERE type = 'order.booked'"
    wait_until(lambda: system.scalar(stored) == RUNS, 120)
    assert emitted(system, "order.booked") == Counter(range(RUNS))
    assert not system.query("SELECT 1 FROM failures")
