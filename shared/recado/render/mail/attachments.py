"""Files that an event gives in base64. Nothing is ever fetched."""

import re
from base64 import b64decode
from dataclasses import dataclass
from mimetypes import MimeTypes
from typing import Any

from recado.messages.lists import without_gaps
from recado.messages.text import BadInput

MAX_ATTACHMENTS = 10
MAX_ATTACHED_BYTES = 1_000_000
MAX_FILENAME = 120
KEYS = ("filename", "content_type", "content")

_TYPE = re.compile(r"[\w.+-]{1,64}/[\w.+-]{1,127}(; ?[\w-]{1,32}=[\w.+-]{1,64}){0,3}", re.ASCII)
_OFFICE = "application/vnd.openxmlformats-officedocument"
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument"
_TYPES = {
    # Python's own table, not the machine's, so that replicas agree.
    **MimeTypes().types_map[True],
    ".7z": "application/x-7z-compressed",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".epub": "application/epub+zip",
    ".gz": "application/gzip",
    ".ics": "text/calendar",
    ".m4a": "audio/mp4",
    ".md": "text/markdown",
    ".odp": f"{_OPEN_DOCUMENT}.presentation",
    ".ods": f"{_OPEN_DOCUMENT}.spreadsheet",
    ".odt": f"{_OPEN_DOCUMENT}.text",
    ".ogg": "audio/ogg",
    ".pkpass": "application/vnd.apple.pkpass",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".rar": "application/vnd.rar",
    ".rtf": "application/rtf",
    ".vcf": "text/vcard",
    ".webp": "image/webp",
    ".xlsm": "application/vnd.ms-excel.sheet.macroEnabled.12",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
}
_UNKNOWN_TYPE = "application/octet-stream"


@dataclass(frozen=True, slots=True)
class Attachment:
    filename: str
    content_type: str
    content: bytes


def read_attachments(given: Any) -> list[Attachment]:
    """One file or a list of them, where nulls are skipped. `BadInput` quotes no content."""
    entries = _entries(given)
    if len(entries) > MAX_ATTACHMENTS:
        raise BadInput(f"{len(entries):,} attachments, over the limit of {MAX_ATTACHMENTS}")
    files = []
    for position, entry in enumerate(entries, 1):
        try:
            files.append(_attachment(entry))
        except BadInput as error:
            raise BadInput(f"attachment {position}: {error}") from None
    if (size := sum(len(file.content) for file in files)) > MAX_ATTACHED_BYTES:
        raise BadInput(f"{size:,} bytes of attachments, over the limit of {MAX_ATTACHED_BYTES:,}")
    return files


def _entries(given: Any) -> list[Any]:
    if isinstance(given := without_gaps(given), list):
        return [entry for item in given for entry in _entries(item)]
    return [] if given is None or given == "" else [given]


def _attachment(entry: Any) -> Attachment:
    if not isinstance(entry, dict) or not isinstance(entry.get("content"), str):
        raise BadInput("it needs `filename`, and `content` in base64; no URL or path is fetched")
    filename = _filename(entry.get("filename"))
    try:
        content = b64decode("".join(entry["content"].split()), validate=True)
    except ValueError as error:
        raise BadInput(f"its `content` is not base64 ({error})") from None
    return Attachment(filename, _content_type(entry.get("content_type"), filename), content)


def _filename(given: Any) -> str:
    """Without what a mail program could take for a folder, or use to disguise the extension."""
    if type(given) not in (str, int) or not (name := str(given).strip(". \t\r\n")):
        raise BadInput("it needs a `filename`")
    if len(name) > MAX_FILENAME:
        raise BadInput(f"its `filename` is over the limit of {MAX_FILENAME} characters")
    return "".join(c if c.isprintable() and c not in "/\\" else "_" for c in name)


def _content_type(given: Any, filename: str) -> str:
    if not given:
        given = _TYPES.get("." + filename.rpartition(".")[2].lower(), _UNKNOWN_TYPE)
    if not isinstance(given, str) or not _TYPE.fullmatch(given.strip()):
        raise BadInput("its `content_type` must look like application/pdf")
    # MIME forbids base64 for these, and a reader would look for parts inside.
    composite = given.strip().lower().startswith(("multipart/", "message/"))
    return _UNKNOWN_TYPE if composite else str(given.strip())
