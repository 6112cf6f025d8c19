"""The customer's phone as a web page, and as JSON."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field, StringConstraints

from recado.messages.whatsapp import Channel
from recado_cli.dev.pages import Page, render
from recado_cli.dev.sandbox.chats import Afterthought, Typed, dialled
from recado_cli.dev.sandbox.server import Sandbox

SHOWN = 200

Phone = Annotated[str, StringConstraints(pattern=r"^\s*\+?[ ().-]*([0-9][ ().-]*){8,15}$")]


class Marketing(BaseModel):
    phone: Phone
    wanted: bool


class Writing(BaseModel):
    phone: Phone
    channel: Channel = "whatsapp"
    name: str | None = Field(default=None, max_length=100)
    text: str | None = Field(default=None, max_length=4096)
    button: str | None = None
    media: Literal["image", "document"] | None = None
    reply_to: str | None = None
    type: Afterthought | None = None
    hide_phone: bool = False


def chat_page(sandbox: Sandbox) -> Page:
    router = APIRouter()

    @router.get("/chat")
    def show(request: Request) -> Response:
        return render(request, "chat.html")

    @router.get("/api/chat")
    def read(phone: str, channel: Channel = "whatsapp") -> dict[str, Any]:
        chats, phone = sandbox.chats, dialled(phone)
        everything = list(chats.messages)
        latest = {(m.phone, m.channel): m for m in everything}.values()
        mine = [m for m in everything if (m.phone, m.channel) == (phone, channel)]
        return {
            "phone": phone,
            "provider": sandbox.provider(channel),
            "window_open": chats.window_is_open(phone),
            "marketing": phone not in chats.no_marketing,
            "messages": mine[-SHOWN:],
            "chats": sorted(latest, key=lambda message: -message.at)[:SHOWN],
        }

    @router.post("/api/chat", status_code=201)
    def write(writing: Writing) -> dict[str, str]:
        if not (writing.text or writing.button or writing.media or writing.type):
            raise HTTPException(422, "Give a text, a button, media or a type.")
        if writing.channel == "sms" and (writing.button or writing.type):
            raise HTTPException(422, "An SMS has no buttons, reactions or edits: give a text.")
        phone = dialled(writing.phone)
        for message in list(sandbox.chats.messages):
            # Whoever answers has read what came before.
            seen = message.phone == phone and message.channel == writing.channel == "whatsapp"
            if seen and message.status == "delivered":
                sandbox.report(message, "read")
        return {"id": sandbox.receive(Typed(**dict(writing))).id}

    @router.put("/api/chat/marketing", status_code=204)
    def choose_marketing(choice: Marketing) -> None:
        sandbox.choose_marketing(dialled(choice.phone), wanted=choice.wanted)

    return Page("Chat", "/chat", router)
