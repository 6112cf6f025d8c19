"""Unsubscribing, suppressions and languages, from event to mailbox and back."""

import json
from base64 import b64encode

import pytest
from playwright.sync_api import expect

from tests.api.callers import bearer, client, signed_in
from tests.support import shop as shops
from tests.support.phones import FakeProviders
from tests.support.shop import event, failures, inbox, order, person, settle, states
from tests.support.waiting import wait_until
from tests.support.web import web

CATEGORIES = """
categories:
  orders: {label: {es: Pedidos <b>, pt: Meus pedidos, en: Orders}}
  offers: {label: {es: Ofertas y novedades, pt: Ofertas, en: Offers}, opt_in: true}
"""
TRANSLATED = """category: orders
locales:
  pt: {inbox: {title: Compra}, mail: {subject: Compra, body: Obrigado}}
"""
INVOICE = """
event: invoice.issued
to: "{{ data.to }}"
mail:
  subject: Factura
  body: Va adjunta.
  reply_to: "{{ data.seller }} <ventas@example.com>"
  attachments: "{{ data.file }}"
"""
SHIPPED = """
event: order.shipped
to: "{{ data.to }}"
category: orders
sms: Va en camino
locales: {pt: {sms: Está a caminho}}
"""
PROJECT = shops.PROJECT | {
    "recado.yaml": shops.PROJECT["recado.yaml"] + CATEGORIES,
    "notifications/order.yaml": shops.ORDER + TRANSLATED,
    "notifications/offer.yaml": shops.PROJECT["notifications/offer.yaml"] + "category: offers\n",
    "notifications/invoice.yaml": INVOICE,
    "notifications/sent.yaml": SHIPPED,
}
ONE_CLICK = {"List-Unsubscribe": "One-Click"}


@pytest.fixture(scope="module")
def store(module_system, module_smtp):
    shops.set_up(module_system, module_smtp)
    module_system.apply(PROJECT)
    module_system.smtp, module_system.api = module_smtp, module_system.start("api")
    module_system.start("notifier", RECADO_PUBLIC_URL=module_system.api.url)
    return module_system


def deliver(store, sent):
    store.send(sent)
    settle(store)
    return sent


def link(store, who):
    deliver(store, order(who))
    return store.smtp.mails_to(who["email"])[-1]["List-Unsubscribe"].strip("<>")


def reset(who):
    return event("password.forgotten", to=who, reset_url="https://example.com/r")


