from itertools import permutations

import pytest

from tests.support.flows import World, at, hold, ok

UNPAID = """
trigger:
  event: order.created
  if: trigger.data.total > 0
cancel_on:
  event: order.cancelled
  match:
    data.order_id: "{{ trigger.data.order_id }}"
steps:
  payment:
    wait: &paid
      event: order.paid
      match:
        data.order_id: "{{ trigger.data.order_id }}"
      timeout: 2h
    next: book
    on_timeout: last_chance
  last_chance:
    wait: *paid
    on_timeout: give_up
  book:
    http:
      connection: erp
      method: POST
      path: /orders
      json:
        id: "{{ trigger.data.order_id }}"
    next: end
  give_up:
    emit:
      type: order.abandoned
      data:
        order_id: "{{ trigger.data.order_id }}"
"""
REMINDER = """
unique: {key: "{{ trigger.data.id }}", keep: KEEP}
steps:
  nap: {sleep: {until: "{{ trigger.data.at }}", before: 1h}, on_past: end}
  remind: {emit: {type: reminder, data: "{{ trigger.data }}"}}
"""


def ordered():
    return World(UNPAID).happen("order.created", order_id=42, total=10)


@pytest.mark.parametrize(
    ("minute", "order_id", "path"),
    [
        (30, 42, ["payment", "book"]),
        (30, "42", ["payment", "book"]),
        (30, 42.0, ["payment", "book"]),
        (150, 42, ["payment", "last_chance", "book"]),
        (241, 42, ["payment", "last_chance", "give_up"]),
        (30, 43, ["payment", "last_chance", "give_up"]),
    ],
)
def test_an_order_is_booked_if_it_is_paid_in_time(minute, order_id, path):
    world = ordered()
    world.move_to(at(minute))
    world.happen("order.paid", order_id=order_id).move_to(at(600))
    assert (world.run.status, world.path) == ("completed", path)


@pytest.mark.parametrize(
    ("early", "minute", "status"),
    [
        ("order.paid", 0, "completed"),
        ("order.paid", -0.05, "completed"),
        ("order.paid", -1, "waiting"),
        ("order.cancelled", 0, "cancelled"),
        ("order.cancelled", -1, "waiting"),
    ],
)
def test_an_event_consumed_before_the_trigger_counts_by_its_time(early, minute, status):
    world = World(UNPAID).happen(early, minute, order_id=42)
    assert world.happen("order.created", order_id=42, total=10).run.status == status


def test_a_cancelled_run_does_nothing_more():
    world = ordered().happen("order.cancelled", order_id="42").happen("order.paid", order_id=42)
    world.move_to(at(600))
    assert (world.run.status, world.calls, world.emitted) == ("cancelled", [], [])


def test_a_trigger_neither_answers_nor_cancels_its_own_run():
    assert World("cancel_on: {event: go}\nsteps: {a: {wait: {event: go}}}").go().statuses == [
        "waiting"
    ]


def test_one_event_answers_a_run_once():
    world = World("steps: {a: {wait: {event: paid}}, b: {wait: {event: paid}}}").go()
    assert world.happen("paid", n=1).run.step == "b"
    assert world.happen("paid", n=2).steps["b"]["data"] == {"n": 2}


def test_any_takes_the_earliest_event():
    world = World("steps: {a: {wait: {any: [{event: won}, {event: lost}]}}}").go()
    world.move_to(at(10))
    world.send(world.event("won", 5), world.event("lost", 3))
    assert world.steps["a"]["type"] == "lost"


@pytest.mark.parametrize("types", [("signed", "paid"), ("paid", "signed")])
def test_all_lists_its_events_in_the_order_of_the_file(types):
    world = World("steps: {a: {wait: {all: [{event: signed}, {event: paid}]}}}").go()
    assert world.happen(types[0]).run.status == "waiting"
    events = world.happen(types[1]).steps["a"]["events"]
    assert [event["type"] for event in events] == ["signed", "paid"]


def test_a_timeout_with_nowhere_to_go_ends_the_run_and_shows_what_came():
    world = World("""
steps:
  a: {wait: {all: [{event: signed}, {event: paid}], timeout: 1h}}
  b: {emit: {type: shipped}}
""")
    world.go().happen("paid").move_to(at(60))
    assert (world.run.status, world.emitted) == ("completed", [])
    assert [event and event["type"] for event in world.steps["a"]["events"]] == [None, "paid"]


