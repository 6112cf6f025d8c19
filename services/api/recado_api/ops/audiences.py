"""Audiences and their members."""

from dataclasses import dataclass

from sqlalchemy import text

from recado.messages.recipients import audience_name, read_members
from recado.messages.text import storable
from recado.store import audiences, audit, recipients
from recado.store.audiences import Membership
from recado.store.sql import Tx

_LIST = text("""
    SELECT audience, count(*) FROM memberships WHERE audience > :after AND subscribed
    GROUP BY audience ORDER BY audience LIMIT :most
""")


@dataclass(slots=True)
class Audience:
    name: str
    members: int


async def page(tx: Tx, cursor: str | None, most: int) -> tuple[list[Audience], str | None]:
    """Those with members, by name, and the next page's cursor."""
    rows = await tx.execute(_LIST, {"after": storable(cursor or ""), "most": most + 1})
    found = [Audience(*row) for row in rows]
    return found[:most], found[most - 1].name if len(found) > most else None


async def members(tx: Tx, name: str, cursor: str | None, most: int) -> tuple[list[str], str | None]:
    found = await audiences.members(tx, audience_name(name), storable(cursor or ""), most + 1)
    return found[:most], found[most - 1] if len(found) > most else None


async def change(tx: Tx, actor: str, name: str, given: object, *, subscribed: bool) -> Audience:
    """Details that come with an id are remembered, as an event's are."""
    name, people = audience_name(name), read_members(given, subscribing=subscribed)
    now = await tx.scalar(text("SELECT clock_timestamp()"))
    await audiences.save(tx, [Membership(name, p.label, subscribed, now) for p in people])
    learned = {p.label: {k: (v, now) for k, v in p.details.items()} for p in people if p.details}
    await recipients.remember(tx, learned)
    action = "audience.subscribe" if subscribed else "audience.unsubscribe"
    await audit.record(tx, actor, action, audience=name, recipients=len(people))
    return Audience(name, await audiences.size(tx, name))
