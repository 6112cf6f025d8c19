"""Taps, opt-outs, reactions and hand-overs on the real services, through both providers."""

import pytest
from playwright.sync_api import expect

from recado_cli.dev.sandbox.webhooks import Webhook
from tests.support.conversations import PROJECT, TEMPLATE, Desk
from tests.support.phones import FakeProviders
from tests.support.runs import run_when, runs_of
from tests.support.shop import event
from tests.support.waiting import wait_until

SID = "HX" + "0" * 32
FLOWS = {
    "flows/greet.yaml": """
trigger: {event: whatsapp.message_received}
steps: {hi: {set: {greeted: true}}}
""",
    "flows/remind.yaml": """
trigger: {event: due}
steps:
  q:
    ask:
      to: "{{ trigger.data.phone }}"
      template: "{{ trigger.data.template }}"
      buttons: [{id: confirm, title: Confirmar}, {id: leave, title: Baja}]
  say: {emit: {type: chose, data: {id: "{{ steps.q.button_id }}", by: "{{ trigger.id }}"}}}
""",
}


@pytest.fixture(scope="module")
def running(module_system):
    with FakeProviders() as fake:
        module_system.env |= fake.env
        module_system.migrate()
        module_system.apply(PROJECT | FLOWS)
        started = [module_system.start(name, wait=False) for name in ("api", "workflow")]
        for service in started:
            service.wait_ready()
        fake.connect(started[0].url)
        yield Desk(module_system, fake)


def through(desk, provider):
    desk.fake.sandbox.whatsapp_provider = provider
    service = desk.system.start("whatsapp", RECADO_WHATSAPP_PROVIDER=provider)
    yield desk
    service.stop()


def remind(desk, phone, template="cita"):
    desk.system.send(due := event("due", phone=phone, template=template))
    return due


def asked(desk, phone):
    question = wait_until(lambda: desk.fake.to(phone))[0]
    desk.message(question.message_id, "delivered")
    return question


def chosen(desk, due):
    own = wait_until(lambda: [e for e in desk.events() if e["data"].get("by") == due["id"]])
    return own[0]["data"]["id"]


