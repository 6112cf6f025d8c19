"""Timing, fallbacks and outcomes with two notifiers, the whatsapp service and the api running."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count
from uuid import uuid4
from zoneinfo import ZoneInfo

import psycopg
import pytest

from recado.messages.events import event_from_json
from tests.api.callers import client, signed_in
from tests.support.conversations import order
from tests.support.phones import FakeProviders
from tests.support.shop import event, inbox, person, states, traced
from tests.support.waiting import wait_until

NUMBERS = count(5512340000)
MAIL = "mail: {subject: Hola, body: Hola}\n"
INBOX = "inbox: {title: Hola}\n"
CANCEL = 'cancel_on: {event: paid, match: {data.cart: "{{ data.cart }}"}}\n'
NOTIFICATIONS = {
    "comment": """
digest: {window: "1s", key: "{{ data.post }}"}
inbox:
  title: "{{ digest.count }}, the last {{ data.n }}"
  data: {events: "{{ digest.events }}"}
mail:
  subject: "{{ digest.count }} comentarios"
  body: "{% for each in digest.events %}({{ each.data.n }}){% endfor %}"
""",
    "slow": 'digest: 1h\ninbox: {title: "{{ digest.count }}"}\n',
    "alarm": "throttle: {limit: 3, per: 1h}\n" + INBOX,
    "cart": 'delay: "{{ data.wait }}"\n' + CANCEL + INBOX + MAIL,
    "news": 'delay: 200ms\ndigest: 2s\ninbox: {title: "{{ digest.count }}"}\n',
    "unread": INBOX + "mail: {subject: Hola, body: Hola, unless_read: 1h}\n",
    "code": """
