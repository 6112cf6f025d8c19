"""The address, the consent and any cancel count as they stand when a message leaves."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from uuid import uuid4

import psycopg
import pytest

from recado.messages.events import event_from_json
from tests.support.conversations import order
from tests.support.phones import FakeProviders
from tests.support.runs import runs_of
from tests.support.shop import event, failures, inbox, person, states, traced
from tests.support.waiting import wait_until

NUMBERS = count(5512350000)
TO = 'to: "{{ data.to }}"\n'
MAIL = "mail: {subject: Hola, body: Hola}\n"
CANCEL = 'cancel_on: {event: paid, match: {data.bill: "{{ data.bill }}"}}\n'
FLOW_CANCEL = CANCEL.replace("{{ data", "{{ trigger.data").replace("paid", "settled")
TELL = "steps:\n  tell: {notify: {name: both}}\n"
FILES = {
    "notifications/bill.yaml": f"event: bill\n{TO}delay: 1ms\n{CANCEL}{MAIL}sms: Hola\n",
    "notifications/both.yaml": f"{TO}{MAIL}sms: Hola\n",
    "notifications/text.yaml": f"event: text\n{TO}sms: Hola\n",
    "notifications/news.yaml": 'event: news\naudience: "{{ data.a }}"\ndelay: 1s\nsms: Hola\n',
    "notifications/tips.yaml": 'event: tip\naudience: "{{ data.a }}"\ndigest: 1h\n'
    "inbox: {title: Hola}\n",
    "flows/dun.yaml": f"trigger: {{event: dun}}\n{FLOW_CANCEL}{TELL}",
    "flows/nag.yaml": f"trigger: {{event: nag}}\n{TELL}  rest: {{sleep: 1d}}\n",
    "flows/remind.yaml": """
trigger: {event: remind}
steps:
  say: {sms: {to: {id: "{{ trigger.data.id }}"}, text: "{{ trigger.data.at | time }}"}}
