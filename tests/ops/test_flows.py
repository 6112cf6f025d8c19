"""Operating flows, with the commands and the admin API, on a running workflow service."""

import json
from uuid import uuid4

import httpx
import pytest

from recado.rules.outbox import BUNDLES_LANE
from tests.support.http import Recorder
from tests.support.runs import lane_held
from tests.support.waiting import wait_until

SECRET = "s3cr3t-value-123"
PROJECT = {
    "recado.yaml": "name: Test\nconnections:\n  erp:\n    url: {env: ERP_URL}\n",
    "flows/book.yaml": """
steps:
  keep:
    set: {copy: "{{ trigger.data.token | default('') }}"}
  first:
    http: {connection: erp, path: "/first/{{ trigger.data.n }}"}
  second:
    http: {connection: erp, path: "/second/{{ trigger.data.n }}"}
    retry: 1
""",
    "flows/hold.yaml": """
trigger: {event: held}
steps:
  keep:
    set: {copy: "{{ trigger.data.token | default('') }}"}
  answer:
    wait: {event: released, match: {data.n: "{{ trigger.data.n }}"}, timeout: 1h}
  tell:
    emit: {type: told.first}
""",
    "flows/parent.yaml": "steps:\n  child:\n    subflow: {flow: hold}\n",
    "flows/loop.yaml": "trigger: {event: again}\nsteps:\n  more:\n    emit: {type: again}\n",
}


@pytest.fixture(scope="module")
def erp():
    with Recorder() as recorder:
        yield recorder


@pytest.fixture(scope="module")
def live(module_system, erp):
    module_system.migrate()
    module_system.apply(PROJECT)
    module_system.start("api", wait=False)
    module_system.start("workflow", ERP_URL=erp.url)
    return module_system


@pytest.fixture(scope="module")
def admin(live):
    api = live.services[0]
    api.wait_ready()
    key = {"Authorization": f"Bearer {live.env['RECADO_ADMIN_KEY']}"}
    with httpx.Client(
        base_url=f"{api.url}/api/v1/admin", timeout=60, headers=key, trust_env=False
    ) as client:
        yield client


def flow(system, *words, check=True):
    return json.loads(system.cli("flow", *words, "--json", check=check).stdout)


def send(system, event_type, **data):
    event = {"id": str(uuid4()), "source": "test", "type": event_type, "data": data}
    system.send(event)
    noted = "SELECT 1 FROM trace WHERE event_id = %s"
    wait_until(lambda: system.scalar(noted, event["id"]))
    return event["id"]


def run_of(system, event_id):
    return system.scalar("SELECT id::text FROM runs WHERE event_id = %s", event_id)


def reach(system, run_id, status):
    wait_until(lambda: system.scalar("SELECT status FROM runs WHERE id = %s", run_id) == status)


def test_a_manual_run_has_real_effects_and_is_audited(live, erp):
    run = flow(live, "run", "book", "--data", '{"n": 1}', "--wait")
    assert (run["mode"], run["status"], len(erp.to("/second/1"))) == ("manual", "completed", 1)
    assert run["steps"][1]["input"]["path"] == "/first/1"
    assert run["steps"][1]["output"]["body"] == {"ok": True}
    audited = "SELECT action FROM audit WHERE detail ->> 'run' = %s"
    assert live.scalar(audited, run["id"]) == "flow.run"


def test_a_run_can_be_shown_before_its_first_turn(live, admin):
    with lane_held(live, "outbox"):
        run_id = run_of(live, send(live, "held", n=0, token=SECRET))
        run = admin.get(f"/runs/{run_id}").json()["data"]
    assert (run["status"], run["steps"], run["vars"], run["waiting_for"]) == ("pending", [], {}, [])
    assert run["trigger"]["data"] == {"n": 0, "token": "[masked]"}
    reach(live, run_id, "waiting")
    live.cli("flow", "cancel", run_id)
    reach(live, run_id, "cancelled")


def test_why_finds_an_emitted_event_that_kafka_does_not_have_yet(live):
    with lane_held(live, BUNDLES_LANE):
        event_id = send(live, "held", n=-1)
        send(live, "released", n=-1)
        reach(live, run_of(live, event_id), "completed")
        waiting = live.cli("why", event_id).stdout
        live.query("UPDATE tasks SET expires_at = now() WHERE lane = %s", BUNDLES_LANE)
    failure = wait_until(
        lambda: live.scalar("SELECT id::text FROM failures WHERE kind = 'message'")
    )
    assert "events bound for Kafka: pending" in waiting
    assert "paused" in waiting
    assert "events bound for Kafka: failed: it expired" in live.cli("why", event_id).stdout

    live.cli("failed", "retry", failure)
    wait_until(lambda: "stored in the history" in live.cli("why", event_id).stdout)


