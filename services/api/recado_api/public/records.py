"""From the HTTP forms of CloudEvents to Kafka records.

A producer's JSON is cut and joined as text, never encoded again, so that `10.50` and a number
of thirty digits reach Kafka as they were written.
"""

import json
import re
from base64 import b64encode
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from datetime import datetime
from urllib.parse import unquote

from pydantic_core import to_json

from recado.messages import topics
from recado.messages.events import MAX_EVENT_BYTES, event_from_json, read_event
from recado.messages.text import MAX_NESTING, BadInput, load_json
from recado.runtime.kafka import Message

STRUCTURED = "application/cloudevents+json"

_HEADERS = (("content-type", STRUCTURED.encode()),)
_LONGEST_KEY = 1024
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_OPEN = re.compile(r"\ufeff?[ \t\r\n]*\[[ \t\r\n]*")
_COMMA = re.compile(r"[ \t\r\n]*,[ \t\r\n]*")
_CLOSE = re.compile(r"[ \t\r\n]*\][ \t\r\n]*")
_DECODER = json.JSONDecoder()


def trace_context(headers: Mapping[str, str]) -> dict[str, str]:
    """The request's trace, as attributes. A malformed one is ignored, as the W3C asks."""
    if not _TRACEPARENT.fullmatch(headers.get("traceparent", "")):
        return {}
    return {name: headers[name] for name in ("traceparent", "tracestate") if name in headers}


def record_of(structured: bytes, trace: Mapping[str, str], now: datetime) -> Message:
    """Check an event just as its consumers will. Its own trace wins over the request's."""
    _check_size(structured)
    fields = load_json(structured)
    event_from_json(fields, now)
    added = {} if fields.get("traceparent") else dict(trace)
    if fields.get("specversion") != "1.0":
        added["specversion"] = "1.0"
    value = structured.removeprefix(BOM_UTF8).strip()
    if added:
        value = _joined(value, to_json(added))
        _check_size(value)
    keys = (fields.get(name) for name in ("partitionkey", "subject"))
    key = next((str(key) for key in keys if type(key) in (str, int) and key != ""), None)
    return Message(topics.EVENTS, value, key[:_LONGEST_KEY].encode() if key else None, _HEADERS)


def structured_form(body: bytes, headers: Mapping[str, str], now: datetime) -> bytes:
    """An event in binary mode, as one JSON object."""
    attributes = {n[3:]: _attribute(n, v) for n, v in headers.items() if n.startswith("ce-")}
    if "data" in attributes or "data_base64" in attributes:
        raise BadInput("with `ce-` headers, the data goes in the body")
    content_type = headers.get("content-type", "")
    as_on_kafka = {f"ce_{name}": value for name, value in attributes.items()}
    data = read_event(body, {**as_on_kafka, "content-type": content_type}, now).data
    if not body:
        return to_json(attributes)
    if isinstance(data, str) and data == b64encode(body).decode():
        return to_json({**attributes, "datacontenttype": content_type, "data_base64": data})
    # Anything else but text was read as JSON, whatever curl called it.
    if isinstance(data, str) or "json" in content_type.lower():
        attributes["datacontenttype"] = content_type or "application/json"
    spelling = to_json(data) if isinstance(data, str) else body.removeprefix(BOM_UTF8)
    return _joined(to_json(attributes), b'{"data":%s}' % spelling)


def split_batch(body: bytes) -> Iterator[bytes]:
    """The text of each element of a JSON array."""
    try:
        yield from _elements(body.decode())
    except RecursionError:
        raise BadInput(f"nested deeper than the limit of {MAX_NESTING} levels") from None
    except ValueError as error:
        raise BadInput(f"not a JSON array: {error}") from None


def _elements(text: str) -> Iterator[bytes]:
    separator = _OPEN.match(text)
    if separator is None:
        raise json.JSONDecodeError("Expecting '['", text, 0)
    end = separator.end()
    if _CLOSE.fullmatch(text, end):
        return
    while separator:
        _, end = _DECODER.raw_decode(text, separator.end())
        yield text[separator.end() : end].encode()
        separator = _COMMA.match(text, end)
    if not _CLOSE.fullmatch(text, end):
        raise json.JSONDecodeError("Expecting ',' or a final ']'", text, end)


def _attribute(name: str, value: str) -> str:
    """Unquoted, then percent-decoded once. Starlette reads header bytes as Latin-1."""
    if len(value) > 1 and value[0] == value[-1] == '"':
        value = re.sub(r"\\(.)", r"\1", value[1:-1])
    try:
        return unquote(value.encode("latin-1").decode(), errors="strict")
    except UnicodeDecodeError:
        raise BadInput(f"the header `{name}` is not percent-encoded UTF-8") from None


def _joined(first: bytes, second: bytes) -> bytes:
    """Two JSON objects, neither empty, as one."""
    return first[:-1] + b"," + second[1:]


def _check_size(event: bytes) -> None:
    if len(event) > MAX_EVENT_BYTES:
        raise TooLarge(f"{len(event):,} bytes, over the limit of {MAX_EVENT_BYTES:,} an event")


class TooLarge(BadInput):
    """An event that is over the size limit."""
