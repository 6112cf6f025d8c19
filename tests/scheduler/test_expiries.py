"""Expiries: the rules on a virtual clock, and the talent example on running services."""

import json
from datetime import UTC, datetime, timedelta
from functools import reduce
from itertools import permutations
from uuid import uuid4

import pytest
from sqlalchemy.dialects import postgresql

from recado.definitions import read_folder
from recado.rules.expiries import END, FRESH, Change, Item, advanced, changed
from recado_cli.commands.init import EXAMPLES
from recado_scheduler.expiries import store
from tests.support.http import Recorder
from tests.support.smtp import FakeSmtp
from tests.support.waiting import wait_until

DAY = timedelta(days=1)
NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)
TRIALS = """
trials:
  key: "{{ data.id }}"
  expires_at: "{{ data.until }}"
  starts_on: trial.started
  moves_on: trial.extended
  ends_on: trial.cancelled
  before: {1d: trial.ending}
  emit: trial.ended
"""


def test_the_order_of_arrival_decides_nothing():
    story = [
        Change("m", "7", "start", NOON, "a", NOON + DAY, {"user": 1, "m": {"plan": "x", "n": 1}}),
        Change("m", "7", "end", NOON + DAY, "b", None, None),
        Change("m", "7", "move", NOON + 2 * DAY, "c", NOON + 9 * DAY, {"m": {"n": 2}}),
        Change("m", "7", "move", NOON + 2 * DAY, "d", NOON + 8 * DAY, {"m": {"n": 3}}),
    ]
    for order in permutations(story):
        item = reduce(changed, order, Item("m", "7"))
        assert (item.pending, item.expires_at) == (True, NOON + 9 * DAY)
        assert item.latest_data == {"user": 1, "m": {"plan": "x", "n": 2}}
    for order in permutations(story[:2]):
        assert not reduce(changed, order, Item("m", "7")).pending


def test_each_notice_is_given_once_and_an_overtaken_one_never():
    item, given = Item("m", "7", NOON + 20 * DAY), []
    for day in (0, 5, 6, 19, 19, 20, 21):
        item, lead = advanced(item, [15 * DAY, 7 * DAY, DAY], NOON + day * DAY, ends=True)
        given.append(lead)
    assert given == [None, 15 * DAY, None, DAY, None, END, None]


@pytest.fixture(scope="module")
def host():
    with Recorder() as recorder:
        yield recorder


def files(trials=TRIALS):
    talent = read_folder(EXAMPLES / "talent")
    del talent["jobs.py"], talent["schedules.yaml"]
    return talent | {"expiries.yaml": talent["expiries.yaml"] + trials}


@pytest.fixture(scope="module")
def talent(module_system, host):
    module_system.migrate()
    module_system.apply(files())
    settings = {"TALENTO_URL": host.url, "TALENTO_TOKEN": "talento-token"}
    with FakeSmtp() as smtp:
        for name in ("scheduler", "notifier", "workflow"):
            module_system.start(name, wait=False, RECADO_SMTP_URL=smtp.url, **settings)
        for service in module_system.services:
            service.wait_ready()
        yield module_system


def from_now(days):
    return (datetime.now(UTC) + days * DAY).isoformat()


def event(kind, data, age=0):
    return {"id": str(uuid4()), "source": "t", "type": kind, "time": from_now(-age), "data": data}


def member(number, days):
    user = {"id": number, "name": "Ana", "email": f"ana{number}@example.com"}
    return {"user": user, "membership": {"id": number, "expires_at": from_now(days)}}


def emitted(system, key):
    events = {each["id"]: each for each in (json.loads(r.value()) for r in system.read("events"))}
    ours = [each for each in events.values() if each.get("subject") == str(key)]
    return [each["type"] for each in ours]


def show(system, name, key):
    return json.loads(system.cli("expiry", "show", name, str(key), "--json").stdout)


