"""Deleting what is held under erased people's ids, by index and for many people at once.

An erasure does it as it is made, and again once every transaction that hadn't seen it has ended.
The second time spares what a newer event has written.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import text

from recado.messages.addresses import DETAILS
from recado.messages.events import AS_OF
from recado.messages.topics import WHATSAPP
from recado.rules.consent import ADDRESS, mailbox
from recado.rules.erasure import REASON, Erasure, Person, oldest, tombstone
from recado.rules.flow_requests import HEADING
from recado.rules.runs import Signal
from recado.store import signals
from recado.store.sql import Tx, over_ids, over_rows
from recado.tables.common import ADDRESSED, ADDRESSEE

MOST = 10_000
"""Rows of one table in one transaction."""

_PEOPLE = """json_to_recordset(:rows) AS e(n int, id text, key uuid, at timestamptz,
    until timestamptz, labels text[], addresses text[], holders text[], conversations uuid[],
    removes bool)"""
_BACK_AT = "coalesce((SELECT back_at FROM erasures WHERE key = e.key), 'infinity')"
_THEIR_DELIVERIES = "coalesce(recipient_id, lower(address)) = ANY(e.labels)"
_OPENED = """ARRAY(
    SELECT conversation_id FROM conversation_aliases WHERE alias = ANY(e.addresses))"""


def event_times(event: str) -> str:
    """SQL for what `oldest` takes, given the SQL for a stored event."""
    return f"{event} -> 'time', {event} -> '{AS_OF}'"


WORK_TIMES = f"""{event_times("payload -> 'event'")}, {event_times("payload -> 'value'")},
    {event_times("payload -> 'run' -> 'trigger'")}, payload -> 'as_of',
    {event_times(f"payload -> '{HEADING}'")},
    payload -> 'value' -> 'as_of'"""
"""The same for a task or a failure."""

_PARCEL_TIMES = event_times("(SELECT payload -> 'event' FROM parcels WHERE id = w.parcel)")
# `OFFSET 0` keeps each look-up a probe of an index, whatever the table's statistics say.
_WORK = f"""
    SELECT e.n, w.id, w.created_at,
           w.created_at < e.until OR :first OR theirs.surely
               OR w.payload -> 'digest' IS NOT NULL
                  AND NOT EXISTS (SELECT FROM digest_entries WHERE digest = w.id),
           CASE WHEN w.created_at >= e.until
                THEN json_build_array({WORK_TIMES}, {_PARCEL_TIMES}) END
    FROM {_PEOPLE}, LATERAL (
        SELECT id, false AS surely FROM deliveries WHERE {_THEIR_DELIVERIES}
        UNION ALL SELECT id, false FROM {{table}}
        WHERE lower(left({ADDRESSEE}, 255)) = ANY(ARRAY(SELECT lower(unnest(e.labels))))
          AND ({ADDRESSEE} = e.id OR lower({ADDRESSEE}) = ANY(e.addresses)) AND ({{indexed}})
        UNION ALL SELECT id, conversation_id = ANY(e.conversations) FROM messages
        WHERE conversation_id = ANY(e.conversations || {_OPENED}) OFFSET 0) AS theirs,
        LATERAL (SELECT * FROM {{table}} WHERE id = theirs.id OFFSET 0) AS w
    ORDER BY w.created_at LIMIT :most
"""
_INDEXED = {"tasks": ADDRESSED, "failures": "true"}
# A consumer must not wait for an operator's bulk action. The second time waits for what it skips.
_WITHDRAW = f"""
    DELETE FROM {{table}} WHERE id = ANY(ARRAY(
        SELECT id FROM {{table}} WHERE id = ANY(:ids) FOR UPDATE {{skipping}}))
    RETURNING id, coalesce(payload -> 'step', payload -> 'value' -> 'step') ->> 'run' AS run,
        payload ->> 'digest' AS digest,
        CASE WHEN payload ->> 'topic' = '{WHATSAPP}' THEN payload -> 'value' ->> 'id' END AS message
"""
_CLOSE = text("""
    WITH unsaid AS (
        UPDATE messages SET state = 'skipped', reason = :reason, updated_at = now()
        WHERE id = ANY(:ids) AND state = 'pending')
    UPDATE deliveries SET state = 'skipped', reason = :reason, updated_at = now()
    WHERE id = ANY(:ids) AND state = 'pending'
