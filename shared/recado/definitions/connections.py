"""The servers that flows may call. A secret is the name of a variable here, never its value."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, Field, HttpUrl, ValidationError, model_validator

from recado.definitions.fields import Duration, read_by
from recado.definitions.models import Model, Source
from recado.definitions.problems import Flaw, Flawed
from recado.definitions.renames import OldNames

MAX_CONCURRENCY = 500

# Settings are read whatever their case, and libpq reads the database's password by itself.
_OUR_OWN = re.compile(r"(?i)RECADO_.*|PG(SSL)?PASSWORD")
_CREDENTIALS = re.compile(r"(?i)authorization|cookie|token|secret|password|api[-_]?key")
_SET_FOR_YOU = re.compile(
    r"(?i)host|content-(length|encoding)|transfer-encoding|accept-encoding|connection|upgrade|te"
    r"|trailer|expect|idempotency-key|webhook-(id|timestamp|signature)"
)
_ENV = {
    "type": "object",
    "properties": {"env": {"type": "string"}},
    "required": ["env"],
    "additionalProperties": False,
}


@dataclass(frozen=True, slots=True)
class Env:
    """A variable in the environment of the workflow service."""

    name: str


def carries_credentials(header: str) -> bool:
    return bool(_CREDENTIALS.search(header))


def is_url(text: str) -> bool:
    try:
        url = HttpUrl(text)
    except ValidationError:
        return False
    return bool(url.port and re.fullmatch(r"(?i)https?://[^\s/{}#\\][^\s{}#\\]*", text))


def _env(value: Any, _: Source) -> Env:
    """No message repeats the value, which may be the secret itself."""
    name = value.get("env") if isinstance(value, dict) and len(value) == 1 else None
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,99}", name):
        advice = "write {env: ERP_TOKEN}, and set that variable for the workflow service"
        raise Flawed(Flaw("expected the name of an environment variable here", advice))
    if _OUR_OWN.fullmatch(name):
        advice = "give the connection a variable of its own, such as ERP_TOKEN"
        raise Flawed(Flaw(f"`{name}` is reserved for Recado's own settings", advice))
    return Env(str(name))


def _text_or_env(value: Any, source: Source) -> str | Env:
    if not isinstance(value, str):
        return _env(value, source)
    if re.search(r"\{\{|\$\{|[\x00-\x1f\x7f]", value):
        advice = "write one line of plain text, or {env: VARIABLE}"
        raise Flawed(Flaw("a connection's values are not templates", advice))
    return value.strip()


def _url(url: str | Env) -> str | Env:
    if isinstance(url, Env):
        return url
    if not is_url(url):
        raise Flawed(Flaw("`url` is not a base URL", "write it like https://erp.example.com/api"))
    if "?" in url or "@" in url.split("/")[2]:
        advice = "use `basic:` or a step's `query:`, or keep the whole of it in {env: VARIABLE}"
        raise Flawed(Flaw("`url` can't hold a password or a query", advice))
    return url


def _header_names(headers: Mapping[str, Any]) -> Mapping[str, Any]:
    flaws = []
    for name in headers:
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,100}", name):
            flaws.append(Flaw(f"`{name}` is not a header's name", "write it like X-Store", (name,)))
        elif _SET_FOR_YOU.fullmatch(name):
            flaws.append(Flaw(f"Recado sets `{name}` itself", "remove it", (name,)))
    if flaws:
        raise Flawed(*flaws)
    return headers


def _connection_names(connections: Mapping[str, Any]) -> Mapping[str, Any]:
    advice = "use up to 64 letters, digits, - and _"
    if bad := [name for name in connections if not re.fullmatch(r"[\w-]{1,64}", name)]:
        raise Flawed(*(Flaw(f"`{name}` can't name a connection", advice, (name,)) for name in bad))
    return connections


Value = TypeVar("Value")
Headers = Annotated[Mapping[str, Value], AfterValidator(_header_names)]
Secret = Annotated[Env, read_by(_env, _ENV)]
TextOrEnv = Annotated[str | Env, read_by(_text_or_env, {"anyOf": [{"type": "string"}, _ENV]})]


class Basic(Model, frozen=True):
    user: TextOrEnv
    password: Secret | None = None


class Connection(Model, frozen=True):
    url: Annotated[TextOrEnv, AfterValidator(_url)]
    bearer: Secret | None = None
    basic: Basic | None = None
    headers: Headers[TextOrEnv] = Field(default_factory=dict)
    signing_secret: Secret | None = None
    """Signs each request as Standard Webhooks does."""
    concurrency: Annotated[int, Field(ge=1, le=MAX_CONCURRENCY)] = 50
    """The requests that one replica has open at once."""
    connect_timeout: Duration = timedelta(seconds=10)
    timeout: Duration | None = None
    """For a whole request. A step's own applies where it is shorter."""
    renamed_from: OldNames = ()

    @classmethod
    def key_flaws(cls, keys: Collection[str]) -> Iterable[Flaw]:
        if "bearer" in keys and "basic" in keys:
            yield Flaw("`bearer` and `basic` would fill the same header", "keep one", ("basic",))

    @model_validator(mode="after")
    def _holds_no_secret(self) -> Self:
        advice = "write {env: VARIABLE}, and set that variable for the workflow service"
        if flaws := [
            Flaw(f"`{name}` would keep a secret in this file", advice, ("headers", name))
            for name, value in self.headers.items()
            if carries_credentials(name) and isinstance(value, str)
        ]:
            raise Flawed(*flaws)
        return self


Connections = Annotated[Mapping[str, Connection], AfterValidator(_connection_names)]
