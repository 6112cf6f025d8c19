"""One request for one message, and what each way of failing says about that message."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Protocol

import aiohttp

from recado.messages.text import BadInput, load_json
from recado.messages.whatsapp import Channel, Content, Party, Provider
from recado.rules.outcomes import Done, Down, Failed, Outcome, Unknown
from recado.rules.phone_content import fit
from recado.rules.secrets import mask_copies
from recado_whatsapp.providers.faults import refusal

_LONGEST_REASON = 500
_WRONG_PARAMETERS = (132000, 132012, 132018)
"""Meta's codes for values that don't fit the template."""


@dataclass(frozen=True, slots=True)
class Accepted:
    provider_id: str
    party: Party
    """The person as the provider names them, which may not be how we did."""


@dataclass(frozen=True, slots=True)
class Refused:
    code: int
    words: str


class Api(Protocol):
    """A provider's dialect. It does no input or output."""

    name: Provider
    url: str
    headers: Mapping[str, str]
    secrets: Sequence[str]
    missing: Sequence[str]
    """The settings that it can't work without, and lacks."""

    def request(
        self, message_id: str, to: Party, content: Content, expires_in: timedelta | None
    ) -> bytes: ...

    def read(self, reply: Any, to: Party) -> Accepted | Refused:
        """Raises `LookupError`, `TypeError` or `ValueError` for a reply of another shape."""


@dataclass(frozen=True, slots=True)
class Sender:
    channel: Channel
    rate: int
    """Messages a second, which the caller keeps to."""
    api: Api
    session: aiohttp.ClientSession
    timeout: float

    @property
    def name(self) -> Provider:
        return self.api.name

    def drops_caption(self, content: Content) -> bool:
        """Twilio takes text with any file, but on WhatsApp delivers it only with an image."""
        by_twilio = (self.name, self.channel) == ("twilio", "whatsapp")
        return bool(by_twilio and content.text and content.media and content.media.kind != "image")

    async def send(
        self, message_id: str, to: Party, content: Content, expires_in: timedelta | None = None
    ) -> Outcome:
        """`content` is a template or free-form; `Done.result` is an `Accepted`."""
        outcome = await self._ask(message_id, to, content, expires_in)
        code = outcome.result["code"] if isinstance(outcome, Failed) and outcome.result else None
        if code in _WRONG_PARAMETERS and content.template and content.buttons:
            # The template may lack these buttons. A tap on one of its own is read by its title.
            return await self._ask(message_id, to, Content(template=content.template), expires_in)
        return outcome

    async def _ask(
        self, message_id: str, to: Party, content: Content, expires_in: timedelta | None
    ) -> Outcome:
        provider = self.name.title()
        if self.api.missing:
            return Down(f"{provider} isn't set up: set {', '.join(self.api.missing)}")
        try:
            request = self.api.request(message_id, to, fit(content, self.channel), expires_in)
        except BadInput as error:
            return Failed(str(error), "content")
        try:
            status, body = await self._post(request)
        except (aiohttp.ConnectionTimeoutError, aiohttp.ClientConnectorError) as error:
            return Down(f"{provider} can't be reached: {error}")
        except TimeoutError:
            return Unknown(f"{provider} didn't answer within {self.timeout:g} s")
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            return Unknown(f"{provider} gave no complete answer ({type(error).__name__})")
        return self._outcome(status, body, to)

    async def _post(self, request: bytes) -> tuple[int, bytes]:
        # Connecting gives up first, so that a provider that can't be reached leaves no doubt.
        to_connect = aiohttp.ClientTimeout(connect=self.timeout / 2, ceil_threshold=math.inf)
        async with (
            asyncio.timeout(self.timeout),
            self.session.post(
                self.api.url,
                data=request,
                headers=self.api.headers,
                allow_redirects=False,
                timeout=to_connect,
            ) as response,
        ):
            return response.status, await response.read()

    def _outcome(self, status: int, body: bytes, to: Party) -> Outcome:
        try:
            reply = mask_copies(load_json(body), self.api.secrets)
            answer = self.api.read(reply, to)
        except (AttributeError, LookupError, TypeError, ValueError):
            # With no code to go by, this came from something in front of the provider.
            reason = f"{self.name.title()} answered HTTP {status} with no message id or error code"
            if 300 <= status < 500:
                return Down(f"{reason} (check RECADO_{self.name.upper()}_URL)")
            return Unknown(reason)
        if isinstance(answer, Accepted):
            return Done(f"{self.name.title()} accepted it as {answer.provider_id}", answer)
        return refusal(self.name, answer.code, answer.words[:_LONGEST_REASON], reply)


def unset(**settings: object) -> list[str]:
    return [f"RECADO_{name.upper()}" for name, value in settings.items() if not value]


def international(phone: str) -> str:
    """Without the plus, Meta may put the business's own country code in front."""
    return f"+{phone.removeprefix('+')}"