""")
_CLOSE_DIGESTS = text("""
    DELETE FROM digests d USING json_to_recordset(:rows) AS r(key uuid, id uuid)
    WHERE d.key = r.key AND d.id = r.id
""")
_RUNS = text("""
    SELECT run_id FROM questions WHERE conversation_id = ANY(:ids)
    UNION SELECT id FROM runs
    WHERE id IN (SELECT run_id FROM conversation_runs WHERE conversation_id = ANY(:ids))
      AND finished_at IS NULL
""")
# One that was opened for a message that the erasure stopped, and for nothing else.
_UNUSED_CONVERSATIONS = text(f"""
    SELECT e.n, c.id FROM {_PEOPLE}, LATERAL (
        SELECT id FROM conversations c
        WHERE id = ANY({_OPENED}) AND status = 'open' AND heard_at IS NULL AND NOT EXISTS (
            SELECT FROM messages WHERE conversation_id = c.id AND reason IS DISTINCT FROM :reason)
        OFFSET 0) AS c
""")
_DELETE = """
    {table}_found AS MATERIALIZED (
        SELECT e.n, found.ctid AS place
        FROM e, LATERAL (SELECT ctid FROM {table} WHERE {which} OFFSET 0) AS found LIMIT :most),
    {table}_gone AS (
        DELETE FROM {table} WHERE ctid = ANY(ARRAY(SELECT place FROM {table}_found)) RETURNING ctid)
"""
_COUNT = """
    SELECT '{table}', n, count(gone.ctid), count(*)
    FROM {table}_found LEFT JOIN {table}_gone AS gone ON gone.ctid = place GROUP BY n
"""
_OWN_ROWS = {
    "notifications": f"recipient_id = e.id AND created_at < {_BACK_AT}",
    "preferences": "recipient_id = ANY(e.holders) AND (:first OR chosen_at <= e.at)",
    "forgotten_choices": "recipient_id = ANY(e.holders) AND (:first OR at <= e.at)",
    "memberships": "recipient_id = e.id AND (:first OR at <= e.at)",
    "digest_entries": "recipient_id = e.id AND (:first OR created_at < e.until OR time <= e.at)",
}
_CONVERSATION_ROWS = {
    "messages": "conversation_id = ANY(e.conversations)",
    "questions": "conversation_id = ANY(e.conversations)",
    "conversation_runs": "conversation_id = ANY(e.conversations)",
    "conversation_aliases": "conversation_id = ANY(e.conversations)",
    "conversations": "id = ANY(e.conversations)",
}
_FORGET_AGAIN = text(f"""
    DELETE FROM recipients r USING {_PEOPLE}
    WHERE r.id = e.id AND greatest({", ".join(f"{d}_at" for d in DETAILS)}) <= e.at
    RETURNING e.n, r.name, r.email, r.phone
""")
_UNADDRESS = text(f"""
    WITH theirs AS MATERIALIZED (
        SELECT e.n, found.* FROM {_PEOPLE}, LATERAL (
            SELECT id, address FROM deliveries
            WHERE {_THEIR_DELIVERIES} AND coalesce(recipient_id = e.id, true)
              AND (created_at < e.until
                   OR e.removes AND state <> 'pending' AND created_at < {_BACK_AT})
            OFFSET 0) AS found
        LIMIT :most),
    cleared AS (
        UPDATE deliveries SET recipient_id = NULL, address = NULL, provider_id = NULL
        WHERE id = ANY(ARRAY(SELECT id FROM theirs)))
    SELECT n, address, count(*) FROM theirs GROUP BY n, address
""")
_FINISH = text(f"""
    UPDATE erasures t SET unfinished = false FROM {_PEOPLE}
    WHERE t.key = e.key AND t.at <= e.at AND t.unfinished
