"""Members, and fan-outs to them."""

from uuid import uuid4

from recado_notifier.audiences.lane import CHUNK, MOST_AHEAD
from tests.support import shop
from tests.support.shop import event, inbox, person, settle
from tests.support.waiting import wait_until


def members(club, name):
    return club.admin.get(f"/audiences/{name}/members").json()["data"]


def crowd(club, size, prefix="company-"):
    """The suffix of a new audience's name. Its members have mail addresses."""
    name = uuid4().hex[:8]
    people = [{"id": f"{name}-{n}", "email": f"{name}-{n}@example.com"} for n in range(size)]
    reply = club.admin.post(f"/audiences/{prefix}{name}/subscribe", json={"recipients": people})
    assert reply.json()["data"]["members"] == size
    return name


def fanout(club, audience):
    found = club.admin.get("/fanouts", params={"audience": audience}).json()["data"]
    return found[0] if found else {}


def test_the_newest_word_on_a_membership_wins_in_whatever_order_they_come(club):
    name = uuid4().hex

    def word(what, minute, who):
        sent = event(f"recado.audience.{what}", audience=name, recipients=who)
        club.send(sent | {"time": f"2026-01-01T10:{minute}:00Z"})
        settle(club)

    word("unsubscribed", 20, 1)
    word("subscribed", 10, [1, 2, "3"])
    word("unsubscribed", 30, [3])

    assert members(club, name) == ["2"]


def test_someone_in_both_is_told_once_and_the_actor_not_at_all(club):
    company, (ana, beto, caro, guest) = uuid4().hex, [person(name=n) for n in "ABCD"]
    joined = {"audience": f"company-{company}", "recipients": [ana, beto, caro]}
    club.send(event("recado.audience.subscribed", **joined))
    settle(club)
    sent = event("comment.left", company=company, to=[ana, guest, caro], author=caro["id"])

    club.send(sent)
    settle(club)

    titles = [[item["title"] for item in inbox(club, each)] for each in (ana, beto, caro, guest)]
    assert titles == [["Hola, A"], ["Hola, B"], [], ["Hola, D"]]
    assert fanout(club, f"company-{company}")["outcomes"] == {"inbox done": 1}
    story = club.cli("why", sent["id"], "--to", beto["id"]).stdout
    assert "written to the inbox" in story
    assert "3 of 3 members" in story


def test_an_if_is_asked_of_each_member_and_one_whom_it_failed_for_can_be_retried(club):
    name, bia, ana, new = uuid4().hex, person(locale="pt-BR"), person(locale="es-MX"), person()
    club.admin.post(f"/audiences/{name}/subscribe", json={"recipients": [bia, ana, new]})
    club.send(sent := event("sale.opened", audience=name))
    settle(club)

    assert [len(inbox(club, each)) for each in (bia, ana, new)] == [1, 0, 0]
    story = club.cli("why", sent["id"], "--to", ana["id"]).stdout
    assert "its condition is false: recipient.locale" in " ".join(story.split())

    club.send(event("recado.recipient.updated", id=new["id"], locale="pt"))
    settle(club)
    failure = club.scalar("SELECT id::text FROM failures WHERE event_id = %s", sent["id"])
    club.cli("failed", "retry", failure)
    wait_until(lambda: inbox(club, new))
    assert [len(inbox(club, each)) for each in (bia, ana, new)] == [1, 0, 1]


def test_why_says_that_a_reminder_came_too_late(club):
    club.send(sent := event("visit.booked", to=(ana := person()), at="2026-01-01T10:00:00Z"))
    settle(club)

    assert not club.smtp.mails_to(ana["email"])
    story = " ".join(club.cli("why", sent["id"]).stdout.split())
    assert "the time that it reminds of has passed: 2026-01-01 10:00 UTC" in story