def test_a_post_unsubscribes_from_the_category_by_mail_and_a_get_does_not(store):
    url = link(store, ana := person())
    [mail] = store.smtp.mails_to(ana["email"])
    assert mail["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert f'href="{url}"' in mail.html
    shown = web.get(url)
    assert "Pedidos &lt;b&gt;" in shown.text
    assert shown.headers["referrer-policy"] == "no-referrer"
    assert "default-src 'none'" in shown.headers["content-security-policy"]
    assert states(store, deliver(store, order(ana))) == ["sent"]

    assert web.post(url, files={"List-Unsubscribe": (None, "One-Click")}).status_code == 200
    sent = deliver(store, order(ana))
    assert (states(store, sent), len(inbox(store, ana))) == (["skipped"], 3)
    assert "turned off mail for the category orders" in store.cli("why", sent["id"]).stdout
    assert states(store, deliver(store, reset(ana))) == ["sent"]
    assert store.smtp.mails_to(ana["email"])[-1]["List-Unsubscribe"] is None


def test_a_footer_is_in_the_language_of_its_mail(store):
    bia = person(locale="pt-BR")
    deliver(store, order(bia))
    deliver(store, event("invoice.issued", to=bia, seller="Ana", file=None))

    translated, untranslated = store.smtp.mails_to(bia["email"])
    assert "Cancelar inscrição" in translated.html
    assert "Darme de baja" in untranslated.html


def test_an_address_without_an_id_unsubscribes_even_while_its_mail_waits(store):
    guest = {"email": person()["email"]}
    url = link(store, guest)
    fault = store.smtp.refuse("421 Closing", to=guest["email"])
    store.send(waiting := order(guest))
    wait_until(lambda: fault.hits)
    assert web.post(url, data=ONE_CLICK).status_code == 200
    wait_until(lambda: states(store, waiting) == ["skipped", "skipped"])
    fault.release()
    assert (
        states(store, deliver(store, order({"email": guest["email"].upper()}))) == ["skipped"] * 2
    )


def test_a_guest_who_signs_up_stays_unsubscribed_until_they_choose_otherwise(store):
    ana = person()
    web.post(link(store, {"email": ana["email"]}), data=ONE_CLICK).raise_for_status()
    assert states(store, deliver(store, order(ana))) == ["skipped"]
    with client(store.api, headers=signed_in(store, ana["id"])) as api:
        choice = {"category": "orders", "channel": "mail", "enabled": True}
        assert api.patch("/me/preferences", json={"preferences": [choice]}).is_success
    assert states(store, deliver(store, order(ana))) == ["sent"]


def test_a_token_opens_nothing_else_and_a_broken_one_nothing(store):
    url = link(store, person())
    with client(store.api, headers=bearer(url.rpartition("/")[2])) as api:
        assert api.get("/me/notifications").status_code == 401
    refused = web.post(url[:-2], data=ONE_CLICK, headers={"accept-language": "pt-BR,en;q=0.5"})
    assert (refused.status_code, "não funciona" in refused.text) == (404, True)


def test_the_hosted_page_saves_what_was_switched(store, page):
    page.goto(link(store, bia := person(locale="pt-BR")))
    assert store.smtp.mails_to(bia["email"])[0]["Subject"] == inbox(store, bia)[0]["title"]
    assert inbox(store, bia)[0]["title"] == "Compra"
    page.get_by_role("link", name="Gerenciar").click()
    expect(page.locator("main")).to_have_css("border-radius", "12px")
    page.get_by_role("group", name="Meus pedidos").get_by_label("No app").uncheck()
    page.get_by_role("group", name="Ofertas").get_by_label("No app").check()
    page.get_by_role("button", name="Salvar").click()
    expect(page.get_by_role("status")).to_be_visible()
    page.get_by_role("button", name="Cancelar todos").click()
    expect(page.get_by_label("E-mail")).not_to_be_checked()
    with client(store.api, headers=signed_in(store, bia["id"])) as api:
        data = api.get("/me/preferences?locale=en").json()["data"]
        assert api.put("/me/preferences", json={"preferences": data["preferences"]}).is_success
    assert {each["label"]: each["channels"] for each in data["categories"]} == {
        "Orders": {"inbox": False, "mail": False, "sms": True},
        "Offers": {"inbox": True},
    }


def test_a_mailbox_that_is_gone_is_suppressed_until_it_is_lifted(store):
    gone, full = person(), person()
    fault = store.smtp.refuse("550 5.1.1 No such user", to=gone["email"])
    store.smtp.refuse("552 5.2.2 Mailbox full", to=full["email"])
    deliver(store, order([gone, full]))
    fault.release()
    [entry] = json.loads(store.cli("suppression", "list", "--json").stdout)["suppressions"]
    assert (entry["address"], entry["channel"]) == (gone["email"], "mail")
    failed = store.scalar("SELECT id::text FROM failures WHERE about ->> 'to' = %s", gone["id"])
    assert "opted out since" in store.cli("failed", "show", failed).stdout
    skipped = deliver(store, order(gone["id"]))
    assert "the address is suppressed" in store.cli("why", skipped["id"]).stdout
    assert states(store, deliver(store, reset(gone))) == ["sent"]
    store.cli("suppression", "lift", gone["email"].upper())
    assert states(store, deliver(store, order(gone))) == ["sent"]


def test_an_operator_suppresses_and_lifts_a_number_on_the_record(store):
    with client(store.api, headers=bearer(store.env["RECADO_ADMIN_KEY"])) as api:
        path, number = "/admin/suppressions", {"address": "+52 1 55 1234 5678"}
        assert api.post(path, json={**number, "reason": "Pidió por teléfono"}).is_success
        assert api.post(f"{path}/lift", json={**number, "channel": "sms"}).is_success
        assert api.post(f"{path}/lift", json={**number, "channel": "sms"}).status_code == 404
        assert api.post(path, json={"address": "ana"}).status_code == 422
        [left] = api.get(path, params={"search": "12345678"}).json()["data"]
    assert (left["channel"], left["address"]) == ("whatsapp", "+525512345678")
    audited = store.query("SELECT action FROM audit WHERE actor = 'admin key' ORDER BY at")
    assert [row["action"] for row in audited] == ["suppression.add", "suppression.lift"]


def test_a_mail_carries_its_attachment_and_bad_base64_fails_briefly(store):
    content = bytes(range(256)) * 2500
    file = {"filename": "Fatura nº 7.pdf", "content": b64encode(content).decode()}
    data = {"to": (ana := person()), "seller": "Luis <otro@example.com>,\nBcc: x"}
    deliver(store, event("invoice.issued", **data, file=file))
    [mail] = store.smtp.mails_to(ana["email"])
    assert [each.addr_spec for each in mail["Reply-To"].addresses] == ["ventas@example.com"]
    [part] = mail.iter_attachments()
    assert (part.get_filename(), part.get_content()) == (file["filename"], content)

    file["content"] += "*"
    [failure] = failures(store, deliver(store, event("invoice.issued", **data, file=file)))
    shown = store.cli("failed", "show", str(failure["id"])).stdout
    assert "attachment 1: its `content` is not base64" in shown
    assert len(shown) < 4000


def test_an_sms_that_was_already_handed_over_still_obeys_a_new_choice(store):
    ana, bia = person(phone="+525587654321"), person(phone="+5511987654321", locale="pt-BR")
    sent = deliver(store, event("order.shipped", to=[ana, bia]))
    with client(store.api, headers=signed_in(store, ana["id"])) as api:
        choice = {"category": "orders", "channel": "sms", "enabled": False}
        assert api.patch("/me/preferences", json={"preferences": [choice]}).is_success
    with FakeProviders("twilio") as fake:
        service = store.start("whatsapp", **fake.env)
        wait_until(lambda: states(store, sent) == ["sent", "skipped"])
        service.stop()
        assert [message.text for message in fake.messages] == ["Está a caminho"]
