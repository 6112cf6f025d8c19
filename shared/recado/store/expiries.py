"""Tracked items, which the scheduler and an import both write."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from datetime import datetime, timedelta

from sqlalchemy import text

from recado.definitions import Project
from recado.rules.expiries import Change, Item, advanced, at_rest, is_newest, is_redated, tracked
from recado.store.sql import Tx, over_rows

_FIELDS = [field.name for field in fields(Item)]
COLUMNS = ", ".join(_FIELDS)

# The update that changes nothing takes the lock, in the same order as the inserts.
_LOCK = text(f"""
    INSERT INTO tracked (expiry, key, stage, cancelled, event_id, start_id)
    SELECT expiry, key, :fresh, false, '', ''
    FROM json_to_recordset(:rows) AS r(expiry text, key text) ORDER BY 1, 2
    ON CONFLICT (expiry, key) DO UPDATE SET cancelled = tracked.cancelled
    RETURNING {COLUMNS}
""")
_STORED = text("""
    SELECT expiry, key FROM json_to_recordset(:rows) AS r(expiry text, key text)
    JOIN tracked USING (expiry, key)
""")
# An upsert finds each row by its key, whatever the planner makes of the batch's size.
_SAVE = text(f"""
    INSERT INTO tracked ({COLUMNS})
    SELECT {COLUMNS} FROM json_populate_recordset(CAST(NULL AS tracked), :rows)
    ON CONFLICT (expiry, key) DO UPDATE SET
        {", ".join(f"{name} = excluded.{name}" for name in _FIELDS[2:])},
        seen_at = CASE WHEN :news THEN excluded.seen_at ELSE tracked.seen_at END
""")


async def track(
    tx: Tx, project: Project, now: datetime, changes: Sequence[tuple[Change, bool]]
) -> list[bool]:
    """Apply the changes, and say of each whether it was the newest word on its item.

    A change paired with true is quiet: what is due for it by now passes without an event.
    """
    places = await _places(tx, project, [change for change, _ in changes])
    rows = [{"expiry": expiry, "key": key} for expiry, key in set(places)]
    locked = await over_rows(tx, _LOCK, rows, fresh=Item("", "").stage)
    items = {(row.expiry, row.key): Item(*row) for row in locked}
    newest = []
    for (change, quiet), place in zip(changes, places, strict=True):
        expiry, before = project.expiries[change.expiry], items[place]
        newest.append(is_newest(before, change))
        item = tracked(before, change, expiry.before, skips_late=expiry.late_notice == "skip")
        if quiet and is_redated(before, item):
            item, _ = advanced(item, expiry.before, now, ends=True)
        items[place] = item
    await save(tx, items.values(), project.app.secrets, news=True)
    return newest


async def _places(tx: Tx, project: Project, changes: Sequence[Change]) -> list[tuple[str, str]]:
    """The name and the key that each change's item is stored under."""
    named = [(project.renames.stored_as("expiry", each.expiry), each) for each in changes]
    rows = [
        {"expiry": name, "key": change.key_as_written}
        for name, change in named
        if change.key_as_written not in (None, change.key)
    ]
    stored = {tuple(row): row.key for row in await over_rows(tx, _STORED, rows)} if rows else {}
    return [(name, stored.get((name, each.key_as_written), each.key)) for name, each in named]


async def save(tx: Tx, items: Collection[Item], secrets: Collection[str], *, news: bool) -> None:
    """Write locked items. After `news`, nothing fires until the watermark has passed this time."""
    resting = (at_rest(item, secrets) for item in items)
    rows = [
        {name: getattr(item, name) for name in _FIELDS} | {"stage": _interval(item.stage)}
        for item in resting
    ]
    await over_rows(tx, _SAVE, rows, news=news)


def _interval(span: timedelta) -> str:
    """With its days apart, since Postgres 14 reads no more than 68 years' worth of seconds."""
    return f"{span.days} days +{span.seconds}.{span.microseconds:06} seconds"
