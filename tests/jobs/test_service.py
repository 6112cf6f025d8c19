import json
import signal
import subprocess
import sys

import httpx
import pytest

from tests.support.commands import environment
from tests.support.jobs import JOBS, dispatch, ended, is_alive, marks
from tests.support.runs import dated, logged, run_when
from tests.support.waiting import wait_until

FLOWS = {
    "flows/day.yaml": """
trigger: {event: day}
steps:
  ask: {job: {name: weekday, args: {day: "{{ trigger.data.day }}"}}}
  tell: {emit: {type: told, data: {n: "{{ steps.ask.weekday }}"}}}
""",
    "flows/scan.yaml": """
trigger: {event: scan}
steps:
  read: {job: {name: scanned}}
""",
    "flows/own.yaml": """
trigger: {event: own}
steps:
  work: {job: {name: flaky, args: {tag: own}}}
""",
    "flows/more.yaml": """
trigger: {event: more}
steps:
  work: {job: {name: flaky, args: {tag: more}}, retry: 4}
""",
}


def prepared(system):
    system.migrate()
    system.apply({"jobs.py": JOBS, **FLOWS})
    (system.dir / "jobs.py").write_text(JOBS)
    return system


@pytest.fixture(scope="module")
def running(module_system):
    prepared(module_system).start("workflow")
    return module_system


def events(system, event_type):
    sent = (json.loads(record.value()) for record in system.read("events"))
    return [event for event in sent if event["type"] == event_type]


def test_a_job_dispatched_from_python_runs_once_for_its_key(running):
    code = "import jobs\nfor _ in 'ab': print(jobs.note.using(key='k').dispatch(tag='py'))"
    kafka = {k: v for k, v in running.env.items() if "KAFKA" in k or "TOPIC" in k}
    options = {"env": environment(kafka), "cwd": running.dir, "text": True}
    [job_id] = set(subprocess.check_output([sys.executable, "-c", code], **options).split())
    assert ended(running, job_id)["tries"] == 1
    dispatch(running, "note", job_id=job_id, tag="py")
    running.wait_consumed("workflow-jobs", "default")
    wait_until(lambda: not running.scalar("SELECT count(*) FROM tasks WHERE id = %s", job_id))
    assert marks(running.dir, "py") == ["ran"]


def test_a_final_failure_is_masked_listed_hooked_and_retried(running):
    job_id = dispatch(running, "flaky", tag="f", password="hunter2-hunter2")
    assert ended(running, job_id, "failed")["tries"] == 2
    wait_until(lambda: events(running, "recado.notify"))
    [told] = marks(running.dir, job_id)
    assert told.startswith("2 ValueError: refused")
    listed = running.cli("failed", "show", job_id).stdout
    for text in (told, listed, running.cli("job", "show", job_id).stdout):
        assert "in flaky" in text
        assert "hunter2" not in text
    (running.dir / "f.go").touch()
    running.cli("failed", "retry", job_id)
    ended(running, job_id)
    assert len(marks(running.dir, "f")) == 3


def test_the_hook_runs_after_a_timeout_and_its_own_error_is_listed(running):
    stuck, doomed = dispatch(running, "stuck", tag="s"), dispatch(running, "doomed")
    told = wait_until(lambda: marks(running.dir, stuck))
    assert told == ["1 it was stopped at its timeout of 0.5 s"]
    sql = "SELECT reason FROM failures WHERE cause = 'hook_failed' AND about->>'hook_of' = %s"
    assert "KeyError: 'no admin'" in wait_until(lambda: running.scalar(sql, doomed))


def test_bad_records_and_long_jobs_hold_up_nothing(running):
    slow = dispatch(running, "note", tag="long", then="wait")
    nul = json.dumps({"id": slow[:-4] + "0000", "name": "a\0b"})
    running.produce("default", "{", nul)
    ended(running, dispatch(running, "note", tag="after"))
    running.wait_consumed("workflow-jobs", "default")
    assert running.scalar("SELECT count(*) FROM failures WHERE kind = 'record'") == 2
    (running.dir / "long.go").touch()
    ended(running, slow)


