"""What the customers' phones hold, and how WhatsApp spells their numbers."""

import hashlib
import re
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from recado.messages.whatsapp import Channel, Choice, Content
from recado.rules.phone_content import choices

WINDOW_SECONDS = 24 * 3600
USER_ID = re.compile(r"[A-Z]{2}\.[A-Za-z0-9.]{1,132}")

Afterthought = Literal["reaction", "edit", "revoke"]


@dataclass(slots=True)
class Message:
    id: str
    """The provider's."""
    channel: Channel
    phone: str
    """The customer, as `dialled` spells them."""
    content: Content
    message_id: str | None = None
    """Recado's, from the callback data."""
    request: dict[str, Any] = field(default_factory=dict)
    status: str = "accepted"
    """`received` when the customer wrote it."""
    error_code: int | None = None
    at: float = field(default_factory=time.time)
    type: Afterthought | None = None

    @property
    def text(self) -> str | None:
        return self.content.text


@dataclass(frozen=True, slots=True)
class Typed:
    """What a customer does: write, tap a choice, attach something, react, edit or delete."""

    phone: str
    text: str | None = None
    button: str | None = None
    """The id or the title of a choice that they were offered."""
    media: str | None = None
    channel: Channel = "whatsapp"
    name: str | None = None
    """None keeps the one that they last gave."""
    hide_phone: bool = False
    reply_to: str | None = None
    type: Afterthought | None = None
    """Of the message `reply_to`. A reaction without text takes it back."""
    id: str | None = None
    at: float | None = None


@dataclass(slots=True)
class Chats:
    messages: list[Message] = field(default_factory=list)
    windows: dict[str, float] = field(default_factory=dict)
    """When each customer last wrote on WhatsApp."""
    phones: dict[str, str] = field(default_factory=dict)
    """By business-scoped user id."""
    names: dict[str, str] = field(default_factory=dict)
    """The profile name that each customer last gave."""
    stopped: set[str] = field(default_factory=set)
    """Those who sent STOP by SMS."""
    no_marketing: set[str] = field(default_factory=set)
    """Those who stopped marketing with WhatsApp's own control."""

    def customer(self, address: str) -> str:
        return self.phones.get(address) or dialled(address)

    def name_of(self, phone: str) -> str:
        return self.names.get(phone, "Ana")

    def window_is_open(self, phone: str) -> bool:
        return time.time() - self.windows.get(phone, 0) < WINDOW_SECONDS

    def tapped(self, phone: str, typed: Typed) -> tuple[Choice, Message | None]:
        """The newest choice of that id or title. Any other is a button of a template's own."""
        button = typed.button or ""
        for message in reversed(self.messages):
            if message.phone == phone and typed.reply_to in (None, message.id):
                for choice in choices(message.content):
                    if button in (choice.id, choice.title):
                        return choice, message
        return Choice(id=button, title=typed.text or button), None


def dialled(address: str) -> str:
    """One spelling for each phone, whichever of its forms is given."""
    if USER_ID.fullmatch(address):
        return address
    digits = re.sub(r"[^0-9]", "", address)
    digits = re.sub(r"^521(\d{10})$", r"52\1", digits)
    digits = re.sub(r"^(55\d\d)([6-9]\d{7})$", r"\g<1>9\2", digits)
    return "+" + re.sub(r"^54(\d{10})$", r"549\1", digits)


def wa_id(phone: str) -> str:
    """Mexico gains a 1, and Brazil's mobiles from area 31 up lose their ninth digit."""
    digits = re.sub(r"^52(\d{10})$", r"521\1", phone.removeprefix("+"))
    return re.sub(r"^(55[3-9]\d)9([6-9]\d{7})$", r"\1\2", digits)


def user_id(phone: str) -> str:
    if USER_ID.fullmatch(phone):
        return phone
    country = {"+52": "MX", "+55": "BR", "+54": "AR"}.get(phone[:3], "US")
    return f"{country}.{int.from_bytes(hashlib.sha256(phone.encode()).digest()[:8])}"
