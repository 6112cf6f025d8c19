"""Addresses that aren't written to: listing, adding and lifting."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import func, or_, select, text

from recado.messages.text import BadInput, storable
from recado.rules.consent import mailbox
from recado.rules.conversations import MARKETING
from recado.rules.phones import phone_of
from recado.store import audit, suppressions
from recado.store.sql import Tx
from recado.store.versions import Catalog, NothingApplied
from recado.tables import whatsapp
from recado_api.ops.choosing import PER_PAGE, NotFound, Pagination, paginate

Channel = Literal["mail", "whatsapp", "whatsapp_marketing", "sms"]

MAX_ADDRESS = 255
MAX_REASON = 500

_s = whatsapp.suppressions.c
_NUMBER = re.compile(r"[ ()+.-]*\d[\d ()+.-]*")
_PUNCTUATION = re.compile(r"[ ().-]")
_NOW = text("SELECT clock_timestamp()")


@dataclass(frozen=True, slots=True)
class Entry:
    channel: str
    address: str
    reason: str
    at: datetime


@dataclass(frozen=True, slots=True)
class Page:
    suppressions: list[Entry]
    pagination: Pagination


async def page(
    tx: Tx,
    channel: Channel | None = None,
    search: str | None = None,
    number: int = 1,
    per_page: int = PER_PAGE,
) -> Page:
    """Newest first. `search` is any part of an address."""
    found = select(_s.channel, _s.address, _s.reason, _s.at).where(_s.reason.is_not(None))
    if channel:
        found = found.where(_s.channel == channel)
    if search:
        typed = storable(search.strip())
        parts = {typed, _PUNCTUATION.sub("", typed)} if _NUMBER.fullmatch(typed) else {typed}
        found = found.where(or_(*(_s.address.icontains(part, autoescape=True) for part in parts)))
    total = await tx.scalar(select(func.count()).select_from(found.subquery())) or 0
    newest = found.order_by(_s.at.desc(), _s.channel, _s.address)
    rows = await tx.execute(newest.limit(per_page).offset((number - 1) * per_page))
    return Page([Entry(*row) for row in rows], paginate(total, number, per_page))


async def add(
    tx: Tx,
    catalog: Catalog,
    actor: str,
    typed: str,
    channel: Channel | None = None,
    reason: str | None = None,
) -> list[Entry]:
    """Without a channel, a number is suppressed for both WhatsApp and SMS."""
    address, channels = await _read(tx, catalog, typed, channel)
    if reason and len(reason) > MAX_REASON:
        raise BadInput(f"the reason is over the limit of {MAX_REASON} characters")
    why = storable(f"{reason} (added by {actor})" if reason else f"added by {actor}")
    now = (await tx.execute(_NOW)).scalar_one()
    entries = [Entry(each, address, why, now) for each in channels]
    await suppressions.save(tx, [_word(entry, why, now) for entry in entries])
    await audit.record(tx, actor, "suppression.add", address=address, channels=channels, reason=why)
    return entries


async def lift(
    tx: Tx, catalog: Catalog, actor: str, typed: str, channel: Channel | None = None
) -> list[Entry]:
    """What was lifted. The row stays, so that a replayed STOP doesn't bring it back."""
    address, channels = await _read(tx, catalog, typed, channel)
    of_marketing = [MARKETING] if "whatsapp" in channels else []
    rows = await tx.execute(
        select(_s.channel, _s.address, _s.reason, _s.at)
        .where(
            _s.address == address,
            _s.channel.in_([*channels, *of_marketing]),
            _s.reason.is_not(None),
        )
        .order_by(_s.channel)
        .with_for_update()
    )
    if not (entries := [Entry(*row) for row in rows]):
        raise NotFound(f"{address} isn't suppressed for {' or '.join(channels)}")
    now = (await tx.execute(_NOW)).scalar_one()
    await suppressions.save(tx, [_word(entry, None, max(now, entry.at)) for entry in entries])
    lifted = {entry.channel: entry.reason for entry in entries}
    await audit.record(tx, actor, "suppression.lift", address=address, lifted=lifted)
    return entries


def _word(entry: Entry, reason: str | None, at: datetime) -> suppressions.Suppression:
    return {"channel": entry.channel, "address": entry.address, "reason": reason, "at": at}


async def _read(
    tx: Tx, catalog: Catalog, typed: str, channel: Channel | None
) -> tuple[str, list[Channel]]:
    if channel != "mail" and (channel or "@" not in typed):
        app = None
        with suppress(NothingApplied):
            app = (await catalog.project(tx, None)).app
        return phone_of({"phone": storable(typed)}, app), [channel] if channel else [
            "sms",
            "whatsapp",
        ]
    address = mailbox(typed)
    local, _, domain = address.rpartition("@")
    plain = address.isprintable() and not set(" <>,") & set(address)
    if not (local and domain and plain and len(address) <= MAX_ADDRESS):
        raise BadInput(f"{typed[:80]!r} is not a mail address: write it like ana@example.com")
    return address, ["mail"]
