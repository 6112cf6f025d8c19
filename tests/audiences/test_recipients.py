"""Updating, exporting and erasing one person."""

import json
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from recado.rules.erasure import Person, scrub
from recado.tables import metadata
from tests.support import shop
from tests.support.runs import dated
from tests.support.shop import event, inbox, note, order, person, settle
from tests.support.waiting import wait_until


def tables_quoting(system, *words):
    sql = "SELECT count(*) FROM {} t WHERE t::text ILIKE ANY(%s)"
    patterns = [f"%{word}%" for word in words]
    return [name for name in metadata.tables if system.scalar(sql.format(name), patterns)]


def quiet(system):
    system.wait_consumed("workflow")
    settle(system)


def test_scrubbing_takes_one_person_and_leaves_their_lookalikes():
    ana = Person("42", "Ana", ["ana@example.com", "+525512345678"])
    others = {"order": {"id": 42, "name": "Silla"}, "cc": "mariana@example.com ana@example.com.mx"}
    theirs = {"user": {"id": 42, "name": "Ana"}, "text": "De Ana@Example.com.", "n": 525512345678}

    assert scrub(others | theirs, ana) == others | {
        "user": {"id": 42, "name": None},
        "text": "De [erased].",
        "n": "[erased]",
    }


def test_null_clears_a_detail_and_an_older_event_changes_nothing(club):
    ana = person(locale="es-MX")
    off = [{"notification": "order", "channel": "mail", "enabled": False}]
    club.send(event("recado.recipient.updated", **ana, preferences=off))
    settle(club)
    assert club.admin.put(f"/recipients/{ana['id']}", json={"email": None}).status_code == 200
    late = event("recado.recipient.updated", **ana, preferences=[off[0] | {"enabled": True}])
    club.send(late | {"time": "2026-01-01T00:00:00Z"})
    settle(club)

    shown = json.loads(club.cli("recipient", "show", ana["id"], "--json").stdout)
    assert (shown["name"], shown["email"], shown["locale"]) == ("Ana", None, "es-MX")
    assert shown["preferences"] == [off[0] | {"category": None}]
    wrong = {"preferences": [{"notification": "nope", "enabled": False}]}
    assert "no notification 'nope'" in club.admin.put("/recipients/1", json=wrong).json()["message"]


def test_a_forgotten_choice_outranks_an_older_event_and_not_a_newer_one(club):
    ana = person()

    def stored_after(enabled, minutes_ago):
        choice = {"notification": "order", "channel": "mail", "enabled": enabled}
        club.send(dated(minutes_ago * 60, "recado.recipient.updated", **ana, preferences=[choice]))
        settle(club)
        return club.scalar("SELECT enabled FROM preferences WHERE recipient_id = %s", ana["id"])

    assert stored_after(None, minutes_ago=2) is None
    assert stored_after(False, minutes_ago=3) is None
    assert stored_after(False, minutes_ago=1) is False


def test_an_export_has_everything_and_an_erasure_leaves_no_detail_in_any_table(club):
    ana, beto = person(name=f"Ana {uuid4().hex}", phone="+52 55 1234 5678"), person()
    link = "https://example.com/x?token=s3cr3t-value"
    club.send(order([ana, beto]), note(ana, link), event("note.left", to=ana))
    club.cli("audience", "subscribe", "vip", ana["id"])
    chat = str(uuid4())
    club.query("INSERT INTO conversations (id, phone) VALUES (%s, '+525512345678')", chat)
    club.query("INSERT INTO conversation_aliases VALUES ('+525512345678', %s)", chat)
    club.query(
        """INSERT INTO messages (id, conversation_id, channel, direction, state, content)
        VALUES (%s, %s, 'whatsapp', 'in', 'received', '{"text": "Hola"}')""",
        chat,
        chat,
    )
    quiet(club)

    export = club.admin.get(f"/recipients/{ana['id']}/export").json()["data"]
    sizes = [len(export[k]) for k in ("inbox", "deliveries", "audiences", "messages")]
    assert (export["email"], sizes) == (ana["email"], [2, 1, 1, 1])
    assert "s3cr3t" not in json.dumps(export)
    details = (ana["name"], ana["email"], "1234 5678", "5512345678")
    assert {"events", "recipients", "deliveries"} <= set(tables_quoting(club, *details))

    club.cli("recipient", "erase", ana["id"], "--yes")
    quiet(club)

    assert tables_quoting(club, *details, chat) == []
    assert club.admin.get(f"/recipients/{ana['id']}/export").status_code == 404
    assert len(inbox(club, beto)) == 1
    assert "events" in tables_quoting(club, beto["email"])
    audited = "SELECT detail::text FROM audit WHERE action = 'recipient.erase' ORDER BY id DESC"
    assert ana["id"] not in club.scalar(audited)


def test_erasure_withdraws_a_mail_that_waits_for_an_address(club):
    ana = {"id": uuid4().hex}
    sent = order(ana)
    club.send(sent)
    wait_until(lambda: shop.states(club, sent) == ["pending"])

    club.admin.delete(f"/recipients/{ana['id']}").raise_for_status()
    settle(club)

    assert shop.states(club, sent) == ["skipped"]


