"""One recipient: updating, exporting and erasing them."""

from typing import Any

from sqlalchemy import text

from recado.definitions import Project
from recado.definitions.choices import Subject, choices_in
from recado.messages.addresses import DETAILS, recipient_id
from recado.messages.recipients import read_update
from recado.rules.consent import mailbox
from recado.rules.phones import UNRESOLVED, known_phone
from recado.rules.secrets import mask_copies
from recado.store import audit, choices, erasure, recipients, tasks, versions
from recado.store.erasure import Erased as Erased
from recado.store.sql import Tx
from recado.store.versions import Catalog
from recado_api.ops.choosing import NotFound
from recado_api.ops.masking import listed_secrets, masked, masked_message, masked_with_copies

_DETAILS = text(f"SELECT {', '.join(DETAILS)} FROM recipients WHERE id = :id")
_THEIRS = "IN (SELECT conversation_id FROM conversation_aliases WHERE alias = :phone)"
_PROFILE = {
    "preferences": """
        SELECT CASE WHEN notification NOT LIKE 'category:%' THEN notification END AS notification,
               substring(notification FROM '^category:(.*)') AS category, channel, enabled
        FROM preferences WHERE recipient_id = :id ORDER BY 1, 2, 3""",
    "audiences": """
        SELECT audience AS name, at AS since FROM memberships
        WHERE recipient_id = :id AND subscribed ORDER BY 1""",
}
_RECORDS = {
    "inbox": """
        SELECT id, type, data, event_id, read_at, created_at, secrets FROM notifications
        WHERE recipient_id = :id ORDER BY created_at""",
    "deliveries": """
        SELECT id, event_id, source, notification, channel, address, state, reason, created_at
        FROM deliveries
        WHERE recipient_id = :id OR recipient_id IS NULL AND lower(address) IN (:email, :phone)
        ORDER BY created_at""",
    "conversations": f"""
        SELECT id, phone, name, status, assignee, heard_at, created_at FROM conversations
        WHERE id {_THEIRS}""",
    "messages": f"""
        SELECT id, conversation_id, channel, direction, state, content, created_at FROM messages
        WHERE conversation_id {_THEIRS} ORDER BY created_at""",
    "suppressions": """
        SELECT channel, address, reason, at FROM suppressions
        WHERE address IN (:email, :phone) ORDER BY 1""",
}


async def show(tx: Tx, catalog: Catalog, given: str) -> dict[str, Any]:
    """Their details, preferences and audiences."""
    return await _read(tx, catalog, given, with_records=False)


async def export(tx: Tx, catalog: Catalog, actor: str, given: str) -> dict[str, Any]:
    """Everything that is kept under their id, mail address and phone, with secrets masked."""
    found = await _read(tx, catalog, given, with_records=True)
    await audit.record(tx, actor, "recipient.export", id=found["id"])
    listed = await listed_secrets(tx, catalog)
    shown: dict[str, Any] = masked(found | {"inbox": [], "messages": []}, listed)
    # Item by item, so that the cost doesn't grow with the square of their inbox.
    for item in found["inbox"]:
        item["data"] = mask_copies(item["data"], item.pop("secrets") or ())
        shown["inbox"].append(masked_with_copies(item, listed))
    for message in found["messages"]:
        content = masked_message(message["direction"], message["content"], listed)
        shown["messages"].append(message | {"content": content})
    return shown


async def update(tx: Tx, catalog: Catalog, actor: str, given: dict[str, Any]) -> dict[str, Any]:
    """Change what is given and leave the rest. Null clears a detail or forgets a choice."""
    change = read_update(given)
    now = await tx.scalar(text("SELECT clock_timestamp()"))
    if change.preferences:
        project = await catalog.project(tx, None)
        await choices.change(tx, project, change.id, choices_in(change, project), now)
    await recipients.remember(tx, {change.id: {k: (v, now) for k, v in change.details.items()}})
    changed = [*change.details, *(["preferences"] if change.preferences else [])]
    await audit.record(tx, actor, "recipient.update", id=change.id, changed=changed)
    return await show(tx, catalog, change.id)


async def erase(tx: Tx, catalog: Catalog, actor: str, given: str) -> Erased:
    """Someone unknown is erased too: their events may still be on the way."""
    request = erasure.Request(recipient_id(given), actor)
    [erased] = await erasure.erase(tx, await catalog.project(tx, None), [request])
    await tasks.announce(tx, [erasure.LANE])
    return erased or Erased({})


async def _read(tx: Tx, catalog: Catalog, given: str, *, with_records: bool) -> dict[str, Any]:
    lists = _PROFILE | _RECORDS if with_records else _PROFILE
    whose: dict[str, Any] = {"id": recipient_id(given)}
    row = (await tx.execute(_DETAILS, whose)).mappings().first()
    found: dict[str, Any] = {**whose, **dict.fromkeys(DETAILS), **(dict(row) if row else {})}
    if with_records:
        whose["email"] = found["email"] and mailbox(found["email"])
        whose["phone"] = known_phone(found, (await catalog.project(tx, None)).app)
        if found["phone"] and not whose["phone"]:
            found["warning"] = UNRESOLVED
    for name, rows in lists.items():
        found[name] = await tx.scalar(text(f"SELECT json_agg(r) FROM ({rows}) AS r"), whose) or []
    if row is None and not any(found[name] for name in lists):
        raise NotFound(f"nothing is known about recipient {whose['id']!r}")
    if found["preferences"] and await versions.renames(tx):
        _name_as_today(found["preferences"], await catalog.project(tx, None))
    return found


def _name_as_today(preferences: list[dict[str, Any]], project: Project) -> None:
    for choice in preferences:
        noun: Subject = "category" if choice["category"] else "notification"
        if project.renames.stored_as(noun, choice[noun]) == choice[noun]:
            choice[noun] = project.current_name(noun, choice[noun])
