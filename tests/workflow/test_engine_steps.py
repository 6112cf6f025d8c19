import pytest

from tests.support.flows import REFUSED, World, echo, hold, ok

CALL = "http: {connection: erp, path: /orders}"
EACH = """
steps:
  each:
    for_each:
      in: "{{ trigger.data.items }}"
      concurrency: 2
      steps:
        call: {http: {connection: erp, json: "{{ item }}"}}
        keep: {set: {got: "{{ [index, steps.call.body] }}"}}
"""
PARENT = """
steps:
  sub: {subflow: {flow: child, data: {n: "{{ trigger.data.n }}"}}}
  after: {emit: {type: done}}
"""
CHILD = f'steps:\n  call: {{{CALL}}}\n  sum: {{set: {{twice: "{{{{ trigger.data.n * 2 }}}}"}}}}'


@pytest.mark.parametrize(
    ("total", "path"), [(500, ["note", "route", "big"]), (5, ["note", "route", "small"])]
)
def test_a_branch_follows_its_first_true_choice(total, path):
    world = World("""
steps:
  note: {set: {total: "{{ trigger.data.total }}"}}
  route: {branch: [{if: vars.total > 100, next: big}, {next: small}]}
  big: {set: {size: big}, next: end}
  small: {set: {size: small}}
""").go(total=total)
    assert world.path == path
    assert world.run.state.vars == {"total": total, "size": path[-1]}


def test_a_skipped_step_has_a_null_result_and_still_follows_its_next():
    world = World("""
steps:
  a: {if: trigger.data.vip, emit: {type: vip}, next: c, on_error: b}
  b: {set: {x: 1}}
  c: {set: {y: 1}}
""").go(vip=False)
    assert (world.steps, world.emitted) == ({"a": None, "c": {"y": 1}}, [])


def test_a_false_trigger_condition_or_a_replay_starts_no_run():
    world = World("trigger: {event: go, if: trigger.data.n > 0}\nsteps: {a: {set: {x: 1}}}")
    event = world.event("go", n=1)
    world.send(world.event("go", n=0), event, event)
    assert world.statuses == ["completed"]


def test_emit_starts_other_flows_and_notify_asks_the_notifier():
    other = "trigger: {event: lead.won}\nsteps: {tell: {notify: {name: welcome, to: 7}}}"
    main = 'steps: {a: {emit: {type: lead.won, data: {n: "{{ trigger.data.n }}"}}}}'
    won, asked = World(main, other=other).go(n=3).emitted
    assert (won["type"], won["data"], won["causationid"]) == ("lead.won", {"n": 3}, "e0")
    assert (asked["type"], asked["subject"]) == ("recado.notify", "welcome")
    assert (asked["data"]["data"], asked["data"]["to"]) == ({"n": 3}, 7)


def test_an_http_step_has_three_tries_of_ninety_seconds():
    [task] = World(f"steps: {{a: {{{CALL}}}}}").go().calls
    assert (task["lane"], task["payload"]["tries"], task["payload"]["timeout"]) == (
        "http:erp",
        3,
        90,
    )


def test_on_error_sees_the_error():
    flow = f"steps:\n  a: {{{CALL}, next: end, on_error: b}}\n  b: {{set: {{x: 1}}}}"
    world = World(flow, lambda task: REFUSED).go()
    assert (world.run.status, world.path) == ("completed", ["a", "b"])
    assert world.steps["a"] == REFUSED.value


def test_an_undefined_name_fails_the_run_at_its_step():
    run = World('steps: {a: {set: {x: "{{ trigger.data.nome }}"}}}').go().run
    assert (run.status, run.step) == ("failed", "a")
    assert "nome" in run.reason


def test_a_retry_repeats_only_the_failed_effect_and_keeps_its_id():
    flow = f"""
steps:
  told: {{emit: {{type: told}}}}
  both:
    parallel:
      left: {{a: {{{CALL}}}}}
      right: {{b: {{{CALL}}}}}
"""
    world = World(flow, hold).go()
    a, b = world.pending
    world.finish(a, REFUSED)
    world.finish(b, ok("late"))
    assert (world.run.status, world.run.step) == ("failed", "a")
    world.retry(world.run.id)
    world.finish(a, ok("again"))
    assert [task["id"] for task in world.calls] == [a, b, a]
    assert len(world.emitted) == 1
    assert [each["body"] for each in world.steps["both"].values()] == ["again", "late"]


@pytest.mark.parametrize(("key", "reply"), [("join: any", ok()), ("on_error: end", REFUSED)])
def test_a_parallel_that_is_over_calls_off_its_other_branches(key, reply):
    flow = f"""
steps:
  race:
    {key}
    parallel:
      one: {{a: {{{CALL}}}}}
      two: {{b: {{{CALL}}}}}
      three: {{c: {{subflow: {{flow: child}}}}}}
"""
    world = World(flow, hold, child=CHILD).go()
    world.finish(next(iter(world.pending)), reply)
    assert (world.statuses, world.pending) == (["completed", "cancelled"], {})


