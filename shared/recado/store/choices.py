"""Changing a recipient's choices, with those that are kept under their mail address."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Row, text

from recado.definitions.project import Project
from recado.definitions.switches import Chosen, Key
from recado.rules.consent import ADDRESS, Choices, Preferences, mailbox
from recado.store import recipients
from recado.store.sql import Tx

_EMAIL = text("SELECT email FROM recipients WHERE id = :holder")
_CHOICES = text("""
    SELECT recipient_id, notification, channel, enabled, paused_by, chosen_at FROM preferences
    WHERE recipient_id = :holder OR recipient_id = :address AND NOT enabled
""")

_Rows = dict[Key, Row[*tuple[Any, ...]]]


async def of(tx: Tx, holder: str) -> Preferences:
    """Their own choices, over what their mail address turned off before they had an id."""
    _, own, inherited = await _load(tx, holder)
    return {key: row.enabled for key, row in (inherited | own).items()}


async def change(
    tx: Tx, project: Project, holder: str, choices: Choices, at: datetime | None
) -> None:
    """Make the choices. `at` is the time of an event's or an operator's, which yield to newer."""
    await _save(tx, holder, choices, at, lambda chosen, newest: chosen.choose(project, newest))


async def switch(tx: Tx, project: Project, holder: str, steps: Sequence[Choices]) -> None:
    """Flip the person's switches, one step after the other."""

    def flip(chosen: Chosen, _: Choices) -> None:
        for step in steps:
            chosen.switch(project, step)

    await _save(tx, holder, {key: on for step in steps for key, on in step.items()}, None, flip)


async def _save(
    tx: Tx,
    holder: str,
    choices: Choices,
    at: datetime | None,
    make: Callable[[Chosen, Choices], None],
) -> None:
    if not choices:
        return
    await recipients.lock_choices(tx, holder)
    address, own, inherited = await _load(tx, holder)
    rows = inherited | own
    if at:
        choices = {k: on for k, on in choices.items() if k not in own or own[k].chosen_at <= at}
    before = {key: row.enabled for key, row in rows.items()}
    paused = {key: row.paused_by for key, row in own.items() if row.paused_by and not row.enabled}
    chosen = Chosen(dict(before), dict(paused))
    make(chosen, choices)
    changes = {
        key: chosen.preferences.get(key)
        for key in {*choices, *before, *chosen.preferences}
        if key in choices
        or chosen.preferences.get(key) != before.get(key)
        or chosen.paused_by.get(key) != paused.get(key)
    }
    await recipients.choose(tx, holder, changes, at, paused_by=chosen.paused_by)
    # An application that forgets a choice knows nothing of the address's, so that one stays.
    kept = {key for key, enabled in choices.items() if at and enabled is None}
    undone = [
        key
        for key, enabled in changes.items()
        if key in inherited
        and key not in kept
        and (enabled is None or (enabled and key not in own))
    ]
    if address and undone:
        await recipients.choose(tx, address, dict.fromkeys(undone), at)


async def _load(tx: Tx, holder: str) -> tuple[str | None, _Rows, _Rows]:
    email = await tx.scalar(_EMAIL, {"holder": holder})
    address = ADDRESS + mailbox(email) if email else None
    own: _Rows = {}
    inherited: _Rows = {}
    for row in await tx.execute(_CHOICES, {"holder": holder, "address": address}):
        (own if row.recipient_id == holder else inherited)[row.notification, row.channel] = row
    return address, own, inherited
