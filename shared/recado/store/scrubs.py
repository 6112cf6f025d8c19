"""Scrubbing mentions of erased people, in passes that all the waiting erasures share.

No index knows whom a row quotes, so a pass reads whole tables, a slice at a time. It never waits
for a lock: a slice is read again if a row that it must change has changed or is held.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any
from uuid import uuid4

from sqlalchemy import Row, text

from recado.rules.erasure import ERASURE, Erasure, oldest
from recado.rules.mentions import Mentions, scrubbed
from recado.rules.tasks import NewTask
from recado.store import tasks
from recado.store.removals import WORK_TIMES, event_times
from recado.store.sql import Tx, over_rows

LANE = "scrubs"

_MOST_PEOPLE = 20_000
_MOST_ROWS = 500
_MOST_BYTES = 1_000_000
_PAGES = 64

_Row = Row[*tuple[Any, ...]]


@dataclass(frozen=True, slots=True)
class _Place:
    """Columns that may quote someone."""

    tables: Sequence[str]
    """Several, where rows move between them: one snapshot then sees each row somewhere."""
    key: Sequence[str]
    """Without one, the table is read by pages, which is right only if its rows never change."""
    columns: Sequence[str]
    stored_at: str
    times: str | None = None
    """What `oldest` takes. Without it, a row is scrubbed if it is from before the pass was due."""
    among: str = "true"


def _of_its_run(column: str) -> str:
    return f"(SELECT {column} FROM runs WHERE id = run_id)"


_EVENT = event_times("payload -> 'event'")
_ANY_EVENT = f"{_EVENT}, {event_times('payload')}"
# What others are copied from comes before them.
_WORK = {
    "parcels": _Place(["parcels"], ["id"], ["payload"], "created_at", _ANY_EVENT),
    "digest_events": _Place(["digest_events"], ["id"], ["payload"], "created_at", _ANY_EVENT),
    "digest_entries": _Place(
        ["digest_entries"], ["digest", "seq"], ["payload"], "created_at", _EVENT
    ),
    "clear_orders": _Place(
        ["clear_orders"],
        ["id"],
        ["payload"],
        "coalesce((SELECT created_at FROM messages WHERE id = clear_orders.id), now())",
        WORK_TIMES,
    ),
    "tasks": _Place(
        ["tasks", "failures"],
        ["id"],
        ["payload", "reason"],
        "created_at",
        WORK_TIMES,
        among=f"lane NOT IN ('erasures', 'removals', '{LANE}')",
    ),
}
_HISTORY = {
    "runs": _Place(
        ["runs"], ["id"], ["trigger", "state", "reason"], "created_at", event_times("trigger")
    ),
    "signals": _Place(
        ["signals"],
        ["run_id", "id"],
        ["value"],
        f"least(due_at, now(), {_of_its_run('created_at')})",
        event_times(_of_its_run("trigger")),
    ),
    "tracked": _Place(["tracked"], ["expiry", "key"], ["data"], "seen_at", "changed_at"),
    "starts": _Place(["tracked"], ["expiry", "key"], ["start_data"], "seen_at", "started_at"),
    "events": _Place(["events"], ["key"], ["body", "clear"], "time", event_times("body")),
    "run_log": _Place(["run_log"], [], ["entries"], "at", event_times(_of_its_run("trigger"))),
    "deliveries": _Place(["deliveries"], ["id"], ["reason"], "created_at"),
    "trace": _Place(["trace"], [], ["notes"], "at"),
    "audit": _Place(["audit"], ["id"], ["detail"], "at"),
}
# Pending work has a pass of its own, so that it never waits for the history. The history's pass
# ends with it too, for whatever was copied into new work meanwhile.
_PASSES = {"work": _WORK, "history": _HISTORY | _WORK}

_WAIT = text("""
    INSERT INTO scrubs (kind, erasure) SELECT kind, erasure
    FROM json_array_elements(:rows) AS erasure, unnest(CAST(:kinds AS text[])) AS kind
