"""What travels on `whatsapp`: messages to send to a phone, and what providers report."""

from datetime import time
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, field_validator

from recado.messages.cancels import CancelOn
from recado.messages.commands import Id
from recado.messages.events import Lineage

ERASED = "[erased]"
"""What stands in the place of an erased person's details."""

Channel = Literal["whatsapp", "sms"]
Provider = Literal["meta", "twilio"]
Category = Literal["marketing", "utility", "authentication"]


class Choice(BaseModel, frozen=True):
    """A button, or a row of a list."""

    id: str
    title: str
    description: str | None = None


class Section(BaseModel, frozen=True):
    title: str | None = None
    rows: list[Choice]


class Menu(BaseModel, frozen=True):
    button: str
    sections: list[Section]


class Media(BaseModel, frozen=True):
    kind: Literal["image", "video", "document", "audio", "sticker"]
    link: str
    filename: str | None = None


class TemplateUse(BaseModel, frozen=True):
    name: str
    """Meta's name for it, or Twilio's ContentSid."""
    language: str
    params: list[str] | dict[str, str] = []
    """Positional or named."""
    header: Media | str | None = None
    url_button: str | None = None
    """The tail of the first button's URL, which is also how a one-time code is given."""
    category: Category | None = None


class Content(BaseModel, frozen=True):
    """Free-form content, a template, or both: then the one that the 24-hour window allows goes."""

    text: str | None = None
    """Also the caption of media, and the body above buttons or a list."""
    media: Media | None = None
    buttons: list[Choice] = []
    """Under the text, or else the template's quick replies, in their order."""
    menu: Menu | None = None
    template: TemplateUse | None = None


class StepRef(BaseModel, frozen=True):
    run: Id
    visit: int


class Choosable(BaseModel, frozen=True):
    """What a recipient's preferences know a message by."""

    notification: str
    category: str | None = None
    opt_in: bool = False


class Send(BaseModel, frozen=True):
    type: Literal["send"] = "send"
    id: Id
    """Of the message, its task and its delivery. A repeat of it sends nothing."""
    channel: Channel
    to: str
    """A phone number as it was typed, a business-scoped user id, or a conversation's id."""
    content: Content
    origin: Literal["notification", "flow", "operator"]
    simulate: bool = False
    critical: bool = False
    priority: int = Field(default=1, ge=0, le=2)
    too_late_at: AwareDatetime | None = None
    quiet_hours: tuple[time, time, str] | None = None
    """From when until when it waits, and in which zone."""
    recipient_id: str | None = None
    given: dict[str, str | None] = {}
    """What its event said of the recipient's phone and zone. An erasure may null these."""
    as_of: AwareDatetime | None = None
    """The age of that event's data. A later change of phone, or an erasure, reaches the message."""
    reply_in: str | None = None
    """The conversation that started its run. There, it goes whatever the recipient's choices."""
    cancel_on: list[list[CancelOn]] = []
    choosable: Choosable | None = None
    """With it, the recipient's preferences are checked before each attempt."""
    event_id: str | None = None
    source: str | None = None
    lineage: Lineage = {}
    """For the events of its statuses."""
    about: dict[str, Any] = {}
    secrets: list[str] = []
    """Values in the content that the stored copy of the message must mask."""
    step: StepRef | None = None
    """The visit that is told the outcome."""
    tries: int | None = None
    backoff: list[float] = []
    answer_within: float | None = None
    """Seconds. It makes the message a question, whose step is told the reply."""

    @field_validator("content", mode="before")
    @classmethod
    def _without_null_parameters(cls, content: Any) -> Any:
        """The previous release's erasures left those in queued messages."""
        match content:
            case {"template": {"params": dict(params)} as template} if None in params.values():
                texts = {name: ERASED if text is None else text for name, text in params.items()}
                return {**content, "template": {**template, "params": texts}}
        return content


class Party(BaseModel, frozen=True):
    """A person as a provider names them. At least one of `phone` and `user_id` is there."""

    phone: str | None = None
    user_id: str | None = None
    name: str | None = None


class MessageReceived(BaseModel, frozen=True):
    kind: Literal["message"] = "message"
    id: str
    channel: Channel
    sender: Party
    at: AwareDatetime
    type: str
    """`text`, `button`, `list`, a kind of media, `location`, `reaction`, `unsupported`…"""
    text: str | None = None
    button_id: str | None = None
    media: dict[str, Any] | None = None
    reply_to: str | None = None
    detail: dict[str, Any] = {}
    wanted: bool | None = None
    """Set where the provider itself took the message as an opt-in or an opt-out."""


class StatusChanged(BaseModel, frozen=True):
    kind: Literal["status"] = "status"
    provider_id: str
    message_id: Id | None = None
    """Ours, where the provider echoed it."""
    status: Literal["sent", "delivered", "read", "failed"]
    at: AwareDatetime
    recipient: Party | None = None
    error_code: int | None = None
    error: str | None = None


class ConsentChanged(BaseModel, frozen=True):
    """From WhatsApp's own control for marketing. A typed STOP arrives as a message."""

    kind: Literal["consent"] = "consent"
    channel: Channel
    person: Party
    at: AwareDatetime
    wanted: bool


class IdentityChanged(BaseModel, frozen=True):
    kind: Literal["identity"] = "identity"
    before: Party
    after: Party
    at: AwareDatetime


Update = MessageReceived | StatusChanged | ConsentChanged | IdentityChanged


class Inbound(BaseModel, frozen=True):
    type: Literal["inbound"] = "inbound"
    provider: Provider
    received_at: AwareDatetime
    update: Annotated[Update, Field(discriminator="kind")]


WhatsappCommand = Send | Inbound

WHATSAPP_COMMAND: TypeAdapter[WhatsappCommand] = TypeAdapter(
    Annotated[WhatsappCommand, Field(discriminator="type")]
)
