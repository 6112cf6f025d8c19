"""The messages of conversations. One that is a notification's keeps its delivery up to date."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict

from sqlalchemy import text

from recado.messages.events import Lineage
from recado.messages.whatsapp import Channel, Choice, Content, Provider
from recado.rules.delivery import State
from recado.rules.phone_content import choices
from recado.store import deliveries
from recado.store.sql import Tx, over_ids, over_rows


class Handover(TypedDict, total=False):
    """What it takes to queue a message again after its provider has accepted it."""

    seq: int
    tries: int
    expires_at: str
    step: bool
    answer_within: float
    probe: bool
    """Its lane is paused until its status comes."""
    refused: list[str]
    """The provider's ids for the latest attempts that it turned away."""


@dataclass(slots=True)
class Message:
    """One that we send."""

    id: str
    conversation_id: str
    channel: Channel
    state: State
    provider: Provider | None
    provider_id: str | None
    reason: str | None
    error: dict[str, Any] | None
    resend: dict[str, Any] | None
    """The order that sends it again, unless that holds a secret."""
    throttles: int
    event_id: str | None
    source: str | None
    created_at: datetime
    updated_at: datetime
    lineage: Lineage | None
    handover: Handover
    task: Handover | None
    """The `seq`, `tries` and `expires_at` of its task."""

    @property
    def queued(self) -> bool:
        """It has a task, whose lane will act on whatever a status says."""
        return self.task is not None


_ADD = text("""
    INSERT INTO messages (id, conversation_id, channel, direction, origin, state, content,
                          provider, provider_id, resend, event_id, source, lineage)
    SELECT * FROM json_to_recordset(:rows) AS r(
        id uuid, conversation_id uuid, channel text, direction text, origin text, state text,
        content json, provider text, provider_id text, resend json, event_id text, source text,
        lineage json)
    ON CONFLICT DO NOTHING
""")
_LOAD = text("""
    SELECT id, conversation_id, channel, state, provider, provider_id, reason, error, resend,
           throttles, event_id, source, created_at, updated_at, lineage, coalesce(handover, '{}'),
           (SELECT json_build_object('seq', seq, 'tries', tries, 'expires_at', expires_at)
            FROM tasks WHERE id = m.id)
    FROM messages m WHERE id = ANY(:ids) AND direction = 'out'
""")
_OURS = text("""
    SELECT provider_id, id FROM messages
    WHERE provider_id IN (SELECT json_array_elements_text(:rows)) AND direction = 'out'
""")
_OFFERED = text("""
    SELECT id, coalesce(content -> 'buttons', '[]'), content -> 'menu' FROM messages
    WHERE id = ANY(:ids)
""")
_MOVE = text("""
    WITH r AS (
        SELECT * FROM json_to_recordset(:rows)
            AS r(id uuid, conversation_id uuid, address text, payload json)),
    queued AS (
        UPDATE tasks t SET payload = r.payload, key = CASE WHEN key IS NOT NULL
            THEN CAST(r.conversation_id AS text) END
        FROM r WHERE t.id = r.id),
    addressed AS (UPDATE deliveries d SET address = r.address FROM r WHERE d.id = r.id)
    UPDATE messages m SET conversation_id = r.conversation_id FROM r WHERE m.id = r.id
""")
_SAVE = text("""
    UPDATE messages m
    SET state = r.state, provider = r.provider, provider_id = r.provider_id, reason = r.reason,
        error = r.error, resend = r.resend, throttles = r.throttles, handover = r.handover,
        updated_at = CASE WHEN m.state = r.state THEN m.updated_at ELSE now() END
    FROM json_to_recordset(:rows) AS r(
        id uuid, state text, provider text, provider_id text, reason text, error json,
        resend json, throttles int, handover json)
    WHERE m.id = r.id
""")
_RESTORE = text("""
    UPDATE tasks t SET seq = coalesce(r.seq, t.seq), tries = coalesce(r.tries, 0),
        reason = r.reason, expires_at = coalesce(r.expires_at, t.expires_at)
    FROM json_to_recordset(:rows)
        AS r(id uuid, reason text, seq bigint, tries int, expires_at timestamptz)
    WHERE t.id = r.id
""")


async def add(tx: Tx, rows: Sequence[dict[str, Any]]) -> None:
    await over_rows(tx, _ADD, rows)


async def load(tx: Tx, ids: Collection[str]) -> dict[str, Message]:
    return {row[0]: Message(*row) for row in await over_ids(tx, _LOAD, list(ids))}


async def ours(tx: Tx, provider_ids: Collection[str]) -> dict[str, str]:
    """Our ids for the messages that we sent, by the provider's."""
    return {row[0]: row[1] for row in await over_rows(tx, _OURS, list(provider_ids))}


async def offered(tx: Tx, ids: Collection[str]) -> dict[str, list[Choice]]:
    """The choices of each message, masked as they are stored."""
    rows = await over_ids(tx, _OFFERED, list(ids))
    return {id_: choices(Content(buttons=buttons, menu=menu)) for id_, buttons, menu in rows}


async def move(tx: Tx, rows: Sequence[dict[str, Any]]) -> None:
    """Put unsent messages in another `conversation_id`, with its `address` and a new `payload`."""
    await over_rows(tx, _MOVE, rows)


async def save(tx: Tx, messages: Collection[Message]) -> None:
    ordered = sorted(messages, key=lambda message: message.id)
    await over_rows(tx, _SAVE, ordered)
    await deliveries.update(tx, ordered)


async def restore_tasks(tx: Tx, messages: Sequence[Message]) -> None:
    """Give their new tasks the place, the tries and the expiry of those that ended."""
    await over_rows(
        tx, _RESTORE, [{"id": m.id, "reason": m.reason, **m.handover} for m in messages]
    )
