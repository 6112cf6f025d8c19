"""Conversations on WhatsApp and SMS: reading them, taking them over, and replying."""

from datetime import UTC, datetime
from typing import Literal, get_args

from fastapi import APIRouter
from starlette.responses import RedirectResponse, Response

from recado.messages.text import BadInput
from recado.messages.whatsapp import Channel, Content, TemplateUse
from recado.rules.conversations import WINDOW, Status
from recado_api.console.formats import url
from recado_api.console.visits import ActionRoute, Visit, Visitor
from recado_api.ops import conversations

router = APIRouter(route_class=ActionRoute)

_CHANGES: dict[str, tuple[Status, str]] = {
    "assign": ("assigned", "Assigned. Its runs stop, and its messages start no more."),
    "block": ("blocked", "Blocked. Only critical notifications are still sent."),
    "release": ("open", "Released to automation."),
}


@router.get("")
async def console_conversations(
    visit: Visit, who: str = "", status: str = "", assignee: str = "", cursor: str | None = None
) -> Response:
    if who.strip():
        found = await visit.run(lambda tx: conversations.show(tx, visit.catalog, who))
        return RedirectResponse(url("conversations", found.id), 303)
    which = conversations.Filter(status=status or None, assignee=assignee.strip() or None)
    page = await visit.run(lambda tx: conversations.page(tx, which, cursor))
    return visit.page("conversations/list.html", page=page, statuses=get_args(Status))


@router.get("/{who}")
async def console_conversation(visit: Visit, who: str, cursor: str | None = None) -> Response:
    return await _chat(visit, who, cursor)


@router.post("/{who}/reply")
async def console_reply(visit: Visit, who: str) -> Response:
    channel: Channel = "sms" if visit.form.get("channel") == "sms" else "whatsapp"
    try:
        content = await _written(visit)
        await visit.run(
            lambda tx: conversations.send(tx, visit.catalog, visit.actor, who, content, channel)
        )
    except BadInput as error:
        return await _chat(visit, who, None, str(error))
    return visit.done(url("conversations", who), "Queued. Reload to see what became of it.")


@router.post("/{who}/{action}")
async def console_change_conversation(
    visit: Visit, who: str, action: Literal["assign", "block", "release"]
) -> Response:
    (status, words), assignee = _CHANGES[action], visit.form.get("assignee", "")
    now = await visit.run(
        lambda tx: conversations.change(tx, visit.catalog, visit.actor, who, status, assignee)
    )
    return visit.done(url("conversations", now.id), words)


async def _chat(
    visit: Visitor, who: str, cursor: str | None, mistake: str | None = None
) -> Response:
    found = await visit.run(lambda tx: conversations.show(tx, visit.catalog, who))
    page = await visit.run(lambda tx: conversations.messages(tx, visit.catalog, found.id, cursor))
    closes = found.heard_at and found.heard_at + WINDOW
    return visit.page(
        "conversations/chat.html",
        status=422 if mistake else 200,
        conversation=found,
        page=page,
        open_until=closes if closes and closes > datetime.now(UTC) else None,
        mistake=mistake,
    )


async def _written(visit: Visitor) -> Content:
    typed = {name: value.replace("\r\n", "\n").strip() for name, value in visit.form.items()}
    if not typed.get("template"):
        return Content(text=typed.get("text") or None)
    app = (await visit.run(lambda tx: visit.catalog.project(tx, None))).app
    template = TemplateUse(
        name=typed["template"],
        language=typed.get("language") or app.locale,
        params=typed.get("params", "").splitlines(),
    )
    return Content(text=typed.get("text") or None, template=template)
