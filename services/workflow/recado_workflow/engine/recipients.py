"""Whom a step's `to` means, with what is remembered of them."""

import re
from dataclasses import dataclass
from datetime import timedelta

from recado.messages.addresses import (
    Recipient,
    detail_text,
    only_entry,
    read_recipient,
    recipient_id,
)
from recado.messages.events import event_from_json
from recado.messages.text import BadInput
from recado.render.expressions import Template, Tree
from recado.rules.conversations import is_id
from recado.rules.phones import known_phone
from recado.rules.sends import address_of
from recado_workflow.engine.state import Waiting
from recado_workflow.engine.turn import NotLookedUp, Turn, Visit

# The event that gives their phone may be on another partition, or the notifier may be behind.
_PAUSES = [timedelta(seconds=seconds) for seconds in (2, 10, 48)]
_PHONE_FIELD = re.compile(
    r"phone|fone|fono|mobile|m[oó]v[ie]l|whats|msisdn|number|n[uú]mero|conversation|wa_id"
    r"|(?<![a-z])(?:tel|cel)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Addressee:
    address: str
    """A phone number, a user id or a conversation's id."""
    given: Recipient
    """As `to` named them."""
    person: Recipient
    """With their remembered details."""


def addressee(visit: Visit, to: Template | Tree | None) -> Addressee | None:
    """None if the strand must wait for their phone number, and then begin the step again."""
    turn, strand = visit.turn, visit.strand
    waits, strand.phone_waits = strand.phone_waits, 0
    try:
        given = _named(visit, to) if to else _at(_triggers_conversation(turn))
        person = _remembered(turn, given)
    except NotLookedUp:
        strand.phone_waits = waits
        raise
    if "phone" in person.details:
        return Addressee(address_of(person.details, turn.project.app), given, person)
    if person.id is None:
        raise BadInput("`to` must give a phone, a recipient, or a conversation's id")
    if waits == len(_PAUSES) or turn.run.mode == "test":
        raise BadInput(
            f"no phone number is known for recipient {person.id}: give `phone` beside the id, "
            "or update the recipient"
        )
    strand.phone_waits, strand.waiting = waits + 1, Waiting(turn.now + _PAUSES[waits])
    return None


def _named(visit: Visit, to: Template | Tree) -> Recipient:
    value = only_entry(to.value(visit.scope))
    if isinstance(value, dict):
        return read_recipient(value)
    if not (text := detail_text("phone", value)):
        return Recipient(None, {})
    fields = [".".join(read.path[-2:]) for read in to.reads] if isinstance(to, Template) else []
    # Junk in a phone field, such as 1, must not reach recipient 1.
    if text.startswith("+") or any(map(_PHONE_FIELD.search, fields)):
        return _at(text)
    named_id = any(field.lower().endswith("id") for field in fields)
    return _id_or_address(visit.turn, text, named_id=named_id)


def _id_or_address(turn: Turn, value: str, *, named_id: bool) -> Recipient:
    """A bare value is the id of a known recipient, or else an address."""
    by_id, app = Recipient(recipient_id(value), {}), turn.project.app
    theirs = known_phone(_remembered(turn, by_id).details, app)
    number = known_phone({"phone": value}, app)
    if by_id.id not in turn.directory.details:
        return by_id if named_id and not number and not is_id(value) else _at(value)
    if number not in (None, theirs):
        raise BadInput(
            f"{by_id.id} is both a recipient's id and another phone number: "
            "write `to: {id: …}` or `to: {phone: …}`"
        )
    return by_id


def _at(address: str) -> Recipient:
    return Recipient(None, {"phone": address})


def _remembered(turn: Turn, given: Recipient) -> Recipient:
    if given.id is None:
        return given
    if given.id not in turn.looked_up:
        turn.wanted.add(given.id)
        raise NotLookedUp
    return turn.directory.complete(given, event_from_json(turn.run.trigger).as_of)


def _triggers_conversation(turn: Turn) -> str:
    match turn.run.trigger:
        case {"data": {"conversation": {"id": str(conversation_id)}}}:
            return conversation_id
    raise BadInput("the trigger is not from a conversation, so the step needs `to`")
