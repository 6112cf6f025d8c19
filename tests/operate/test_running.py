"""Five running services, seen through metrics, spans, logs, the overview and the doctor."""

import json
import re
import time
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families
from ruamel.yaml import YAML

from recado_cli.services import SERVICES
from tests.support import shop
from tests.support.http import Recorder, Reply
from tests.support.waiting import wait_until
from tests.support.web import web

ROOT = Path(__file__).parents[2]
MONITORING = ROOT / "deploy/monitoring"
RULES = YAML(typ="safe").load(MONITORING / "rules.yaml")
SECRET = "s3cr3t-reset-token"
FLOW = """
trigger: {event: order.paid}
steps:
  book: {http: {connection: erp, method: POST, path: /orders, json: {order: 7}}}
  tell: {emit: {type: order.booked}}
"""
CALL = """
trigger: {event: call.made}
steps:
  greet: {whatsapp: {to: "+5215512345678", template: hello, language: es_MX}}
"""


@pytest.fixture(scope="module")
def world(module_system, module_smtp):
    """`outside` is the collector, a flow's connection and Meta."""
    system = module_system
    with Recorder() as outside:
        system.outside = outside
        outside.reply("/v1/traces", Reply(body=b""))
        system.env |= {
            "RECADO_SMTP_URL": module_smtp.url,
            "RECADO_HEARTBEAT_EVERY": "0.3s",
            "RECADO_QUEUES": "high,default",
            "RECADO_META_URL": outside.url,
            "RECADO_META_TOKEN": "expired",
            "RECADO_META_PHONE_NUMBER_ID": "1",
            "RECADO_META_APP_SECRET": "app-secret",
            "OTEL_EXPORTER_OTLP_ENDPOINT": outside.url,
            "OTEL_BSP_SCHEDULE_DELAY": "100",
        }
        system.migrate()
        app = shop.PROJECT["recado.yaml"] + f"connections: {{erp: {{url: '{outside.url}'}}}}"
        flows = {"flows/book.yaml": FLOW, "flows/call.yaml": CALL}
        system.apply(shop.PROJECT | flows | {"recado.yaml": app})
        system.named = {name: system.start(name, wait=False) for name in SERVICES}
        wait_until(lambda: system.scalar("SELECT count(*) FROM heartbeats") == len(SERVICES))
        yield system


def ask(world, **query):
    key = {"Authorization": f"Bearer {world.env['RECADO_ADMIN_KEY']}"}
    return web.get(f"{world.named['api'].url}/api/v1/admin/overview", params=query, headers=key)


def queue(world, name):
    return next((q for q in ask(world).json()["data"]["queues"] if q["name"] == name), None)


def said(world):
    return " ".join(finding["says"] for finding in ask(world).json()["data"]["findings"])


def samples(*services):
    texts = [web.get(f"{service.url}/metrics").text for service in services]
    return [s for text in texts for f in text_string_to_metric_families(text) for s in f.samples]


def doctor(system, *args):
    result = system.cli("doctor", "--json", *args, check=False)
    found = json.loads(result.stdout)["findings"]
    assert all(finding["action"] for finding in found if finding["level"] != "ok")
    return result.returncode, found


def troubles(found):
    return " ".join(finding["says"] for finding in found if finding["level"] == "trouble")


def test_the_doctor_passes_a_healthy_installation_and_notifies_nobody(world):
    code, found = doctor(world)
    assert (code, troubles(found)) == (0, "")
    event_id = re.search(r"recado why ([\w-]+)", found[-1]["says"])[1]
    traced = world.query("SELECT service FROM trace WHERE event_id = %s ORDER BY 1", event_id)
    assert [row["service"] for row in traced] == ["notifier"] * 2 + ["workflow"] * 2
    for table in ("deliveries", "notifications", "runs"):
        assert not world.scalar(f"SELECT count(*) FROM {table}")


@pytest.mark.parametrize("carrier", ["header", "ce_header", "attribute"])
def test_spans_continue_the_producers_trace_and_pass_it_on(world, carrier):
    trace_id, producer = carrier.encode().hex().ljust(32, "a"), "b7ad6b7169203331"
    parent = f"00-{trace_id}-{producer}-01"
    event = shop.event("order.paid", to=shop.person(), order=7, token=SECRET)
    if carrier == "ce_header":
        headers = {f"ce_{name}": event[name] for name in ("id", "source", "type")}
        body = json.dumps(event["data"]).encode()
        world.produce("events", body, headers=headers | {"ce_traceparent": parent})
    elif carrier == "header":
        world.send(event, headers={"traceparent": parent})
    else:
        world.send(event | {"traceparent": parent})

    def spans():
        exports = map(ExportTraceServiceRequest.FromString, bodies())
        scopes = [s for e in exports for r in e.resource_spans for s in r.scope_spans]
        return {s.span_id.hex(): s for c in scopes for s in c.spans if s.trace_id.hex() == trace_id}

    def bodies():
        return [request.body for request in world.outside.to("/v1/traces")]

    def lineage(span_id, among):
        span = among.get(span_id)
        return (*lineage(span.parent_span_id.hex(), among), span.name) if span else (span_id,)

    consumed = (producer, "consume events")
    call = (*consumed, "run book", "attempt http:erp")
    wanted = {call, (*consumed, "attempt mail"), (*consumed, "consume events")}
    wait_until(lambda: wanted <= {lineage(id_, all_) for all_ in [spans()] for id_ in all_})
    _, sent_trace, sent_span, _ = world.outside.to("/orders")[-1].headers["traceparent"].split("-")
    assert (sent_trace, lineage(sent_span, spans())) == (trace_id, call)
    assert not [body for body in bodies() if SECRET.encode() in body or b"@example.com" in body]


