"""An erasure holds nobody up, costs what is held about the person, and still misses nothing."""

import json
import subprocess
from base64 import b64decode
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import psycopg
import pytest

from recado.rules.erasure import Person, scrub
from tests.audiences.test_recipients import tables_quoting
from tests.support import shop
from tests.support.shop import event, inbox, note, order, person
from tests.support.smtp import FakeSmtp
from tests.support.waiting import wait_until

LATER = """
event: later
to: "{{ data.to }}"
delay: 10d
inbox: {title: "{{ data.lead.email | default('nadie') }}"}
"""
GATHERED = LATER.replace("later", "gathered").replace("delay", "digest")
FILES = shop.PROJECT | {"notifications/later.yaml": LATER, "notifications/gathered.yaml": GATHERED}


@pytest.fixture(scope="module")
def running(module_system):
    with FakeSmtp() as smtp:
        module_system.env["RECADO_SMTP_URL"], module_system.smtp = smtp.url, smtp
        module_system.migrate()
        module_system.apply(FILES)
        module_system.notifier = module_system.start("notifier")
        yield module_system


def settle(system):
    system.wait_consumed("notifier")
    # By the index, since one test counts the rows that are read.
    wait_until(lambda: system.scalar("SELECT min(lane) FROM tasks") in (None, "timers"))


def known(system, *people):
    system.send(*(event("recado.recipient.updated", **each) for each in people))
    settle(system)


def erasing(who):
    return event("recado.recipient.erased", id=who["id"])


@contextmanager
def holding(system, statement):
    with psycopg.connect(system.env["RECADO_DATABASE_URL"]) as holder:
        holder.execute(statement)
        yield


def waiting_for_locks(system):
    sql = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
    return system.scalar(f"{sql} AND wait_event_type = 'Lock'")


def test_an_erasure_and_the_mail_behind_it_go_while_pg_dump_runs(running):
    ana, beto = person(), person()
    running.send(note(ana))
    settle(running)
    # More than a pipe holds, so the dump stays open until it is read.
    running.query("CREATE TABLE ballast AS SELECT repeat('x', 1000) FROM generate_series(1, 300)")
    command = ["pg_dump", "--data-only", running.env["RECADO_DATABASE_URL"]]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as dump:
        dump.stdout.read(1)
        try:
            running.apply(FILES | {"notifications/new.yaml": LATER.replace("later", "new")})
            running.send(erasing(ana), order(beto), partition=0)
            wait_until(lambda: running.smtp.mails_to(beto["email"]), 15)
            settle(running)
            assert dump.poll() is None
        finally:
            dump.communicate()
    assert (inbox(running, ana), tables_quoting(running, ana["email"])) == ([], [])


def test_what_was_being_planned_during_an_erasure_neither_goes_nor_stays(running):
    ana, beto = person(name=f"Ana {uuid4().hex}"), person()
    with holding(running, "LOCK TABLE trace IN SHARE MODE"):
        running.send(order([ana, beto]) | {"time": ago(1)})
        wait_until(lambda: waiting_for_locks(running))
        running.cli("recipient", "erase", ana["id"], "--yes")
    settle(running)

    assert (inbox(running, ana), running.smtp.mails_to(ana["email"])) == ([], [])
    assert tables_quoting(running, ana["name"], ana["email"]) == []
    assert (len(inbox(running, beto)), len(running.smtp.mails_to(beto["email"]))) == (1, 1)


def ago(seconds):
    return (datetime.now(UTC) - timedelta(seconds=seconds)).isoformat()


def test_an_unfinished_erasure_outlasts_a_crash_and_spares_a_newer_event(running):
    ana, beto = person(), person()
    running.send(note(ana, "Antes"), before := event("later", to=beto, lead=ana))
    settle(running)
    with holding(running, "SELECT FROM erasures WHERE false FOR KEY SHARE"):
        running.cli("recipient", "erase", ana["id"], "--yes")
        running.send(note(ana, "Después"), after := event("later", to=[ana, beto], lead=ana))
        running.wait_consumed("notifier")
        running.notifier.kill()
    running.query("UPDATE tasks SET due_at = now() WHERE lane = 'removals' RETURNING 1")
    running.notifier = running.start("notifier")
    settle(running)

    assert [item["title"] for item in inbox(running, ana)] == ["Después"]
    sql = "SELECT payload -> 'event' -> 'data' -> 'lead' AS lead FROM tasks WHERE event_id = %s"
    assert [row["lead"]["email"] for row in running.query(sql, before["id"])] == [None]
    assert [row["lead"] for row in running.query(sql, after["id"])] == [ana, ana]