def test_for_each_keeps_to_its_concurrency_and_to_the_order_of_its_items():
    world = World(EACH, hold).go(items=list("abcde"))
    in_flight = []
    while world.pending:
        in_flight.append(len(world.pending))
        task = list(world.pending.values())[-1]
        world.finish(task["id"], echo(task))
    assert in_flight == [2, 2, 2, 2, 1]
    assert world.steps["each"] == [{"got": [n, item]} for n, item in enumerate("abcde")]


@pytest.mark.parametrize("items", [[], None])
def test_for_each_over_nothing_gives_an_empty_list(items):
    assert World(EACH).go(items=items).steps == {"each": []}


@pytest.mark.parametrize(("items", "why"), [([0] * 1001, "limit of 1,000"), ("abc", "a list")])
def test_for_each_refuses_what_it_cannot_go_through(items, why):
    world = World(EACH).go(items=items)
    assert why in world.run.reason
    assert world.calls == []


def test_an_inner_for_each_sees_the_outer_item():
    world = World("""
steps:
  rows:
    for_each:
      in: [1, 2]
      steps:
        cells:
          for_each: {in: [10, 20], steps: {sum: {set: {n: "{{ outer.item + item }}"}}}}
""").go()
    assert [[cell["n"] for cell in row] for row in world.steps["rows"]] == [[11, 21], [12, 22]]


def test_a_subflow_resumes_its_parent_with_its_result():
    sub = World(PARENT, child=CHILD).go(n=4).steps["sub"]
    assert (sub["status"], sub["vars"], sub["result"]) == ("completed", {"twice": 8}, {"twice": 8})


def test_a_failed_subflow_fails_its_parent_whose_retry_retries_it():
    replies = iter([REFUSED, ok()])
    world = World(PARENT, lambda task: next(replies), child=CHILD).go(n=4)
    assert world.run.reason == "subflow child failed: erp answered 422"
    world.retry(world.run.id)
    assert world.statuses == ["completed", "completed"]
    assert world.calls[0]["id"] == world.calls[1]["id"]


def test_a_cancelled_subflow_fails_its_parent_whose_retry_starts_another():
    world = World(PARENT, hold, child=CHILD).go(n=4)
    world.cancel(list(world.runs)[1], "by Ana")
    assert world.run.reason == "subflow child cancelled: by Ana"
    world.retry(world.run.id)
    assert world.statuses == ["waiting", "cancelled", "waiting"]


def test_cancelling_a_parent_cancels_its_children():
    world = World(PARENT, hold, child=CHILD).go(n=4)
    world.cancel(world.run.id, "by Ana")
    assert (world.statuses, world.pending) == (["cancelled", "cancelled"], {})


@pytest.mark.parametrize("step", ["subflow: {flow: main}", "emit: {type: go}"])
def test_a_flow_that_starts_itself_stops_at_the_limit(step):
    world = World(f"steps: {{again: {{{step}}}}}").go()
    assert len(world.runs) == 14
    assert "more than 12 runs" in list(world.runs.values())[-1].reason


def test_a_loop_stops_at_the_limit_whatever_on_error_says():
    run = World("steps: {spin: {set: {x: 1}, next: spin, on_error: end}}").go().run
    assert (run.status, run.step) == ("failed", "spin")
    assert "10,000 steps" in run.reason


@pytest.mark.parametrize("mode", ["test", "shadow"])
def test_nothing_leaves_a_simulated_run_or_its_subflows(mode):
    flow = PARENT + "  tell: {notify: {name: welcome}}"
    world = World(flow, mode=mode, child=CHILD).go(n=1)
    assert (world.statuses, world.calls, world.emitted) == (["completed"] * 2, [], [])
    recorded = [e["step"] for log in world.logs.values() for e in log if e["status"] == "simulated"]
    assert sorted(recorded) == ["after", "call", "tell"]


def test_a_test_run_skips_sleeps_and_takes_results_from_its_stubs():
    world = World(f"""
steps:
  nap: {{sleep: 3d}}
  paid: {{wait: {{event: paid}}}}
  call: {{{CALL}}}
  shipped: {{wait: {{event: shipped, timeout: 1h}}}}
""")
    stubs = {"paid": {"data": {"total": 5}}, "call": {"body": {"id": 9}}}
    world.start("main", world.event("go"), "test", stubs)
    assert world.steps["paid"]["data"] == {"total": 5}
    assert world.steps["call"] == {"status": 200, "headers": {}, "body": {"id": 9}}
    assert world.steps["shipped"]["timed_out"]
