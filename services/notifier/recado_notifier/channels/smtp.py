"""Hands letters to an SMTP server over kept connections, and says what came of each."""

import asyncio
import re
import socket
import ssl
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Literal, Self

from aiosmtplib import SMTP, SMTPException, SMTPResponse, SMTPResponseException

from recado.messages.text import BadInput, storable
from recado.rules.outcomes import Done, Down, Failed, Outcome, Retry, Unknown
from recado_notifier.channels.mime import Letter, clean_address, compose
from recado_notifier.channels.refusal_watch import FEWEST_MISSING, FEWEST_REFUSED, RefusalWatch
from recado_notifier.channels.smtp_url import SmtpServer, parse_smtp_url
from recado_notifier.rules.bounces import mailbox_is_gone
from recado_notifier.rules.smtp_replies import SENDER, Reading, read_refusal

# Firewalls forget quiet connections without a word, and finding that out costs a whole timeout.
MAX_IDLE_SECONDS = 60

_BROKEN = (SMTPException, OSError)
_HOST_NAME = re.compile(
    r"([a-z0-9-]+\.)+(?!(local|localdomain|localhost|internal|arpa)$)[a-z0-9-]+"
)
_EVERYBODY = Reading("account", "it says so for different people: check the account, or its log")
_STATUS = re.compile(r"\d+( \d\.\d+\.\d+\b)?")


@dataclass(frozen=True, slots=True)
class NoMailbox:
    """The result of a failure that no other mail to the address would escape."""

    reply: str


@dataclass(frozen=True, slots=True)
class _Refusal:
    said: str
    stage: Literal["MAIL", "RCPT", "DATA"]


class SmtpPool:
    """Opens as many connections as there are sends at once, so the caller bounds those."""

    def __init__(
        self,
        url: str,
        ca_file: Path | None = None,
        *,
        ehlo_name: str | None = None,
        timeout: float = 30,
        final_timeout: float = 600,
    ) -> None:
        """`final_timeout` is for the reply to the final dot, where giving up risks a duplicate."""
        self._server = parse_smtp_url(url)
        self._tls = ssl.create_default_context()
        if ca_file:
            self._tls.load_verify_locations(ca_file)
        self._timeout = timeout
        self._final_timeout = final_timeout
        self._watch = RefusalWatch(self.rate)
        self._ehlo_name = ehlo_name
        self._own_name: asyncio.Task[str] | None = None
        self._idle: list[tuple[SMTP, float]] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        idle, self._idle = self._idle, []
        await asyncio.gather(*(_quit(client) for client, _ in idle))

    @property
    def rate(self) -> float | None:
        return self._server.rate

    async def send(self, letter: Letter, *, probe: bool = False) -> Outcome:
        """One attempt. Whatever the server or the network does is an outcome, not an exception.

        A `probe` is sent while mail is paused, which an unclear refusal is no reason to end.
        """
        try:
            mail = clean_address(letter.sender), clean_address(letter.recipient), compose(letter)
        except BadInput as error:
            return Failed(str(error), cause="bad_address")
        number, result = self._watch.begin(), None
        try:
            result = await self._send(*mail)
        finally:
            self._watch.end(number, accepted=isinstance(result, Done))
        if not isinstance(result, _Refusal):
            return result
        reading = read_refusal(result.said, *mail[:2])
        if reading.about in ("unclear", "mailbox") and result.stage != "MAIL":
            fewest = FEWEST_MISSING if reading.about == "mailbox" else FEWEST_REFUSED
            if probe and reading.about == "unclear":
                fewest = 1
            if await self._watch.is_outage(letter, _status(result.said), fewest):
                reading = _EVERYBODY
        return _outcome(result, reading, *mail[:2])

    async def _send(self, sender: str, recipient: str, message: bytes) -> Outcome | _Refusal:
        if client := self._take_idle():
            result = await self._send_on(client, sender, recipient, message)
            # Only a fresh connection can tell a server that is down from a session that is over.
            if not _may_be_the_session(result):
                return result
        try:
            client = await self._connect(sender)
        except (*_BROKEN, ValueError) as error:
            where = f"{self._server.host}:{self._server.port}"
            cause = _without_password(_explain(error), self._server)
            reading = read_refusal(cause, sender, recipient)
            return _down(f"can't use the SMTP server {where}: {cause}", reading)
        return await self._send_on(client, sender, recipient, message)

    def _take_idle(self) -> SMTP | None:
        while self._idle:
            client, since = self._idle.pop()
            if client.is_connected and monotonic() - since < MAX_IDLE_SECONDS:
                return client
            client.close()
        return None

    async def _name_to_greet_with(self, sender: str) -> str:
        """Servers refuse `localhost` and a container's bare name."""
        if self._ehlo_name:
            return self._ehlo_name
        # Finding the name may take a DNS query, so all connections share one look-up.
        self._own_name = self._own_name or asyncio.create_task(asyncio.to_thread(socket.getfqdn))
        names = (await asyncio.shield(self._own_name)).lower(), sender.rpartition("@")[2]
        return next((name for name in names if _HOST_NAME.fullmatch(name)), "[127.0.0.1]")

    async def _connect(self, sender: str) -> SMTP:
        server = self._server
        client = SMTP(
            hostname=server.host,
            port=server.port,
            username=server.username,
            password=server.password or None,
            use_tls=server.tls,
            start_tls=server.starttls,
            tls_context=self._tls,
            local_hostname=await self._name_to_greet_with(sender),
            timeout=self._timeout,
        )
        try:
            await client.connect()
            if client.is_ehlo_or_helo_needed:
                await client.ehlo()
        except BaseException:
            client.close()
            raise
        return client

    async def _send_on(
        self, client: SMTP, sender: str, recipient: str, message: bytes
    ) -> Outcome | _Refusal:
        outcome = None
        try:
            outcome = await _announce(client, sender, recipient, message)
            outcome = outcome or await _transmit(client, message, self._final_timeout)
            return outcome
        finally:
            # Servers count errors against a session, so one that had a refusal isn't kept.
            if isinstance(outcome, Done):
                self._idle.append((client, monotonic()))
            else:
                client.close()