outcomes: [delivered, failed, read]
whatsapp: {template: aviso}
sms: {text: "Código {{ data.otp }}", fallback_for: whatsapp}
locales: {pt: {sms: "Senha {{ data.otp }}"}}
""",
    "call": "sms: Hola\nmail: {subject: Hola, body: Hola, fallback_for: sms}\n",
    "receipt": "outcomes: [delivered, failed, read]\n" + INBOX + MAIL,
}


@pytest.fixture(scope="module")
def running(module_system, module_smtp):
    system, hour = module_system, datetime.now(ZoneInfo("Asia/Tokyo")).hour
    quiet = f"quiet_hours: {(hour - 1) % 24}:00-{(hour + 3) % 24}:00\n"
    texts = NOTIFICATIONS | {"night": f"{quiet}{INBOX}{MAIL}sms: Noche\n", "day": "sms: Día\n"}
    files = {
        f"notifications/{name}.yaml": f'event: {name}\nto: "{{{{ data.to }}}}"\n{text}'
        for name, text in texts.items()
    }
    with FakeProviders() as system.phones:
        system.smtp = module_smtp
        system.env |= system.phones.env | {"RECADO_SMTP_URL": module_smtp.url}
        system.migrate()
        system.apply(files)
        names = ("api", "notifier", "notifier", "whatsapp")
        api, *_ = services = [system.start(name, wait=False) for name in names]
        for service in services:
            service.wait_ready()
        system.phones.connect(api.url)
        wait_until(lambda: system.members("notifier") == 2)
        with client(api) as system.api:
            yield system


def with_phone(**details):
    return person(phone=f"+52{next(NUMBERS)}", **details)


def why(system, sent):
    return " ".join(system.cli("why", sent["id"]).stdout.split())


def noted(system, sent, what):
    return wait_until(lambda: [note for note in traced(system, sent) if note["what"] == what])


def waiting(system, sent):
    return system.query("SELECT * FROM tasks WHERE event_id = %s", sent["id"])


def let_time_pass(system, *events):
    sql = "UPDATE tasks SET due_at = now() WHERE event_id = ANY(%s) AND lease IS NULL"
    system.query(sql, [sent["id"] for sent in events])


def items(system, who):
    sql = "SELECT id FROM notifications WHERE recipient_id = %s ORDER BY created_at"
    return [row["id"] for row in system.query(sql, who["id"])]


def call(system, who, method, path):
    headers = signed_in(system, who["id"])
    system.api.request(method, f"/me/notifications/{path}", headers=headers).raise_for_status()


def outcomes(system, sent):
    wait_until(lambda: not system.scalar("SELECT count(*) FROM tasks WHERE lane = 'outbox'"))
    published = [json.loads(record.value()) for record in system.read("events")]
    ours = [e for e in published if e["data"].get("event", {}).get("id") == sent["id"]]
    assert "4821" not in str([e["data"]["reason"] for e in ours])
    return sorted((e["data"]["channel"], e["type"].removeprefix("notification.")) for e in ours)


def test_a_digest_is_one_message_for_each_channel_and_key(running):
    ana, at = person(), datetime.now(UTC) - timedelta(seconds=9)
    sent = [
        event("comment", to=ana, post=post, n=n) | {"time": (at + timedelta(seconds=n)).isoformat()}
        for post, n in [("a", 2), ("a", 3), ("a", 1), ("b", 4)]
    ]
    running.send(*sent, partition=0)
    wait_until(lambda: len(running.smtp.mails_to(ana["email"])) == 2)
    assert {item["title"] for item in inbox(running, ana)} == {"3, the last 3", "1, the last 4"}
    [mail] = [m for m in running.smtp.mails_to(ana["email"]) if m["Subject"] == "3 comentarios"]
    assert "(1)(2)(3)" in mail.text
    assert f"for 3 events, whose deliveries are under event {sent[1]['id']}" in why(
        running, sent[2]
    )
    assert running.query("SELECT FROM digest_entries WHERE recipient_id = %s", ana["id"]) == []


def test_each_event_is_in_one_digest_while_two_replicas_add_and_close(running):
    people, numbers = [{"id": uuid4().hex} for _ in range(3)], count()

    def three_windows_have_closed():
        for partition in range(3):
            running.send(
                event("comment", to=people, post="a", n=next(numbers)), partition=partition
            )
        return len(inbox(running, people[0])) >= 3

    wait_until(three_windows_have_closed)
    total = next(numbers)
    running.wait_consumed("notifier")
    wait_until(lambda: not running.scalar("SELECT count(*) FROM digest_entries"))
    for who in people:
        digests = inbox(running, who)
        assert sum(int(each["title"].partition(",")[0]) for each in digests) == total
        shown = [e["data"]["n"] for each in digests for e in each["events"]]
        assert len(shown) == len(set(shown))


def test_an_erasure_empties_a_digest_and_a_later_event_opens_another(running):
    ana = person()
    running.send(sent := event("slow", to=ana))
    [first] = noted(running, sent, "gathered")
    running.cli("recipient", "erase", ana["id"], "--yes")
    running.send(sent := event("slow", to=ana))
    [second] = noted(running, sent, "gathered")
    assert second["task"] != first["task"]
    let_time_pass(running, sent)
    assert [item["title"] for item in wait_until(lambda: inbox(running, ana))] == ["1"]


def test_a_throttle_holds_across_replicas(running):
    ana = person()
    sent = [event("alarm", to=ana) for _ in range(30)]
    for number, each in enumerate(sent):
        running.send(each, partition=number % 3)
    running.wait_consumed("notifier")
    assert len(inbox(running, ana)) == 3
    assert "throttled: the limit of 3 in 1 hour is reached until" in why(running, sent[-1])


def test_a_delay_holds_every_channel_and_may_lead_into_a_digest(running):
    ana, bia = person(), person()
    running.send(later := event("cart", to=bia, wait="1h", cart=1))
    running.send(event("cart", to=ana, wait="300ms", cart=2))
    running.send(event("news", to=ana), event("news", to=ana), partition=0)
    wait_until(lambda: len(inbox(running, ana)) == 2 and running.smtp.mails_to(ana["email"]))
    assert {item["title"] for item in inbox(running, ana)} == {"Hola", "2"}
    assert inbox(running, bia) == []
    assert "delayed: until 2" in why(running, later)


def test_a_delay_from_gos_zero_time_counts_from_the_events_arrival(running):
    ana = person()
    unset = event("cart", to=ana, wait="1h", cart=3) | {"time": "0001-01-01T00:00:00Z"}
    running.send(unset)
    running.wait_consumed("notifier")
    assert "delayed: until 2" in why(running, unset)
    assert inbox(running, ana) == []


@pytest.mark.parametrize("step", [1, -1], ids=["after", "before"])
def test_a_cancel_applies_whether_it_arrives_before_or_after_the_trigger(running, step):
    ana, cart, now = person(), uuid4().hex, {"time": datetime.now(UTC).isoformat()}
    sent, paid = event("cart", to=ana, wait="1h", cart=cart) | now, event("paid", cart=cart) | now
    for partition, each in enumerate([sent, paid][::step]):
        running.send(each, partition=partition)
        running.wait_consumed("notifier")
    [note] = noted(running, sent, "skipped")
    assert note["why"] == f"cancelled by paid, event {paid['id']}"
    assert waiting(running, sent) == inbox(running, ana) == []


def test_a_delay_does_not_fire_while_an_earlier_cancel_is_unread(running):
    ana, cart, now = person(), uuid4().hex, {"time": datetime.now(UTC).isoformat()}
    sent = event("cart", to=ana, wait="1s", cart=cart) | now
    with psycopg.connect(running.database_url) as obstacle:
        paid = event("paid", cart=cart) | now
        key = event_from_json(paid).key
        obstacle.execute("INSERT INTO receipts (key, consumer) VALUES (%s, 'notifier')", [key])
        running.send(sent, partition=0)
        noted(running, sent, "delayed")
        running.send(paid, partition=1)
        noted(running, sent, "waiting")
        due = waiting(running, sent)[0]["due_at"]
        wait_until(lambda: due + timedelta(seconds=1) < datetime.now(UTC))
        assert inbox(running, ana) == []
        obstacle.rollback()
    noted(running, sent, "skipped")
    assert inbox(running, ana) == []


def test_quiet_hours_hold_a_message_in_its_recipients_zone_and_no_other_behind_it(running):
    asleep, awake = with_phone(timezone="Asia/Tokyo"), with_phone(timezone="America/Sao_Paulo")
    running.send(sent := event("night", to=[asleep, awake]))
    wait_until(lambda: len(noted(running, sent, "waiting")) == 2)
    running.send(event("day", to=asleep))
    wait_until(lambda: running.phones.to(asleep["phone"]) and running.phones.to(awake["phone"]))
    wait_until(lambda: running.smtp.mails_to(awake["email"]))
    assert (len(inbox(running, asleep)), running.smtp.mails_to(asleep["email"])) == (1, [])
    held = [task for task in waiting(running, sent) if task["about"]["to"] == asleep["id"]]
    assert [task["expires_at"] - task["due_at"] > timedelta(hours=71.9) for task in held] == [
        True
    ] * 2
    assert "held for quiet hours until" in why(running, sent)


def test_the_whatsapp_service_holds_a_message_that_reaches_it_in_quiet_hours(running):
    hour, phone = datetime.now(UTC).hour, with_phone()["phone"]
    quiet = [f"{(hour - 1) % 24:02}:00", f"{(hour + 2) % 24:02}:00", "UTC"]
    command = order(phone, quiet_hours=quiet)
    running.produce("whatsapp", json.dumps(command).encode())
    sql = "SELECT reason FROM tasks WHERE id = %s"
    assert "held for quiet hours" in wait_until(lambda: running.scalar(sql, command["id"]))
    assert running.phones.to(phone) == []


def test_a_mail_goes_only_if_the_inbox_item_is_still_there_and_unread(running):
    reads, deletes, ignores = person(), person(), person()
    stranger = {"email": f"{uuid4().hex}@example.com"}
    running.send(sent := event("unread", to=[reads, deletes, ignores, stranger]))
    wait_until(lambda: running.smtp.mails_to(stranger["email"]))
    assert running.smtp.mails_to(ignores["email"]) == []
    call(running, reads, "POST", "mark-all-read")
    call(running, deletes, "DELETE", items(running, deletes)[0])
    let_time_pass(running, sent)
    wait_until(lambda: not waiting(running, sent))
    mailed = [len(running.smtp.mails_to(who["email"])) for who in (reads, deletes, ignores)]
    assert mailed == [0, 0, 1]
    assert "not needed: the inbox item was read" in why(running, sent)


@pytest.mark.parametrize("late", [False, True], ids=["at once", "by a status"])
def test_an_sms_goes_once_when_whatsapp_fails(running, late):
    ana = with_phone()
    running.phones.fail(131026, to=ana["phone"], late=late)
    running.send(sent := event("code", to=ana, otp="4821"))
    wait_until(lambda: states(running, sent) == ["delivered", "failed"])
    assert sum("Código 4821" in repr(each) for each in running.phones.to(ana["phone"])) == 1
    assert outcomes(running, sent) == [("sms", "delivered"), ("whatsapp", "failed")]


def test_a_mail_stands_in_for_a_message_to_someone_without_a_phone(running):
    guest = {"email": person()["email"]}
    running.send(sent := event("call", to=guest))
    wait_until(lambda: states(running, sent) == ["sent", "failed"])
    assert len(running.smtp.mails_to(guest["email"])) == 1


def test_a_delivered_whatsapp_message_drops_its_fallback_and_reports_each_outcome_once(running):
    ana = with_phone()
    running.send(sent := event("code", to=ana, otp="4821"))
    wait_until(lambda: states(running, sent) == ["skipped", "delivered"])
    assert waiting(running, sent) == []
    [message] = running.phones.to(ana["phone"])
    for status in ("read", "delivered", "read"):
        running.phones.report(message, status)
    running.wait_consumed("whatsapp", "whatsapp")
    assert outcomes(running, sent) == [("whatsapp", "delivered"), ("whatsapp", "read")]


@pytest.mark.parametrize("one", [True, False], ids=["mark-read", "mark-all-read"])
def test_mail_and_the_inbox_report_their_outcomes_once(running, one):
    ana, gone = person(), {"email": f"{uuid4().hex}@example.com"}
    running.smtp.refuse("550 5.1.1 No such user", to=gone["email"])
    running.send(sent := event("receipt", to=[ana, gone]))
    wait_until(lambda: states(running, sent) == ["skipped", "failed", "sent"])
    for _ in range(2):
        call(
            running, ana, "POST", f"{items(running, ana)[0]}/mark-read" if one else "mark-all-read"
        )
        assert outcomes(running, sent) == [
            ("inbox", "delivered"),
            ("inbox", "read"),
            ("mail", "delivered"),
            ("mail", "failed"),
        ]
