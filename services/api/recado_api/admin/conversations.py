"""Conversations and their messages. `who` is an id, a phone number or a user id."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field
from starlette.responses import Response

from recado.messages.whatsapp import Channel, Content
from recado.rules.conversations import Status
from recado_api.admin.paging import Paged
from recado_api.admin.routing import admin_router
from recado_api.dependencies import Ctx, Operator
from recado_api.ops import conversations as ops
from recado_api.replies import Success, ok, refusals

router = admin_router("/conversations")

_NOBODY = refusals({404: "There is no such conversation."})


class Listing(ops.Filter, Paged, frozen=True, extra="forbid"):
    pass


class Assignment(BaseModel, extra="forbid"):
    assignee: str


class Writing(Content, frozen=True, extra="forbid"):
    channel: Channel = "whatsapp"
    key: str | None = Field(default=None, max_length=255, description="Makes a repeat harmless.")


@router.get("", response_model=Success[list[ops.Summary]])
async def list_conversations(ctx: Ctx, query: Annotated[Listing, Query()]) -> Response:
    """The most recently active first."""
    page = await ctx.transact(lambda tx: ops.page(tx, query, query.cursor, query.per_page))
    return ok(page.items, meta={"next_cursor": page.next_cursor})


@router.get("/{who}", response_model=Success[ops.Summary], responses=_NOBODY)
async def show_conversation(ctx: Ctx, who: str) -> Response:
    return ok(await ctx.transact(lambda tx: ops.show(tx, ctx.catalog, who)))


@router.get("/{who}/messages", response_model=Success[list[ops.Message]], responses=_NOBODY)
async def list_messages(ctx: Ctx, who: str, query: Annotated[Paged, Query()]) -> Response:
    """Newest first, masked."""
    cursor, per_page = query.cursor, query.per_page
    page = await ctx.transact(lambda tx: ops.messages(tx, ctx.catalog, who, cursor, per_page))
    return ok(page.items, meta={"next_cursor": page.next_cursor})


@router.post(
    "/{who}/messages", status_code=202, response_model=Success[ops.Queued], responses=_NOBODY
)
async def send_message(ctx: Ctx, actor: Operator, who: str, body: Writing) -> Response:
    """Its outcome shows among the conversation's messages."""
    content = Content(**body.model_dump(exclude={"channel", "key"}))
    queued = await ctx.transact(
        lambda tx: ops.send(tx, ctx.catalog, actor, who, content, body.channel, body.key)
    )
    return ok(queued, status=202)


@router.post("/{who}/assign", response_model=Success[ops.Summary], responses=_NOBODY)
async def assign_conversation(ctx: Ctx, actor: Operator, who: str, body: Assignment) -> Response:
    """Its runs stop, and its messages start no more."""
    return await _change(ctx, actor, who, "assigned", body.assignee)


@router.post("/{who}/block", response_model=Success[ops.Summary], responses=_NOBODY)
async def block_conversation(ctx: Ctx, actor: Operator, who: str) -> Response:
    """Like assigning, and only critical notifications are still sent."""
    return await _change(ctx, actor, who, "blocked")


@router.post("/{who}/release", response_model=Success[ops.Summary], responses=_NOBODY)
async def release_conversation(ctx: Ctx, actor: Operator, who: str) -> Response:
    """Give it back to automation."""
    return await _change(ctx, actor, who, "open")


async def _change(ctx: Ctx, actor: str, who: str, status: Status, assignee: str = "") -> Response:
    return ok(
        await ctx.transact(lambda tx: ops.change(tx, ctx.catalog, actor, who, status, assignee))
    )
