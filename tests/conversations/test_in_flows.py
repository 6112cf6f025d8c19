"""The crm example and a few more definitions, on the real services and the providers' stand-in."""

import json
import time
from types import SimpleNamespace

import httpx
import jwt
import pytest
from playwright.sync_api import expect

from recado.definitions import read_folder
from recado.messages.ids import derive
from recado_cli.commands.init import EXAMPLES
from tests.support.phones import FakeProviders
from tests.support.runs import run_when, runs_of
from tests.support.shop import event
from tests.support.smtp import FakeSmtp
from tests.support.system import System
from tests.support.waiting import wait_until

MORE = {
    "notifications/code.yaml": """
event: code.requested
to: "{{ data.user }}"
critical: true
sms: Seu código é {{ data.otp }}
""",
    "notifications/news.yaml": """
event: news.published
to: "{{ data.user }}"
whatsapp: {template: news, params: {n: "{{ data.n }}"}}
""",
    "flows/survey.yaml": """
trigger: {event: survey.due}
steps:
  score:
    ask: {to: "{{ trigger.data.phone }}", template: survey, timeout: "{{ trigger.data.within }}"}
    on_timeout: late
    next: end
  late:
    sms: {to: "{{ trigger.data.phone }}", text: Sem resposta}
""",
    "flows/spam.yaml": """
trigger: {event: spam.seen}
steps:
  stop: {conversation: {block: true, to: "{{ trigger.data.phone }}"}}
  tell: {subflow: {flow: farewell}}
""",
    "flows/collect.yaml": """
trigger: {event: bill.due}
steps:
  remind: {whatsapp: {to: "{{ trigger.data.phone }}", template: bill}}
  paid: {wait: {event: bill.paid, match: {data.phone: "{{ trigger.data.phone }}"}, timeout: 1h}}
""",
    "flows/half-broken.yaml": """
trigger: {event: half.broken}
steps:
  both:
    parallel:
      a: {call: {http: {connection: erp, path: /orders}}}
      b: {question: {ask: {to: "{{ trigger.data.phone }}", template: survey}}}
      c: {broken: {set: {x: "{{ trigger.data.missing }}"}}}
""",
    "notifications/echo.yaml": """
event: echo.heard
to: 9001
inbox: {title: Eco}
outcomes: [delivered]
""",
    "flows/by-outcome.yaml": """
trigger: {event: notification.delivered, if: trigger.subject == "echo"}
steps: {again: {notify: {name: echo}}}
""",
    "flows/by-status.yaml": """
trigger:
  event: [status.looped, whatsapp.message_status]
  if: trigger.data.phone == "+5511987659001"
steps: {again: {sms: {to: "{{ trigger.data.phone }}", text: Eco}}}
""",
    "flows/by-handover.yaml": """
trigger:
  event: [handover.looped, whatsapp.conversation_assigned]
  if: trigger.data.phone == "+5511987659002"
steps:
  open: {if: trigger.type == "handover.looped", sms: {to: "{{ trigger.data.phone }}", text: Oi}}
  again: {conversation: {assign: "{{ run.id }}", to: "{{ trigger.data.phone }}"}}
""",
    "flows/farewell.yaml": """
steps:
  bye: {sms: {to: "{{ trigger.data.phone }}", text: Adeus}}
""",
}


@pytest.fixture(scope="module")
def fake():
    with FakeProviders() as fake:
        yield fake


@pytest.fixture(scope="module")
def crm(servers, tmp_path_factory, fake):
    with FakeSmtp() as smtp, System(servers, tmp_path_factory.mktemp("crm"), fake.env) as system:
        system.env["RECADO_SMTP_URL"] = smtp.url
        system.migrate()
        jobs = {"jobs.py": (EXAMPLES / "crm/jobs.py").read_text()}
        system.apply({**read_folder(EXAMPLES / "crm"), **jobs, **MORE})
        names = ("api", "notifier", "workflow", "whatsapp", "scheduler")
        for service in [system.start(name, wait=False) for name in names]:
            service.wait_ready()
        fake.connect(system.services[0].url)
        yield system


@pytest.fixture(scope="module")
def admin(crm):
    url = f"{crm.services[0].url}/api/v1/admin/conversations"
    headers = {"authorization": f"Bearer {crm.env['RECADO_ADMIN_KEY']}"}
    with httpx.Client(base_url=url, headers=headers, timeout=30) as client:
        yield client


