"""The stand-in itself: it takes sends over HTTP, and speaks for the customers."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Thread
from types import ModuleType

from aiohttp import web
from pydantic import TypeAdapter

from recado.messages.whatsapp import Channel, Content, Media, Provider
from recado_cli.dev.ports import LOOPBACK
from recado_cli.dev.sandbox import meta, twilio
from recado_cli.dev.sandbox.account import Account
from recado_cli.dev.sandbox.chats import Chats, Message, Typed, user_id
from recado_cli.dev.sandbox.faults import Faults, Mishap, Refused
from recado_cli.dev.sandbox.webhooks import Courier, Webhook
from recado_whatsapp.opt_outs import TWILIO_START_WORDS, TWILIO_STOP_WORDS

KEPT_MESSAGES = 2000

_DIALECTS: dict[Provider, ModuleType] = {"meta": meta, "twilio": twilio}
_CHATS = TypeAdapter(Chats)


class Sandbox:
    def __init__(
        self,
        account: Account,
        whatsapp_provider: Provider = "meta",
        announce: Callable[[Message], None] | None = None,
    ) -> None:
        self.account = account
        self.whatsapp_provider = whatsapp_provider
        self.chats = Chats()
        self.faults = Faults()
        self.courier = Courier(self.account)
        self.refusals: Counter[int] = Counter()
        self.dropped: list[Message] = []
        """Accepted, without the sender being told."""
        self._announce = announce

    def provider(self, channel: Channel) -> Provider:
        return self.whatsapp_provider if channel == "whatsapp" else "twilio"

    def receive(self, typed: Typed) -> Message:
        """A customer writes to the business."""
        chats, dialect = self.chats, _DIALECTS[self.provider(typed.channel)]
        phone, text = chats.customer(typed.phone), typed.text
        if typed.name is not None:
            chats.names[phone] = typed.name
        if typed.button:
            text = chats.tapped(phone, typed)[0].title
        media = Media.model_validate({"kind": typed.media, "link": ""}) if typed.media else None
        message = Message(
            typed.id or dialect.new_id(),
            typed.channel,
            phone,
            Content(text=text, media=media),
            status="received",
            at=typed.at or time.time(),
            type=typed.type,
        )
        word = (text or "").strip().lower()
        if typed.channel == "whatsapp":
            chats.windows[phone] = max(message.at, chats.windows.get(phone, 0))
            chats.phones[user_id(phone)] = phone
        elif word in TWILIO_STOP_WORDS:
            chats.stopped.add(phone)
        elif word in TWILIO_START_WORDS:
            chats.stopped.discard(phone)
        chats.messages.append(message)
        self.post(dialect.inbound(message, typed, chats, self.account))
        return message

    def choose_marketing(self, phone: str, *, wanted: bool) -> None:
        """A customer uses WhatsApp's own control, which Meta reports."""
        (self.chats.no_marketing.discard if wanted else self.chats.no_marketing.add)(phone)
        self.post(meta.preference(phone, wanted=wanted))

    def report(self, message: Message, status: str) -> Webhook | None:
        """Post a status of a message that the business sent."""
        message.status = status
        dialect = meta if message.id.startswith("wamid.") else twilio
        webhook = dialect.status(message, status)
        return self.post(webhook) if webhook else None

    def post(self, webhook: Webhook) -> Webhook:
        if self.faults.duplicate:
            self.courier.add(replace(webhook, over=asyncio.Event()))
        return self.courier.add(webhook)

    async def handle(self, dialect: ModuleType, request: web.Request) -> web.Response:
        try:
            message = await dialect.read(request, self.account, self.chats)
            mishap = self._admit(dialect, message)
        except Refused as error:
            self.refusals[error.code] += 1
            refusal: web.Response = dialect.refused(error)
            return refusal
        faults = self.faults
        reply: web.Response = dialect.accepted(message)
        statuses = ("failed",) if message.error_code else faults.statuses
        self.chats.messages.append(message)
        if self._announce:
            self._announce(message)
        posted = [self.report(message, status) for status in statuses]
        if faults.status_first:
            for webhook in filter(None, posted):
                await webhook.over.wait()
        await asyncio.sleep(faults.delay)
        if mishap.drop and request.transport:
            self.dropped.append(message)
            request.transport.abort()
        return reply

    def _admit(self, dialect: ModuleType, message: Message) -> Mishap:
        """Raises for an error in the reply, and marks the message with one that comes late."""
        faults = self.faults
        if faults.over_rate():
            raise Refused(dialect.THROTTLED, "Rate limit hit")
        if faults.over_pair_rate(message.phone):
            raise Refused(dialect.PAIR_THROTTLED, "Too many messages to this recipient")
        mishap = faults.next_mishap(message.phone, message.channel) or Mishap()
        if mishap.code is not None and not mishap.late:
            raise Refused(mishap.code)
        needs_window = message.channel == "whatsapp" and not message.content.template
        closed = needs_window and not self.chats.window_is_open(message.phone)
        message.error_code = mishap.code or (dialect.WINDOW_CLOSED if closed else None)
        return mishap


@contextmanager
def serving_sandbox(sandbox: Sandbox, port: int) -> Iterator[str]:
    """Serve in a thread, and yield the URL. Port 0 takes any."""
    app = web.Application()
    for dialect in _DIALECTS.values():
        app.router.add_post(dialect.ROUTE, partial(sandbox.handle, dialect))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    stopping = asyncio.Event()

    async def listen() -> None:
        await runner.setup()
        await web.TCPSite(runner, LOOPBACK, port, backlog=1024).start()

    async def post_webhooks() -> None:
        async with asyncio.TaskGroup() as group:
            couriers = [group.create_task(sandbox.courier.run(name)) for name in _DIALECTS]
            await stopping.wait()
            for courier in couriers:
                courier.cancel()
        await runner.cleanup()

    loop = asyncio.new_event_loop()
    thread = Thread(target=loop.run_until_complete, args=[post_webhooks()], daemon=True)
    thread.start()
    try:
        asyncio.run_coroutine_threadsafe(listen(), loop).result()
        yield f"http://{LOOPBACK}:{runner.addresses[0][1]}"
    finally:
        loop.call_soon_threadsafe(stopping.set)
        thread.join()
        loop.close()


@contextmanager
def remembering(sandbox: Sandbox, file: Path) -> Iterator[None]:
    """Keep the chats between runs, or Recado would know of open windows that this one doesn't."""
    if file.exists():
        sandbox.chats = _CHATS.validate_json(file.read_bytes())
    try:
        yield
    finally:
        del sandbox.chats.messages[:-KEPT_MESSAGES]
        draft = file.with_suffix(".new")
        draft.write_bytes(_CHATS.dump_json(sandbox.chats))
        draft.replace(file)
