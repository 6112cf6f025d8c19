"""Conversations as operators see and steer them. Each action commits with its audit row."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar, get_args
from uuid import uuid4

from pydantic import BaseModel, Field
from sqlalchemy import select

from recado.messages.ids import derive
from recado.messages.text import BadInput, storable
from recado.messages.whatsapp import Channel, Content, Send
from recado.rules import outbox
from recado.rules.conversations import Status, assignee_of, is_id
from recado.rules.phone_content import fit
from recado.rules.sends import address_of, handing_over
from recado.store import audit, conversations, tasks
from recado.store.sql import Tx
from recado.store.versions import Catalog
from recado.tables import whatsapp as tables
from recado_api.ops.choosing import PER_PAGE, NotFound, cursor_at, past_cursor
from recado_api.ops.masking import listed_secrets, masked_message

T = TypeVar("T")

_c, _m = tables.conversations.c, tables.messages.c
_ACTIONS = {"assigned": "assign", "blocked": "block", "open": "release"}


class Summary(BaseModel):
    id: str
    phone: str | None
    user_id: str | None
    name: str | None
    status: Status
    assignee: str | None
    heard_at: datetime | None = Field(description="The 24-hour window counts from here.")
    updated_at: datetime


class Message(BaseModel):
    id: str
    channel: Channel
    direction: Literal["in", "out"]
    origin: str | None
    state: str
    content: dict[str, Any]
    reason: str | None
    error: dict[str, Any] | None
    provider_id: str | None
    event_id: str | None
    created_at: datetime


class Filter(BaseModel, frozen=True, extra="forbid"):
    status: str | None = Field(default=None, description=", ".join(get_args(Status)))
    assignee: str | None = None


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    items: list[T]
    next_cursor: str | None


@dataclass(frozen=True, slots=True)
class Queued:
    message_id: str
    to: str


_SUMMARIES = select(*(_c[name] for name in Summary.model_fields))


async def page(
    tx: Tx, which: Filter, cursor: str | None = None, per_page: int = PER_PAGE
) -> Page[Summary]:
    """The most recently active first."""
    query = _SUMMARIES.where(_c.merged_into.is_(None), past_cursor(cursor, _c.updated_at, _c.id))
    if which.status is not None:
        if which.status not in get_args(Status):
            raise BadInput(f"`status` is one of {', '.join(get_args(Status))}")
        query = query.where(_c.status == which.status)
    if which.assignee is not None:
        query = query.where(_c.assignee == storable(which.assignee))
    rows = await tx.execute(query.order_by(_c.updated_at.desc(), _c.id.desc()).limit(per_page + 1))
    return _paged([Summary(**row._asdict()) for row in rows], per_page, "updated_at")


async def show(tx: Tx, catalog: Catalog, who: str) -> Summary:
    """`who` is a conversation's id, a phone number in any spelling, or a user id."""
    address = await _address(tx, catalog, who)
    if (found := await conversations.find(tx, address)) is None:
        raise NotFound(f"there is no conversation with {address}")
    return Summary(**(await tx.execute(_SUMMARIES.where(_c.id == found.id))).one()._asdict())


async def messages(
    tx: Tx, catalog: Catalog, who: str, cursor: str | None = None, per_page: int = PER_PAGE
) -> Page[Message]:
    """Newest first, masked."""
    conversation, listed = await show(tx, catalog, who), await listed_secrets(tx, catalog)
    rows = await tx.execute(
        select(*(_m[name] for name in Message.model_fields))
        .where(_m.conversation_id == conversation.id, past_cursor(cursor, _m.created_at, _m.id))
        .order_by(_m.created_at.desc(), _m.id.desc())
        .limit(per_page + 1)
    )
    found = [
        Message(**row._asdict() | {"content": masked_message(row.direction, row.content, listed)})
        for row in rows
    ]
    return _paged(found, per_page, "created_at")


async def change(
    tx: Tx, catalog: Catalog, actor: str, who: str, status: Status, assignee: str = ""
) -> Summary:
    """Assign, block or release. The first two stop every run in the conversation."""
    person = assignee_of(assignee) if status == "assigned" else None
    id_ = (await show(tx, catalog, who)).id
    await conversations.change(tx, id_, status, person, cause_id=str(uuid4()))
    await tasks.announce(tx, [outbox.LANE])
    action = f"conversation.{_ACTIONS[status]}"
    await audit.record(tx, actor, action, conversation=id_, assignee=person)
    return await show(tx, catalog, id_)


async def send(
    tx: Tx,
    catalog: Catalog,
    actor: str,
    who: str,
    content: Content,
    channel: Channel = "whatsapp",
    key: str | None = None,
) -> Queued:
    """Queue a message, which may begin a conversation. The same `key` and message send once."""
    fit(content, channel)
    to = await _address(tx, catalog, who)
    found = await conversations.find(tx, to)
    if found is None and is_id(to):
        raise NotFound(f"there is no conversation with {to}")
    if found and found.status == "blocked":
        raise BadInput("the conversation is blocked: release or assign it first")
    message_id = (
        derive("operator", to, key, channel, content.model_dump_json()) if key else str(uuid4())
    )
    order = Send(id=message_id, channel=channel, to=to, content=content, origin="operator")
    await tasks.add(tx, [handing_over(order)])
    await tasks.announce(tx, [outbox.LANE])
    await audit.record(tx, actor, "conversation.send", to=to, message=message_id, channel=channel)
    return Queued(message_id, to)


async def _address(tx: Tx, catalog: Catalog, who: str) -> str:
    return address_of({"phone": who}, (await catalog.project(tx, None)).app)


def _paged(found: list[Any], per_page: int, time: str) -> Page[Any]:
    shown = found[:per_page]
    more = len(found) > per_page
    return Page(shown, cursor_at(getattr(shown[-1], time), shown[-1].id) if more else None)
