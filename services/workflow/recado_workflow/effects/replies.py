"""What a server's reply means for a step."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

from recado.messages.text import BadInput, load_json, storable
from recado.rules.outcomes import Done, Failed, Outcome, Retry
from recado.rules.secrets import mask_copies

MAX_REPLY = 256 * 1024
"""Bytes, after decompression. A run carries its replies until it ends."""
MAX_RETRY_AFTER = timedelta(hours=1)

_KEPT_HEADERS = (
    "content-type",
    "etag",
    "last-modified",
    "link",
    "location",
    "retry-after",
    "x-request-id",
    "x-total-count",
)
# A shorter one is as likely to be a word of the reply.
_SHORTEST_SECRET = 8


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    """By their names in lower case."""
    body: bytes | None
    """None if it was over the limit."""
    charset: str | None = None


def outcome_of(
    reply: Reply, call: str, secrets: Collection[str], now: datetime, *, repeated: bool
) -> Outcome:
    """`call` names the request in reasons. `repeated` says that its key was sent before."""
    status, said = reply.status, f"{call} answered {reply.status}"
    result = _result(reply, [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET])
    after = retry_after(reply.headers.get("retry-after", ""), now)
    # A server says 409 while it still works on the same key. To a new key, it is a real conflict.
    in_progress = status == 409 and (repeated or after is not None)
    if status in (408, 425, 429) or status >= 500 or in_progress:
        return Retry(said, after, result)
    if 300 <= status < 400:
        return Failed(f"{said}, and redirects are not followed", "refused", result)
    if not 200 <= status < 300:
        return Failed(said, "refused", result)
    if reply.body is None:
        return Failed(
            f"{said} with more than the limit of {MAX_REPLY:,} bytes", "too_large", result
        )
    return Done(said, result)


def retry_after(header: str, now: datetime) -> timedelta | None:
    """From seconds or a date, up to the limit. None if it is neither."""
    header = header.strip()
    try:
        if header.isdecimal():
            seconds = float(header)
        else:
            moment = parsedate_to_datetime(header)
            seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds()
    except (ValueError, OverflowError):
        return None
    return timedelta(seconds=min(max(seconds, 0), MAX_RETRY_AFTER.total_seconds()))


def _result(reply: Reply, secrets: Collection[str]) -> dict[str, Any]:
    headers = {name: reply.headers[name] for name in _KEPT_HEADERS if name in reply.headers}
    headers = {name: storable(value) for name, value in headers.items()}
    # Servers quote the credentials that they refuse.
    found = mask_copies({"headers": headers, "body": _body(reply)}, secrets)
    return {"status": reply.status, **found}


def _body(reply: Reply) -> Any:
    if not reply.body:
        return None
    try:
        text = storable(reply.body.decode(reply.charset or "utf-8", "replace"))
    except (LookupError, ValueError):  # The server named a charset that isn't one.
        text = storable(reply.body.decode(errors="replace"))
    # Many servers call their JSON text/html.
    if "json" in reply.headers.get("content-type", "").lower() or text.startswith(("{", "[")):
        with suppress(BadInput):
            return load_json(text.encode())
    return text