def rows_read(system):
    """Of `tasks`. Connections report their counts as they close."""
    system.notifier.stop()
    others = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
    wait_until(lambda: not system.scalar(f"{others} AND application_name = 'recado'"))
    sql = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'tasks'"
    return system.scalar(sql)


def test_many_erasures_share_their_passes_over_the_pending_work(running):
    delays, leaving = 3000, [person() for _ in range(100)]
    staying = [person() for _ in range(delays)]
    running.send(event("later", to=staying[:2000] + leaving), event("later", to=staying[2000:]))
    settle(running)
    running.query("ANALYZE tasks")
    before = rows_read(running)
    running.send(*map(erasing, leaving), partition=0)
    running.notifier = running.start("notifier")
    settle(running)
    read = rows_read(running) - before
    running.notifier = running.start("notifier")

    assert read < 20 * delays
    assert tables_quoting(running, *(each["email"] for each in leaving[::20])) == []
    sql = "DELETE FROM tasks WHERE about ->> 'to' = ANY(%s) RETURNING 1"
    assert len(running.query(sql, [each["id"] for each in staying])) == delays


def test_shared_events_and_a_history_of_many_slices_are_scrubbed(running):
    lead, team = person(name=f"Ana {uuid4().hex}"), [person() for _ in range(12)]
    known(running, lead)
    about = {"to": team, "lead": lead, "text": "x" * 20_000}
    running.send(event("later", **about), event("gathered", **about))
    running.query(
        """INSERT INTO trace (event_id, service, notes)
        SELECT n, 'test', json_build_array(json_build_object(
            'what', %s::text, 'text', repeat('x', CASE WHEN n %% 500 = 0 THEN 1100000 ELSE 500 END))
        )
        FROM generate_series(1, 1500) AS n""",
        f"Escribe a\n{lead['email'].upper()}",
    )
    settle(running)
    running.send(erasing(lead))
    settle(running)
    assert tables_quoting(running, lead["name"], lead["email"]) == []

    shop.end_timers(running)
    wait_until(lambda: all(len(inbox(running, each)) == 2 for each in team))
    assert running.query("SELECT reason FROM failures WHERE kind <> 'record'") == []


def test_an_inbox_too_large_for_one_transaction_goes_in_pieces(running):
    ana = person()
    running.query(
        """INSERT INTO notifications (id, recipient_id, type, data)
        SELECT gen_random_uuid(), %s, 'x', '{}' FROM generate_series(1, 10001)""",
        ana["id"],
    )
    assert "notifications: 10,000" in running.cli("recipient", "erase", ana["id"], "--yes").stdout
    settle(running)
    assert inbox(running, ana) == []


def test_unreadable_records_in_the_failed_list_are_scrubbed(running):
    ana = person(name="Ana Núñez")
    known(running, ana)
    running.produce("events", json.dumps({"user": ana, "order": 7}).encode())
    running.produce("events", f"<a>{ana['email']}</a>".encode())
    settle(running)
    running.cli("recipient", "erase", ana["id"], "--yes")
    settle(running)

    rows = running.query("SELECT payload -> 'raw' ->> 'value' AS value FROM failures")
    xml, as_json = sorted(b64decode(row["value"]) for row in rows if row["value"])
    assert xml == b"<a>[erased]</a>"
    assert json.loads(as_json) == {"user": ana | {"name": None, "email": None}, "order": 7}


def test_a_task_of_the_previous_release_is_finished(running):
    ana = person()
    running.send(order({"email": ana["email"]}))
    settle(running)
    payload = {"person": {"id": ana["id"], "name": "Ana", "addresses": [ana["email"]]}}
    running.query(
        """INSERT INTO tasks (id, kind, lane, priority, payload, due_at, expires_at)
        VALUES (gen_random_uuid(), 'message', 'erasures', 1, %s, now(), now() + '1 day')""",
        json.dumps(payload | {"until": ago(0)}),
    )
    settle(running)
    assert tables_quoting(running, ana["email"]) == []


def test_scrubbing_leaves_the_parameters_of_a_template_as_text():
    lead = {"name": "Ana", "phone": "+525512345678", "company": "Acme"}
    template = {"name": "nuevo_lead", "language": "es_MX", "params": lead}

    clean = scrub(template, Person("42", "Ana", [lead["phone"]]))

    assert clean == template | {"params": lead | {"name": "[erased]", "phone": "[erased]"}}
