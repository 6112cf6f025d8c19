"""The workflow service on real servers, beside a scheduler and a notifier."""

import json
import time
from uuid import uuid4

import psycopg
import pytest

from recado.rules.runs import start_order
from recado_workflow.engine.run_limit import MAX_DEPTH
from tests.support.http import Recorder, Reply
from tests.support.runs import dated, drained, logged, run_when, runs_of, statuses
from tests.support.shop import event, failures, inbox, person, traced
from tests.support.waiting import wait_until

PROJECT = {
    "flows/plain.yaml": """
trigger: {event: lead.created}
steps:
  keep:
    set: {name: "{{ trigger.data.name }}"}
""",
    "flows/pausable.yaml": "trigger: {event: lead.lost}\nsteps: {keep: {set: {lost: true}}}",
    "flows/code.yaml": """
trigger: {event: code.asked}
steps:
  issued:
    wait: {event: code.issued, match: {data.n: "{{ trigger.data.n }}"}, timeout: 1h}
  tell:
    notify:
      name: code
      to: "{{ trigger.data.who }}"
      data: {otp: "{{ steps.issued.data.otp }}"}
""",
    "notifications/code.yaml": """
to: "{{ data.nobody }}"
inbox:
  title: Seu código é {{ data.otp }}
""",
    "flows/parent.yaml": """
trigger: {event: project.won}
steps:
  before:
    http: {connection: erp, path: "/before/{{ trigger.data.n }}"}
  delegate:
    subflow: {flow: child}
""",
    "flows/child.yaml": """
steps:
  call:
    http: {connection: erp, path: "/child/{{ trigger.data.n }}"}
    retry: 1
""",
    "flows/split.yaml": """
trigger: {event: project.split}
steps:
  both:
    parallel:
      one: {delegate: {subflow: {flow: late}}}
      other: {call: {http: {connection: erp, path: "/other/{{ trigger.data.n }}"}, retry: 1}}
""",
    "flows/late.yaml": """
steps:
  approval: {wait: {event: project.approved, timeout: 1h}}
  call: {http: {connection: erp, path: "/late/{{ trigger.data.n }}"}}
""",
    "flows/relay.yaml": """
trigger: {event: login.asked}
steps:
  pass_on:
    emit: {type: lead.created, data: {name: "Ana {{ trigger.data.otp }}"}}
""",
    "flows/pickup.yaml": """
trigger: {event: parcel.ready}
steps:
  taken:
    wait: {event: parcel.taken, match: {data.code: "{{ trigger.data.code }}"}, timeout: 1h}
  check:
    http: {connection: erp, path: "/taken/{{ steps.taken.data.code }}"}
""",
    "flows/ping.yaml": "trigger: {event: ping}\nsteps: {hit: {emit: {type: pong}}}",
    "flows/pong.yaml": "trigger: {event: pong}\nsteps: {hit: {emit: {type: ping}}}",
}


@pytest.fixture(scope="module")
def flows(module_system):
    with Recorder() as erp:
        app = f"name: Loja\nconnections:\n  erp:\n    url: {erp.url}\n"
        module_system.erp, module_system.project = erp, {"recado.yaml": app, **PROJECT}
        module_system.migrate()
        module_system.apply(module_system.project)
        for name in ("workflow", "scheduler", "notifier"):
            module_system.start(name, wait=False)
        yield module_system


def stored(system, sent):
    return system.query("SELECT * FROM events WHERE body ->> 'id' = %s", sent["id"])


def tables_holding(system, value):
    tables = system.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return {
        name
        for name in (table["tablename"] for table in tables)
        if system.query(f"SELECT 1 FROM {name} t WHERE strpos(t::text, %s) > 0 LIMIT 1", value)
    }


def failed_project(system, **data):
    """The event, its parent run and its child run, which have both failed."""
    sent = event("project.won", n=uuid4().hex, **data)
    system.erp.reply(f"/child/{sent['data']['n']}", 500)
    system.send(sent)
    return (
        sent,
        run_when(system, sent, "failed", "parent"),
        run_when(system, sent, "failed", "child"),
    )


def test_an_event_is_stored_once_and_masked_and_its_replay_starts_no_run(flows):
    sent = event("lead.created", name="Ana", password=uuid4().hex)
    flows.send(sent, sent)
    run_when(flows, sent, "completed")
    flows.send(sent)
    drained(flows)
    [row] = stored(flows, sent)
    assert row["body"]["data"] == {"name": "Ana", "password": "[masked]"}
    assert len(runs_of(flows, sent)) == 1
    assert not tables_holding(flows, sent["data"]["password"])


