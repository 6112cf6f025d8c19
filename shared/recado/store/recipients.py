"""What events and operators say about recipients. For each detail and choice, the newest wins."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import text

from recado.messages.addresses import DETAILS
from recado.rules.consent import Choices
from recado.rules.erasure import tombstone
from recado.store.sql import Tx, over_ids, over_rows

_COLUMNS = ", ".join(f"{d}, {d}_at" for d in DETAILS)
_TYPES = ", ".join(f"{d} text, {d}_at timestamptz" for d in DETAILS)
_NEWEST_WINS = ", ".join(
    f"{d} = CASE WHEN excluded.{d}_at >= coalesce(old.{d}_at, '-infinity') "
    f"THEN excluded.{d} ELSE old.{d} END, {d}_at = greatest(old.{d}_at, excluded.{d}_at)"
    for d in DETAILS
)
_REMEMBER = text(f"""
    INSERT INTO recipients AS old (id, {_COLUMNS})
    SELECT * FROM json_to_recordset(:rows) AS r(id text, {_TYPES})
    ON CONFLICT (id) DO UPDATE SET {_NEWEST_WINS}
""")
_TAKE_TURN = text("SELECT pg_advisory_xact_lock(hashtextextended('preferences ' || :user, 0))")
_CLEAR = text("DELETE FROM preferences WHERE recipient_id = :user")
_FORGET = text("""
    INSERT INTO forgotten_choices AS old
    SELECT :user, *, coalesce(:at, now())
    FROM json_to_recordset(:rows) AS r(notification text, channel text)
    ON CONFLICT (recipient_id, notification, channel)
    DO UPDATE SET at = greatest(old.at, excluded.at)
""")
_EVERY_CHOICE = {"notification": "", "channel": ""}
_CHOOSE = text("""
    WITH r AS (
        SELECT * FROM json_to_recordset(:rows)
        AS r(notification text, channel text, enabled bool, paused_by text)),
    forgotten AS (
        DELETE FROM preferences p USING r
        WHERE (p.recipient_id, p.notification, p.channel) = (:user, r.notification, r.channel)
          AND r.enabled IS NULL AND p.chosen_at <= coalesce(:at, p.chosen_at))
    INSERT INTO preferences AS old
        (recipient_id, notification, channel, enabled, paused_by, chosen_at)
    SELECT :user, *, coalesce(:at, now()) FROM r
    WHERE enabled IS NOT NULL AND NOT EXISTS (
        SELECT FROM forgotten_choices f WHERE recipient_id = :user AND f.at > :at
          AND (f.notification, f.channel) IN ((r.notification, r.channel), ('', '')))
    ON CONFLICT (recipient_id, notification, channel)
    DO UPDATE
    SET enabled = excluded.enabled, paused_by = excluded.paused_by, chosen_at = excluded.chosen_at
    WHERE old.chosen_at <= coalesce(:at, old.chosen_at)
""")
_KNOWN = text("""
    SELECT id FROM recipients WHERE id = ANY(:ids)
    UNION SELECT recipient_id FROM preferences WHERE recipient_id = ANY(:ids)
""")
_ERASED = text("SELECT key, at FROM erasures WHERE key = ANY(:ids)")
# The first line locks no row and blocks nobody. It leaves a mark in pg_locks, which pg_dump and
# other mere readers don't, from before the statement's snapshot until the transaction ends.
_ANY_ERASED = text("""
    WITH marked AS (SELECT FROM erasures WHERE false FOR KEY SHARE)
    SELECT (SELECT max(at) FROM erasures), (SELECT min(at) FROM erasures WHERE unfinished)
""")
# The previous release leaves no such mark, but it has written something by then.
_PLANNING = text("""
    WITH held AS MATERIALIZED (SELECT * FROM pg_locks)
    SELECT virtualtransaction FROM held
    WHERE relation = CAST('erasures' AS regclass) AND pid <> pg_backend_pid()
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND (mode = 'RowShareLock' OR mode = 'AccessShareLock'
           AND pid IN (SELECT pid FROM held WHERE locktype = 'transactionid'))
""")
_COME_BACK = text("""
    UPDATE erasures e SET back_at = clock_timestamp()
    FROM json_to_recordset(:rows) AS r(key uuid, as_of timestamptz)
    WHERE e.key = r.key AND e.unfinished AND e.back_at IS NULL AND e.at < r.as_of
""")


async def remember(
    tx: Tx, learned: Mapping[str, Mapping[str, tuple[str | None, datetime]]]
) -> None:
    """Store each detail, unless a newer event gave it. Rows are locked in order of id."""
    rows = []
    for recipient_id in sorted(learned):
        row: dict[str, Any] = {"id": recipient_id}
        for name, (value, time) in learned[recipient_id].items():
            row[name] = value
            row[f"{name}_at"] = time
        rows.append(row)
    await over_rows(tx, _REMEMBER, rows)


async def lock_choices(tx: Tx, recipient_id: str) -> None:
    await tx.execute(_TAKE_TURN, {"user": recipient_id})


async def choose(
    tx: Tx,
    recipient_id: str,
    choices: Choices,
    at: datetime | None,
    *,
    replace: bool = False,
    paused_by: Mapping[tuple[str, str], str] | None = None,
) -> None:
    """Store each choice, unless it was made or forgotten after `at`. None forgets a choice.

    The person's own word comes with no time: it holds even where an event's clock ran ahead.
    """
    if choices or replace:
        await lock_choices(tx, recipient_id)
    if replace:
        await tx.execute(_CLEAR, {"user": recipient_id})
    paused = paused_by or {}
    rows = [
        {"notification": n, "channel": c, "enabled": on, "paused_by": paused.get((n, c))}
        for (n, c), on in choices.items()
    ]
    await over_rows(tx, _CHOOSE, rows, user=recipient_id, at=at)
    forgotten = [_EVERY_CHOICE] if replace else [row for row in rows if row["enabled"] is None]
    await over_rows(tx, _FORGET, forgotten, user=recipient_id, at=at)


async def known_ids(tx: Tx, ids: Collection[str]) -> set[str]:
    """Those that have remembered details or choices."""
    return set(await tx.scalars(_KNOWN, {"ids": list(ids)}))


async def last_erasure(tx: Tx) -> datetime | None:
    latest: datetime | None = await tx.scalar(_ANY_ERASED)
    return latest


async def erased_at(
    tx: Tx, ids: Collection[str], since: datetime, told: Iterable[tuple[str, datetime]] = ()
) -> dict[str, datetime]:
    """Those who were erased at or after that time, and when.

    An erasure that this doesn't see waits for the transaction to end, and then removes what it
    wrote. `told` is whom the transaction writes to, each with the age of the event: an unfinished
    erasure spares what a newer event writes.
    """
    latest, unfinished = (await tx.execute(_ANY_ERASED)).one() if ids else (None, None)
    if unfinished:
        newer = ({"key": tombstone(id_), "as_of": at} for id_, at in told if at > unfinished)
        await over_rows(tx, _COME_BACK, newer)
    if latest is None or latest < since:
        return {}
    by_key = {tombstone(each): each for each in ids}
    rows = await over_ids(tx, _ERASED, list(by_key))
    return {by_key[row.key]: row.at for row in rows if row.at >= since}


async def planning(tx: Tx) -> set[str]:
    """The other open transactions that have read the tombstones in order to write."""
    return set(await tx.scalars(_PLANNING))