""",
}


@pytest.fixture(scope="module")
def running(module_system, module_smtp):
    system = module_system
    with FakeProviders() as system.phones:
        system.smtp = module_smtp
        system.env |= system.phones.env | {"RECADO_SMTP_URL": module_smtp.url}
        system.migrate()
        system.apply(FILES)
        names = ("notifier", "workflow", "whatsapp")
        for service in [system.start(name, wait=False) for name in names]:
            service.wait_ready()
        yield system


def phone():
    return f"+52{next(NUMBERS)}"


@contextmanager
def outage(system, *lanes):
    for lane in lanes:
        system.query("INSERT INTO lanes VALUES (%s, 'down', now(), now() + interval '1h')", lane)
    try:
        yield
    finally:
        system.query("DELETE FROM lanes")


def queued(system, *lanes):
    sql = "SELECT count(DISTINCT lane) FROM tasks WHERE lane = ANY(%s)"
    wait_until(lambda: system.scalar(sql, list(lanes)) == len(lanes))


def drained(system):
    sql = "SELECT count(*) FROM tasks WHERE lane IN ('mail', 'sms', 'phone', 'outbox', 'timers')"
    wait_until(lambda: not system.scalar(sql))


def update(system, who, **details):
    system.send(event("recado.recipient.updated", id=who["id"], **details))
    system.wait_consumed("notifier")


def received(system, who):
    return len(system.smtp.mails_to(who["email"])), len(system.phones.to(who["phone"]))


def why(system, sent):
    return " ".join(system.cli("why", sent["id"]).stdout.split())


def test_messages_that_waited_through_an_outage_go_to_the_newest_addresses(running):
    ana, new = person(phone=phone()), {"email": person()["email"], "phone": phone()}
    with outage(running, "mail", "sms"):
        running.send(sent := event("bill", to=ana, bill=uuid4().hex))
        queued(running, "mail", "sms")
        update(running, ana, **new)
    wait_until(lambda: states(running, sent) == ["sent", "sent"])
    assert (received(running, ana), received(running, new)) == ((0, 0), (1, 1))
    sql = "SELECT address FROM deliveries WHERE event_id = %s ORDER BY channel"
    assert [row["address"] for row in running.query(sql, sent["id"])] == list(new.values())


def test_a_cleared_phone_gets_nothing_and_a_retry_goes_to_the_next(running):
    ana, new = person(phone=phone()), phone()
    with outage(running, "sms"):
        running.send(sent := event("text", to=ana))
        queued(running, "sms")
        update(running, ana, phone=None)
    [failure] = wait_until(lambda: failures(running, sent))
    assert failure["cause"] == "no_address"
    update(running, ana, phone=new)
    running.cli("failed", "retry", str(failure["id"]))
    wait_until(lambda: running.phones.to(new))
    assert running.phones.to(ana["phone"]) == []


def test_a_retry_from_the_failed_list_heeds_a_cancel(running):
    ana, bill = person(phone=phone()), uuid4().hex
    running.smtp.refuse("554 5.6.0 Message content rejected", to=ana["email"])
    running.send(sent := event("bill", to=ana, bill=bill))
    wait_until(lambda: states(running, sent) == ["failed", "sent"])
    [failure] = failures(running, sent)
    running.smtp.heal()
    running.send(event("paid", bill=bill))
    running.cli("failed", "retry", str(failure["id"]))
    wait_until(lambda: states(running, sent) == ["skipped", "sent"])
    assert running.smtp.mails_to(ana["email"]) == []


@pytest.mark.parametrize(
    ("trigger", "cancel", "reader"), [("bill", "paid", "notifier"), ("dun", "settled", "workflow")]
)
def test_a_cancel_that_is_unread_when_the_outage_ends_still_counts(
    running, trigger, cancel, reader
):
    ana, bill = person(phone=phone()), uuid4().hex
    paid = event(cancel, bill=bill)
    waiting = "SELECT count(*) FROM tasks WHERE reason LIKE 'checking that no unread%%'"
    with psycopg.connect(running.database_url) as obstacle:
        with outage(running, "mail", "sms"):
            running.send(sent := event(trigger, to=ana, bill=bill))
            queued(running, "mail", "sms")
            key = event_from_json(paid, datetime.now(UTC)).key
            obstacle.execute("INSERT INTO receipts (key, consumer) VALUES (%s, %s)", [key, reader])
            running.send(paid)
            running.query("UPDATE tasks SET due_at = now() WHERE lane IN ('mail', 'sms')")
        wait_until(lambda: running.scalar(waiting) == 2)
        obstacle.rollback()
    drained(running)
    assert received(running, ana) == (0, 0)
    assert why(running, sent).count(f"cancelled by {cancel}, event {paid['id']}") >= 2


def test_a_run_that_an_operator_cancels_takes_its_unsent_messages_with_it(running):
    ana = person(phone=phone())
    with outage(running, "mail", "sms"):
        running.send(sent := event("nag", to=ana))
        queued(running, "mail", "sms")
        [run] = runs_of(running, sent)
        running.cli("flow", "cancel", str(run["id"]))
        wait_until(lambda: runs_of(running, sent)[0]["status"] == "cancelled")
    drained(running)
    assert received(running, ana) == (0, 0)
    assert "its run was cancelled: by " in why(running, sent)


def test_a_flow_knows_a_person_by_their_id_and_heeds_a_choice_made_meanwhile(running):
    ana = person(phone=phone())
    update(running, ana, phone=ana["phone"], timezone="America/Cancun", locale="pt-BR")
    running.send(event("remind", id=ana["id"], at="2026-03-04T15:00Z"))
    [message] = wait_until(lambda: running.phones.to(ana["phone"]))
    assert "10:00" in repr(message)
    drained(running)
    with outage(running, "sms"):
        running.send(sent := event("remind", id=ana["id"], at="2026-03-04T15:00Z"))
        queued(running, "sms")
        update(running, ana, preferences=[{"channel": "sms", "enabled": False}])
    drained(running)
    assert len(running.phones.to(ana["phone"])) == 1
    assert "the recipient turned off sms" in why(running, sent)


@pytest.mark.parametrize("by_id", [True, False], ids=["by id", "by number"])
def test_a_message_on_the_topic_does_not_reach_someone_who_was_erased(running, by_id):
    ana = person(phone=phone())
    update(running, ana, phone=ana["phone"])
    before = {"as_of": datetime.now(UTC).isoformat(), "recipient_id": ana["id"] if by_id else None}
    command = order(ana["phone"], {"text": "Hola"}, channel="sms", **before)
    running.cli("recipient", "erase", ana["id"], "--yes")
    running.produce("whatsapp", json.dumps(command).encode())
    running.wait_consumed("whatsapp", "whatsapp")
    drained(running)
    assert running.phones.to(ana["phone"]) == []
    assert running.query("SELECT FROM conversations WHERE phone = %s", ana["phone"]) == []
    assert [note["why"] for note in traced(running, command)] == ["the recipient was erased"]


def test_an_erasure_stops_a_flows_message_that_waits_under_a_former_phone(running):
    ana = person(phone=phone())
    update(running, ana, phone=ana["phone"])
    with outage(running, "sms"):
        running.send(event("remind", id=ana["id"], at="2026-03-04T15:00Z"))
        queued(running, "sms")
        update(running, ana, phone=phone())
        running.cli("recipient", "erase", ana["id"], "--yes")
    drained(running)
    assert running.phones.to(ana["phone"]) == []


@pytest.mark.parametrize("stored", [False, True], ids=["erased now", "by the previous release"])
def test_a_message_about_someone_erased_still_goes_to_another(running, stored):
    lead, seller = person(phone=phone()), phone()
    update(running, lead, name="Ana", phone=lead["phone"])
    params = {"name": "Ana", "phone": lead["phone"], "company": "Acme"}
    command = order(seller, {"template": {"name": "lead", "language": "es_MX", "params": params}})
    with outage(running, "whatsapp"):
        running.produce("whatsapp", json.dumps(command).encode())
        queued(running, "whatsapp")
        if stored:
            nulled = json.dumps(params | {"name": None, "phone": None})
            change = "jsonb_set(payload::jsonb, '{content,template,params}', %s)::json"
            running.query(f"UPDATE tasks SET payload = {change} WHERE lane = 'whatsapp'", nulled)
        else:
            running.cli("recipient", "erase", lead["id"], "--yes")
            quoting = "SELECT count(*) FROM tasks WHERE lane = 'whatsapp' AND payload::text ~ 'Ana'"
            wait_until(lambda: not running.scalar(quoting))
    [message] = wait_until(lambda: running.phones.to(seller), 15)
    assert repr(message).count("[erased]") >= 2
    assert lead["phone"][1:] not in repr(message)


def audience_of(system, *people):
    name = uuid4().hex
    system.send(event("recado.audience.subscribed", audience=name, recipients=people))
    system.wait_consumed("notifier")
    return name


def cancel_fanout(system, sent):
    id_ = system.scalar("SELECT id FROM fanouts WHERE event_id = %s", sent["id"])
    assert " cancelled: " in system.cli("audience", "cancel", str(id_)).stdout


def test_cancelling_a_fan_out_reaches_a_released_delay_on_its_way_to_the_phone(running):
    ana = person(phone=phone())
    name = audience_of(running, ana)
    with outage(running, "outbox"):
        running.send(sent := event("news", a=name))
        queued(running, "outbox")
        cancel_fanout(running, sent)
    wait_until(lambda: states(running, sent) == ["skipped"])
    assert running.phones.to(ana["phone"]) == []


def test_cancelling_a_fan_out_takes_its_event_out_of_digests(running):
    ana = person()
    name = audience_of(running, ana)
    running.send(kept := event("tip", a=name), dropped := event("tip", a=name), partition=0)
    wait_until(lambda: running.scalar("SELECT count(*) FROM digest_entries") == 2)
    cancel_fanout(running, dropped)
    running.query("UPDATE tasks SET due_at = now() WHERE lane = 'timers'")
    wait_until(lambda: inbox(running, ana))
    assert "for 1 event," in why(running, kept)
    assert "its fan-out was cancelled" in why(running, dropped)