""")
_IS_UNDER_WAY = text(f"""
    SELECT EXISTS (SELECT FROM tasks
        WHERE lane = '{LANE}' AND key = :kind AND payload -> 'position' IS NOT NULL)
""")
_JOIN = text("""
    UPDATE scrubs SET pass = :id
    WHERE id IN (SELECT id FROM scrubs WHERE kind = :kind ORDER BY id LIMIT :most)
""")
_JOINED = text("SELECT erasure, due_at FROM scrubs WHERE pass = :id")
_LEAVE = text("DELETE FROM scrubs WHERE pass = :id")
_PAGES_OF = text("""
    SELECT pg_relation_size(CAST(:table AS regclass)) / CAST(current_setting('block_size') AS int)
""")


@dataclass(frozen=True, slots=True)
class Position:
    """How far a pass has come."""

    id: str
    place: str
    after: list[str] = field(default_factory=list)
    """The key of the last row read."""
    rows: int = 16
    """How many to ask for next. It follows their size."""
    last_page: int | None = None


@dataclass(frozen=True, slots=True)
class Waiting:
    """The erasures of one pass."""

    id: str
    mentions: Mentions
    due_at: datetime
    earliest: datetime


async def queue(tx: Tx, erasures: Sequence[Erasure]) -> None:
    """Have the next passes scrub these people."""
    if quotable := [each for each in erasures if each.in_history.marks]:
        await over_rows(tx, _WAIT, quotable, kinds=list(_PASSES))
        await tasks.add(tx, [task_of(kind) for kind in _PASSES])


def task_of(kind: str, position: Position | None = None) -> NewTask:
    """Without a position it begins a pass, if someone waits for one and none is under way."""
    payload = {"pass": kind} | ({"position": position} if position else {})
    return {"id": str(uuid4()), "kind": "message", "lane": LANE, "key": kind, "payload": payload}


async def begin(tx: Tx, kind: str) -> Position | None:
    if await tx.scalar(_IS_UNDER_WAY, {"kind": kind}):
        return None
    position = Position(str(uuid4()), next(iter(_PASSES[kind])))
    joined = await tx.execute(_JOIN, {"id": position.id, "kind": kind, "most": _MOST_PEOPLE})
    return position if joined.rowcount else None


async def waiting(tx: Tx, position: Position) -> Waiting | None:
    """None if a later pass has taken them over."""
    if not (rows := (await tx.execute(_JOINED, {"id": position.id})).all()):
        return None
    erasures = [ERASURE.validate_python(row.erasure) for row in rows]
    mentions = await asyncio.to_thread(Mentions, erasures)
    due_at, earliest = max(row.due_at for row in rows), min(each.until for each in erasures)
    return Waiting(position.id, mentions, due_at, earliest)


async def advance(tx: Tx, kind: str, position: Position, people: Waiting) -> Position | None:
    """Scrub the next slice. The position stays if it must be read again, and is None at the end."""
    place = _PASSES[kind][position.place]
    if not place.key and position.last_page is None:
        last_page = await tx.scalar(_PAGES_OF, {"table": place.tables[0]})
        position = replace(position, after=["(0,0)"], last_page=last_page)
    found = await _read(tx, place, position, people)
    rows = [row for row in found if row.content is not None]
    if not await _save(tx, place, await asyncio.to_thread(_changes, place, rows, people)):
        return position
    if len(rows) < len(found) or len(found) >= position.rows:
        return replace(position, after=rows[-1].key, rows=min(2 * len(rows), _MOST_ROWS))
    if position.last_page is not None and (page := _end_page(position)) < position.last_page:
        return replace(position, after=[f"({page},0)"])
    places = list(_PASSES[kind])
    if rest := places[places.index(position.place) + 1 :]:
        return Position(position.id, rest[0])
    await tx.execute(_LEAVE, {"id": position.id})
    return None


def _end_page(position: Position) -> int:
    return int(position.after[0].strip("(").partition(",")[0]) + _PAGES


async def _read(tx: Tx, place: _Place, position: Position, people: Waiting) -> Sequence[_Row]:
    """The next rows. Those beyond `_MOST_BYTES` come without their content."""
    key = place.key or ["ctid"]
    after = {f"after{n}": value for n, value in enumerate(position.after)}
    where = f"({', '.join(key)}) > ({', '.join(f':{name}' for name in after)})" if after else "true"
    if not place.key:
        where += f" AND ctid < '({_end_page(position)},0)'"
    order = ", ".join(f"k{n}" for n in range(len(key)))
    each_table = [
        f"""(SELECT {", ".join(f"{column} AS k{n}" for n, column in enumerate(key))},
                    '{table}' AS source, CAST(ctid AS text) AS place, CAST(xmin AS text) AS version,
                    {place.stored_at} AS stored_at,
                    CASE WHEN {place.stored_at} >= :earliest
                         THEN json_build_array({place.times or ""}) END AS times,
                    CASE WHEN {place.among} THEN json_build_array({", ".join(place.columns)})
                         ELSE '[]' END AS content
             FROM {table} WHERE {where} ORDER BY {order} LIMIT :most)"""
        for table in place.tables
    ]
    # Rows of one key, as a task and its failure may be, are never parted by the count of bytes.
    read = text(f"""
        SELECT ARRAY[{", ".join(f"CAST(k{n} AS text)" for n in range(len(key)))}] AS key,
               source, place, version, stored_at, times,
               CASE WHEN coalesce(sum(octet_length(CAST(content AS text))) OVER earlier, 0) < :bytes
                    THEN content END AS content
        FROM ({" UNION ALL ".join(each_table)}) AS slice
        WINDOW earlier AS (ORDER BY {order} GROUPS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
        ORDER BY {order} FETCH FIRST (:most) ROWS WITH TIES
    """)
    limits = {"most": position.rows, "bytes": _MOST_BYTES, "earliest": people.earliest}
    return (await tx.execute(read, after | limits)).all()


def _changes(place: _Place, rows: Sequence[_Row], people: Waiting) -> list[dict[str, Any]]:
    changes = []
    for row in rows:
        quoted = [
            each.person if place in _WORK.values() else each.in_history
            for each in people.mentions.among(row.content)
            if each.covers(row.stored_at, oldest(row.times))
            or (place.times is None and row.stored_at <= people.due_at)
        ]
        if (quoted and row.content) and (
            changed := {
                column: clean
                for column, value in zip(place.columns, row.content, strict=True)
                if (clean := scrubbed(value, quoted)) != value
            }
        ):
            changes.append(
                {"source": row.source, "place": row.place, "version": row.version} | changed
            )
    return changes


async def _save(tx: Tx, place: _Place, changes: Sequence[dict[str, Any]]) -> bool:
    """Whether every row was still as it had been read."""
    types = ", ".join(f"{c} {'text' if c == 'reason' else 'json'}" for c in place.columns)
    saved = 0
    for table in place.tables:
        save = text(f"""
            WITH r AS (SELECT * FROM json_to_recordset(:rows) AS r(place tid, version xid, {types}))
            UPDATE {table} t SET {", ".join(f"{c} = coalesce(r.{c}, t.{c})" for c in place.columns)}
            FROM r WHERE t.ctid = r.place AND t.xmin = r.version AND t.ctid = ANY(ARRAY(
                SELECT ctid FROM {table} WHERE ctid = ANY(ARRAY(SELECT place FROM r))
                FOR NO KEY UPDATE SKIP LOCKED))
            RETURNING true
        """)
        saved += len(await over_rows(tx, save, [c for c in changes if c["source"] == table]))
    return saved == len(changes)
