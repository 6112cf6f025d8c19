"""What events and the clock do to one tracked item. The order of arrival changes nothing."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from recado.rules.secrets import mask

# An item's stage is the shortest notice that is behind it, or one of these.
FRESH = timedelta(days=36_500)
END = timedelta(0)
"""Past its date, and waiting for a sweep."""
OVER = timedelta(seconds=-1)

BEFORE_ANY_EVENT = datetime.fromtimestamp(0, UTC)

Verb = Literal["start", "move", "end"]


@dataclass(frozen=True, slots=True)
class Change:
    expiry: str
    key: str
    verb: Verb
    at: datetime
    event_id: str
    """Empty for an import."""
    expires_at: datetime | None
    """None where nothing is to expire any more."""
    data: Any
    key_as_written: str | None = None
    """Such as `1042.0` for the key `1042`. An item that is already stored under it keeps it."""


@dataclass(frozen=True, slots=True)
class Item:
    expiry: str
    key: str
    expires_at: datetime | None = None
    stage: timedelta = FRESH
    cancelled: bool = False
    changed_at: datetime | None = None
    event_id: str = ""
    data: Any = None
    """Of the newest event, unless that is the start."""
    started_at: datetime | None = None
    start_id: str = ""
    start_data: Any = None

    @property
    def pending(self) -> bool:
        return not self.cancelled and self.stage != OVER

    @property
    def latest_data(self) -> Any:
        """The start's data under the newest event's, so a renewal needn't repeat everything."""
        return self.start_data if self.data is None else overlaid(self.start_data, self.data)


def is_newest(item: Item, change: Change) -> bool:
    """At the same time an end wins, then the later date, then the greater id."""
    if item.changed_at is None or change.at != item.changed_at:
        return item.changed_at is None or change.at > item.changed_at
    if not change.event_id:
        return not item.event_id
    ours = (change.expires_at is None, change.expires_at, change.event_id)
    return ours >= (item.cancelled, None if item.cancelled else item.expires_at, item.event_id)


def changed(item: Item, change: Change) -> Item:
    newest, starts = is_newest(item, change), change.verb == "start"
    if starts and (change.at, change.event_id) >= (item.started_at or change.at, item.start_id):
        item = replace(item, started_at=change.at, start_id=change.event_id, start_data=change.data)
    if not newest:
        return item
    is_the_start = starts and (item.started_at, item.start_id) == (change.at, change.event_id)
    expires_at = change.expires_at or item.expires_at
    return replace(
        item,
        expires_at=expires_at,
        stage=item.stage if expires_at == item.expires_at else FRESH,
        cancelled=change.expires_at is None,
        changed_at=change.at,
        event_id=change.event_id,
        data=None if is_the_start else change.data,
    )


def advanced(
    item: Item, leads: Collection[timedelta], now: datetime, *, ends: bool
) -> tuple[Item, timedelta | None]:
    """The item at `now`, and the one notice to give: its lead, or `END`.

    Of several that are due, only the last is still true. Without `ends`, a sweep ends the item.
    """
    if not item.pending or item.expires_at is None:
        return item, None
    left = item.expires_at - now
    if left <= END:
        return (replace(item, stage=OVER), END) if ends else (replace(item, stage=END), None)
    if reached := [lead for lead in leads if left <= lead < item.stage]:
        return replace(item, stage=min(reached)), min(reached)
    return item, None


def tracked(
    before: Item, change: Change, leads: Collection[timedelta], *, skips_late: bool
) -> Item:
    """After the change. With `skips_late`, notices that a new date has passed are never given."""
    item = changed(before, change)
    if skips_late and is_redated(before, item):
        return advanced(item, leads, change.at, ends=False)[0]
    return item


def is_redated(before: Item, after: Item) -> bool:
    return after.expires_at != before.expires_at or before.cancelled


def horizon(stage: timedelta, leads: Collection[timedelta], now: datetime) -> datetime:
    """Items at this stage have something due if they expire by then."""
    return now + max((lead for lead in leads if lead < stage), default=END)


def at_rest(item: Item, secrets: Collection[str]) -> Item:
    """As it is stored: with its secrets only while something is still to be emitted."""
    if item.pending:
        return item
    data, start_data = (mask(each, secrets, ".data") for each in (item.data, item.start_data))
    return replace(item, data=data, start_data=start_data)


def overlaid(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {name: overlaid(under.get(name), value) for name, value in over.items()}
    return over