def happen(crm, event_type, **data):
    crm.send(sent := event(event_type, **data))
    return sent


def nth(fake, phone, number):
    return wait_until(lambda: fake.to(phone)[number - 1 :])[0]


def why_not(crm, message):
    """What the workflow service says of a customer's message that started nothing."""
    sql = "SELECT notes FROM trace WHERE event_id = %s AND service = 'workflow'"
    [note] = wait_until(lambda: crm.scalar(sql, message.id))
    assert note["what"] == "skipped"
    return note["why"]


def delivery(crm, sent, *states):
    sql = "SELECT * FROM deliveries WHERE event_id = %s AND state = ANY(%s)"
    return wait_until(lambda: crm.query(sql, sent["id"], list(states)))[0]


def test_a_lead_is_qualified_in_the_browser_and_handed_to_a_person(crm, fake, page):
    phone, thread = "+5511987650001", page.get_by_role("log")

    def write(text):
        page.get_by_role("textbox", name="Message").fill(text)
        page.keyboard.press("Enter")

    page.goto(f"{fake.chat_url}?{httpx.QueryParams(phone=phone, name='Beatriz')}")
    write("Oi")
    expect(thread).to_contain_text("Olá, Beatriz! Aqui é a Aurora")
    thread.get_by_role("button", name="Quero um orçamento").click()
    thread.get_by_text("Ver opções").click()
    thread.get_by_role("button", name="Comércio").click()
    expect(thread).to_contain_text("Quanto você paga")
    write("Uns R$ 900")
    expect(thread).to_contain_text("Uma pessoa da nossa equipe")
    assert why_not(crm, fake.reply(phone, "Tem alguém aí?")) == "the conversation is assigned"
    crm.cli("conversation", "send", "(11) 98765-0001", "Oi, aqui é o Rafael.")
    expect(thread).to_contain_text("aqui é o Rafael")
    page.screenshot(path=crm.dir / "chat.png")
    assert len(fake.to(phone)) == 5
    lead = wait_until(lambda: crm.scalar("SELECT body FROM events WHERE type = 'lead.qualified'"))
    assert (lead["data"]["property"], lead["data"]["bill"]) == ("Comércio", "Uns R$ 900")
    shown = crm.cli("conversation", "show", phone).stdout
    assert "assigned to vendas" in shown
    assert shown.index("Uns R$ 900") < shown.index("aqui é o Rafael")


def test_an_earlier_message_is_no_answer_and_an_answer_starts_no_greeting(crm, fake):
    phone = "+5511987650002"
    first = fake.reply(phone, "Oi", at=time.time() - 10)
    greeting = nth(fake, phone, 1)
    second = fake.reply(phone, "Tudo bem?", at=time.time() - 5)
    assert "has its key" in why_not(crm, second)
    answer = fake.reply(phone, button="support", reply_to=greeting.id)
    assert "it answered a question" in why_not(crm, answer)
    run_when(crm, {"id": first.id}, "completed")
    assert [message.text[:8] for message in fake.to(phone)] == ["Olá, Ana", "Obrigado"]


def test_assignment_stops_a_run_and_release_lets_the_greeting_start_again(crm, fake, admin):
    phone = "+5511987650003"
    hello = fake.reply(phone, "Oi")
    nth(fake, phone, 1)
    taken = admin.post(f"/{phone}/assign", json={"assignee": "rafael"}).json()["data"]
    assert run_when(crm, {"id": hello.id}, "cancelled")["reason"] == "the conversation was assigned"
    assert not crm.query("SELECT 1 FROM questions WHERE conversation_id = %s", taken["id"])
    listed = admin.get(str(admin.base_url).rstrip("/"), params={"assignee": "rafael"})
    assert [each["id"] for each in listed.json()["data"]] == [taken["id"]]
    assert admin.post(f"/{taken['id']}/release").json()["data"]["status"] == "open"
    fake.reply(phone, "Oi de novo")
    assert nth(fake, phone, 2).text.startswith("Olá")
    sql = "SELECT action FROM audit WHERE detail ->> 'conversation' = %s ORDER BY at"
    actions = [row["action"] for row in crm.query(sql, taken["id"])]
    assert actions == ["conversation.assign", "conversation.release"]


