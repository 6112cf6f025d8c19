"""Large and wide work on real servers goes in bounded transactions, and comes to an end."""

import pytest

from recado.messages.ids import derive
from recado.runtime.budget import MOST_BYTES
from tests.support.runs import drained, run_when, statuses
from tests.support.shop import event
from tests.support.waiting import wait_until

BLOB = "x" * 500_000
PROJECT = {
    "recado.yaml": "name: Loja",
    "notifications/hola.yaml": "inbox: {title: Hola}\noutcomes: [delivered]",
    "flows/shared.yaml": """
trigger: {event: seat.asked}
steps:
  opened: {wait: {event: sale.opened, timeout: 1h}}
  rest: {sleep: 1h}
""",
    "flows/heavy.yaml": """
trigger: {event: report.asked}
cancel_on: {event: reports.closed}
steps: {rest: {sleep: 1h}}
""",
    "flows/gather.yaml": """
trigger: {event: pages.asked}
steps:
  each:
    for_each:
      in: "{{ range(20) | list }}"
      concurrency: 20
      steps:
        page: {wait: {event: page.ready, match: {data.n: "{{ item }}"}, timeout: 1h}}
        keep: {set: {last: "{{ steps.page.data.n }}"}}
""",
    "flows/tell.yaml": """
trigger: {event: course.opened}
steps:
  each:
    for_each:
      in: "{{ trigger.data.people }}"
      steps:
        tell: {notify: {name: hola, to: "{{ item }}", data: {text: "{{ trigger.data.syllabus }}"}}}
""",
    "flows/hydra.yaml": """
trigger: {event: head.cut}
steps:
  each: {for_each: {in: [1, 2, 3], steps: {grow: {emit: {type: head.cut}}}}}
""",
    "flows/tree.yaml": """
trigger: {event: tree.planted}
steps:
  each: {for_each: {in: [1, 2, 3], steps: {grow: {subflow: {flow: tree}}}}}
""",
}


@pytest.fixture(scope="module")
def flows(module_system):
    module_system.migrate()
    module_system.apply(PROJECT)
    module_system.start("workflow")
    return module_system


def largest_transaction(system, flow):
    """The most runs of the flow whose last change was made together."""
    together = "SELECT count(*) FROM runs WHERE flow = %s GROUP BY xmin::text ORDER BY 1 DESC"
    return system.scalar(together, flow)


def logs(system, flow):
    sql = """SELECT length(entries::text) AS size, json_array_length(entries) AS entries
             FROM run_log JOIN runs ON id = run_id WHERE flow = %s"""
    return system.query(sql, flow)


def failures_of(system, flow):
    sql = "SELECT cause FROM failures WHERE about ->> 'flow' = %s ORDER BY cause"
    return [row["cause"] for row in system.query(sql, flow)]


def nearly_at_the_limit(system, sent, left):
    key = derive(sent["source"], sent["id"])
    system.query("INSERT INTO run_counts (origin, runs) VALUES (%s, %s)", key, 10_000 - left)


def test_one_large_answer_reaches_many_runs_in_pieces_and_is_copied_to_no_log(flows):
    flows.send(*(event("seat.asked") for _ in range(30)))
    wait_until(lambda: statuses(flows, "shared") == {"waiting": 30})
    drained(flows)
    flows.send(event("sale.opened", terms=BLOB))
    wait_until(lambda: flows.scalar("SELECT count(*) FROM runs WHERE step = 'rest'") == 30)
    assert largest_transaction(flows, "shared") * len(BLOB) <= MOST_BYTES
    assert sum(row["size"] for row in logs(flows, "shared")) < len(BLOB)


def test_large_runs_that_one_event_cancels_are_loaded_a_few_at_a_time(flows):
    flows.send(*(event("report.asked", text=BLOB) for _ in range(20)))
    wait_until(lambda: statuses(flows, "heavy") == {"waiting": 20})
    drained(flows)
    flows.send(event("reports.closed"))
    wait_until(lambda: statuses(flows, "heavy") == {"cancelled": 20})
    assert largest_transaction(flows, "heavy") * len(BLOB) <= MOST_BYTES


def test_one_run_takes_many_large_answers_in_pieces(flows):
    sent = event("pages.asked")
    flows.send(*(event("page.ready", n=n, text=BLOB) for n in range(20)))
    drained(flows)
    flows.send(sent)
    run_when(flows, sent, "completed")
    assert len(logs(flows, "gather")) > 1


def test_a_wide_for_each_on_a_large_event_goes_in_pieces_and_leaves_a_short_log(flows):
    sent = event("course.opened", people=list(range(1, 101)), syllabus=BLOB[:90_000])
    flows.send(sent)
    run_when(flows, sent, "completed")
    turns = logs(flows, "tell")
    assert max(row["entries"] for row in turns) * 90_000 <= MOST_BYTES
    assert sum(row["size"] for row in turns) < 2_000_000
    drained(flows)
    assert len({r.value() for r in flows.read("events") if b"recado.notify" in r.value()}) == 100


def test_a_branching_loop_that_gets_too_deep_is_on_the_failed_list_twice_at_most(flows):
    flows.send(event("head.cut") | {"recadodepth": 10})
    wait_until(lambda: statuses(flows, "hydra").get("completed") == 1 + 3 + 9)
    drained(flows)
    drained(flows)
    assert failures_of(flows, "hydra") == ["step_failed", "too_many_runs"]
    flows.query("DELETE FROM failures; DELETE FROM runs WHERE flow = 'hydra'")


@pytest.mark.parametrize(("flow", "type"), [("hydra", "head.cut"), ("tree", "tree.planted")])
def test_one_event_starts_only_so_many_runs_and_the_failed_list_says_so_once(flows, flow, type):
    sent = event(type)
    nearly_at_the_limit(flows, sent, left=20)
    flows.send(sent)
    wait_until(lambda: failures_of(flows, flow))
    wait_until(lambda: statuses(flows, flow).keys() <= {"completed", "cancelled"})
    drained(flows)
    assert sum(statuses(flows, flow).values()) == 1 + 20
    assert failures_of(flows, flow) == ["too_many_runs"]
    assert flows.scalar("SELECT count(*) FROM failures WHERE event_id = %s", sent["id"]) == 1