def test_each_member_gets_one_digest_of_several_fan_outs(club):
    name, people = uuid4().hex, [person(name=n) for n in "AB"]
    club.admin.post(f"/audiences/{name}/subscribe", json={"recipients": people})
    club.send(*(event("tip.posted", audience=name) for _ in range(3)))
    wait_until(lambda: club.scalar("SELECT count(*) FROM digest_entries") == 6)

    club.query("UPDATE tasks SET due_at = now() WHERE lane = 'timers'")
    settle(club)

    titles = [[item["title"] for item in inbox(club, each)] for each in people]
    assert titles == [["3 para A"], ["3 para B"]]


def test_a_flow_notifies_an_audience_in_chunks_with_a_short_trace(club):
    size = 2 * CHUNK + 7
    name = crowd(club, size)

    club.send(event("company.opened", company=name))
    wait_until(lambda: fanout(club, f"company-{name}").get("state") == "done")

    event_id = fanout(club, f"company-{name}")["event_id"]
    told = (
        "SELECT count(DISTINCT recipient_id), count(*) AS n FROM notifications WHERE event_id = %s"
    )
    assert club.query(told, event_id) == [{"count": size, "n": size}]
    assert len(shop.traced(club, {"id": event_id})) < 5
    assert "1,007 of 1,007 members" in club.cli("audience", "fanouts").stdout


def test_a_fan_out_waits_for_its_senders_is_overtaken_by_a_reset_and_can_be_cancelled(club):
    name, ana = crowd(club, MOST_AHEAD + 3 * CHUNK, prefix=""), person()
    news = event("news.published", audience=name, text=uuid4().hex)
    held = club.smtp.hold(at="rcpt")
    club.send(news)
    wait_until(lambda: fanout(club, name).get("unsent", 0) >= MOST_AHEAD)
    seen = fanout(club, name)["updated_at"]
    wait_until(lambda: fanout(club, name)["updated_at"] != seen)
    assert fanout(club, name)["reached"] <= MOST_AHEAD + CHUNK
    copies = "SELECT count(*) FROM {} WHERE strpos(payload::text, %s) > 0"
    assert [club.scalar(copies.format(t), news["data"]["text"]) for t in ("tasks", "parcels")] == [
        0,
        1,
    ]

    reset = event("password.forgotten", to=ana, reset_url="https://example.com/r")
    club.send(reset)
    wait_until(lambda: shop.states(club, reset) == ["pending"])
    club.smtp.heal()
    held.release()
    wait_until(lambda: shop.states(club, reset) == ["sent"])
    output = club.cli("audience", "cancel", fanout(club, name)["id"][:8]).stdout
    settle(club)

    ahead = """
        SELECT count(*) FROM deliveries WHERE event_id = %s AND state = 'sent'
        AND updated_at < (SELECT updated_at FROM deliveries WHERE event_id = %s)"""
    assert club.scalar(ahead, news["id"], reset["id"]) < 50
    after, states = fanout(club, name), shop.states(club, news)
    assert "cancelled" in output
    assert (after["state"], after["unsent"]) == ("cancelled", 0)
    assert states.count("skipped") == after["outcomes"]["withdrawn"] > 0
    assert set(states) == {"sent", "skipped"}


def test_ids_come_from_a_file_as_windows_saves_it(club):
    name = uuid4().hex
    (club.dir / "ids.txt").write_bytes(b"\xef\xbb\xbf7\r\n8\r\n\r\n")

    club.cli("audience", "subscribe", name, "9", "--file", "ids.txt")
    club.cli("audience", "unsubscribe", name, "8")

    assert members(club, name) == ["7", "9"]


def test_a_member_without_an_id_is_refused_with_the_cause(club):
    given = {"recipients": [{"email": "ana@example.com"}]}
    sent = event("recado.audience.subscribed", audience="x", **given)
    club.send(sent)
    settle(club)

    assert "needs an `id`" in shop.failures(club, sent)[0]["reason"]
    assert club.admin.post("/audiences/x/subscribe", json=given).status_code == 422
    assert club.admin.post("/fanouts/nothing/cancel").status_code == 404