def test_a_step_that_blocks_stops_other_runs_while_its_own_subflow_finishes(crm, fake):
    phone = "+5511987650004"
    survey = happen(crm, "survey.due", phone=phone, within="1h")
    nth(fake, phone, 1)
    spam = happen(crm, "spam.seen", phone=phone)
    run_when(crm, survey, "cancelled")
    run_when(crm, spam, "completed", "spam")
    assert fake.to(phone)[-1].text == "Adeus"
    stranger = happen(crm, "spam.seen", phone="+5511987659999")
    assert "has no conversation" in run_when(crm, stranger, "failed")["reason"]


def test_an_unanswered_question_takes_its_timeout(crm, fake):
    run_when(crm, happen(crm, "survey.due", phone="11 98765-0005", within="1s"), "completed")
    assert [message.channel for message in fake.to("+5511987650005")] == ["whatsapp", "sms"]


def test_a_run_whose_message_failed_sends_it_when_retried(crm, fake):
    phone = "+5511987650006"
    fake.fail(132001, to=phone)
    failed = run_when(crm, happen(crm, "survey.due", phone=phone, within="1h"), "failed")
    crm.cli("flow", "retry", failed["id"])
    assert nth(fake, phone, 1).content.template.name == "survey"


def test_a_code_goes_by_sms_in_the_recipients_country_and_is_masked(crm, fake, admin):
    user = {"id": 7, "phone": "55 1234 0007", "country": "MX"}
    sent = happen(crm, "code.requested", user=user, otp="481516")
    assert nth(fake, "+525512340007", 1).text == "Seu código é 481516"
    assert delivery(crm, sent, "sent", "delivered")["provider_id"]
    [message] = admin.get("/+525512340007/messages").json()["data"]
    assert message["content"]["text"] == "Seu código é [masked]"
    assert "rendered: handed to the whatsapp service" in crm.cli("why", sent["id"]).stdout


def test_a_code_that_was_refused_is_masked_in_the_failed_list(crm, fake):
    fake.fail(21211, to="+5511987650010")
    sent = happen(crm, "code.requested", user={"phone": "+5511987650010"}, otp="234299")
    shown = crm.cli("failed", "show", str(delivery(crm, sent, "failed")["id"]), "--json").stdout
    assert "[masked]" in shown
    assert "234299" not in shown


def test_notifications_wait_for_a_number_and_reach_one_person_in_order(crm, fake):
    early = happen(crm, "news.published", user=8, n=0)
    wait_until(lambda: "no phone number" in (delivery(crm, early, "pending")["reason"] or ""))
    user = {"id": 8, "phone": "(11) 98765-0008"}
    for n in range(1, 4):
        delivery(crm, happen(crm, "news.published", user=user, n=n), "pending", "sent", "delivered")
    nth(fake, "+5511987650008", 4)
    sent = [message.content.template for message in fake.to("+5511987650008")]
    assert [(use.language, use.params["n"]) for use in sent] == [("pt_BR", n) for n in "0123"]


def test_a_channel_turned_off_while_its_message_waits_is_skipped(crm):
    sent = happen(crm, "news.published", user=9, n=0)
    delivery(crm, sent, "pending")
    token = jwt.encode({"sub": "9", "exp": time.time() + 600}, crm.env["RECADO_JWT_SECRET"])
    httpx.put(
        f"{crm.services[0].url}/api/v1/me/preferences",
        json={"preferences": [{"channel": "whatsapp", "enabled": False}]},
        headers={"authorization": f"Bearer {token}"},
    ).raise_for_status()
    assert delivery(crm, sent, "skipped")["reason"] == "the recipient turned off whatsapp"


def test_the_payment_reminder_goes_as_the_template_that_preview_shows(crm, fake):
    folder = EXAMPLES / "crm"
    data = json.loads((folder / "samples/payment-reminder.json").read_bytes())["data"]
    crm.send(event("recado.notify", data=data) | {"subject": "payment-reminder"})
    shown = crm.cli("preview", "payment-reminder", "--dir", folder, "--out", crm.dir, "--json")
    template = nth(fake, "+5511987654321", 1).content.template.model_dump(exclude_defaults=True)
    assert template | {"category": "utility"} == json.loads(shown.stdout)[0]["whatsapp"]["template"]
    assert template["params"] == ["Beatriz", "1042"]


