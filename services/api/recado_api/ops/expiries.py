"""The live expiries, their tracked items, and importing those that began before Recado."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import func, select, text

from recado.messages.events import MAX_EVENT_BYTES, Event
from recado.messages.text import BadInput, load_json, storable
from recado.rules.durations import length_in_words
from recado.rules.expiries import BEFORE_ANY_EVENT, END, Item
from recado.store import audit, expiries
from recado.store.sql import Tx
from recado.store.versions import Catalog
from recado.tables.scheduler import tracked
from recado_api.ops.choosing import NotFound
from recado_api.ops.live import live, named
from recado_api.ops.masking import listed_secrets, masked_with_copies

MAX_LINE_BYTES = MAX_EVENT_BYTES - 10_000
"""Leaves room for the attributes of the events that will carry the data."""

_ONE = text(f"SELECT {expiries.COLUMNS} FROM tracked WHERE expiry = :expiry AND key = :key")


@dataclass(frozen=True, slots=True)
class ExpirySummary:
    name: str
    notices: dict[str, str]
    """The type of event for each time before the end."""
    emit: str
    pending: int
    next_expires_at: datetime | None


@dataclass(frozen=True, slots=True)
class TrackedItem:
    expiry: str
    key: str
    state: Literal["pending", "expired", "cancelled"]
    expires_at: datetime | None
    to_come: list[dict[str, Any]]
    """The `type` and time (`at`) of each event that is still to be emitted."""
    event_id: str | None
    """The newest event about it. None after an import."""
    data: Any


@dataclass(slots=True)
class Imported:
    loaded: int = 0
    kept: int = 0
    """Lines that changed no date, since a newer event had decided it."""
    errors: list[tuple[int, str]] = field(default_factory=list)


async def list_expiries(tx: Tx, catalog: Catalog) -> list[ExpirySummary]:
    summaries, project = [], (await live(tx, catalog)).project
    for name, expiry in sorted(project.expiries.items()):
        of = project.renames.stored_as("expiry", name)
        pending = select(func.count(), func.min(tracked.c.expires_at)).where(
            tracked.c.expiry == of,
            ~tracked.c.cancelled,
            tracked.c.stage >= END,
        )
        notices = {length_in_words(lead): kind for lead, kind in expiry.before.items()}
        count, earliest = (await tx.execute(pending)).one()
        summaries.append(ExpirySummary(name, notices, expiry.emit, count, earliest))
    return summaries


async def show(tx: Tx, catalog: Catalog, name: str, key: str) -> TrackedItem:
    project = (await live(tx, catalog)).project
    expiry, of = named("expiry", name, project.expiries), project.renames.stored_as("expiry", name)
    key = storable(key.strip())
    if not (row := (await tx.execute(_ONE, {"expiry": of, "key": key})).first()):
        raise NotFound(f"{name} tracks nothing with the key `{key[:80]}`")
    item = Item(*row)
    to_come = [
        {"type": kind, "at": item.expires_at - lead}
        for lead, kind in sorted(expiry.notices.items(), reverse=True)
        if item.pending and item.expires_at and lead < max(item.stage, timedelta.resolution)
    ]
    return TrackedItem(
        name,
        key,
        "pending" if item.pending else "cancelled" if item.cancelled else "expired",
        item.expires_at,
        to_come,
        item.event_id or None,
        masked_with_copies({"data": item.latest_data}, await listed_secrets(tx, catalog))["data"],
    )


async def import_lines(
    tx: Tx,
    catalog: Catalog,
    actor: str,
    name: str,
    lines: Sequence[tuple[int, bytes]],
    as_of: datetime | None = None,
) -> Imported:
    """Track each numbered line, which holds a starting event's data. The past emits nothing.

    Any event outranks an import, unless it is older than `as_of`.
    """
    present = await live(tx, catalog)
    expiry = named("expiry", name, present.project.expiries)
    at = min(as_of or BEFORE_ANY_EVENT, present.now)
    result, changes = Imported(), []
    for number, line in lines:
        try:
            event = Event("", "recado/import", expiry.starts_on[0], present.now, _data(line), {})
            changes.append(replace(expiry.change(name, present.project.app, event), at=at))
        except BadInput as error:
            result.errors.append((number, str(error)))
    newest = await expiries.track(tx, present.project, present.now, [(c, True) for c in changes])
    result.loaded, result.kept = sum(newest), len(newest) - sum(newest)
    if changes:
        await audit.record(tx, actor, "expiry.import", expiry=name, loaded=result.loaded)
    return result


def _data(line: bytes) -> dict[str, Any]:
    if len(line) > MAX_LINE_BYTES:
        raise BadInput(f"the line is over the limit of {MAX_LINE_BYTES:,} bytes")
    if line.strip() == b"[":
        raise BadInput("the file is a JSON array: write one object a line, as jq -c '.[]' does")
    if not isinstance(data := load_json(line), dict):
        raise BadInput("each line must be one JSON object")
    return data
