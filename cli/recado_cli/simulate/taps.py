"""What a customer in a scenario can tap, and how the provider would report it."""

from dataclasses import dataclass

from recado.messages.text import BadInput
from recado.messages.whatsapp import Channel, Content, MessageReceived
from recado.rules.phone_content import choices, is_content_sid


@dataclass(frozen=True, slots=True)
class Shown:
    """A message in the form in which it went."""

    id: str
    channel: Channel
    content: Content


def as_reported(tap: MessageReceived, shown: list[Shown]) -> MessageReceived:
    """A tap on the newest message that has the button. `shown` is oldest first."""
    own = [each for each in reversed(shown) if each.channel == tap.channel]
    for each in own:
        for choice in choices(each.content):
            if tap.button_id not in (choice.id, choice.title):
                continue
            if tap.channel == "sms":
                typed = {"type": "text", "text": choice.title, "button_id": None}
                return tap.model_copy(update=typed)
            kind = "list" if each.content.menu else "button"
            tapped = {"type": kind, "text": choice.title, "button_id": choice.id}
            return tap.model_copy(update=tapped | {"reply_to": each.id})
    for each in own:
        if template := each.content.template:
            # A button of the template's own. Twilio's have ids, and Meta's only their titles.
            id_ = tap.button_id if is_content_sid(template.name) else tap.text
            return tap.model_copy(update={"button_id": id_, "reply_to": each.id})
    if own:
        raise BadInput(f"no message to {tap.sender.phone} has the button `{tap.button_id}`")
    return tap  # Of a message from before the scenario.