def test_a_finished_run_keeps_the_structure_of_its_data_without_the_values(flows):
    sent = event("lead.created", name="Ana", tags=["a"])
    flows.send(sent)
    run = run_when(flows, sent, "completed")
    assert run["trigger"]["data"] == {"name": "[redacted]", "tags": ["[redacted]"]}
    assert run["state"]["vars"] == {"name": "[redacted]"}


def test_a_historic_event_and_a_paused_flow_start_nothing_and_say_so(flows):
    flows.query("INSERT INTO flow_settings (flow, paused) VALUES ('pausable', true)")
    historic, paused = event("lead.created", name="Ana"), event("lead.lost")
    flows.send(historic, timestamp_ms=int((time.time() - 7200) * 1000))
    flows.send(paused)
    drained(flows)
    for sent, why in ((historic, "before"), (paused, "paused")):
        assert stored(flows, sent)
        assert not runs_of(flows, sent)
        [note] = [note for note in traced(flows, sent) if "flow" in note]
        assert note["what"] == "skipped"
        assert why in note["why"]


def test_a_stray_early_or_malformed_resume_does_no_harm(flows):
    asked, done = event("code.asked", n=1, who=person()), event("lead.created", name="Ana")
    flows.send(asked, done)
    runs = [run_when(flows, asked, "waiting"), run_when(flows, done, "completed")]
    drained(flows)
    logs = [logged(flows, run) for run in runs]
    resume = {"type": "resume", "runs": [str(uuid4()), *(run["id"] for run in runs)]}
    malformed = [b"{", b'{"type": "resume", "runs": ["7"]}', b'{"type": "dance"}', None]
    flows.produce("workflows", *malformed, json.dumps(resume).encode(), partition=0)
    flows.wait_consumed("workflow-runs", "workflows")
    assert [*runs_of(flows, asked), *runs_of(flows, done)] == runs
    assert [logged(flows, run) for run in runs] == logs
    assert flows.scalar("SELECT count(*) FROM failures WHERE cause = 'malformed'") == len(malformed)
    flows.send(event("code.issued", n=1, otp="1234"))
    run_when(flows, asked, "completed")


def test_ticks_find_news_whose_hint_was_lost(flows):
    asked = event("code.asked", n=2, who=person())
    flows.send(asked)
    run = run_when(flows, asked, "waiting")
    drained(flows)
    flows.query(
        """INSERT INTO signals (run_id, kind, value, due_at)
           VALUES (%s, 'cancel', '"by hand"', now() - interval '1 min'),
                  (gen_random_uuid(), 'look', NULL, now() - interval '1 min')""",
        run["id"],
    )
    assert run_when(flows, asked, "cancelled")["reason"] == "by hand"
    drained(flows)
    assert not flows.query("SELECT 1 FROM waits WHERE run_id = %s", run["id"])


def test_a_secret_in_an_early_answer_reaches_the_recipient_and_no_log(flows):
    ana, otp = person(), uuid4().hex
    asked, issued = event("code.asked", n=3, who=ana), event("code.issued", n=3, otp=otp)
    now = int(time.time() * 1000)
    flows.send(issued, timestamp_ms=now)
    flows.wait_consumed("workflow")
    flows.send(asked, timestamp_ms=now)
    [item] = wait_until(lambda: inbox(flows, ana))
    assert item["title"] == f"Seu código é {otp}"
    drained(flows)
    assert stored(flows, issued)[0]["body"]["data"]["otp"] == "[masked]"
    # The event's clear copy stays for other runs' waits, until the prune finds that none can come.
    assert tables_holding(flows, otp) == {"notifications", "events"}


def test_a_secret_that_a_flow_emits_under_another_name_stays_masked(flows):
    otp = uuid4().hex
    flows.send(sent := event("login.asked", otp=otp))
    caused = "SELECT body FROM events WHERE body ->> 'causationid' = %s"
    [emitted] = wait_until(lambda: flows.query(caused, sent["id"]))
    run_when(flows, emitted["body"], "completed")
    assert emitted["body"]["data"] == {"name": "Ana [masked]"}
    assert any(f"Ana {otp}".encode() in record.value() for record in flows.read("events"))
    drained(flows)
    assert tables_holding(flows, otp) == set()


def test_a_wait_matches_on_a_code_that_the_history_masks(flows):
    ready, other = (event("parcel.ready", code=code) for code in ("482913", "175006"))
    flows.erp.reply("/taken/482913", 200)
    flows.send(ready, other, taken := event("parcel.taken", code="482913"))
    run_when(flows, ready, "completed")
    run_when(flows, other, "waiting")
    assert stored(flows, taken)[0]["body"]["data"] == {"code": "[masked]"}
    assert len(flows.erp.to("/taken/482913")) == 1


