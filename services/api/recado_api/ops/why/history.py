"""One person's events, newest first, with what came of each for them."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import text

from recado.messages.text import dump_json
from recado.rules.delivery import ACCEPTED
from recado.rules.phones import PhoneDefaults
from recado.rules.secrets import mask_text
from recado.store.sql import Tx
from recado_api.ops.choosing import paginate
from recado_api.ops.why.people import Person

PER_PAGE = 25
RECENT = 1000
"""So many of each type of event are searched for mentions."""
ABOUT_MENTIONS = (
    "Recent events whose data has their id or address. "
    "The id may be something else's, such as an order's."
)
_MOST_MENTIONS = 10
_MOST_OUTCOMES = 12

# The trace's part is what left no delivery, such as a digest's entry. Its conditions are those of
# the index `trace_withheld`.
_EVENTS = text("""
    WITH facts AS (
        SELECT event_id, created_at AS at, 0 AS rank, CAST(id AS text) AS id, notification,
               channel, state, reason
        FROM deliveries WHERE coalesce(recipient_id, lower(address)) = ANY(CAST(:labels AS text[]))
        UNION ALL
        SELECT event_id, created_at, 1, CAST(id AS text), type, 'inbox',
               CASE WHEN read_at IS NULL THEN 'sent' ELSE 'read' END, NULL
        FROM notifications WHERE recipient_id = :id AND event_id IS NOT NULL
        UNION ALL
        SELECT event_id, created_at, 2, CAST(id AS text), NULL, channel, state, reason
        FROM messages JOIN conversation_aliases USING (conversation_id)
        WHERE alias = :phone AND event_id IS NOT NULL
        UNION ALL
        SELECT event_id, at, 3, note ->> 'task', note ->> 'notification', note ->> 'channel',
               note ->> 'what', note ->> 'why'
        FROM trace, json_array_elements(notes) AS note
        WHERE record IS NOT NULL AND CAST(notes AS text) LIKE '%"why":"%"to":%'
          AND jsonb_path_query_array(lower(notes::text)::jsonb, '$[*] ? (@.why != null).to')
              ?| ARRAY(SELECT lower(unnest(CAST(:labels AS text[]))))
          AND (note ->> 'to' = ANY(CAST(:labels AS text[])) OR lower(note ->> 'to') = lower(:email))
          AND note ->> 'why' IS NOT NULL),
    page AS (
        SELECT event_id, min(at) AS at, count(*) OVER () AS total FROM facts GROUP BY event_id
        ORDER BY 2 DESC, 1 LIMIT :limit OFFSET :offset)
    SELECT event_id, page.at, total,
           (SELECT type FROM trace WHERE event_id = page.event_id AND type IS NOT NULL LIMIT 1),
           json_agg(json_build_array(id, notification, channel, state, reason)
                    ORDER BY rank, channel)
    FROM page JOIN facts USING (event_id) GROUP BY 1, 2, 3 ORDER BY 2 DESC, 1
""")
# A false condition ends the matter before anyone is addressed, so only the event names them.
_MENTIONS = text("""
    WITH RECURSIVE types AS (
        SELECT min(type) AS type FROM events
        UNION ALL SELECT (SELECT min(type) FROM events WHERE type > types.type)
        FROM types WHERE type IS NOT NULL),
    found AS (
        SELECT e.body ->> 'id' AS id, e.time, types.type FROM types, LATERAL (
            SELECT body, time FROM events WHERE type = types.type
            ORDER BY time DESC LIMIT :recent) AS e
        WHERE CAST(e.body AS text) ~* :clue AND CAST(e.body -> 'data' AS text) ~* :clue
        ORDER BY e.time DESC LIMIT 500)
    SELECT id, time, type, notes FROM found, LATERAL (
        SELECT coalesce(json_agg(note), '[]') AS notes, count(*) FILTER (
            WHERE note ->> 'to' IS NOT NULL OR note ->> 'task' IS NOT NULL) AS addressed
        FROM trace, json_array_elements(trace.notes) AS note WHERE event_id = found.id) AS noted
    WHERE addressed = 0 ORDER BY time DESC LIMIT :limit
""")
_SUPPRESSIONS = text("""
    SELECT channel, reason FROM suppressions
    WHERE channel IN ('mail', 'whatsapp', 'whatsapp_marketing', 'sms')
      AND address IN (lower(:email), :phone)
      AND reason IS NOT NULL ORDER BY 1
""")


@dataclass(frozen=True, slots=True)
class Outcome:
    notification: str | None
    channel: str | None
    state: str
    reason: str | None


@dataclass(frozen=True, slots=True)
class Entry:
    event_id: str
    type: str | None
    at: datetime
    outcomes: list[Outcome]


@dataclass(slots=True)
class History:
    person: Person
    events: list[Entry]
    total: int
    last_page: int
    suppressed: dict[str, str]
    """The reason, by channel."""
    mentions: list[Entry] = field(default_factory=list)
    """Recent events that addressed nobody. A guess: the id in their data may be an order's."""


async def history_of(
    tx: Tx, person: Person, app: PhoneDefaults | None, listed: Collection[str], page: int = 1
) -> History:
    phone = person.phone_key(app)
    labels = {person.id, (person.email or "").lower(), person.phone, phone}
    whose = {"id": person.id, "email": person.email, "phone": phone}
    window = {"limit": PER_PAGE, "offset": (page - 1) * PER_PAGE}
    rows = (await tx.execute(_EVENTS, whose | window | {"labels": [*filter(None, labels)]})).all()
    events = [Entry(row[0], row[3], row[1], _outcomes(row[4], listed)) for row in rows]
    total = rows[0].total if rows else 0
    suppressed = {c: mask_text(why, listed) for c, why in await tx.execute(_SUPPRESSIONS, whose)}
    history = History(person, events, total, paginate(total, page, PER_PAGE).last_page, suppressed)
    if page == 1:
        search = {"clue": _clue(person, phone), "recent": RECENT, "limit": _MOST_MENTIONS}
        history.mentions = [
            Entry(event_id, its_type, at, _outcomes(_decisions(notes), listed))
            for event_id, at, its_type, notes in await tx.execute(_MENTIONS, search)
            if all(event_id != each.event_id for each in events)
        ]
    return history


def _outcomes(facts: list[list[Any]], listed: Collection[str]) -> list[Outcome]:
    """Several tables may tell of one message. The first knows best."""
    found: dict[object, Outcome] = {}
    for fact_id, name, channel, state, reason in facts:
        reason = mask_text(reason, listed) if reason and state not in ACCEPTED else None
        outcome = Outcome(name, channel, state, reason)
        found.setdefault(fact_id or outcome, outcome)
    return list(found.values())[:_MOST_OUTCOMES]


def _decisions(notes: list[dict[str, Any]]) -> list[list[Any]]:
    return [
        [None, note.get("notification") or note.get("flow"), None, note["what"], note.get("why")]
        for note in notes
        if note["what"] not in ("stored", "duplicate")
    ]


def _clue(person: Person, phone: str | None) -> str:
    """A pattern for the JSON of an event. An id counts under a key such as `id` or `user_id`."""
    addresses = filter(None, [person.email, person.phone, phone])
    clues = [re.escape(dump_json(each)) for each in addresses]
    if person.id is not None:
        id_ = re.escape(dump_json(person.id)[1:-1])
        clues.append(rf'(id|to|user)":(\{{"[$a-z0-9]+":)?"?{id_}(\.0)?["}},]')
    return "|".join(clues)
