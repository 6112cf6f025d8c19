"""A real SMTP server on loopback, in a thread of its own, that misbehaves on request."""

import asyncio
import math
import ssl
import tempfile
import threading
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.message import EmailMessage
from pathlib import Path
from urllib.parse import quote

import trustme
from aiosmtpd.smtp import SMTP, AuthResult

from recado_notifier.channels.mime import Letter


class Mail(EmailMessage):
    """A parsed mail, which also has `envelope_from`, `envelope_to`, `raw` and `encrypted`.

    Its `ehlo` is the name that the client gave, and `smtputf8` whether it asked for that.
    """

    @property
    def text(self):
        return self._content("plain")

    @property
    def html(self):
        return self._content("html")

    def _content(self, subtype):
        return self.get_body((subtype,)).get_content().replace("\r\n", "\n")


@dataclass
class Fault:
    stage: str
    action: str
    to: str | None
    times: float
    reply: str = ""
    hits: int = 0
    released: threading.Event = field(default_factory=threading.Event)

    def release(self):
        """End the fault, and let go of the replies that it holds."""
        self.released.set()


class FakeSmtp:
    """`tls` is None, "starttls" or "tls" (trust `ca_file`); `auth` is a (user, password) pair.

    A fault applies to the recipient `to`, or to all, for `times` turns or until it is released.
    Its stage `at` is "mail", "rcpt", "data" (the command) or "dot" (the end of the message);
    a refusal may also come at "greeting" or "ehlo".
    """

    def __init__(self, *, tls=None, auth=None, smtputf8=True):
        self.tls, self.auth, self.smtputf8 = tls, auth, smtputf8
        self.mails = []
        self.connections = 0
        self.port = 0
        self.ca_file = None
        self._faults = []
        self._transports = []
        self._context = None
        self._thread = None

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        if self.tls:
            authority = trustme.CA()
            self.ca_file = Path(self._folder.name, "ca.pem")
            authority.cert_pem.write_to_path(self.ca_file)
            self._context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert("127.0.0.1").configure_cert(self._context)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()

    @property
    def url(self):
        login = ":".join(quote(part, safe="") for part in self.auth) + "@" if self.auth else ""
        return f"{'smtps' if self.tls == 'tls' else 'smtp'}://{login}127.0.0.1:{self.port}"

    def mails_to(self, address):
        return [mail for mail in self.mails if address in mail.envelope_to]

    def refuse(self, reply, *, at="rcpt", to=None, times=math.inf):
        """Give this reply and store nothing. A 421 also closes the connection."""
        return self._add(Fault(at, "refuse", to, times, reply))

    def drop(self, *, at="dot", to=None, times=math.inf):
        """Close the connection with no reply; at the dot, after storing the mail."""
        return self._add(Fault(at, "drop", to, times))

    def hold(self, *, at="dot", to=None, times=math.inf):
        """Keep the reply back until `release()`; at the dot, after storing the mail."""
        return self._add(Fault(at, "hold", to, times))

    def heal(self):
        for fault in self._faults:
            fault.release()

    def start(self):
        """Listen, on the same port as before."""
        self._loop = asyncio.new_event_loop()
        context = self._context if self.tls == "tls" else None
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        listen = self._loop.create_server(
            lambda: _Session(self), "127.0.0.1", self.port, ssl=context
        )
        self._server = asyncio.run_coroutine_threadsafe(listen, self._loop).result()
        self.port = self._server.sockets[0].getsockname()[1]

    def stop(self):
        """Stop listening and cut every connection, as a crash would."""
        if self._thread:
            asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
            self._thread = None

    async def _shut_down(self):
        self._server.close()
        # Go round again for connections that were being accepted meanwhile.
        while (tasks := asyncio.all_tasks() - {asyncio.current_task()}) or self._transports:
            while self._transports:
                self._transports.pop().abort()
            for task in tasks:
                task.cancel()
            await asyncio.sleep(0.01)

    def _add(self, fault):
        self._faults.append(fault)
        return fault

    def _take_fault(self, stage, recipients):
        for fault in self._faults:
            active = fault.hits < fault.times and not fault.released.is_set()
            if active and fault.stage == stage and fault.to in (None, *recipients):
                fault.hits += 1
                return fault
        return None


