"""Meta and Twilio for tests: the stand-in that `recado dev` runs, with its faults at hand.

    with FakeProviders() as fake, System(servers, tmp_path, fake.env) as system:
        fake.connect(system.start("api").url)
        fake.reply("+52 55 1234 5678", text="Hola")
        wait_until(lambda: fake.to("+525512345678"))

Any spelling of a number names the same customer. Free-form WhatsApp to someone who hasn't written
is accepted and then fails, as it does in life.
"""

import secrets
from contextlib import ExitStack, contextmanager
from functools import cached_property

from recado_cli.dev.pages import serving_pages
from recado_cli.dev.ports import LOOPBACK, free_port
from recado_cli.dev.sandbox.account import Account
from recado_cli.dev.sandbox.chats import Typed, dialled, user_id
from recado_cli.dev.sandbox.faults import Faults, Mishap
from recado_cli.dev.sandbox.page import chat_page
from recado_cli.dev.sandbox.server import Sandbox, serving_sandbox
from tests.support.waiting import wait_until

# Twilio signs this URL, and the stand-in posts to the connected api, as a proxy would.
PUBLIC_URL = "https://recado.example.com"


class FakeProviders:
    """A context manager. Webhooks wait until `connect`."""

    def __init__(self, provider="meta"):
        self.sandbox = Sandbox(Account.derived(PUBLIC_URL, secrets.token_hex()), provider)
        self._started = ExitStack()

    def __enter__(self):
        self.url = self._started.enter_context(serving_sandbox(self.sandbox, 0))
        self.env = self.sandbox.account.settings(self.url) | {
            "RECADO_PUBLIC_URL": PUBLIC_URL,
            "RECADO_WHATSAPP_PROVIDER": self.sandbox.whatsapp_provider,
        }
        return self

    def __exit__(self, *_):
        self._started.close()

    def connect(self, api_url):
        self.sandbox.courier.api_url = api_url

    @cached_property
    def chat_url(self):
        port = free_port()
        self._started.enter_context(serving_pages([chat_page(self.sandbox)], port))
        return f"http://{LOOPBACK}:{port}/chat"

    # What the business sent

    @property
    def messages(self):
        """All that were accepted: `.id`, `.message_id`, `.phone`, `.text`, `.content`…"""
        return [m for m in list(self.sandbox.chats.messages) if m.status != "received"]

    def to(self, phone):
        customer = self.sandbox.chats.customer(phone)
        return [message for message in self.messages if message.phone == customer]

    @property
    def arrived(self):
        """Those that weren't then reported as failed."""
        return [message for message in self.messages if message.error_code is None]

    @property
    def dropped(self):
        return self.sandbox.dropped

    @property
    def refusals(self):
        """How often each error code was given in a reply."""
        return self.sandbox.refusals

    # What customers do

    def reply(self, phone, text=None, *, wait=True, **details):
        """`details` are those of `Typed`: button, media, channel, name, hide_phone, id, at…"""
        message = self.sandbox.receive(Typed(phone, text, **details))
        self._settle_if(wait)
        return message

    def report(self, message, status, code=None, *, wait=True):
        """Post one more status of a message."""
        message.error_code = code
        self.sandbox.report(message, status)
        self._settle_if(wait)

    def marketing(self, phone, *, wanted, wait=True):
        """Use WhatsApp's own control to stop or resume marketing messages."""
        self.sandbox.choose_marketing(dialled(phone), wanted=wanted)
        self._settle_if(wait)

    def user_id(self, phone):
        return user_id(dialled(phone))

    def close_window(self, phone):
        self.sandbox.chats.windows.pop(dialled(phone), None)

    def settle(self):
        """Wait until every webhook so far has been taken by the api, or given up."""
        wait_until(lambda: not any(self.sandbox.courier.waiting.values()))

    def _settle_if(self, wait):
        if wait and self.sandbox.courier.api_url and not self.sandbox.courier.held:
            self.settle()

    # Faults

    @property
    def faults(self):
        """Switches to set: statuses, status_first, duplicate, delay, rate, pair_burst…"""
        return self.sandbox.faults

    def fail(self, code, *, to=None, channel=None, times=1, every=1, late=False):
        """Give this error in the reply, or `late` in a status. `times=None` is until `heal`."""
        to = to and dialled(to)
        self.faults.mishaps.append(
            Mishap(code, late=late, to=to, channel=channel, times=times, every=every)
        )

    def drop_replies(self, *, to=None, times=1, every=1):
        """Accept the message, then drop the connection. Its statuses still come."""
        to = to and dialled(to)
        self.faults.mishaps.append(Mishap(drop=True, to=to, times=times, every=every))

    def heal(self):
        self.sandbox.faults = Faults()

    @contextmanager
    def holding_webhooks(self):
        """Post nothing until the block ends, and then Meta's as one batch."""
        self.sandbox.courier.held = True
        try:
            yield
        finally:
            self.sandbox.courier.held = False
