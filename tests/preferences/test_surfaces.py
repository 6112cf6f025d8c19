"""Switches on the hosted pages, in the API and in events, and what is then sent."""

import random
import re
from contextlib import suppress

import httpx
import pytest
from playwright.sync_api import expect

from recado.rules.links import Grant, Tokens
from recado_cli.dev.ports import LOOPBACK, free_port
from tests.api.callers import bearer, client, signed_in
from tests.support import shop as shops
from tests.support.shop import event, failures, person, settle
from tests.support.waiting import wait_until
from tests.support.web import web

MAIL = 'event: news\nto: "{{ data.to }}"\nmail: {subject: %s, body: Hola}\n'
KEYS = {
    "paid": "category: orders",
    "tips": "category: orders\nopt_in: true\nlabel: Consejos",
    "sale": "category: offers",
    "survey": "opt_in: true",
    "welcome": "",
    "reset": "critical: true",
}
PROJECT = {
    "recado.yaml": shops.PROJECT["recado.yaml"]
    + "categories: {orders: {label: Pedidos}, offers: {label: Ofertas, opt_in: true}}",
    **{f"notifications/{name}.yaml": MAIL % name + keys for name, keys in KEYS.items()},
}
SWITCH_OF = {
    "paid": "category:orders",
    "tips": "tips",
    "sale": "category:offers",
    "survey": "survey",
    "welcome": "*",
}
AT_FIRST = {"paid", "welcome", "reset"}


@pytest.fixture(scope="module")
def store(module_system, module_smtp):
    module_system.env["RECADO_SMTP_URL"] = module_smtp.url
    module_system.migrate()
    module_system.apply(PROJECT)
    module_system.smtp, module_system.api = module_smtp, module_system.start("api")
    module_system.start("notifier", RECADO_PUBLIC_URL=module_system.api.url)
    return module_system


def received(store, who):
    earlier = len(store.smtp.mails_to(who["email"]))
    store.send(event("news", to=who))
    settle(store)
    return {mail["Subject"] for mail in store.smtp.mails_to(who["email"])[earlier:]}


def links(store, who):
    """Those of a mail about orders: to unsubscribe, and to the preferences."""
    received(store, who)
    mail = [each for each in store.smtp.mails_to(who["email"]) if each["Subject"] == "paid"][-1]
    url = mail["List-Unsubscribe"].strip("<>")
    return url, url.replace("/unsubscribe/", "/preferences/")


def hosted_switches(url):
    html = web.get(url).text
    boxes = re.findall(r'name="on" value="mail (.*?)"( checked)?', html)
    return {"*": 'name="resume"' not in html} | {scope: bool(on) for scope, on in boxes}


def flip_hosted(url, scope, on):
    if scope == "*":
        form = {"resume": "mail"} if on else {"no_mail": "1"}
    else:
        form = {"on" if on else "was": f"mail {scope}"}
    assert web.post(url, data=form).status_code == 303


def choice(scope, on):
    kind, _, name = scope.rpartition(":")
    return {kind or "notification": name, "channel": "mail", "enabled": on}


def widget_switches(api):
    data = api.get("/me/preferences").json()["data"]
    shown = {"*": data["channels"]["mail"]}
    for row in data["switches"]:
        [(kind, name)] = row["about"].items()
        shown[f"category:{name}" if kind == "category" else name] = row["channels"]["mail"]
    return shown


@pytest.mark.parametrize("seed", range(3))
def test_on_any_surface_what_is_shown_is_sent_and_off_then_on_restores(store, seed):
    dice, ana = random.Random(seed), person()
    _, guests_page = links(store, {"email": ana["email"]})
    flip_hosted(guests_page, dice.choice(["*", "category:orders"]), False)
    tokens = Tokens(store.env["RECADO_SECRET_KEY"])
    url = f"{store.api.url}/preferences/{tokens.seal(Grant(ana['id'], 'paid', 'es'))}"
    assert "paid" not in received(store, ana)

    def by_event(scope, on):
        store.send(event("recado.recipient.updated", id=ana["id"], preferences=[choice(scope, on)]))
        settle(store)

    with client(store.api, headers=signed_in(store, ana["id"])) as api:

        def patching(path):
            return lambda *flip: api.patch(
                path, json={"preferences": [choice(*flip)]}
            ).raise_for_status()

        switches = [lambda *flip: flip_hosted(url, *flip), patching("/me/preferences/switches")]
        surfaces = [*switches, patching("/me/preferences"), by_event]
        for _ in range(6):
            shown = hosted_switches(url)
            scope = dice.choice(sorted(shown))
            dice.choice(surfaces)(scope, not shown[scope])
            shown = hosted_switches(url)
            assert shown == widget_switches(api)
            expected = {name for name, switch in SWITCH_OF.items() if shown[switch]}
            assert received(store, ana) == expected | {"reset"}
            for scope in [scope for scope, on in shown.items() if on][:2]:
                dice.choice(surfaces)(scope, False)
                assert not hosted_switches(url)[scope]
                dice.choice(switches)(scope, True)
                assert hosted_switches(url) == shown


