"""Who has a conversation: automation, a person, or nobody. Merged ids lead to the survivor."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from sqlalchemy import text

from recado.messages.events import Lineage
from recado.messages.ids import derive
from recado.rules.conversations import Conversation, Status, announcement, is_id, set_status
from recado.rules.phones import phone_of
from recado.rules.runs import ACTIVE, Signal
from recado.rules.sends import outbox_id
from recado.store import receipts, signals, tasks
from recado.store.sql import Tx, over_ids, over_rows

_LOADING = """
    SELECT asked.id, c.id, c.phone, c.wa_id, c.user_id, c.name, c.status, c.assignee, c.by_run,
           c.heard_at
    FROM conversations asked JOIN conversations c ON c.id = coalesce(asked.merged_into, asked.id)
    WHERE asked.id = ANY(:ids)
"""
_LOAD = text(_LOADING)
_LOCK = text(f"{_LOADING} ORDER BY c.id FOR UPDATE")
_BY_ALIAS = text("SELECT conversation_id FROM conversation_aliases WHERE alias = :alias")
_CHANGE = text("""
    UPDATE conversations
    SET status = :status, assignee = :assignee, by_run = :by_run, updated_at = now(),
        attended_at = CASE WHEN CAST(:status AS text) = 'assigned' THEN now() END
    WHERE id = :id RETURNING clock_timestamp()
""")
_ATTEND = text("UPDATE conversations SET attended_at = now() WHERE id = ANY(:ids)")
# One that an older release assigned has no attended_at.
_QUIET = text("""
    SELECT id FROM conversations
    WHERE status = 'assigned' AND merged_into IS NULL AND least(attended_at, updated_at) <= :since
    LIMIT 200 FOR UPDATE SKIP LOCKED
""")
_ENROL = text("""
    INSERT INTO conversation_runs
    SELECT * FROM json_to_recordset(:rows) AS r(conversation_id uuid, run_id uuid)
    ON CONFLICT DO NOTHING
""")
_RUNS = text(f"""
    WITH RECURSIVE started(id) AS (
        SELECT r.id FROM conversation_runs c JOIN runs r ON r.id = c.run_id
        WHERE c.conversation_id = :id AND r.status IN {ACTIVE}
        UNION SELECT r.id FROM runs r JOIN started ON r.parent_id = started.id
        WHERE r.status IN {ACTIVE})
    SELECT id FROM started
    UNION SELECT r.id FROM questions q JOIN runs r ON r.id = q.run_id
    WHERE q.conversation_id = :id AND r.status IN {ACTIVE}
""")
_FAMILY = text("""
    WITH RECURSIVE above(id) AS (
        SELECT CAST(:run AS uuid)
        UNION SELECT parent_id FROM runs JOIN above USING (id) WHERE parent_id IS NOT NULL),
    below(id) AS (
        SELECT id FROM above UNION SELECT r.id FROM runs r JOIN below ON r.parent_id = below.id)
    SELECT id FROM below
""")
_DOUBT = text("""
    UPDATE messages
    SET state = 'unknown', reason = 'its step was cancelled as it was going', updated_at = now()
    WHERE id = ANY(:ids) AND state = 'pending'
""")
_WITHDRAW = text("""
    WITH unasked AS (DELETE FROM questions WHERE id = ANY(:ids))
    UPDATE messages SET state = 'skipped', reason = 'its step was cancelled', updated_at = now()
    WHERE id = ANY(:ids) AND state = 'pending'