async def _announce(
    client: SMTP, sender: str, recipient: str, message: bytes
) -> Outcome | _Refusal | None:
    """Everything before the message, when a break is still harmless. None means go ahead."""
    options = [] if message.isascii() else [b"SMTPUTF8"]
    if options and not client.supports_extension("smtputf8"):
        lack = "the SMTP server lacks SMTPUTF8, which the non-ASCII address"
        if not sender.isascii():
            return Down(f"{lack} in `mail_from` needs")
        if recipient.isascii():
            return Failed(f"{lack} in `reply_to` needs", cause="refused")
        return Failed(f"{lack} {recipient} needs", cause="address_refused")
    try:
        reply = await client.execute_command(f"MAIL FROM:<{sender}>".encode(), *options)
        if reply.code != 250:
            return _Refusal(_quote(reply), "MAIL")
        reply = await client.execute_command(f"RCPT TO:<{recipient}>".encode())
        if reply.code not in (250, 251):
            return _Refusal(_quote(reply), "RCPT")
        reply = await client.execute_command(b"DATA")
        return None if reply.code == 354 else _Refusal(_quote(reply), "DATA")
    except _BROKEN as error:
        return Down(f"the SMTP connection broke before the message was sent: {_explain(error)}")


async def _transmit(client: SMTP, message: bytes, timeout: float) -> Outcome | _Refusal:
    # `SMTP.data` raises the same errors before and after the final dot, which mean opposite things.
    if client.protocol is None or not client.is_connected:
        return Down("the SMTP connection broke before the message was sent")
    try:
        # No line from `compose` starts with a dot, so there is none to double.
        client.protocol.write(message + b".\r\n")
        reply = await client.protocol.read_response(timeout)
    except _BROKEN as error:
        return Unknown(f"the SMTP server didn't answer the message: {_explain(error)}")
    if 200 <= reply.code < 300:
        return Done(_quote(reply))
    if reply.code < 400:
        return Unknown(f"the SMTP server's answer to the message is unclear: {_quote(reply)}")
    return _Refusal(_quote(reply), "DATA")


def _may_be_the_session(result: Outcome | _Refusal) -> bool:
    if isinstance(result, _Refusal):
        return result.stage == "MAIL" or result.said.startswith(("421", "530"))
    return isinstance(result, Down)


def _outcome(refusal: _Refusal, reading: Reading, sender: str, recipient: str) -> Outcome:
    said, at_rcpt = refusal.said, refusal.stage == "RCPT"
    if reading.about == "speed":
        return _down(f"the SMTP server throttles us: {said}", reading)
    if refusal.stage == "MAIL":
        reading = SENDER if said.startswith("5") and not reading.advice else reading
        return _down(f"the SMTP server refused the sender {sender}: {said}", reading)
    if reading.about == "account":
        return _down(f"the SMTP server takes no mail from us: {said}", reading)
    if reading.about == "sandbox":
        reason = f"the SMTP server refused {recipient}: {said} ({reading.advice})"
        return Failed(reason, "address_refused")
    what = recipient if at_rcpt else "the message"
    # RFC 5321 has clients read a 552 for too many recipients as the 452 that it should be.
    if not said.startswith("5") or (said[:3] == "552" and "too many recipients" in said.lower()):
        return Retry(f"the SMTP server put off {what}: {said}")
    gone = NoMailbox(said) if at_rcpt and mailbox_is_gone(said) else None
    cause = "address_refused" if at_rcpt else "refused"
    return Failed(f"the SMTP server refused {what}: {said}", cause, gone)


def _down(reason: str, reading: Reading) -> Down:
    advice = f" ({reading.advice})" if reading.advice else ""
    return Down(reason + advice, throttled=reading.about == "speed")


def _status(said: str) -> str:
    """The codes alone, since the words may hold an address or a session's id."""
    match = _STATUS.match(said)
    return match[0] if match else ""


async def _quit(client: SMTP) -> None:
    with suppress(*_BROKEN):
        await client.quit(timeout=1)
    client.close()


def _quote(reply: SMTPResponse | SMTPResponseException) -> str:
    return storable(" ".join(f"{reply.code} {reply.message}".split())[:1000])


def _explain(error: Exception) -> str:
    if isinstance(error, SMTPResponseException):
        return _quote(error)
    return storable(str(error) or type(error).__name__)


def _without_password(text: str, server: SmtpServer) -> str:
    """A server may quote the AUTH line that it refuses."""
    if not server.password:
        return text
    for sent in (f"\0{server.username}\0{server.password}", server.password):
        text = text.replace(b64encode(sent.encode()).decode(), "***")
    return text.replace(server.password, "***")
