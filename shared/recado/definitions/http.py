"""The `http` step. Data fills in path segments, query, headers and body, and stays data there."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote, unquote

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from recado.definitions.connections import Headers, carries_credentials
from recado.definitions.fields import Data, OneOrMany, Text, Word
from recado.definitions.models import Model
from recado.definitions.problems import Flaw, Flawed
from recado.messages.lists import without_gaps
from recado.messages.text import BadInput, dump_json
from recado.render.expressions import Printed, Scope, Template
from recado.render.values import Encoded, as_text

MAX_TARGET = 8000
"""Characters of path and query, once encoded, and of each header."""
MAX_BODY = 1_000_000

_TAGS = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_AS_WRITTEN = "/%:@!$&'()*+,;="


def _path(template: Template) -> Template:
    written = _TAGS.sub("x", template.source.strip())
    if re.match(r"//|[A-Za-z]+://", written):
        raise Flawed(Flaw("`path` can't name a host", "put it in the connection's `url`"))
    if re.search(r"[?#]", written):
        raise Flawed(Flaw("`path` can't hold ? or #", "write the parameters under `query:`"))
    if _climbs(written):
        raise Flawed(Flaw("`path` can't hold . or ..", "shorten the connection's `url` instead"))
    return template


class Http(Model, frozen=True):
    connection: Word
    method: Annotated[
        Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] | None,
        BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value),
    ] = None
    """POST where there is a body, and otherwise GET."""
    path: Annotated[Text, AfterValidator(_path)] | None = None
    query: Mapping[Word, OneOrMany[Text]] = {}
    headers: Headers[Text] = Field(default_factory=dict)
    body: Data | None = Field(default=None, alias="json")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        advice = "name its variable in the connection: `headers: {NAME: {env: VARIABLE}}`"
        flaws = [
            Flaw(f"`{name}` would keep a secret in this file", advice, ("headers", name))
            for name, value in self.headers.items()
            if carries_credentials(name) and not value.reads
        ]
        if self.body is not None and self.method in ("GET", "HEAD"):
            flaws.append(Flaw(f"a {self.method} has no body", "use `query:`, or POST", ("json",)))
        if flaws:
            raise Flawed(*flaws)
        return self

    def request(self, scope: Scope) -> dict[str, Any]:
        """The request as JSON data. Raises `BadInput`, which quotes no value, if there is none.

        `path` is encoded. `query` maps each name to a text or a list of them, not yet encoded.
        `json` is absent when there is no body.
        """
        request: dict[str, Any] = {
            "method": self.method or ("GET" if self.body is None else "POST"),
            "path": _fill(self.path, scope) if self.path else "",
            "query": dict(self._query(scope)),
            "headers": dict(self._headers(scope)),
        }
        if len(request["path"]) + len(encode_query(request["query"])) > MAX_TARGET:
            raise BadInput(f"the path and query are over the limit of {MAX_TARGET:,} characters")
        if self.body is not None:
            request["json"] = self.body.value(scope)
            if len(dump_json(request["json"]).encode()) > MAX_BODY:
                raise BadInput(f"the body is over the limit of {MAX_BODY:,} bytes")
        return request

    def _query(self, scope: Scope) -> Iterator[tuple[str, str | list[str]]]:
        for name, templates in self.query.items():
            values = [item for each in templates for item in _listed(each.value(scope))]
            if texts := [as_text(value) for value in values if value is not None]:
                yield name, texts[0] if len(texts) == 1 else texts

    def _headers(self, scope: Scope) -> Iterator[tuple[str, str]]:
        for name, template in self.headers.items():
            if (value := template.value(scope)) is not None:
                yield name, header_value(as_text(value), f"the header `{name}`")


def header_value(text: str, what: str) -> str:
    """The text without the space around it. Raises `BadInput` if it can't be in a header."""
    text = text.strip()
    if _CONTROL.search(text):
        raise BadInput(f"{what} holds a line break or another control character")
    if len(text) > MAX_TARGET:
        raise BadInput(f"{what} is over the limit of {MAX_TARGET:,} characters")
    return text


def encode_query(query: Mapping[str, str | list[str]]) -> str:
    pairs = ((name, value) for name, values in query.items() for value in _listed(values))
    return "&".join(f"{quote(name, safe='')}={quote(value, safe='')}" for name, value in pairs)


def _listed(value: Any) -> Collection[Any]:
    value = without_gaps(value)
    return value if isinstance(value, list) else [value]


def _fill(path: Template, scope: Scope) -> str:
    # NUL, which no encoded text holds, marks where data went.
    marked = "".join(map(_encode, path.parts(scope))).strip()
    where = f"in the path `{path.source.strip()[:120]}`"
    if any(segment and not segment.strip("\0") for segment in marked.split("/")):
        raise BadInput(f"a value is empty, and would leave a segment empty {where}")
    filled = marked.replace("\0", "").replace(" ", "%20").replace("\n", "")
    if _climbs(filled):
        raise BadInput(f"a value would make a segment . or .. {where}")
    return filled if filled.startswith("/") or not filled else f"/{filled}"


def _encode(part: str) -> str:
    if isinstance(part, Printed):
        return "\0" + quote(part, safe="%" if isinstance(part, Encoded) else "")
    return quote(part, safe=f"{_AS_WRITTEN} \n")


def _climbs(path: str) -> bool:
    """Also once decoded, since some servers decode slashes before they resolve dots."""
    return not {".", ".."}.isdisjoint(re.split(r"[/\\;]", unquote(path)))
