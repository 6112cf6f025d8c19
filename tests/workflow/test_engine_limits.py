"""Large runs go on in pieces, and what would be absurd fails at once."""

import json
from uuid import uuid4

import pytest

from recado_workflow.engine import output, run_limit
from tests.support.flows import World, at, hold

BLOB = "x" * 900_000


def each(step, items="trigger.data.items"):
    return f'steps: {{each: {{for_each: {{in: "{{{{ {items} }}}}", steps: {{one: {step}}}}}}}}}'


def test_a_run_that_goes_on_in_pieces_keeps_its_order_and_takes_no_step_twice():
    data = '{text: "{{ trigger.data.text }}"}'
    world = World(each(f'{{notify: {{name: welcome, to: "{{{{ item }}}}", data: {data}}}}}'))
    world.go(items=list(range(8)), text=BLOB)
    assert [event["data"]["to"] for event in world.emitted] == list(range(8))
    assert world.steps["each"] == [{"id": event["id"]} for event in world.emitted]
    assert all(event["data"]["data"]["text"] == BLOB for event in world.emitted)
    assert len(json.dumps(world.logs[world.run.id])) < 1_000_000


def test_a_branch_that_was_answered_first_wins_although_it_takes_several_turns():
    copy = '{emit: {type: copy, data: "{{ trigger.data }}"}}'
    world = World(f"""
steps:
  race:
    join: any
    parallel:
      late: {{b: {{wait: {{event: b}}}}}}
      early: {{a: {{wait: {{event: a}}}}, c: {copy}, d: {copy}, e: {copy}, f: {{set: {{won: 1}}}}}}
""").go(text=BLOB)
    world.move_to(at(5))
    world.send(world.event("a", 1), world.event("b", 2))
    assert world.steps["race"] == {"late": None, "early": {"won": 1}}


def test_a_secret_in_an_answer_too_large_for_the_log_is_masked_where_it_is_copied():
    world = World("""
steps:
  issued: {wait: {event: issued}}
  keep: {set: {note: "use {{ steps.issued.data.password }}"}}
""").go()
    world.happen("issued", password="hunter22", text=BLOB)
    answered, kept = world.logs[world.run.id][-2:]
    assert answered["output"]["id"] == "e1"
    assert answered["output"]["data"].startswith("[left out: 900,")
    assert kept["output"] == {"note": "use [masked]"}


@pytest.mark.parametrize(
    "step",
    [
        "{notify: {name: welcome}}, two: {sleep: 1s}",
        "{subflow: {flow: other}}",
        '{emit: {type: x, data: {n: "{{ item }}", all: "{{ trigger.data }}"}}}',
        '{http: {connection: erp, method: POST, path: /x, json: "{{ trigger.data }}"}}',
    ],
)
def test_a_thousand_copies_of_a_very_large_trigger_fail_before_the_first_is_made(step):
    world = World(each(step), hold, other="steps: {a: {sleep: 1h}}")
    world.go(items=list(range(1000)), text=BLOB)
    assert (world.statuses, world.run.step) == (["failed"], "each")
    assert "1,000 items would each pass on 90" in world.run.reason
    assert (world.emitted, world.calls) == ([], [])


def test_a_thousand_notify_steps_share_a_very_large_trigger():
    world = World(each("{notify: {name: welcome}}"))
    world.go(items=list(range(1000)), text=BLOB)
    assert (world.statuses, len(world.emitted)) == (["completed"], 1000)
    assert world.run.state.passed_on < 2 * len(BLOB)


def test_a_request_lists_the_secrets_that_shared_data_holds_under_another_name():
    world = World(each('{set: {password: "{{ item }}"}}, two: {notify: {name: welcome}}'))
    world.go(items=["primera", "segunda"], text=BLOB)
    assert [event["recadosecrets"] for event in world.emitted] == ["primera", "primera segunda"]


def test_a_wide_for_each_on_a_very_large_trigger_works_when_it_passes_on_little():
    world = World(each('{notify: {name: welcome, data: {n: "{{ item }}"}}}'))
    assert len(world.go(items=list(range(300)), text=BLOB).emitted) == 300


def test_a_loop_that_keeps_passing_data_on_fails_at_the_limit(monkeypatch):
    monkeypatch.setattr(output, "MAX_PASSED_ON", 2_000_000)
    world = World('steps: {again: {emit: {type: x, data: "{{ trigger.data }}"}, next: again}}').go(
        text=BLOB
    )
    assert (len(world.emitted), world.run.status) == (3, "failed")
    assert "only the data that it needs" in world.run.reason


def test_variables_that_double_without_a_wait_fail_their_run():
    grow = '{set: {x: ["{{ vars.x }}", "{{ vars.x }}"]}, next: grow}'
    world = World(f'steps: {{a: {{set: {{x: "{{{{ trigger.data.x }}}}"}}}}, grow: {grow}}}')
    assert "10,000,000 bytes" in world.go(x=BLOB).run.reason


@pytest.mark.parametrize("step", ["{emit: {type: go}}", "{subflow: {flow: main}}"])
def test_a_loop_that_branches_stops_at_the_limit_on_runs(monkeypatch, step):
    monkeypatch.setattr(run_limit, "MAX_RUNS", 50)
    world = World(each(step, "[1, 2, 3]")).go()
    assert len(world.runs) == 1 + 50
    assert set(world.statuses) <= {"completed", "cancelled"}
    assert ["more than 50 runs" in reason for reason in world.refusals] == [True]
    assert len(world.go().runs) == 2 * (1 + 50)


def test_a_thousand_subflows_that_each_start_a_few_runs_are_within_the_limit():
    world = World(
        each("{subflow: {flow: child}}", "range(1000) | list").replace(
            "steps: {o", "concurrency: 100, steps: {o"
        ),
        child="steps: {a: {emit: {type: next}}, b: {emit: {type: next}}}",
        last="trigger: {event: next}\nsteps: {a: {set: {x: 1}}}",
    ).go()
    assert world.statuses == ["completed"] * 3001


@pytest.mark.parametrize(("depth", "started"), [(0, 20), (1, 20), (2, 5)])
def test_the_outcomes_of_an_events_first_messages_raise_its_limit(monkeypatch, depth, started):
    monkeypatch.setattr(run_limit, "MAX_RUNS", 5)
    world = World("trigger: {event: notification.read}\nsteps: {a: {set: {x: 1}}}")
    lineage = {"recadodepth": depth, "recadoorigin": str(uuid4())}
    world.send(*(world.event("notification.read") | lineage for _ in range(20)))
    assert len(world.runs) == started
