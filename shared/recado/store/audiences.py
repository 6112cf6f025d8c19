"""Who is in which audience, and what a fan-out through one is known by."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import text

from recado.store.sql import Tx, over_rows

FANOUT_LANE = "fanouts"

_SAVE = text("""
    INSERT INTO memberships AS old (audience, recipient_id, subscribed, at)
    SELECT * FROM json_to_recordset(:rows)
        AS r(audience text, recipient_id text, subscribed bool, at timestamptz)
    ON CONFLICT (audience, recipient_id)
    DO UPDATE SET subscribed = excluded.subscribed, at = excluded.at
    WHERE (excluded.at, NOT excluded.subscribed) > (old.at, NOT old.subscribed)
""")
_MEMBERS = text("""
    SELECT recipient_id FROM memberships
    WHERE audience = :audience AND recipient_id > :after AND subscribed
    ORDER BY recipient_id LIMIT :most
""")
_SIZE = text("SELECT count(*) FROM memberships WHERE audience = :audience AND subscribed")


class Membership(NamedTuple):
    audience: str
    recipient_id: str
    subscribed: bool
    at: datetime


@dataclass(slots=True)
class FanoutIdentity:
    """One event's notification to one audience."""

    id: str
    audience: str
    notification: str
    event_id: str
    source: str

    @property
    def about(self) -> dict[str, str]:
        return {"notification": self.notification, "audience": self.audience}


async def save(tx: Tx, words: Iterable[Membership]) -> None:
    """The newest word wins, and of two at the same time, leaving."""
    newest = {w[:2]: w for w in sorted(words, key=lambda w: (w.at, not w.subscribed))}
    await over_rows(tx, _SAVE, [newest[key]._asdict() for key in sorted(newest)])


async def members(tx: Tx, audience: str, after: str, most: int) -> list[str]:
    """The next ids, in order."""
    return list(await tx.scalars(_MEMBERS, {"audience": audience, "after": after, "most": most}))


async def size(tx: Tx, audience: str) -> int:
    return int(await tx.scalar(_SIZE, {"audience": audience}))