def test_a_former_guest_sees_what_their_address_turned_off_and_undoes_it(store):
    ana = person()
    _, url = links(store, ana)
    unsubscribe, _ = links(store, guest := {"email": ana["email"]})
    assert web.post(unsubscribe, data={"List-Unsubscribe": "One-Click"}).status_code == 200
    assert hosted_switches(url)["category:orders"] is False
    flip_hosted(url, "category:orders", True)
    assert received(store, ana) == received(store, guest) == AT_FIRST


def test_choices_stored_without_a_pause_keep_their_meaning(store):
    ana = person()
    for scope, enabled in {"*": False, "category:orders": True, "paid": False}.items():
        store.query(
            "INSERT INTO preferences VALUES (%s, %s, 'mail', %s)", ana["id"], scope, enabled
        )
    assert received(store, ana) == {"tips", "reset"}
    with client(store.api, headers=signed_in(store, ana["id"])) as api:
        assert [scope for scope, on in widget_switches(api).items() if on] == ["tips"]


def test_an_event_and_an_operator_are_refused_what_the_api_refuses(store):
    wrong = {"preferences": [{"notification": "reset", "enabled": False}]}
    store.send(update := event("recado.recipient.updated", id=person()["id"], **wrong))
    settle(store)
    [failure] = failures(store, update)
    assert "'reset' is critical" in failure["reason"]
    with client(store.api, headers=bearer(store.env["RECADO_ADMIN_KEY"])) as admin:
        assert "'reset' is critical" in admin.put("/admin/recipients/1", json=wrong).text


@pytest.mark.parametrize(
    ("stale", "refused"),
    [
        ({"notification": "reset", "enabled": False}, 1),
        ({"category": "orders", "channel": "sms", "enabled": False}, 0),
    ],
)
def test_a_choice_with_no_effect_holds_back_no_new_address_or_opt_out(store, stale, refused):
    ana, moved = person(), person()["email"]
    received(store, ana)
    given = {"id": ana["id"], "email": moved, "preferences": [stale, choice("paid", False)]}
    store.send(update := event("recado.recipient.updated", **given))
    settle(store)
    store.send(event("news", to=ana["id"]))
    settle(store)

    assert {mail["Subject"] for mail in store.smtp.mails_to(moved)} == {"welcome", "reset"}
    assert len(failures(store, update)) == refused
    assert store.cli("why", update["id"]).stdout.count("'reset' is critical") >= refused


def test_back_and_reload_change_nothing_and_unsubscribing_from_all_can_be_undone(store, page):
    unsubscribe, url = links(store, ana := person())
    page.goto(unsubscribe)
    page.get_by_role("button", name="Darme de baja").click()
    expect(page.get_by_role("heading")).to_have_text("Te diste de baja")
    flip_hosted(url, "category:orders", True)
    page.reload()
    page.get_by_role("link", name="Administrar").click()
    page.go_back()
    assert received(store, ana) == AT_FIRST

    page.goto(url)
    page.get_by_role("group", name="Consejos").get_by_label("Correo").check()
    page.get_by_role("button", name="Guardar").click()
    page.get_by_role("button", name="todos los correos").click()
    expect(page.get_by_text("Correo: desactivado")).to_be_visible()
    assert received(store, ana) == {"reset"}
    page.get_by_role("button", name="Volver a activar").click()
    expect(page.get_by_text("Correo: desactivado")).to_be_hidden()
    page.go_back()
    page.reload()
    assert received(store, ana) == AT_FIRST | {"tips"}


def test_without_postgres_the_error_is_a_page_in_the_mails_language(store):
    unsubscribe, url = links(store, person(locale="pt-BR"))
    nowhere = f"postgresql://recado@{LOOPBACK}:{free_port()}/recado"
    api = store.start("api", wait=False, RECADO_DATABASE_URL=nowhere)

    def is_listening():
        with suppress(httpx.TransportError):
            return web.get(f"{api.url}/healthz")

    wait_until(is_listening)
    for method, link in (("GET", url), ("POST", url), ("POST", unsubscribe)):
        reply = web.request(method, link.replace(store.api.url, api.url))
        assert (reply.status_code, '<html lang="pt">' in reply.text) == (503, True)
        assert "Não foi possível" in reply.text
    api.stop()
    cut_short = web.get(f"{store.api.url}/unsubscribe/", headers={"accept-language": "es"})
    assert (cut_short.status_code, "no funciona" in cut_short.text) == (404, True)