def test_a_test_run_takes_stubs_and_reaches_nobody(live, erp, tmp_path):
    (tmp_path / "data.json").write_text('\ufeff{"n": 2}\r\n')
    (tmp_path / "stubs.json").write_text('{"first": {"body": {"id": 9}}}')
    options = ["--data", f"@{tmp_path}/data.json", "--stubs", tmp_path / "stubs.json"]
    shown = live.cli("flow", "run", "book", "--test", *options).stdout
    assert shown.count("simulated") == 2
    assert '"body": {"id": 9}' in shown
    assert not erp.to("/first/2")


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "/flows/bok/runs", {}, 404, "The live version has: book"),
        ("POST", "/flows/book/runs", {"stubs": {}}, 422, "only a test run"),
        ("POST", "/flows/book/runs", {"test": True, "stubs": {"x": {}}}, 422, "first, second"),
        ("PUT", "/flows/book/retention", {"retention": "3m"}, 422, "between 1 and 730 days"),
        ("GET", "/runs?status=done", None, 422, "one of pending"),
        ("GET", "/runs?cursor=7", None, 422, "previous page"),
        ("GET", f"/runs/{uuid4()}", None, 404, "no run has the id"),
        ("GET", "/events?typ=held", None, 422, "is no filter"),
    ],
    ids=range(8),
)
def test_a_mistaken_request_is_told_its_mistake(admin, method, path, body, status, words):
    reply = admin.request(method, path, json=body)
    assert (reply.status_code, words in reply.text) == (status, True), reply.text


def test_settings_survive_an_apply_and_a_run_stays_on_its_version(live, admin):
    run_id = run_of(live, send(live, "held", n=3))
    live.cli("flow", "pause", "hold")
    live.cli("flow", "retention", "hold", "7d")
    assert {tuple(each["versions"]) for each in admin.get("/flows").json()["data"]} == {(1,)}
    edited = PROJECT["flows/hold.yaml"].replace("told.first", "told.second")
    live.apply(PROJECT | {"flows/hold.yaml": edited})
    flows = {each["name"]: each for each in flow(live, "list")}
    assert (flows["hold"]["paused"], flows["hold"]["retention_days"]) == (True, 7)
    assert (flows["hold"]["versions"], flows["book"]["versions"]) == ([1, 2], [1])
    assert admin.get("/flows").json()["data"] == list(flows.values())
    ignored = send(live, "held", n=4)
    assert "flow hold: skipped: the flow is paused" in live.cli("why", ignored).stdout
    send(live, "released", n=3)
    reach(live, run_id, "completed")
    assert flow(live, "show", run_id[:8])["steps"][-1]["input"]["type"] == "told.first"
    assert admin.post("/flows/hold/resume").json()["data"]["paused"] is False
    assert flow(live, "retention", "hold", "--reset")["retention_days"] == 90
    assert run_of(live, send(live, "held", n=5))
    assert not run_of(live, ignored)


def test_a_waiting_run_says_what_for_and_shows_no_secret(live, admin):
    event_id = send(live, "held", n=6, token=SECRET)
    run_id = run_of(live, event_id)
    reach(live, run_id, "waiting")
    assert "answer waits for released until 2" in live.cli("flow", "show", run_id).stdout
    assert admin.get(f"/runs/{run_id}").json()["data"]["vars"] == {"copy": "[masked]"}
    for path in (f"/runs/{run_id}", f"/why/{event_id}", "/events?data.n=6"):
        assert event_id in admin.get(path).text
        assert SECRET not in admin.get(path).text


def test_cancelling_a_run_cancels_its_children(live, admin):
    run_id = admin.post("/flows/parent/runs", json={"data": {"n": 7}}).json()["data"]["run_id"]
    reach(live, run_id, "waiting")
    [child] = flow(live, "show", run_id)["children"]
    live.cli("flow", "cancel", run_id)
    reach(live, child["id"], "cancelled")
    assert flow(live, "show", run_id)["reason"].startswith("by cli:")
    assert "already cancelled" in admin.post(f"/runs/{run_id}/cancel").text


def test_a_retry_goes_on_from_the_failed_step(live, erp):
    erp.reply("/second/8", 422, 200)
    data = json.dumps({"n": 8, "token": SECRET})
    run = flow(live, "run", "book", "--data", data, "--wait", check=False)
    assert (run["status"], run["step"]) == ("failed", "second")
    failure = json.loads(live.cli("failed", "show", run["id"], "--json").stdout)
    assert failure["payload"]["vars"] == {"copy": "[masked]"}
    assert SECRET not in json.dumps(failure)
    live.cli("flow", "retry", run["id"])
    reach(live, run["id"], "completed")
    assert len(erp.to("/first/8")) == 1
    once, again = erp.to("/second/8")
    assert once.key == again.key
    assert "only a failed run" in live.cli("flow", "retry", run["id"], check=False).stderr


def test_pages_of_runs_and_events_miss_and_repeat_nothing(live, admin):
    live.send(
        *({"id": f"p{n}", "source": "pages", "type": "held", "data": {"n": "p"}} for n in range(7))
    )
    wait_until(lambda: live.scalar("SELECT count(*) FROM runs WHERE source = 'pages'") == 7)
    for path, field in {"/runs": "event_id", "/events": "id"}.items():
        seen, query = [], {"per_page": 2}
        while query.get("cursor", "first"):
            reply = admin.get(path, params=query).json()
            seen += [each[field] for each in reply["data"] if each["source"] == "pages"]
            query["cursor"] = reply["meta"]["next_cursor"]
        assert sorted(seen) == [f"p{n}" for n in range(7)]
    assert len(live.cli("events", "--type", "held", "data.n=p").stdout.splitlines()) == 1 + 7
    assert "No run matches" in live.cli("flow", "runs", "book", "--status", "waiting").stdout


def test_why_follows_a_chain_of_flows_only_so_far(live):
    event_id = send(live, "again")
    wait_until(lambda: live.scalar("SELECT 1 FROM runs WHERE flow = 'loop' AND status = 'failed'"))
    story = live.cli("why", event_id).stdout
    assert story.count("of loop (") == 5
    assert "it led to more" in story
