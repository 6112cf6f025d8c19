"""recado.yaml: what holds for the whole project."""

import re
from collections.abc import Mapping
from datetime import timedelta
from email.headerregistry import Address
from functools import cached_property
from typing import Annotated, Any

from email_validator import EmailNotValidError, validate_email
from pydantic import AfterValidator, Field, HttpUrl, ValidationError

from recado.definitions.connections import Connections
from recado.definitions.fields import Country, Duration, Locale, OneOrMore, Timezone, Word
from recado.definitions.languages import Label
from recado.definitions.models import Model
from recado.definitions.problems import Flaw, Flawed
from recado.definitions.renames import OldNames
from recado.definitions.retention import Retention
from recado.definitions.timing import QuietHours
from recado.rules.secrets import NOT_SECRET

APP_FIELDS = ("name", "frontend_url", "locale", "timezone", "mail_from")
"""The keys that templates see under `app`."""

_NAMED_ADDRESS = re.compile(r"([^<>]*)<([^<>]*)>")


def _frontend_url(text: str) -> str:
    flaw = Flaw(f"`{text}` is not a base URL", "write it like https://app.example.com")
    try:
        HttpUrl(text)
    except ValidationError:
        raise Flawed(flaw) from None
    if not re.fullmatch(r"(?i)https?://[^\s?{}]+", text):
        raise Flawed(flaw)
    return text.rstrip("/")


def _sender(text: str) -> str:
    """As a mail header has it: a name such as `Acme, S.A.` gains the quotes that it needs."""
    named = _NAMED_ADDRESS.fullmatch(text)
    name, address = (named[1].strip().strip('"'), named[2].strip()) if named else ("", text)
    local, at, domain = address.rpartition("@")
    # A mail catcher takes senders at names such as `localhost`, which the validator refuses.
    private = domain.rpartition(".")[2] in ("localhost", "local", "test")
    try:
        valid = validate_email(
            f"{local}{at}{domain}.example.com" if private else address,
            allow_smtputf8=False,
            check_deliverability=False,
        )
        return str(Address(name, valid.local_part, domain if private else valid.ascii_domain))
    except (EmailNotValidError, ValueError) as error:
        advice = "write it like Tienda <hola@example.com>, or the address alone"
        raise Flawed(Flaw(f"`mail_from` is not an address: {error}", advice)) from None


def _secret(text: str) -> str:
    if not re.fullmatch(r"[^\s.,*{}]+(\.[^\s.,*{}]+)*", text):
        advice = "list names or dotted paths: [curp, data.card.number]"
        raise Flawed(Flaw(f"`{text}` is not a field's name or path", advice))
    return text


_Fields = OneOrMore[Annotated[Word, AfterValidator(_secret)]]


class Category(Model, frozen=True):
    label: Label | None = None
    opt_in: bool = False
    renamed_from: OldNames = ()


class Conversations(Model, frozen=True):
    release_after: Duration = timedelta(days=7)
    """An assignment lapses once neither the person nor an operator has written for this long."""


class App(Model, frozen=True):
    name: Word
    frontend_url: Annotated[Word, AfterValidator(_frontend_url)] | None = None
    """Without a trailing slash."""
    locale: Locale = "en"
    timezone: Timezone = "UTC"
    phone_country: Country | None = None
    """Where a phone number with no country code is from, unless its recipient has a `country`."""
    mail_from: Annotated[Word, AfterValidator(_sender)] | None = None
    more_secrets: _Fields = Field(default=(), alias="secrets")
    not_secrets: _Fields = ()
    categories: Mapping[Word, Category] = Field(default_factory=dict)
    quiet_hours: QuietHours | None = None
    connections: Connections = Field(default_factory=dict)
    conversations: Conversations = Conversations.model_construct()
    retention: Retention = Retention.model_construct()

    @cached_property
    def secrets(self) -> tuple[str, ...]:
        """`secrets:` and `not_secrets:` together, as masking takes them."""
        return (*self.more_secrets, *(NOT_SECRET + entry for entry in self.not_secrets))

    def as_json(self) -> dict[str, Any]:
        """What templates see as `app`. Every call returns the same map: don't change it."""
        return self._json

    @cached_property
    def _json(self) -> dict[str, Any]:
        return {field: getattr(self, field) for field in APP_FIELDS}
