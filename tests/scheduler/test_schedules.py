"""Schedules on running schedulers."""

import json
import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from recado.definitions import build
from recado_scheduler.schedules.rules import fire
from tests.support.waiting import wait_until
from tests.support.web import web

SCHEDULES = """
pulse:
  every: 1s
  catch_up: all
  emit: {type: pulse, data: {at: "{{ instant.at }}"}}
latest: {every: 1s, emit: latest}
pausable: {every: 1s, emit: pausable}
broken: {every: 1s, emit: {type: broken, data: {n: "{{ 1 / (0 if instant.year > 2024 else 1) }}"}}}
never: {every: 1s, if: instant.year < 2000, emit: never}
edited: {yearly_on: 02-29, emit: edited}
removed: {every: 1s, emit: removed}
work: {every: 1s, job: report, without_overlapping: 1h}
"""
FILES = {
    "schedules.yaml": SCHEDULES,
    "flows/slow.yaml": """
trigger:
  schedule: {every: 1s, without_overlapping: true, if: instant.year > 2000}
steps:
  rest: {sleep: 1h}
""",
    "jobs.py": "from recado.jobs import job\n\n@job(queue='low')\ndef report() -> None: ...\n",
}


@pytest.fixture(scope="module")
def running(module_system):
    module_system.migrate()
    module_system.apply(FILES)
    for name in ("scheduler", "scheduler", "scheduler", "api"):
        module_system.start(name, wait=False)
    for service in module_system.services:
        service.wait_ready()
    return module_system


def emitted(system, kind):
    events = (json.loads(record.value()) for record in system.read("events"))
    return [event for event in events if event["type"] == kind]


def firings(system, name, outcome):
    sql = "SELECT *, id::text FROM firings WHERE schedule = %s AND outcome = %s ORDER BY first_at"
    return system.query(sql, name, outcome)


def pass_seconds(system, count):
    before = len(firings(system, "pulse", "emitted"))
    wait_until(lambda: len(firings(system, "pulse", "emitted")) >= before + count)


def test_every_instant_has_one_event_id_while_schedulers_are_killed_at_random(running):
    chance = random.Random(6)
    for victims in (1, 2, 3, 1):
        pass_seconds(running, 1)
        alive = [each for each in running.services if each.name == "scheduler" and each.running]
        for victim in chance.sample(alive, victims):
            victim.kill()
        for _ in range(victims):
            running.start("scheduler", wait=False)
    pass_seconds(running, 2)
    fired = {row["id"] for row in firings(running, "pulse", "emitted")}
    wait_until(lambda: fired <= {event["id"] for event in emitted(running, "pulse")})

    ids = defaultdict(set)
    for event in emitted(running, "pulse"):
        ids[datetime.fromisoformat(event["data"]["at"])].add(event["id"])
    assert {len(each) for each in ids.values()} == {1}
    settled = sorted(ids)[: len(fired)]
    assert {b - a for a, b in pairwise(settled)} == {timedelta(seconds=1)}


def test_downtime_leaves_one_range_of_missed_instants(running):
    running.query("UPDATE schedules SET next_at = next_at - interval '3h' WHERE name = 'latest'")
    missed = "SELECT max(instants) FROM firings WHERE schedule = 'latest' AND why LIKE 'missed%'"
    wait_until(lambda: (running.scalar(missed) or 0) >= 5000)
    assert len(firings(running, "latest", "emitted")) < 300


def test_a_bad_or_unwanted_instant_is_recorded_and_stops_no_other(running):
    pass_seconds(running, 2)
    assert "division by zero" in firings(running, "broken", "failed")[0]["why"]
    assert any(row["instants"] > 1 for row in firings(running, "never", "skipped"))
    assert not emitted(running, "never")


def test_why_names_the_schedule_and_the_list_speaks_in_words(running):
    event = wait_until(lambda: emitted(running, "pulse"))[0]
    assert "schedule pulse: fired: due at" in running.cli("why", event["id"]).stdout
    assert "every second (UTC)" in running.cli("schedule", "list").stdout
    [api] = [each for each in running.services if each.name == "api"]
    headers = {"Authorization": f"Bearer {running.env['RECADO_ADMIN_KEY']}"}
    listed = web.get(f"{api.url}/api/v1/admin/schedules", headers=headers).json()["data"]
    assert {each["name"]: each["action"] for each in listed}["flow:slow"] == "flow slow"


def test_a_pause_outlasts_an_apply_that_edits_one_schedule_and_removes_another(running):
    running.cli("schedule", "pause", "pausable")
    changed = SCHEDULES.replace("yearly_on: 02-29", "every: 1s, catch_up: all")
    applied_at = running.scalar("SELECT now()")
    running.apply(FILES | {"schedules.yaml": changed.replace("removed: {", "# {")})
    assert wait_until(lambda: firings(running, "edited", "emitted"))[0]["first_at"] > applied_at
    before = [firings(running, name, "emitted") for name in ("pausable", "removed")]
    pass_seconds(running, 2)
    assert [firings(running, name, "emitted") for name in ("pausable", "removed")] == before
    assert "pausable: emitted by cli:" in running.cli("schedule", "run", "pausable").stdout
    running.cli("schedule", "resume", "pausable")
    wait_until(lambda: len(firings(running, "pausable", "emitted")) > len(before[0]) + 1)
    assert "paused" in running.cli("schedule", "history", "pausable").stdout


def test_nothing_fires_by_the_clock_before_send_from(running):
    running.cli("migrate", "--send-from", "2999-01-01T00:00:00Z")
    try:
        before = firings(running, "pulse", "emitted")
        wait_until(lambda: "--send-from" in running.cli("schedule", "history", "pulse").stdout)
        assert len(firings(running, "pulse", "emitted")) <= len(before) + 1
        assert "pulse: emitted by cli:" in running.cli("schedule", "run", "pulse").stdout
    finally:
        running.cli("migrate", "--send-from", "2020-01-01T00:00:00Z")
    pass_seconds(running, 1)


def test_the_lock_lasts_until_the_work_ends_or_the_lock_expires(running):
    [job] = wait_until(lambda: firings(running, "work", "dispatched"))
    assert json.loads(wait_until(lambda: running.read("low"))[0].value())["id"] == job["id"]
    running.query("UPDATE schedules SET held_until = now() WHERE name = 'work'")
    wait_until(lambda: len(firings(running, "work", "dispatched")) == 2)

    (running.dir / "jobs.py").write_text(FILES["jobs.py"])
    running.start("workflow")
    [first] = firings(running, "flow:slow", "started")
    wait_until(lambda: running.scalar("SELECT status FROM runs") == "waiting")
    pass_seconds(running, 2)
    assert firings(running, "flow:slow", "started") == [first]
    running.cli("flow", "cancel", first["id"])
    wait_until(lambda: len(firings(running, "flow:slow", "started")) == 2)
    wait_until(lambda: len(firings(running, "work", "dispatched")) > 2)


def test_shadow_mode_emits_nothing_and_starts_only_shadow_runs():
    files = {"schedules.yaml": "s: {every: 1s, emit: s}", "recado.yaml": "name: T"}
    project = build(files | {"flows/slow.yaml": FILES["flows/slow.yaml"]})
    now = datetime(2027, 1, 1, tzinfo=UTC)
    emit, start = (fire(s, project, now, now, shadow=True) for s in project.schedules.values())
    assert (emit.task, emit.outcome) == (None, "skipped")
    assert start.task["payload"]["mode"] == "shadow"