def test_a_flow_gets_the_result_and_overrides_only_what_it_says(running):
    day, own, more = dated(0, "day", day="2026-12-05"), dated(0, "own"), dated(0, "more")
    running.send(day, own, more)
    assert wait_until(lambda: events(running, "told"))[0]["data"] == {"n": 6}
    for sent, tries in ((own, 2), (more, 4)):
        assert "ValueError" in run_when(running, sent, "failed")["reason"]
        assert len(marks(running.dir, sent["type"])) == tries


def test_a_result_that_holds_a_nul_reaches_its_run(running):
    running.send(sent := dated(0, "scan"))
    assert logged(running, run_when(running, sent, "completed"))[-1][0] == "read"


def test_a_test_run_only_pretends(running):
    before = marks(running.dir, "own")
    running.cli("flow", "run", "own", "--test")
    wait_until(
        lambda: running.scalar("SELECT 1 FROM runs WHERE mode = 'test' AND status = 'completed'")
    )
    assert marks(running.dir, "own") == before


def test_operators_dispatch_from_the_command_line_and_the_api(running):
    api = running.start("api")
    said = running.cli("job", "dispatch", "weekday", "--args", '{"day": "2026-12-05"}', "--json")
    assert ended(running, json.loads(said.stdout)["id"])["queue"] == "low"
    assert "did you mean `note`?" in running.cli("job", "dispatch", "noet", check=False).stderr
    assert "tag, [text], [then]" in running.cli("job", "list").stdout
    key = {"Authorization": f"Bearer {running.env['RECADO_ADMIN_KEY']}"}
    with httpx.Client(base_url=f"{api.url}/api/v1/admin/jobs", timeout=60, headers=key) as admin:
        assert admin.post("/note/dispatch", json={}).status_code == 422
        assert admin.post("/nope/dispatch", json={}).status_code == 404
        asked = admin.post("/note/dispatch", json={"args": {"tag": "x"}, "delay": "1h"}).json()
        shown = wait_until(lambda: admin.get(f"/{asked['data']['id']}").json().get("data"))
    assert (shown["status"], shown["at"]) == ("waiting", asked["data"]["due_at"])


def test_a_replica_takes_only_its_queues_high_first_and_ends_cleanly_or_not(system):
    only = {"RECADO_ONLY_JOBS": "true", "RECADO_JOB_PROCESSES": "1"}
    service = prepared(system).start("workflow", RECADO_QUEUES="high,low", **only)
    first = dispatch(system, "note", "low", tag="first", then="wait")
    wait_until(lambda: marks(system.dir, "first"))
    ids = {
        queue: [
            dispatch(system, "note", queue, tag="order", text=queue, then="work") for _ in range(6)
        ]
        for queue in ("low", "default", "high")
    }
    wait_until(lambda: system.scalar("SELECT count(*) FROM tasks") == 19)
    (system.dir / "first.go").touch()
    wait_until(lambda: system.scalar("SELECT count(*) FROM jobs") == 13)
    order = marks(system.dir, "order")
    assert sorted(order) == ["high"] * 6 + ["low"] * 6
    assert (
        order[-1] == "low"
    )  # No stricter: now and then a low one goes first, so as not to starve.
    ended(system, first)

    last = dispatch(system, "note", "high", tag="last", then="wait")
    wait_until(lambda: marks(system.dir, "last"))
    service.popen.send_signal(signal.SIGTERM)
    wait_until(lambda: "stopping" in service.log)
    (system.dir / "last.go").touch()
    assert service.wait(60) == 0
    ended(system, last)

    (system.dir / "jobs.py").write_text(JOBS.replace("timeout=0.5", "timeout=90"))
    service = system.start("workflow", **only)
    for job_id in ids["default"]:
        ended(system, job_id)
    stuck = dispatch(system, "stuck", tag="pids")
    pids = wait_until(lambda: marks(system.dir, "pids"))
    service.popen.send_signal(signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, pids)), timeout=10)
    assert system.scalar("SELECT tries FROM tasks WHERE id = %s", stuck) == 0

    service = system.start("workflow", **only)
    wait_until(lambda: len(marks(system.dir, "pids")) == 2 * len(pids))
    assert system.scalar("SELECT tries FROM tasks WHERE id = %s", stuck) == 0
    service.kill()

    system.start("workflow", RECADO_SHADOW="true", **only)
    ended(system, dispatch(system, "note", tag="shadow"), "skipped")
    assert marks(system.dir, "shadow") == []