def test_the_overview_has_throughput_and_time_until_processing(world):
    ten_seconds_ago = int(time.time() * 1000) - 10_000
    world.send(*(shop.order(shop.person()) for _ in range(5)), timestamp_ms=ten_seconds_ago)
    wait_until(lambda: (q := queue(world, "mail")) and sum(p["handled"] for p in q["series"]) >= 5)
    series = queue(world, "notifier/events")["series"]
    assert len(series) == 60
    assert 10 <= max(point["longest_wait"] or 0 for point in series) < 100
    assert ask(world, window="3d").json()["data"]["step"] == 36 * 60
    assert [ask(world, window=window).status_code for window in ("4d", "soon")] == [422, 422]
    refused = ("recado_api_requests_total", {"route": "show_overview", "status": "422"}, 2)
    wait_until(lambda: refused in [each[:3] for each in samples(world.named["api"])], 10)


def test_what_is_wrong_shows_in_words_and_in_every_metric_that_the_alerts_name(world):
    expired = {"error": {"code": 190, "message": "Session has expired", "type": "OAuthException"}}
    world.outside.reply("/v26.0/1/messages", Reply(401, expired))
    world.send(shop.event("call.made"))
    world.produce("events", b"not an event")
    job = {"id": "7d0f4a52-4c7b-4a53-9d0a-0c1d8f6d2a11", "name": "report", "args": {}}
    world.produce("low", json.dumps(job).encode())
    for words in ("whatsapp is paused since", "waiting on queue low", "cause malformed"):
        wait_until(lambda words=words: words in said(world))

    dashboard = json.loads((MONITORING / "dashboard.json").read_text(encoding="utf-8"))
    queries = [rule["expr"] for rule in RULES["groups"][0]["rules"]]
    queries += [panel["targets"][0]["expr"] for panel in dashboard["panels"]]

    def unmet():
        labels = {each.name: {*each.labels} for each in samples(*world.named.values())}
        return [
            (name, query)
            for query in queries
            for name in re.findall(r"recado_\w+", query)
            if name not in labels or not labels_named(query) <= labels[name] | {"namespace"}
        ]

    wait_until(lambda: not unmet(), 20)

    world.named["notifier"].stop()
    world.send(*(shop.note(shop.person()) for _ in range(7)), timestamp_ms=hours_ago(2))
    wait_until(lambda: queue(world, "notifier/events")["waiting"] == 7)
    assert 7200 <= queue(world, "notifier/events")["oldest_age"] < 7300
    lag = ("recado_consumer_lag", {"group": "notifier", "topic": "events"}, 7)
    wait_until(lambda: lag in [each[:3] for each in samples(world.named["scheduler"])])
    code, found = doctor(world, "--wait", "1s")
    assert code == 1
    for words in ("No notifier replica", "no notifier consumer", "notifier hadn't read", "190"):
        assert words in troubles(found)


def hours_ago(hours):
    return int((time.time() - hours * 3600) * 1000)


def labels_named(query):
    grouped = ", ".join(re.findall(r"by \(([^)]*)\)", query))
    return {*re.findall(r"\w+", grouped), *re.findall(r'(\w+)=~?"', query)}


def test_every_log_line_is_json(world):
    for name, service in world.named.items():
        lines = [json.loads(line) for line in service.log.splitlines()]
        assert {line["service"] for line in lines} == {name}
        assert all(line.keys() >= {"timestamp", "level", "event"} for line in lines)
        assert SECRET not in service.log


def test_the_doctor_tells_a_new_installation_what_is_missing(system):
    system.env["RECADO_SMTP_URL"] = "ftp://mail.example.com"
    code, found = doctor(system)
    assert code == 1
    for words in ("RECADO_SMTP_URL", f"Missing: {system.prefix}events", "revision 0"):
        assert words in troubles(found)


@pytest.mark.parametrize(
    ("url", "says"),
    [(None, "mail has no unsubscribe links"), ("http://recado.example.com", "isn't https")],
)
def test_the_doctor_names_what_keeps_people_from_unsubscribing(system, url, says):
    system.env.pop("RECADO_PUBLIC_URL", None)
    system.env |= {"RECADO_SMTP_URL": "smtp://localhost"} | (
        {"RECADO_PUBLIC_URL": url} if url else {}
    )
    _, found = doctor(system)
    assert [f["level"] for f in found if says in f["says"] and "PUBLIC_URL" in f["says"]] == [
        "warning"
    ]


def test_the_operators_rules_are_the_plain_ones_and_the_runbook_has_each():
    assert YAML(typ="safe").load(MONITORING / "prometheus-rule.yaml")["spec"] == RULES
    runbook = (ROOT / "docs/runbook.md").read_text(encoding="utf-8")
    assert [r["alert"] for r in RULES["groups"][0]["rules"] if r["alert"] not in runbook] == []