def test_retrying_a_parent_retries_its_subflow_and_repeats_no_finished_step(flows):
    sent, parent, child = failed_project(flows)
    n = sent["data"]["n"]
    assert {str(row["id"]) for row in failures(flows, sent)} == {parent["id"], child["id"]}
    assert parent["step"] == "delegate"
    assert "500" in parent["reason"]
    flows.erp.reply(f"/child/{n}", 200)
    flows.cli("failed", "retry", parent["id"])
    run_when(flows, sent, "completed", "parent")
    assert [run["status"] for run in runs_of(flows, sent)] == ["completed", "completed"]
    assert len(flows.erp.to(f"/before/{n}")) == 1
    first, second = flows.erp.to(f"/child/{n}")
    assert first.key == second.key
    assert not failures(flows, sent)


def test_a_parent_goes_on_from_a_subflow_that_was_retried_alone_until_it_worked(flows):
    sent, _, child = failed_project(flows)
    path = f"/child/{sent['data']['n']}"
    flows.erp.reply(path, 500, 200)
    flows.cli("failed", "retry", child["id"])
    wait_until(lambda: logged(flows, child).count(("call", "failed")) == 2)
    run_when(flows, sent, "failed", "parent")
    flows.cli("failed", "retry", child["id"])
    run_when(flows, sent, "completed", "parent")
    assert len(flows.erp.to(path)) == 3
    assert not failures(flows, sent)


def test_a_failed_runs_values_go_when_it_is_forgotten(flows):
    token = uuid4().hex
    sent = event("project.split", n=uuid4().hex, token=token)
    flows.erp.reply(f"/other/{sent['data']['n']}", 500)
    flows.erp.reply(f"/late/{sent['data']['n']}", Reply(body={"token": token}))
    flows.send(sent)
    parent = run_when(flows, sent, "failed", "split")
    flows.send(event("project.approved"))
    run_when(flows, sent, "completed", "late")
    drained(flows)
    assert tables_holding(flows, token) == {"failures", "signals"}
    flows.cli("failed", "forget", parent["id"])
    assert not tables_holding(flows, token)


def test_flows_that_trigger_each_other_stop_in_the_failed_list(flows):
    flows.send(event("ping"))
    sql = "SELECT reason FROM failures WHERE about ->> 'flow' IN ('ping', 'pong')"
    assert "trigger each other" in wait_until(lambda: flows.scalar(sql))
    drained(flows)
    both = [statuses(flows, flow) for flow in ("ping", "pong")]
    assert sum(each["completed"] for each in both) == MAX_DEPTH + 1
    assert sum(each.get("failed", 0) for each in both) == 1


def test_an_answer_that_is_being_stored_while_its_flow_is_applied_counts(flows):
    flow = "steps: {signed: {wait: {event: deal.signed, match: {data.n: 7}}}}"
    asked = dated(60, "deal.asked")
    blocked = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'events'::regclass"
    order = start_order(str(uuid4()), "deal", "manual", asked)
    drained(flows)
    with psycopg.connect(flows.database_url) as db:
        db.execute("LOCK TABLE events IN SHARE MODE")
        flows.send(event("deal.signed", n=7))
        wait_until(lambda: flows.query(blocked))
        flows.apply({**flows.project, "flows/deal.yaml": flow})
        flows.query(
            """INSERT INTO tasks (id, kind, lane, priority, payload, due_at, expires_at)
               VALUES (%s, 'run', %s, 1, %s, now(), 'infinity')""",
            *(order["id"], order["lane"], json.dumps(order["payload"])),
        )
        run_when(flows, asked, "waiting")
    run_when(flows, asked, "completed")


@pytest.mark.parametrize(("table", "column"), [("signals", "value"), ("run_log", "entries")])
def test_a_result_that_postgres_refuses_fails_its_run_and_no_other(flows, table, column):
    poison = uuid4().hex
    flows.query(f"ALTER TABLE {table} ADD CHECK (strpos({column}::text, '{poison}') = 0)")
    bad, good = (event("project.won", n=uuid4().hex) for _ in range(2))
    flows.erp.reply(f"/before/{bad['data']['n']}", Reply(body={"text": poison}))
    flows.send(bad, good)
    assert "could not be" in run_when(flows, bad, "failed")["reason"]
    run_when(flows, good, "completed", "parent")
    assert len(failures(flows, bad)) == 1