def test_a_member_is_warned_then_swept_and_the_host_is_told(talent, host):
    renewal = {"membership": {"id": 3, "expires_at": from_now(180)}}
    talent.send(
        event("membership.activated", member(1, 10)),
        event("membership.activated", member(2, -1)),
        event("membership.renewed", renewal),
        event("membership.activated", member(3, -1), age=1),
        event("membership.cancelled", {"membership": {"id": 4}}),
        event("membership.activated", member(4, 10), age=1),
    )
    wait_until(lambda: emitted(talent, 1))
    assert emitted(talent, 2) == []
    assert "1 expired" in talent.cli("schedule", "run", "memberships:expire", "--wait=60").stdout
    titles = "SELECT count(*) FROM notifications WHERE type LIKE 'membership-expir%'"
    wait_until(lambda: talent.scalar(titles) == 2)
    assert wait_until(lambda: host.requests)[0].path == "/memberships/2/expire"
    assert [emitted(talent, key) for key in (1, 2, 3, 4)] == [
        ["membership.expiring"],
        ["membership.expired"],
        [],
        [],
    ]
    assert show(talent, "memberships", 3)["data"]["membership"] == renewal["membership"]
    assert "swept" in talent.services[0].log


def test_someone_erased_is_neither_tracked_by_name_nor_brought_back_by_a_notice(talent):
    talent.cli("recipient", "update", "21", "--name", "Ana", "--email", "ana21@example.com")
    talent.cli("recipient", "erase", "21", "--yes")
    talent.send(event("membership.activated", member(21, 10), age=1))
    wait_until(lambda: emitted(talent, 21))
    talent.wait_consumed("notifier")
    assert "ana21" not in str(talent.query("SELECT * FROM tracked WHERE key = '21'"))
    assert talent.query("SELECT FROM notifications WHERE recipient_id = '21'") == []


def test_without_a_sweep_it_ends_at_its_instant_and_then_keeps_no_secret(talent):
    data = {"id": "t1", "until": from_now(2 / 86_400), "token": "s3cret-value"}
    talent.send(event("trial.started", data))
    wait_until(lambda: "trial.ended" in emitted(talent, "t1"))
    ended = [r.value() for r in talent.read("events") if b'"trial.ended"' in r.value()]
    assert b"s3cret-value" in ended[0]
    assert "s3cret" not in str(talent.query("SELECT * FROM tracked"))
    assert "expiry trials, key t1" in talent.cli("why", json.loads(ended[0])["id"]).stdout


def test_a_renewal_that_is_still_unread_stops_the_end(talent):
    talent.send(event("trial.started", {"id": "t2", "until": from_now(30)}))
    talent.wait_consumed("scheduler")
    talent.services[0].stop()
    talent.query("UPDATE tracked SET expires_at = now() WHERE key = 't2'")
    talent.send(
        event("trial.extended", {"id": "t2", "until": from_now(40)}),
        event("trial.started", {"id": "t3", "until": from_now(-1)}),
    )
    talent.start("scheduler")
    wait_until(lambda: emitted(talent, "t3"))
    assert emitted(talent, "t2") == []


def test_an_edit_of_the_notices_applies_to_what_is_tracked(talent):
    talent.send(event("trial.started", {"id": "t4", "until": from_now(3)}))
    talent.wait_consumed("scheduler")
    talent.apply(files(TRIALS.replace("{1d:", "{5d: trial.soon, 1d:")))
    assert wait_until(lambda: emitted(talent, "t4")) == ["trial.soon"]


def test_a_record_from_before_its_expiry_is_quiet_though_an_older_file_had_the_word(talent):
    before = int(datetime.now(UTC).timestamp() * 1000) - 1
    talent.apply(files(TRIALS + TRIALS.replace("trials:", "trial:").replace("trial.", "demo.")))
    old = event("demo.started", {"id": "d1", "until": from_now(-1)})
    talent.send(old, timestamp_ms=before)
    talent.send(event("demo.started", {"id": "d2", "until": from_now(-1)}))
    assert wait_until(lambda: emitted(talent, "d2")) == ["demo.ended"]
    talent.wait_consumed("scheduler")
    assert "an old record" in talent.cli("why", old["id"]).stdout
    assert emitted(talent, "d1") == []


def test_the_clock_fires_a_sweep(talent):
    talent.send(event("membership.activated", member(22, -1)))
    talent.wait_consumed("scheduler")
    talent.query("UPDATE schedules SET next_at = now() WHERE name = 'memberships:expire'")
    assert wait_until(lambda: emitted(talent, 22)) == ["membership.expired"]


def test_only_events_that_it_listens_to_leave_a_trace_or_a_failure(talent):
    other, bad = event("other", {}), event("trial.started", {"id": "t5", "until": "soon"})
    talent.send(other, bad)
    talent.wait_consumed("scheduler")
    traced = "SELECT count(*) FROM trace WHERE service = 'scheduler' AND event_id = %s"
    assert talent.scalar(traced, other["id"]) == 0
    assert "expiry trials: `expires_at` needs a time" in talent.cli("why", bad["id"]).stdout


