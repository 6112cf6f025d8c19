"""Who is told, how often, and what is remembered of them."""

from datetime import UTC, datetime, timedelta

from tests.support.runs import lane_held
from tests.support.shop import event, failures, inbox, note, order, person, settle, states, traced
from tests.support.waiting import wait_until


def ago(**time):
    return (datetime.now(UTC) - timedelta(**time)).isoformat()


def prefer(shop, who, notification, channel, enabled):
    sql = "INSERT INTO preferences VALUES (%s, %s, %s, %s)"
    shop.query(sql, who["id"], notification, channel, enabled)


def test_an_event_becomes_an_inbox_item_and_a_mail(shop):
    ana = person()
    shop.send(sent := order(ana))
    settle(shop)
    assert inbox(shop, ana) == [
        {"title": "Pedido 7", "body": "Hola, Ana", "link": None, "icon": None}
    ]
    [mail] = shop.smtp.mails_to(ana["email"])
    assert (mail["Subject"], mail["From"]) == ("Pedido 7", "Tienda <avisos@example.com>")
    assert "Tu pedido es 7." in mail.text
    assert states(shop, sent) == ["sent"]


def test_a_recipient_listed_twice_is_told_once(shop):
    ana = person(id=4242)
    shop.send(order([ana, "4242", None, 4242, {"email": ana["email"].upper()}]))
    settle(shop)
    assert len(inbox(shop, ana)) == 1
    assert sum(ana["email"] in str(mail.envelope_to).lower() for mail in shop.smtp.mails) == 1


def test_a_mail_that_is_retried_does_not_repeat_the_inbox_item(shop):
    ana = person()
    shop.smtp.refuse("451 4.3.0 Try again", to=ana["email"], times=2)
    shop.send(sent := order(ana))
    settle(shop)
    assert len(inbox(shop, ana)) == len(shop.smtp.mails_to(ana["email"])) == 1
    assert [n["what"] for n in traced(shop, sent)][2:] == ["will retry", "will retry", "done"]


def test_a_refusal_fails_only_that_recipients_mail(shop):
    ana, gone, full = person(), person(), person()
    shop.smtp.refuse("550 5.1.1 No such user", to=gone["email"])
    shop.smtp.refuse("452 4.2.2 Mailbox full", to=full["email"])
    shop.send(sent := order([ana, gone, full]))
    settle(shop)
    assert states(shop, sent) == ["failed", "failed", "sent"]
    assert {(f["about"]["to"], f["cause"], f["tries"]) for f in failures(shop, sent)} == {
        (gone["id"], "address_refused", 1),
        (full["id"], "out_of_tries", 3),
    }
    assert len(inbox(shop, gone)) == 1


def test_only_a_missing_mailbox_ends_the_doubt_of_an_earlier_attempt(shop):
    gone, blocked = person(), person()
    shop.smtp.refuse("550 5.1.1 No such user", to=gone["email"])
    shop.smtp.refuse("550 5.7.1 Rejected by policy", to=blocked["email"])
    to_gone, to_blocked = order(gone), order(blocked)
    with lane_held(shop, "mail"):
        shop.send(to_gone, to_blocked)
        shop.wait_consumed("notifier")
        doubted = "UPDATE tasks SET doubts = 1 WHERE event_id IN (%s, %s)"
        shop.query(doubted, to_gone["id"], to_blocked["id"])
    settle(shop)
    assert (states(shop, to_gone), states(shop, to_blocked)) == (["failed"], ["unknown"])


def test_the_newest_event_wins_each_detail_whatever_the_order_of_arrival(shop):
    ana = person()
    for given, minutes in [({"name": "Nueva"}, 1), ({**ana, "name": "Vieja"}, 5)]:
        shop.send({**note({"id": ana["id"], **given}), "time": ago(minutes=minutes)})
        settle(shop)
    shop.send(order(ana["id"]))
    settle(shop)
    assert "Gracias, Nueva." in shop.smtp.mails_to(ana["email"])[0].text


def test_details_from_the_same_batch_are_used(shop):
    ana = person()
    shop.send(note(ana), order(ana["id"]), partition=0)
    settle(shop)
    assert inbox(shop, ana)[1]["body"] == "Hola, Ana"


def test_a_mail_waits_for_its_address_and_then_fails_for_want_of_it(shop):
    ana, nobody = person(), person()
    shop.send(early := order(ana["id"]), never := order(nobody["id"]))
    wait_until(lambda: any(n["what"] == "waiting" for n in traced(shop, early)))
    shop.send(note(ana))
    settle(shop)
    assert len(shop.smtp.mails_to(ana["email"])) == 1
    assert [f["cause"] for f in failures(shop, never)] == ["no_address"]


def test_an_on_demand_address_gets_mail_and_is_not_remembered(shop):
    address = person()["email"]
    shop.send(sent := order({"email": address}))
    settle(shop)
    assert states(shop, sent) == ["skipped", "sent"]
    assert not shop.query("SELECT 1 FROM recipients WHERE email = %s", address)


def test_a_mail_that_is_too_late_is_not_sent(shop):
    ana = person()
    sent = event("password.forgotten", to=ana, reset_url="https://example.com/r")
    shop.send({**sent, "time": ago(minutes=61)})
    settle(shop)
    assert [f["cause"] for f in failures(shop, sent)] == ["expired"]
    assert not shop.smtp.mails_to(ana["email"])


def test_preferences_stop_all_but_critical_notifications(shop):
    ana = person()
    prefer(shop, ana, "*", "mail", False)
    shop.send(order(ana), event("password.forgotten", to=ana, reset_url="https://example.com/r"))
    settle(shop)
    assert [m["Subject"] for m in shop.smtp.mails_to(ana["email"])] == ["Restablece tu contraseña"]
    assert len(inbox(shop, ana)) == 1


def test_an_opt_in_notification_goes_only_to_those_who_turned_it_on(shop):
    keen, silent = person(), person()
    prefer(shop, keen, "offer", "*", True)
    shop.send(event("offer.made", to=[keen, silent]))
    settle(shop)
    assert (len(inbox(shop, keen)), len(inbox(shop, silent))) == (1, 0)


def test_an_event_to_many_is_stored_once_and_only_while_needed(shop):
    people = [person() for _ in range(30)]
    held = shop.smtp.hold(at="rcpt")
    shop.send(order(people))
    shop.wait_consumed("notifier")
    assert shop.scalar("SELECT count(*) FROM parcels") == 1
    held.release()
    settle(shop)
    assert all(len(shop.smtp.mails_to(who["email"])) == 1 for who in people)
    wait_until(lambda: not shop.scalar("SELECT count(*) FROM parcels"))