class TestThroughMeta:
    @pytest.fixture(scope="class")
    @classmethod
    def desk(cls, running):
        yield from through(running, "meta")

    def test_a_templates_button_is_shown_and_its_tap_gives_the_id(self, desk, page):
        due = remind(desk, phone := desk.phone())
        asked(desk, phone)
        assert "q waits for a reply until 20" in desk.system.cli("why", due["id"]).stdout
        page.goto(f"{desk.fake.chat_url}?phone={phone[1:]}")
        page.get_by_role("log").get_by_role("button", name="confirm").click()
        assert chosen(desk, due) == "confirm"
        page.get_by_role("button", name="React").first.click()
        expect(page.get_by_role("log")).to_contain_text("reaction")
        page.get_by_label("Stop marketing").check()
        sql = "SELECT channel FROM suppressions WHERE address = %s"
        assert wait_until(lambda: desk.system.scalar(sql, phone)) == "whatsapp_marketing"
        page.screenshot(path=desk.system.dir / "chat.png")

    def test_a_template_that_refuses_payloads_goes_without_and_its_title_counts(self, desk):
        desk.fake.fail(132018, to=(phone := desk.phone()))
        due = remind(desk, phone)
        desk.fake.reply(phone, button="Confirmar", reply_to=asked(desk, phone).id)
        assert chosen(desk, due) == "confirm"

    def test_an_agent_can_read_what_the_customer_wrote(self, desk):
        said = "Pin: Rua das Flores. O cupom https://loja.example.com/?code=NATAL10 falhou"
        desk.reply(phone := desk.phone(), said)
        assert said in desk.system.cli("conversation", "show", phone, "--json").stdout

    def test_a_typed_choice_is_no_opt_out(self, desk):
        due = remind(desk, phone := desk.phone())
        asked(desk, phone)
        desk.fake.reply(phone, "baja")
        assert chosen(desk, due) == "leave"
        desk.message(desk.send(phone), "delivered")

    @pytest.mark.parametrize(
        ("kind", "text"), [("reaction", "👍"), ("reaction", None), ("edit", "Oi"), ("revoke", None)]
    )
    def test_a_reaction_an_edit_or_a_deletion_starts_no_greeting(self, desk, kind, text):
        heard = desk.reply(desk.phone(), text, type=kind, reply_to="wamid.earlier")
        assert (heard["data"]["text"], heard["data"]["reply_to"]) == (text, "wamid.earlier")
        sql = "SELECT notes FROM trace WHERE event_id = %s AND service = 'workflow'"
        [note] = wait_until(lambda: desk.system.scalar(sql, heard["id"]))
        assert (kind in note["why"], runs_of(desk.system, heard)) == (True, [])

    def test_an_ask_fails_while_assigned_and_goes_once_that_has_lapsed(self, desk):
        quiet, busy, system = desk.phone(), desk.phone(), desk.system
        for phone in (quiet, busy):
            desk.reply(phone, "Hola")
            system.cli("conversation", "assign", phone, "luis")
        failed = run_when(system, remind(desk, quiet), "failed")
        assert "assigned to luis" in failed["reason"]
        age = "UPDATE conversations SET attended_at = attended_at - interval '4 days'"
        system.query(age)
        desk.message(desk.send(busy, {"text": "Sigo aquí"}, origin="operator"), "delivered")
        desk.message(desk.send(quiet), "delivered")
        system.query(age)
        assigned = "SELECT array_agg(phone) FROM conversations WHERE status = 'assigned'"
        wait_until(lambda: system.scalar(assigned) == [busy])
        system.cli("flow", "retry", failed["id"])
        wait_until(lambda: len(desk.fake.to(quiet)) == 2)

    def test_stopping_marketing_lets_replies_go_but_not_the_template_behind_them(self, desk):
        desk.fake.marketing(phone := desk.phone(), wanted=False)
        desk.reply(phone, "Hola")
        both = {"text": "Hola", "template": TEMPLATE}
        desk.message(desk.send(phone, both), "delivered")
        desk.message(
            desk.send(phone, {"template": TEMPLATE | {"category": "utility"}}), "delivered"
        )
        utility = ("--template", "aviso", "--category", "utility")
        desk.system.cli("conversation", "send", phone, *utility)
        desk.message(wait_until(lambda: desk.fake.to(phone)[2:])[0].message_id, "delivered")
        for late in (False, True):
            desk.fake.fail(131047, to=phone, late=late)
            assert "marketing" in desk.message(desk.send(phone, both), "skipped")["reason"]
        assert "whatsapp_marketing" in desk.system.cli("suppression", "lift", phone).stdout
        desk.message(desk.send(phone), "delivered")

    def test_a_stored_opt_out_of_the_whole_channel_holds_when_marketing_resumes(self, desk):
        sql = "INSERT INTO suppressions VALUES ('whatsapp', %s, %s, now() - interval '1 day')"
        desk.system.query(sql, phone := desk.phone(), "by Meta's own control")
        desk.fake.marketing(phone, wanted=True)
        desk.catch_up()
        desk.message(desk.send(phone, {"template": TEMPLATE | {"category": "utility"}}), "skipped")


class TestThroughTwilio:
    @pytest.fixture(scope="class")
    @classmethod
    def desk(cls, running):
        yield from through(running, "twilio")

    def test_a_tap_on_a_template_gives_the_id_of_the_choice_with_its_title(self, desk):
        due = remind(desk, phone := desk.phone(), SID)
        tap = desk.reply(phone, "Confirmar", button="btn_1", reply_to=asked(desk, phone).id)
        assert (tap["data"]["button_id"], chosen(desk, due)) == ("confirm", "confirm")

    def test_a_documents_text_goes_apart_and_each_part_goes_once(self, desk):
        desk.reply(phone := desk.phone(), "Hola")
        file = {"kind": "document", "link": "https://example.com/nota.pdf"}
        desk.fake.drop_replies(to=phone)
        desk.fake.fail(20503, to=phone)
        desk.send(phone, {"text": "¿Está bien?", "media": file}, backoff=[0.05])
        text, document = wait_until(lambda: len(got := desk.fake.to(phone)) > 1 and got)
        desk.message(document.message_id, "delivered")
        assert (text.text, document.content.media.link) == ("¿Está bien?", file["link"])
        assert len(desk.fake.to(phone)) == 2

    def test_twilios_own_opt_out_counts_whatever_the_word(self, desk):
        phone, hola = desk.phone(), {"text": "Hola"}
        for said, kind, state in (("Chega", "STOP", "skipped"), ("Quero", "START", "delivered")):
            form = {"MessageSid": f"SM{kind}", "From": phone, "Body": said, "OptOutType": kind}
            url = f"{desk.fake.env['RECADO_PUBLIC_URL']}/webhooks/twilio"
            desk.fake.sandbox.post(Webhook("twilio", form, url))
            desk.catch_up()
            desk.message(desk.send(phone, hola, channel="sms"), state)