@pytest.mark.parametrize("known", [True, False], ids=["known", "overtaken by the erasure"])
def test_a_late_event_and_its_flow_leave_no_detail_of_someone_erased(club, known):
    ana, beto = person(name=f"Ana {uuid4().hex}"), person()
    earlier = {"time": (datetime.now(UTC) - timedelta(minutes=1)).isoformat()}
    if known:
        club.admin.put(f"/recipients/{ana['id']}", json={k: ana[k] for k in ("name", "email")})
    club.admin.delete(f"/recipients/{ana['id']}").raise_for_status()
    quiet(club)

    text = f"Escribe a {ana['email'].upper()}."
    club.send(event("relay.asked", to=[ana, beto], company="none", text=text) | earlier)
    wait_until(lambda: inbox(club, beto))
    quiet(club)

    assert inbox(club, ana) == []
    assert tables_quoting(club, ana["name"], ana["email"]) == []
    assert "events" in tables_quoting(club, beto["email"])


def test_erasure_outlasts_a_rewind_and_a_late_event_but_not_a_newer_one(system):
    system.migrate()
    system.apply(shop.PROJECT)
    ana = person()
    earlier = {"time": (datetime.now(UTC) - timedelta(minutes=1)).isoformat()}
    joined = event("recado.audience.subscribed", audience="vip", recipients=ana)
    with shop.FakeSmtp() as smtp:
        notifier = system.start("notifier", RECADO_SMTP_URL=smtp.url)
        system.send(note(ana) | earlier, joined | earlier)
        settle(system)
        assert len(inbox(system, ana)) == 1
        system.send(event("recado.recipient.erased", id=ana["id"]))
        settle(system)
        notifier.stop()
        system.query("DELETE FROM receipts")
        system.rewind("notifier")
        late = order(ana) | earlier
        system.send(late)
        system.start("notifier", RECADO_SMTP_URL=smtp.url)
        settle(system)

        assert (inbox(system, ana), smtp.mails_to(ana["email"])) == ([], [])
        assert tables_quoting(system, ana["email"]) == []
        assert system.scalar("SELECT count(*) FROM memberships") == 0
        assert "before the recipient's erasure" in system.cli("why", late["id"]).stdout

        system.send(note(ana, "Otra vez"))
        settle(system)
        assert [item["title"] for item in inbox(system, ana)] == ["Otra vez"]


def conversation_with(system, phone):
    id_ = str(uuid4())
    system.query("INSERT INTO conversations (id, phone) VALUES (%s, %s)", id_, phone)
    sql = "INSERT INTO conversation_aliases (alias, conversation_id) VALUES (%s, %s)"
    system.query(sql, phone, id_)
    return id_


def test_export_search_and_erasure_read_a_number_as_sending_does(club):
    bia = person(phone="11 98765-4321", locale="pt-BR")
    hers = conversation_with(club, "+5511987654321")
    path = f"/recipients/{bia.pop('id')}"
    club.admin.put(path, json=bia).raise_for_status()

    exported = club.admin.get(f"{path}/export").json()["data"]
    assert [each["id"] for each in exported["conversations"]] == [hers]
    assert bia["email"] in club.cli("why", "+55 11 98765-4321").stdout
    assert club.admin.delete(path).json()["data"]["removed"]["conversations"] == 1


def test_a_number_that_could_be_two_is_reported_and_erases_neither_conversation(club):
    both = [conversation_with(club, phone) for phone in ("+525512340000", "+15512340000")]
    who = person()["id"]
    club.cli("recipient", "update", who, "--phone", "55 1234 0000", "--locale", "en-US")

    assert "country code" in json.loads(club.cli("recipient", "export", who).stdout)["warning"]
    assert "no conversation was looked for" in club.cli("recipient", "erase", who, "--yes").stdout
    left = "SELECT id::text FROM conversations WHERE id::text = ANY(%s) ORDER BY phone DESC"
    assert [row["id"] for row in club.query(left, both)] == both

    club.cli("recipient", "update", who, "--phone", "55 1234 0000", "--country", "MX")
    club.cli("recipient", "erase", who, "--yes")
    assert [row["id"] for row in club.query(left, both)] == both[1:]


def test_a_bare_address_is_mailed_unless_it_is_a_known_id(club):
    guest, known = person()["email"], person()
    club.admin.put(f"/recipients/{known['email']}", json={"email": known["email"]})
    club.send(sent := order([guest, known["email"]]))
    settle(club)

    sql = "SELECT recipient_id, address FROM deliveries WHERE event_id = %s AND state = 'sent'"
    mails = {row["address"]: row["recipient_id"] for row in club.query(sql, sent["id"])}
    assert mails == {guest: None, known["email"]: known["email"]}


def test_the_trace_says_which_zone_and_locale_were_not_understood(club):
    ana = person(timeZone="CST", locale="Español")
    update = event("recado.recipient.updated", **ana)
    club.send(update, sent := note(ana["id"]))
    settle(club)

    for each in (update, sent):
        story = " ".join(club.cli("why", each["id"]).stdout.split())
        assert "the time zone 'CST' wasn't understood" in story
        assert "the locale 'Español' wasn't understood" in story


def test_a_spreadsheet_subscribes_and_unsubscribes_by_its_id_column(club, tmp_path):
    ana, file = person(), tmp_path / "socios.csv"
    file.write_text(f"id;nome;email\r\n{ana['id']};Ana;{ana['email']}\r\n", "utf-8-sig")

    said = club.cli("audience", "subscribe", "socios", "--file", file).stdout
    assert "Ignored columns: nome." in said
    shown = club.admin.get(f"/recipients/{ana['id']}").json()["data"]
    assert (shown["email"], shown["audiences"][0]["name"]) == (ana["email"], "socios")
    assert "0 members" in club.cli("audience", "unsubscribe", "socios", "--file", file).stdout
