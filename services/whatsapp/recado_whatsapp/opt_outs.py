"""What counts as an opt-out or an opt-in, and for which messages."""

from recado.messages.whatsapp import Channel, MessageReceived
from recado.rules.conversations import MARKETING
from recado.rules.folding import without_courtesy

# Twilio stops and resumes SMS on these by itself, whatever the question was.
TWILIO_STOP_WORDS = ("stop", "stopall", "unsubscribe", "cancel", "end", "quit", "revoke", "optout")
TWILIO_START_WORDS = ("start", "unstop")

_STOP = (
    *("stop", "stop all", "stopall", "unsubscribe", "opt out", "optout"),
    *("baja", "parar", "no mas mensajes", "no quiero mas mensajes"),
    "no quiero recibir mas mensajes",
    *("sair", "pare", "descadastrar", "nao quero mais mensagens"),
    *("nao quero mais receber mensagens", "nao quero receber mais mensagens"),
)
_START = ("start", "unstop", "alta", "voltar")
# The usual titles of a marketing template's opt-out button.
_STOP_MARKETING = ("stop promotions", "detener promociones", "parar promocoes")
_MARKETING_STOPPED = 131050


def wishes_in(message: MessageReceived, *, is_choice: bool) -> dict[str, bool]:
    """Whether it asks for messages or for none, by the channel that opt-outs are stored under.

    A word that picks one of the choices on offer, typed or tapped, is only that choice.
    """
    text = message.text if message.type in ("text", "edit", "button") else None
    words = without_courtesy(text) if text and len(text) < 100 and "?" not in text else ""
    wanted = _enforced(message)
    if wanted is None and not (is_choice or message.button_id):
        wanted = False if words in _STOP else True if words in _START else None
    if wanted and message.channel == "whatsapp":
        return {message.channel: True, MARKETING: True}
    if wanted is not None:
        return {message.channel: wanted}
    return {MARKETING: False} if message.channel == "whatsapp" and words in _STOP_MARKETING else {}


def refused_for(channel: Channel, code: int | None) -> str:
    """What a provider's opt-out error says that the person has stopped."""
    return MARKETING if code == _MARKETING_STOPPED else channel


def _enforced(message: MessageReceived) -> bool | None:
    if message.wanted is not None or message.channel != "sms":
        return message.wanted
    word = (message.text or "").strip().lower()
    return False if word in TWILIO_STOP_WORDS else True if word in TWILIO_START_WORDS else None