""")


@dataclass(slots=True)
class Removed:
    counts: list[Counter[str]]
    """For each erasure, the rows by table."""
    complete: bool = True


async def remove(tx: Tx, erasures: Sequence[Erasure], *, first: bool) -> Removed:
    """Delete their own rows, up to `MOST` of each table."""
    removed = Removed([Counter() for _ in erasures])
    people = _rows(erasures)
    for table in _INDEXED:
        await _withdraw(tx, table, erasures, removed, first=first)
    if not first:
        for n, id_ in await over_rows(tx, _UNUSED_CONVERSATIONS, people, reason=REASON):
            people[n]["conversations"].append(id_)
    conversations = [id_ for person in people for id_ in person["conversations"]]
    await _cancel_runs(tx, [row.run_id for row in await over_ids(tx, _RUNS, conversations)])
    # Their queued work is found by their messages, so those stay until it has all gone.
    tables = _OWN_ROWS | (_CONVERSATION_ROWS if conversations and removed.complete else {})
    deletes = ",".join(_DELETE.format(table=table, which=which) for table, which in tables.items())
    counts = "UNION ALL".join(_COUNT.format(table=table) for table in tables)
    delete = text(f"WITH e AS MATERIALIZED (SELECT * FROM {_PEOPLE}), {deletes} {counts}")
    totals = Counter[str]()
    for table, n, deleted, found in await over_rows(tx, delete, people, first=first, most=MOST):
        removed.counts[n][table] += deleted
        totals[table] += found
        removed.complete &= deleted == found and totals[table] < MOST
    return removed


async def finish(tx: Tx, erasures: Sequence[Erasure]) -> tuple[list[Erasure], bool]:
    """Remove again, and take them off their deliveries. Says whether that is all done.

    The erasures come back with the further details that these rows had for them.
    """
    if not (await remove(tx, [each for each in erasures if each.removes], first=False)).complete:
        return list(erasures), False
    people = _rows(erasures)
    removing = [person for person in people if person["removes"]]
    known = list(erasures)
    for n, name, *addresses in await over_rows(tx, _FORGET_AGAIN, removing):
        person = known[n].person
        merged = sorted({*person.addresses, *filter(None, addresses)})
        known[n] = replace(known[n], person=Person(person.id, person.name or name, merged))
    cleared = await over_rows(tx, _UNADDRESS, people, most=MOST)
    for n, address, _ in cleared:
        if address and address not in known[n].in_history.addresses:
            known[n] = replace(known[n], former=[*known[n].former, address])
    if complete := sum(count for *_, count in cleared) < MOST:
        await over_rows(tx, _FINISH, removing)
    return known, complete


async def _withdraw(
    tx: Tx, table: str, erasures: Sequence[Erasure], removed: Removed, *, first: bool
) -> None:
    find = text(_WORK.format(table=table, indexed=_INDEXED[table]))
    found = await over_rows(tx, find, _rows(erasures), first=first, most=MOST)
    owners = {
        id_: n
        for n, id_, created_at, surely, times in found
        if surely or erasures[n].covers(created_at, oldest(times))
    }
    delete = text(_WITHDRAW.format(table=table, skipping="SKIP LOCKED" if first else ""))
    gone = await over_ids(tx, delete, list(owners))
    for row in gone:
        removed.counts[owners[row.id]]["tasks"] += 1
    # One that is missing may have moved between the queue and the failed list.
    removed.complete &= len(gone) == len(owners) and (len(found) < MOST or not gone)
    await over_ids(tx, _CLOSE, [row.message or row.id for row in gone], reason=REASON)
    await over_rows(tx, _CLOSE_DIGESTS, [{"key": r.digest, "id": r.id} for r in gone if r.digest])
    await _cancel_runs(tx, [row.run for row in gone if row.run])


async def _cancel_runs(tx: Tx, runs: Sequence[str]) -> None:
    stops: list[Signal] = [{"run_id": r, "kind": "cancel", "value": REASON} for r in set(runs)]
    await signals.send(tx, stops)


def _rows(erasures: Sequence[Erasure]) -> list[dict[str, Any]]:
    rows = []
    for n, each in enumerate(erasures):
        id_, given = each.person.id, each.person.addresses
        addresses = sorted({*given, *(address.lower() for address in given)})
        rows.append(
            {
                "n": n,
                "id": id_,
                "key": tombstone(id_),
                "at": each.at,
                "until": each.until,
                "labels": [id_, *addresses],
                "addresses": addresses,
                "holders": [id_, *(ADDRESS + mailbox(a) for a in given if "@" in a)],
                "conversations": list(each.conversations),
                "removes": each.removes,
            }
        )
    return rows
