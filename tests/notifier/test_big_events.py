"""An event to many is stored once, and work too big for one transaction goes on in pieces."""

import json
from uuid import uuid4

import psycopg
import pytest

from recado.messages.ids import derive
from tests.support.shop import PROJECT, end_timers, event, inbox, person, settle, traced
from tests.support.waiting import wait_until

HELD_MAIL = "mail: {subject: Hola, body: Hola, unless_read: 1h}\n"
LONG_ITEM = (
    'inbox: {title: Hola, body: "{% for n in range(data.n) %}{{ data.text }}{% endfor %}"}\n'
)
NOTIFICATIONS = {
    "comment": """
digest: 1h
inbox: {title: "{{ digest.count }}, the last {{ data.n }}"}
mail:
  unless_read: 1h
  subject: "{{ data.subject }}"
  body: "{% for each in digest.events %}({{ each.data.text | length }}){% endfor %}"
""",
    "count": 'digest: 1h\ninbox: {title: "{{ digest.count }}, the last {{ data.n }}"}\n',
    "later": "delay: 1h\ninbox: {title: Hola}\n" + HELD_MAIL,
    "both": "delay: 1h\ndigest: 1h\ninbox: {title: Hola}\n",
    "broken": 'inbox: {title: "{{ data.absent }}"}\n',
    "long": "throttle: 1h\nmail: {subject: Hola, body: Hola}\n" + LONG_ITEM,
    "list": LONG_ITEM,
    "club": 'audience: "{{ data.club }}"\n' + LONG_ITEM,
}
PAYLOADS = ("tasks", "failures", "parcels", "digest_entries", "digest_events")


@pytest.fixture(scope="module")
def running(module_system, module_smtp):
    system = module_system
    files = {
        f"notifications/{name}.yaml": f'event: {name}\nto: "{{{{ data.to }}}}"\n{text}'
        for name, text in NOTIFICATIONS.items()
    }
    system.smtp = module_smtp
    system.env |= {"RECADO_SMTP_URL": module_smtp.url, "RECADO_TASK_LEASE": "4s"}
    system.migrate()
    system.files = PROJECT | files
    system.apply(system.files)
    system.notifier = system.start("notifier")
    return system


def crowd(size):
    return [person() for _ in range(size)]


def ids(size):
    return [uuid4().hex for _ in range(size)]


