"""Stored work as an operator may see it: whole enough to debug, with its secrets masked."""

import re
from base64 import b64decode
from collections.abc import Collection
from typing import Any

from sqlalchemy import text

from recado.messages.text import BadInput, dump_json, load_json
from recado.rules.secrets import mask, mask_copies, mask_received, mask_text, secrets_in
from recado.store.sql import Tx
from recado.store.versions import Catalog

_MOST_SHOWN = 4000
_MOST_HEADERS = 50
# Masking reads well past the cut, or a link cut short of its `?token=` would look harmless.
_MOST_MASKED = 4 * _MOST_SHOWN

_BASE64 = re.compile(r"[A-Za-z0-9+/]{60}[A-Za-z0-9+/\r\n]{940}")

_RECENT_SETTINGS = text("""
    SELECT max(id) FROM (SELECT id, files FROM versions ORDER BY id DESC LIMIT 50) AS recent
    GROUP BY files ->> 'recado.yaml' ORDER BY 1 DESC LIMIT 5
""")


async def listed_secrets(tx: Tx, catalog: Catalog) -> set[str]:
    """What `secrets:` lists now or did lately, since a failure can outlive its version.

    Only the live version's `not_secrets:` counts.
    """
    versions = (await tx.scalars(_RECENT_SETTINGS)).all()
    projects = [await catalog.project(tx, version) for version in versions]
    listed = {name for project in projects for name in project.app.more_secrets}
    return listed | set(projects[0].app.secrets if projects else ())


def masked(value: Any, listed: Collection[str]) -> Any:
    """Mask by field name, and inside each text too, which may itself hold JSON or a query."""
    return mask(value, listed, texts=lambda text: _text_masked(text, listed))


def masked_message(direction: str, content: Any, listed: Collection[str]) -> Any:
    """Of a conversation. Agents must be able to read what the person wrote."""
    return mask_received(content) if direction == "in" else masked(content, listed)


def masked_with_copies(value: Any, listed: Collection[str]) -> Any:
    """For clear data: also mask a secret where it is repeated, as a code is in a text."""
    return mask_copies(masked(value, listed), secrets_in(value, listed))


def masked_for_run(value: Any, state: dict[str, Any], listed: Collection[str]) -> Any:
    """Also mask the secrets that a run has seen, wherever its steps copied them."""
    secrets = {*secrets_in([value, state], listed), *state.get("secrets", ())}
    return mask_copies(masked(value, listed), sorted(secrets, key=len, reverse=True))


def masked_payload(payload: dict[str, Any], listed: Collection[str]) -> dict[str, Any]:
    if raw := payload.get("raw"):
        return {"topic": payload["topic"], **_record(raw, listed)}
    if payload.get("do") == "retry":
        return _run(payload["run"], listed)
    # A message to a phone is stored as rendered, and lists the secrets that went into it.
    copied = sorted(filter(None, payload.get("secrets", ())), key=len, reverse=True)
    shown: dict[str, Any] = masked_with_copies(mask_copies(payload, copied), listed)
    if "recipient" in shown:
        # Details were copied out of the event, away from the dotted paths that name them.
        shown["recipient"] = mask(shown["recipient"], [n.rpartition(".")[2] for n in listed])
    return shown


def _run(run: dict[str, Any], listed: Collection[str]) -> dict[str, Any]:
    """What its templates saw, without the engine's bookkeeping."""
    facts = {name: run[name] for name in ("flow", "version", "mode", "step", "trigger")}
    facts |= {name: run["state"][name] for name in ("steps", "vars")}
    return dict(masked_for_run(facts, run["state"], listed))


def _text_masked(value: str, listed: Collection[str]) -> str:
    if _BASE64.match(value):
        return f"{value[:24]}… (cut; {len(value):,} characters in all)"
    return mask_text(value, listed)


def _record(raw: dict[str, Any], listed: Collection[str]) -> dict[str, Any]:
    # Base64 hides names from the masking, and nothing from a reader. A binary-mode record's
    # value is the event's `data`, and its headers are the attributes.
    names = {name.removeprefix("data.") for name in listed} | {"data_base64"}
    names |= {f"ce_{name}" for name in listed}
    return {
        "key": _readable(raw["key"], names),
        "headers": [
            mask({name[:_MOST_SHOWN]: _readable(value, names)}, names)
            for name, value in raw["headers"][:_MOST_HEADERS]
        ],
        "value": _readable(raw["value"], names),
        "timestamp_ms": raw["timestamp_ms"],
    }


def _readable(encoded: str | None, listed: Collection[str]) -> str | None:
    if encoded is None:
        return None
    raw = b64decode(encoded)
    try:
        whole = dump_json(masked_with_copies(load_json(raw), listed))
    except BadInput:
        # NULs, as in UTF-16, would hide the names from the masking.
        whole = raw.decode(errors="replace").replace("\0", "")
        shown = mask_text(whole[:_MOST_MASKED], listed)
    else:
        shown = whole[:_MOST_MASKED]
    if len(shown) <= _MOST_SHOWN and len(whole) <= _MOST_MASKED:
        return shown
    return f"{shown[:_MOST_SHOWN]}… (cut; {len(raw):,} bytes in all)"