def test_a_bad_number_fails_its_delivery_with_advice(crm):
    sent = happen(crm, "news.published", user={"phone": "123"}, n=1)
    assert "country code" in delivery(crm, sent, "failed")["reason"]


def test_an_operators_message_is_checked_sent_once_and_listed_in_pages(crm, fake, admin):
    phone = "+5511987650009"
    assert admin.get(f"/{phone}").status_code == 404
    assert admin.get("/nobody").status_code == 422
    too_long = admin.post(f"/{phone}/messages", json={"text": "a" * 5000})
    assert "over the limit of 4,096" in too_long.json()["message"]
    for text in ("um", "um", "dois"):
        body = {"text": text, "channel": "sms", "key": text}
        assert admin.post(f"/{phone}/messages", json=body).status_code == 202
    nth(fake, phone, 2)
    assert [message.text for message in fake.to(phone)] == ["um", "dois"]
    one = admin.get(f"/{phone}/messages", params={"per_page": 1}).json()
    rest = admin.get(f"/{phone}/messages", params={"cursor": one["meta"]["next_cursor"]}).json()
    assert sorted(m["content"]["text"] for m in one["data"] + rest["data"]) == ["dois", "um"]
    crm.cli("conversation", "block", phone)
    assert "blocked" in admin.post(f"/{phone}/messages", json={"text": "Oi"}).json()["message"]
    blocked = json.loads(crm.cli("conversation", "list", "--status", "blocked", "--json").stdout)
    assert phone in [each["phone"] for each in blocked["conversations"]]


def test_an_orders_run_that_sent_a_reminder_outlives_a_handover(crm, fake, admin):
    due = happen(crm, "bill.due", phone=(phone := "+5511987650011"))
    nth(fake, phone, 1)
    admin.post(f"/{phone}/assign", json={"assignee": "rafael"}).raise_for_status()
    happen(crm, "bill.paid", phone=phone)
    run_when(crm, due, "completed")


def test_cancelling_a_failed_run_withdraws_its_call_and_its_question(crm, fake):
    run = run_when(crm, happen(crm, "half.broken", phone=(phone := "+5511987650012")), "failed")
    nth(fake, phone, 1)
    pending = """
        SELECT (SELECT count(*) FROM tasks WHERE lane = 'http:erp' AND about ->> 'run' = %s)
             + (SELECT count(*) FROM questions WHERE run_id = %s)
    """
    assert crm.scalar(pending, run["id"], run["id"]) == 2
    crm.cli("flow", "cancel", run["id"])
    run_when(crm, {"id": run["event_id"]}, "cancelled")
    assert crm.scalar(pending, run["id"], run["id"]) == 0


def test_a_message_from_just_before_a_handover_starts_no_run_after_it(crm, fake, admin):
    fake.reply(phone := "+5511987650013", "Oi")
    nth(fake, phone, 1)
    taken = admin.post(f"/{phone}/assign", json={"assignee": "rafael"}).json()["data"]
    late = event("whatsapp.message_received", conversation={"id": taken["id"]}, text="Oi")
    crm.send(late | {"recadoconversation": taken["id"]})
    assert "assigned or blocked" in why_not(crm, SimpleNamespace(id=late["id"]))
    assert not runs_of(crm, late)


def test_a_run_that_fails_before_its_first_step_is_listed_without_one(crm):
    run = run_when(crm, happen(crm, "order.created"), "failed")
    about = crm.scalar("SELECT about FROM failures WHERE id = %s", run["id"])
    assert about == {"flow": "order-payment", "run": run["id"]}


@pytest.mark.parametrize(
    ("event_type", "phone"),
    [
        ("echo.heard", None),
        ("status.looped", "+5511987659001"),
        ("handover.looped", "+5511987659002"),
    ],
)
def test_a_loop_through_outcomes_statuses_or_handovers_counts_towards_its_first_event(
    crm, event_type, phone
):
    sent = event(event_type, phone=phone)
    nearly_all = "INSERT INTO run_counts (origin, runs) VALUES (%s, 9997)"
    crm.query(nearly_all, derive(sent["source"], sent["id"]))
    crm.send(sent)
    listed = "SELECT cause FROM failures WHERE event_id = %s"
    assert wait_until(lambda: crm.query(listed, sent["id"])) == [{"cause": "too_many_runs"}]