def long_text(size=3200):
    return uuid4().hex * (size // 32)


def copies(system, text):
    stored = " UNION ALL ".join(f"SELECT payload::text FROM {table}" for table in PAYLOADS)
    sql = f"SELECT count(*) FROM ({stored}) AS rows WHERE strpos(payload, %s) > 0"
    return system.scalar(sql, text[:32])


def items(system, sent):
    return system.scalar("SELECT count(*) FROM notifications WHERE event_id = %s", sent["id"])


def transactions(system, sent):
    sql = "SELECT count(DISTINCT xmin::text) FROM notifications WHERE event_id = %s"
    return system.scalar(sql, sent["id"])


def read(system, *events):
    system.send(*events, partition=0)
    system.wait_consumed("notifier")


def send_held_mail(system):
    system.query("UPDATE tasks SET due_at = now() WHERE lane = 'mail' AND lease IS NULL")
    settle(system)


def why(system, sent):
    return " ".join(system.cli("why", sent["id"]).stdout.split())


def test_an_event_is_stored_once_for_all_its_digests_and_their_messages(running):
    people, text = crowd(12), long_text()
    shared = event("comment", to=people, text=text, n=0, subject="Hola")
    own = [event("comment", to=p, text="x" * n, n=n, subject="Hola") for n, p in enumerate(people)]
    read(running, shared, *own)
    assert copies(running, text) == 1

    end_timers(running)
    wait_until(lambda: all(items(running, each) for each in own))
    assert inbox(running, people[5])[0]["title"] == "2, the last 5"
    assert copies(running, text) == 1

    send_held_mail(running)
    for n, who in enumerate(people):
        [mail] = running.smtp.mails_to(who["email"])
        assert f"({len(text)})({n})" in mail.text
    wait_until(lambda: not copies(running, text))


def test_a_digests_failed_message_keeps_its_events_for_a_retry(running):
    ana, text = {"id": uuid4().hex}, long_text()
    sent, other = (event("comment", to=ana, text=each) for each in (text, "x"))
    read(running, sent, other)
    end_timers(running)
    failed = "SELECT id FROM failures WHERE event_id = %s AND about ->> 'channel' = 'inbox'"
    failure = wait_until(lambda: running.scalar(failed, other["id"]))
    running.query("DELETE FROM tasks WHERE event_id = %s", other["id"])
    passing = long_text()
    read(running, event("count", to=uuid4().hex, text=passing, n=1))
    end_timers(running)
    wait_until(lambda: not copies(running, passing))

    mended = NOTIFICATIONS["comment"].replace("data.n", "digest.events[0].data.text | length")
    head = 'event: comment\nto: "{{ data.to }}"\n'
    running.apply(running.files | {"notifications/comment.yaml": head + mended})
    running.cli("failed", "retry", str(failure))
    assert wait_until(lambda: inbox(running, ana))[0]["title"] == f"2, the last {len(text)}"
    running.apply(running.files)


def test_what_a_delay_releases_shares_the_event_too(running):
    text, gathered = long_text(), long_text()
    sent = event("later", to=crowd(12), text=text)
    read(running, sent, event("both", to=ids(12), text=gathered))
    end_timers(running)
    wait_until(lambda: items(running, sent) == 12)
    wait_until(lambda: running.scalar("SELECT count(*) FROM digest_entries") == 12)
    assert copies(running, text) == 1
    wait_until(lambda: copies(running, gathered) == 1)
    end_timers(running)
    send_held_mail(running)


def test_failures_that_are_retried_and_fail_again_share_the_event(running):
    sent = event("broken", to=ids(12), text=(text := long_text()))
    read(running, sent)
    listed = "SELECT id FROM failures WHERE event_id = %s"
    running.cli("failed", "retry", *(str(row["id"]) for row in running.query(listed, sent["id"])))
    settle(running)
    assert (len(running.query(listed, sent["id"])), copies(running, text)) == (12, 1)


def test_a_reset_passes_a_big_event_whose_pieces_survive_a_crash(running):
    people, ana = crowd(30), person()
    sent = event("long", to=people, text=long_text(), n=200)
    last = derive(derive("shop", sent["id"]), "long", f"id:{people[-1]['id']}", "inbox")
    with psycopg.connect(running.database_url) as blocker:
        sql = "INSERT INTO notifications (id, recipient_id, type, data) VALUES (%s, '', '', '{}')"
        blocker.execute(sql, [last])
        reset = event("password.forgotten", to=ana, reset_url="https://example.com/r")
        running.send(sent, reset, partition=0)
        wait_until(lambda: running.smtp.mails_to(ana["email"]), 15)
        assert 0 < items(running, sent) < 30
        assert "recipients are next" in why(running, sent)
        wait_until(lambda: not running.scalar("SELECT count(*) FROM tasks WHERE lane = 'mail'"))
        running.notifier.kill()
        blocker.rollback()
    running.notifier = running.start("notifier")
    wait_until(lambda: items(running, sent) == 30)
    wait_until(lambda: not running.scalar("SELECT count(*) FROM tasks"))
    assert transactions(running, sent) > 2
    assert all(running.smtp.mails_to(who["email"]) for who in people)
    notes = traced(running, sent)
    assert len([note for note in notes if note["what"] == "queued"]) == 30
    assert not [note for note in notes if note["what"] == "throttled"]


def test_a_fan_out_of_long_items_goes_in_smaller_pieces_and_counts_them_all(running):
    club, members = uuid4().hex, ids(30)
    sent = event("club", to=None, club=club, text=long_text(), n=200)
    read(running, event("recado.audience.subscribed", audience=club, recipients=members))
    read(running, sent)
    settle(running)
    assert (items(running, sent), transactions(running, sent) > 2) == (30, True)
    assert "30 of 30 members, 30 inbox done" in why(running, sent)


def test_gigabytes_of_inbox_items_are_refused_with_the_cause(running):
    club, members = uuid4().hex, ids(300)
    read(running, event("recado.audience.subscribed", audience=club, recipients=members))
    named = event("list", to=members, text=long_text(), n=300)
    through_audience = event("club", to=None, club=club, text=long_text(), n=300)
    read(running, named, through_audience)
    settle(running)
    for sent in (named, through_audience):
        [failure] = running.query("SELECT reason FROM failures WHERE event_id = %s", sent["id"])
        assert "for 300 recipients, over the limit of 250,000,000" in failure["reason"]
        assert items(running, sent) == 0


def test_a_digest_of_very_many_events_from_the_previous_release_closes_in_pieces(running):
    ana, source = {"id": uuid4().hex}, uuid4().hex
    read(running, event("count", to=ana, n="newest"))
    old = event("count", n=0) | {"time": "2026-01-01T00:00:00+00:00"}
    payload = json.dumps({"event": old, "recipient": {**ana, "details": {}, "role": None}})
    running.query(
        """INSERT INTO digest_entries (digest, event_id, source, time, recipient_id, payload)
           SELECT digest, n, %s, %s, recipient_id, %s
           FROM digest_entries, generate_series(1, 21000) AS n WHERE recipient_id = %s""",
        *(source, old["time"], payload, ana["id"]),
    )
    end_timers(running)
    settle(running)
    assert [item["title"] for item in inbox(running, ana)] == ["21001, the last newest"]
    sql = (
        "SELECT count(*) AS notes, count(DISTINCT xmin::text) AS parts FROM trace WHERE source = %s"
    )
    assert running.query(sql, source) == [{"notes": 21000, "parts": 2}]
    assert not running.scalar("SELECT count(*) FROM digest_entries")


def test_digests_of_large_events_close_a_few_at_a_time(running):
    people = ids(12)
    sent = [event("count", to=who, n=1, text=long_text(900_000)) for who in people]
    read(running, *sent)
    end_timers(running)
    settle(running)
    sql = "SELECT count(*) AS n FROM notifications WHERE recipient_id = ANY(%s) GROUP BY xmin::text"
    written = [row["n"] for row in running.query(sql, people)]
    assert (sum(written), max(written) < 12) == (12, True)
