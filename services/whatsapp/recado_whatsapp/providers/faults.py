"""What each provider's error codes mean, in a reply or in a later status."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

from recado.messages.whatsapp import Provider
from recado.rules.outcomes import Down, Failed, Later, Outcome, Retry, Unknown

Kind = Literal["retry", "slow_sender", "slow_recipient", "operator", "permanent", "unknown"]


@dataclass(frozen=True, slots=True)
class Fault:
    kind: Kind
    cause: str
    """A short fixed name that the failed list groups by."""
    advice: str = ""
    seconds: float = 0
    """How long to slow down for."""

    @property
    def passes(self) -> bool:
        """It is about our account or our pace, so the same message can go later."""
        return self.kind in ("operator", "slow_sender", "slow_recipient")


_REFUSED = Fault("permanent", "refused")
_SERVER = Fault("retry", "provider")
_WINDOW = Fault("permanent", "window_closed", "outside the 24-hour window, send a template")
_OPTED_OUT = Fault("permanent", "opted_out")
_NOT_ON_WHATSAPP = Fault("permanent", "not_on_whatsapp")
_TEMPLATE = Fault("permanent", "template")
# These concern some recipients only, so pausing the sender would hold up everyone else.
_NOT_ALLOWED = Fault("permanent", "not_allowed", "the account may not write to this number")

_CODES: dict[Provider, dict[tuple[int, ...], Fault]] = {
    "meta": {
        (0, 190): Fault("operator", "credentials", "renew RECADO_META_TOKEN"),
        (3, 10, 131005, *range(200, 300)): Fault(
            "operator", "credentials", "RECADO_META_TOKEN needs whatsapp_business_messaging"
        ),
        (33, 133010, 131045): Fault("operator", "account", "check RECADO_META_PHONE_NUMBER_ID"),
        (131042,): Fault("operator", "account", "check the payment method in WhatsApp Manager"),
        (131037,): Fault(
            "operator", "account", "have the number's display name approved in WhatsApp Manager"
        ),
        (368, 131031, 131048, 131064): Fault(
            "operator", "account", "see the account in WhatsApp Manager"
        ),
        (130429,): Fault("slow_sender", "throttled", seconds=1),
        (4, 80007): Fault("slow_sender", "throttled", seconds=10),
        (131016, 133004): Fault("slow_sender", "provider", seconds=5),
        (131057,): Fault("slow_sender", "provider", seconds=60),
        (131056,): Fault("slow_recipient", "throttled", seconds=6),
        (1, 2, 131000): _SERVER,
        (131047,): _WINDOW,
        (131050,): _OPTED_OUT,
        (131026,): _NOT_ON_WHATSAPP,
        (130497, 131030): _NOT_ALLOWED,
        (131049, 130472): Fault("permanent", "withheld"),
        (131052, 131053): Fault("permanent", "media"),
        (132000, 132001, 132005, 132007, 132012, 132015, 132016, 132018): _TEMPLATE,
    },
    "twilio": {
        (20003, 20404): Fault(
            "operator",
            "credentials",
            "check RECADO_TWILIO_ACCOUNT_SID and RECADO_TWILIO_AUTH_TOKEN",
        ),
        (21212, 21606, 21616, 21659, 21660): Fault(
            "operator", "account", "check RECADO_TWILIO_SMS_FROM"
        ),
        (21609,): Fault("operator", "account", "Twilio must be able to reach RECADO_PUBLIC_URL"),
        (63007,): Fault("operator", "account", "check RECADO_TWILIO_WHATSAPP_FROM"),
        (63038,): Fault("operator", "account", "the account has reached its daily limit"),
        (20010, 30002): Fault(
            "operator", "account", "see the account's status and balance in the Twilio Console"
        ),
        (20429, 63018): Fault("slow_sender", "throttled", seconds=1),
        (21611, 30001): Fault(
            "slow_sender", "throttled", "Twilio's queue is full: lower the rate, or add senders", 5
        ),
        (20500,): Fault("unknown", "provider"),
        (20503, 30008): _SERVER,
        (30003,): Fault("retry", "unreachable"),
        (63016,): _WINDOW,
        (21610,): _OPTED_OUT,
        (63003, 63024): _NOT_ON_WHATSAPP,
        (21408, 21608): _NOT_ALLOWED,
        (21211, 21612, 21614, 30005, 30006): Fault("permanent", "bad_number"),
        (21655, 21656): _TEMPLATE,
    },
}


def classify(provider: Provider, code: int | None) -> Fault:
    """A code that isn't listed is a permanent refusal of that one message."""
    return next((fault for codes, fault in _CODES[provider].items() if code in codes), _REFUSED)


def refusal(provider: Provider, code: int, words: str, payload: Any) -> Outcome:
    fault = classify(provider, code)
    reason = f"{provider.title()} answered {code}: {words}"
    reason += f" ({fault.advice})" if fault.advice else ""
    result = {"code": code, "payload": payload}
    match fault.kind:
        case "retry":
            return Retry(reason, result=result)
        case "slow_sender":
            return Down(reason, timedelta(seconds=fault.seconds))
        case "slow_recipient":
            return Later(reason, timedelta(seconds=fault.seconds))
        case "operator":
            return Down(reason)
        case "unknown":
            return Unknown(reason)
        case "permanent":
            return Failed(reason, fault.cause, result)