class _Session(SMTP):
    """One connection, which is its own aiosmtpd handler."""

    def __init__(self, fake):
        self.fake = fake
        fake.connections += 1
        super().__init__(
            self,
            hostname="smtp.example.test",
            enable_SMTPUTF8=fake.smtputf8,
            tls_context=fake._context if fake.tls == "starttls" else None,
            authenticator=self._check_login,
            auth_require_tls=fake.tls == "starttls",
            loop=fake._loop,
        )

    def connection_made(self, transport):
        self.fake._transports.append(transport)
        super().connection_made(transport)

    def _check_login(self, server, session, envelope, mechanism, given):
        login = (given.login.decode(), given.password.decode())
        return AuthResult(success=login == self.fake.auth, handled=False)

    async def _misbehave(self, fault):
        """The refusal to send, if there is one."""
        if fault is None:
            return None
        while fault.action == "hold" and not fault.released.is_set():
            await asyncio.sleep(0.01)
        if fault.action == "drop":
            self.transport.abort()
            await asyncio.Future()  # Losing the connection cancels this.
        if fault.reply.startswith("421"):
            self.loop.call_soon(self.transport.close)
        return fault.reply

    async def push(self, status):
        greets = isinstance(status, str) and status.startswith(f"220 {self.hostname}")
        fault = self.fake._take_fault("greeting", []) if greets else None
        await super().push(fault.reply if fault else status)

    async def smtp_EHLO(self, hostname):
        if refusal := await self._misbehave(self.fake._take_fault("ehlo", [])):
            await self.push(refusal)
        else:
            await super().smtp_EHLO(hostname)

    async def handle_MAIL(self, server, session, envelope, address, options):
        if self.fake.auth and not session.authenticated:
            return "530 5.7.0 Authentication required"
        if refusal := await self._misbehave(self.fake._take_fault("mail", [])):
            return refusal
        envelope.mail_from = address
        return "250 2.1.0 Ok"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if refusal := await self._misbehave(self.fake._take_fault("rcpt", [address])):
            return refusal
        envelope.rcpt_tos.append(address)
        return "250 2.1.5 Ok"

    async def smtp_DATA(self, arg):
        if refusal := await self._misbehave(self.fake._take_fault("data", self.envelope.rcpt_tos)):
            await self.push(refusal)
        else:
            await super().smtp_DATA(arg)

    async def handle_DATA(self, server, session, envelope):
        fault = self.fake._take_fault("dot", envelope.rcpt_tos)
        if fault is None or fault.action != "refuse":
            mail = message_from_bytes(envelope.content, Mail, policy=policy.default)
            mail.envelope_from, mail.envelope_to = envelope.mail_from, envelope.rcpt_tos
            mail.raw = envelope.content
            mail.ehlo, mail.smtputf8 = session.host_name, envelope.smtp_utf8
            mail.encrypted = self.transport.get_extra_info("ssl_object") is not None
            self.fake.mails.append(mail)
        queued = f"250 2.0.0 Ok: queued as {len(self.fake.mails)}"
        return await self._misbehave(fault) or queued


def letter(**changes):
    plain = Letter(
        sender_name="Talento",
        sender="avisos@example.com",
        recipient_name="Ana Muñoz",
        recipient="ana@example.com",
        subject="Tu membresía está activa 🎉",
        html="<p>¡Hola!</p>\n",
        text="¡Hola!\n.\nAdiós\n",
        message_id="<1@example.com>",
        date=datetime(2026, 12, 5, 18, tzinfo=UTC),
    )
    return replace(plain, **changes)