""")


async def load(tx: Tx, ids: Collection[str], *, lock: bool = False) -> dict[str, Conversation]:
    """By the id that was asked for. Unknown ids are left out."""
    rows = await over_ids(tx, _LOCK if lock else _LOAD, list(ids))
    found = {row[0]: Conversation(*row[1:]) for row in rows}
    # A merge that committed while we waited for the lock hides its row from that statement.
    if lock and (missed := await load(tx, set(ids) - found.keys())):
        found |= await load(tx, missed, lock=True)
    return found


async def find(tx: Tx, to: str) -> Conversation | None:
    """By id, international number or user id. Raises `BadInput` if `to` is none of these."""
    id_ = to if is_id(to) else await tx.scalar(_BY_ALIAS, {"alias": phone_of({"phone": to}, None)})
    return (await load(tx, [id_])).get(id_) if id_ else None


async def change(
    tx: Tx,
    conversation_id: str,
    status: Status,
    assignee: str | None = None,
    by_run: str | None = None,
    *,
    cause_id: str,
    lineage: Lineage | None = None,
) -> Conversation | None:
    """Set the state, announce it, and stop the runs other than `by_run`. None if it is unknown.

    A repeat of `cause_id`, or a state that it has already, announces nothing.
    """
    conversation = (await load(tx, [conversation_id], lock=True)).get(conversation_id)
    event_id = derive("conversation", conversation_id, cause_id)
    if conversation is None or not await receipts.take(tx, "conversations", [event_id]):
        return conversation
    if (news := set_status(conversation, status, assignee, by_run)) is None:
        return conversation
    state = conversation.as_json() | {"by_run": conversation.by_run}
    now = await tx.scalar(_CHANGE, state)
    what, data = news
    await tasks.add(tx, [announcement(conversation, event_id, what, now, data, **(lineage or {}))])
    await stop_runs(tx, conversation)
    return conversation


async def attend(tx: Tx, written_in: Iterable[Conversation]) -> None:
    """Keep their assignments from lapsing. The caller has them locked."""
    await over_ids(tx, _ATTEND, list({c.id for c in written_in if c.status == "assigned"}))


async def release_quiet(tx: Tx, since: datetime) -> None:
    """Release assigned conversations in which neither side has written since then."""
    for id_ in (await tx.scalars(_QUIET, {"since": since})).all():
        await change(tx, id_, "open", cause_id=f"quiet since {since.isoformat()}")


async def stop_runs(tx: Tx, conversation: Conversation) -> None:
    """Cancel the runs that an assigned or blocked conversation has no place for."""
    if conversation.status != "open":
        runs = await runs_inside(tx, conversation)
        why = f"the conversation was {conversation.status}"
        cancels: list[Signal] = [
            {"run_id": run, "kind": "cancel", "value": why}
            for run in sorted(runs - await spared_runs(tx, conversation))
        ]
        await signals.send(tx, cancels)


async def runs_inside(tx: Tx, conversation: Conversation) -> set[str]:
    """The active runs that it started, their subflows, and those with a question open in it.

    A run that only wrote to the person, such as an order's, has business of its own to finish.
    """
    return set(await tx.scalars(_RUNS, {"id": conversation.id}))


async def spared_runs(tx: Tx, conversation: Conversation) -> set[str]:
    """The run that handed over, with those that called it and their subflows."""
    if conversation.by_run is None:
        return set()
    return set(await tx.scalars(_FAMILY, {"run": conversation.by_run}))


async def admit_runs(tx: Tx, pairs: Iterable[tuple[str, str]]) -> set[str]:
    """Of (conversation, run) pairs, the runs that may go on. A later `change` will stop them."""
    wanted = list(pairs)
    found = await load(tx, {id_ for id_, _ in wanted if is_id(id_)}, lock=True)
    allowed = [(id_, run) for id_, run in wanted if id_ not in found or found[id_].status == "open"]
    rows = [{"conversation_id": found[id_].id, "run_id": r} for id_, r in allowed if id_ in found]
    await over_rows(tx, _ENROL, rows)
    return {run for _, run in allowed}


async def withdraw_steps(tx: Tx, ids: Sequence[str]) -> None:
    """Call off the tasks of these visits, and their messages and questions wherever they are."""
    # An order on Kafka now looks like a replay. If it is being read, this waits for its task.
    await receipts.take(tx, "whatsapp", ids)
    under_way = await tasks.withdraw(tx, [*ids, *map(outbox_id, ids)])
    await over_ids(tx, _DOUBT, under_way)
    await over_ids(tx, _WITHDRAW, ids)
