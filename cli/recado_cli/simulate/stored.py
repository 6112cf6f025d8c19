"""What a backtest reads from Postgres."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, text

from recado.messages.addresses import DETAILS
from recado_cli.simulate.people import People

# A long replay thinks between two fetches for longer than a service ever should.
_ONLY_READ = text("""
    SELECT set_config('transaction_read_only', 'on', true),
           set_config('idle_in_transaction_session_timeout', '0', true),
           set_config('statement_timeout', '0', true)
""")
_EVENTS = text("""
    SELECT time, body FROM events WHERE time >= :since AND time <= :until
    ORDER BY time, stored_at, key
""").execution_options(yield_per=200)
_OLDEST = text("SELECT min(time) FROM events")
_DETAILS = text(f"SELECT {', '.join(DETAILS)} FROM recipients WHERE id = :id")
_PREFERENCES = text(
    "SELECT notification, channel, enabled FROM preferences WHERE recipient_id = :id"
)
_MEMBERS = text("SELECT recipient_id FROM memberships WHERE audience = :name AND subscribed")


def only_read(db: Connection) -> None:
    db.execute(_ONLY_READ)


def events(db: Connection, since: datetime, until: datetime) -> Iterator[tuple[datetime, Any]]:
    """Masked, in order of time, through a cursor on the server."""
    with db.execute(_EVENTS, {"since": since, "until": until}) as rows:
        yield from rows.tuples()


def oldest_event(db: Connection) -> datetime | None:
    oldest: datetime | None = db.scalar(_OLDEST)
    return oldest


class StoredPeople(People):
    """Each person starts out as they are stored today."""

    def __init__(self, db: Connection) -> None:
        super().__init__()
        self._db = db
        self._recalled: set[str] = set()

    def recall(self, whose: str) -> None:
        if whose in self._recalled:
            return
        self._recalled.add(whose)
        if row := self._db.execute(_DETAILS, {"id": whose}).first():
            self.directory.details[whose] = {k: v for k, v in row._asdict().items() if v}
        if rows := self._db.execute(_PREFERENCES, {"id": whose}).all():
            self.directory.preferences[whose] = {(name, by): on for name, by, on in rows}

    def members(self, audience: str) -> list[str]:
        stored = dict.fromkeys(self._db.scalars(_MEMBERS, {"name": audience}), True)
        return sorted(id_ for id_, is_in in (stored | self.audiences[audience]).items() if is_in)