def test_an_item_stored_under_a_floats_spelling_is_still_renewed(talent):
    talent.send(event("trial.started", {"id": 1042, "until": from_now(30)}))
    talent.wait_consumed("scheduler")
    talent.query("UPDATE tracked SET key = '1042.0' WHERE expiry = 'trials' AND key = '1042'")
    talent.send(event("trial.extended", {"id": 1042.0, "until": "2099-01-01T12:00:00Z"}))
    talent.wait_consumed("scheduler")
    items = talent.query("SELECT key, expires_at FROM tracked WHERE key IN ('1042', '1042.0')")
    assert items == [{"key": "1042.0", "expires_at": datetime(2099, 1, 1, 12, tzinfo=UTC)}]


def test_an_import_tells_nobody_of_the_past_and_yields_to_events(talent, tmp_path):
    talent.send(event("membership.activated", member(13, 300)))
    talent.wait_consumed("scheduler")
    lines = [json.dumps(member(*each)) for each in ((10, -5), (11, 5), (12, 50), (13, 1))]
    file = tmp_path / "members.jsonl"
    file.write_bytes("\r\n".join([*lines, "", "{oops", '{"user": 1}']).encode("utf-8-sig"))
    for _ in range(2):
        result = talent.cli("expiry", "import", "memberships", file, check=False)
        assert (result.returncode, result.stdout[:19]) == (1, "3 imported, 1 left ")
        assert [line[:7] for line in result.stderr.splitlines()[:2]] == ["line 6:", "line 7:"]
    to_come = [len(show(talent, "memberships", key)["to_come"]) for key in (10, 11, 12, 13)]
    assert to_come == [0, 1, 2, 2]
    assert "0 expired" in talent.cli("schedule", "run", "memberships:expire", "--wait=60").stdout
    assert emitted(talent, 10) == emitted(talent, 11) == []
    assert "15 days: membership.expiring" in talent.cli("expiry", "list").stdout


@pytest.mark.parametrize("statement", [store.STAGES, store.DUE], ids=["stages", "due"])
def test_a_tick_reads_a_few_pages_however_many_items_are_tracked(talent, statement):
    talent.query("""
        INSERT INTO tracked (expiry, key, expires_at, stage, cancelled, event_id, start_id)
        SELECT 'many', n, now() + interval '30 days' + n * interval '1 minute',
            interval '36500 days', false, '', '' FROM generate_series(1, 50000) AS n
        WHERE NOT EXISTS (SELECT FROM tracked WHERE expiry = 'many')
    """)
    talent.query("ANALYZE tracked")
    now = datetime.now(UTC)
    values = {"expiry": "many", "stage": FRESH, "horizon": now, "watermark": now, "most": 500}
    sql = statement.compile(dialect=postgresql.psycopg.dialect(paramstyle="format"))
    explain = f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {sql}"
    plan = talent.scalar(explain, *(values[name] for name in sql.positiontup))[0]["Plan"]
    assert plan["Shared Hit Blocks"] + plan["Shared Read Blocks"] < 20


def test_the_prune_takes_old_tombstones_and_nothing_that_is_pending(talent):
    talent.query("""
        INSERT INTO tracked (expiry, key, expires_at, seen_at, stage, cancelled, event_id, start_id)
        SELECT 'memberships', key, at, at, CAST(stage AS interval), key = 'old-cancelled', '', ''
        FROM (VALUES ('old-over', '-1s'), ('old-cancelled', '1d'), ('old-unswept', '0'))
            AS r(key, stage), CAST(now() - interval '40 days' AS timestamptz) AS at
    """)
    talent.cli("prune")
    assert talent.query("SELECT key FROM tracked WHERE key LIKE 'old-%'") == [
        {"key": "old-unswept"}
    ]


def test_in_shadow_mode_an_item_ends_and_nothing_is_emitted(talent):
    for service in talent.services:
        if service.name == "scheduler" and service.running:
            service.stop()
    talent.start("scheduler", RECADO_SHADOW="true")
    talent.send(event("trial.started", {"id": "t6", "until": from_now(-1)}))
    noted = "SELECT event_id FROM trace WHERE notes::text LIKE '%not emitted%t6%'"
    notice = wait_until(lambda: talent.scalar(noted))
    assert talent.query("SELECT FROM tasks WHERE id = %s", notice) == emitted(talent, "t6") == []