def test_since_leaves_out_events_from_before_its_step():
    world = World("""
steps:
  nap: {sleep: 10m}
  ask: {emit: {type: asked}}
  reply: {wait: {event: replied, since: ask}}
""")
    world.go().happen("replied", n=1).move_to(at(11))
    assert world.happen("replied", n=2).steps["reply"]["data"] == {"n": 2}


def test_each_iteration_counts_since_its_own_step():
    flow = """
steps:
  each:
    for_each:
      in: [0, 1]
      steps:
        nap: {sleep: "{{ item * 10 }}m"}
        ask: {http: {connection: erp}}
        reply: {wait: {event: replied, match: {data.n: "{{ item }}"}, since: ask}}
"""
    world = World(flow, hold).go().happen("replied", n=0)
    world.move_to(at(10))
    for task_id in list(world.pending):
        world.finish(task_id, ok())
    assert world.happen("replied", n=1).run.status == "completed"


def test_the_earliest_event_wins_a_race_and_the_other_is_left_for_later():
    world = World("""
steps:
  race:
    join: any
    parallel: {won: {a: {wait: {event: won}}}, lost: {b: {wait: {event: lost}}}}
  later: {wait: {event: won}}
""").go()
    world.move_to(at(10))
    world.send(world.event("won", 5), world.event("lost", 3))
    assert (world.run.status, world.path) == ("completed", ["b", "race", "later"])


def test_two_waits_for_one_event_share_out_the_earliest_two():
    world = World("""
steps:
  both:
    parallel: {one: {a: {wait: {event: paid}}}, two: {b: {wait: {event: [paid, lost]}}}}
""").go()
    world.move_to(at(10))
    world.send(world.event("paid", 1), world.event("paid", 2), world.event("lost", 3))
    assert [world.steps[name]["time"] for name in "ab"] == [at(1).isoformat(), at(2).isoformat()]


@pytest.mark.parametrize("time", ["2026-12-05T15:00:00Z", "2026-12-05 12:00", at(180).timestamp()])
def test_a_sleep_ends_before_a_time_however_it_is_written(time):
    world = World(REMINDER.replace("KEEP", "first")).go(id=1, at=time)
    world.move_to(at(600))
    assert [event["time"] for event in world.emitted] == [at(120).isoformat()]


def test_a_sleep_until_the_past_takes_on_past():
    world = World(REMINDER.replace("KEEP", "first")).go(id=1, at=at(30).isoformat())
    assert (world.run.status, world.steps) == ("completed", {"nap": {"past": True}})


def test_a_sleep_until_no_time_says_so():
    assert "needs a time" in World(REMINDER.replace("KEEP", "first")).go(id=1, at="já").run.reason


@pytest.mark.parametrize("minutes", list(permutations([-3, -2, -1])))
@pytest.mark.parametrize(("keep", "winner"), [("first", -3), ("latest", -1)])
def test_unique_keeps_one_run_by_the_time_of_its_trigger(minutes, keep, winner):
    world = World(REMINDER.replace("KEEP", keep))
    for minute in minutes:
        world.happen("go", minute, id=1, at=at(180).isoformat(), n=minute)
    world.move_to(at(600))
    assert [event["data"]["n"] for event in world.emitted] == [winner]


APPOINTMENT = REMINDER.replace("KEEP", "first").replace(", on_past: end", "")


@pytest.mark.parametrize(
    ("flow", "minutes", "reminded"),
    [
        (APPOINTMENT, -3 * 24 * 60, False),
        (APPOINTMENT, 30, True),
        (APPOINTMENT.replace(", before: 1h", ""), -3 * 24 * 60, True),
        (APPOINTMENT.replace("1h}", "1h}, on_past: remind"), -3 * 24 * 60, True),
    ],
)
def test_a_sleep_before_a_time_that_has_passed_ends_by_default(flow, minutes, reminded):
    world = World(flow).go(id=1, at=at(minutes).isoformat())
    assert (world.run.status, bool(world.emitted)) == ("completed", reminded)


@pytest.mark.parametrize(("back_at", "reminded"), [(179, True), (181, False)])
def test_so_does_one_that_an_outage_carries_past_its_time(back_at, reminded):
    world = World(APPOINTMENT).go(id=1, at=at(180).isoformat())
    world.now = at(back_at)
    world.move_to(at(600))
    assert (world.run.status, bool(world.emitted)) == ("completed", reminded)
    assert world.logs[world.run.id][1]["status"] == ("done" if reminded else "too late")
