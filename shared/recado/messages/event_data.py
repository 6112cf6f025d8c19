"""An event's data from its bytes: JSON, text, or anything else as base64."""

from base64 import b64encode
from email.message import Message
from typing import Any

from recado.messages.text import BadInput, load_json, storable

BYTES = "application/octet-stream"

# The second is what curl calls any body.
_UNTYPED = ("", "application/x-www-form-urlencoded")


def read_data(body: bytes | None, content_type: str) -> Any:
    if not body:
        return {}
    media_type = content_type.partition(";")[0].strip().lower()
    if "json" in media_type:
        return load_json(body)
    if media_type.startswith("text/"):
        return _text(body, content_type)
    try:
        # Many producers call JSON bytes, and Python's SDK 1 sends XML as a JSON string.
        return load_json(body)
    except BadInput as error:
        if media_type in _UNTYPED:
            raise BadInput(f"{error}. Data that isn't JSON needs its `content-type`") from None
    if media_type.endswith(("/xml", "+xml")) or "charset=" in content_type.lower():
        return _text(body, content_type)
    return b64encode(body).decode()


def _text(body: bytes, content_type: str) -> str:
    header = Message()
    header["content-type"] = " ".join(content_type.split())
    charset = header.get_content_charset("utf-8")
    try:
        return storable(body.decode(charset).removeprefix("\ufeff"))
    except (LookupError, ValueError):
        raise BadInput(
            f"the data is not text in `{storable(charset[:40])}`: name its encoding in the content "
            "type, as in `text/plain; charset=iso-8859-1`"
        ) from None
