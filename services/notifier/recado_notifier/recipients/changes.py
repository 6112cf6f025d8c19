"""The events that update, erase, subscribe and unsubscribe recipients, and what erasure stops."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from recado.definitions.choices import choices_and_refusal
from recado.definitions.recipients import not_understood
from recado.messages.addresses import Recipient
from recado.messages.events import Event
from recado.messages.ids import derive
from recado.messages.recipients import (
    ERASED,
    SUBSCRIBED,
    UPDATED,
    audience_name,
    read_members,
    read_update,
)
from recado.messages.text import BadInput
from recado.rules.erasure import Person, mark_of, was_erased
from recado.rules.tasks import NewFailure
from recado.runtime.budget import MOST_ROWS, TooMuch
from recado.runtime.intake import Arrival
from recado.runtime.records import position
from recado.store import audiences, choices, erasure, failures, recipients
from recado.store.audiences import Membership
from recado.store.sql import Tx
from recado.store.versions import Present
from recado_notifier.rules.notices import Notice

_TOO_OLD = "the event is from before the recipient's erasure"

_Details = Mapping[str, str | None]


async def recognise_ids(tx: Tx, notices: Sequence[Notice]) -> None:
    """Text that reads as an address is a person, with their choices, if it is a known id."""
    bare = {address for notice in notices for address in notice.bare_addresses}
    if bare and (ids := await recipients.known_ids(tx, bare)):
        for notice in notices:
            notice.take_as_ids(ids)


async def pass_by_erased(tx: Tx, notices: Sequence[Notice]) -> None:
    """Take out of each notice those who were erased after its event's data was written."""
    marks = {mark_of(r) for notice in notices for r in notice.recipients}
    if not marks:
        return
    told = ((r.id, notice.event.as_of) for notice in notices for r in notice.recipients if r.id)
    erased = await recipients.erased_at(tx, marks, min(n.event.as_of for n in notices), told)
    gone: list[Recipient] = []
    for notice in notices if erased else ():
        time, named = notice.event.as_of, notice.recipients
        if theirs := [r for r in named if was_erased(erased, mark_of(r), time)]:
            notice.note("skipped", _passed_by(len(theirs)))
            notice.recipients = [r for r in named if not was_erased(erased, mark_of(r), time)]
            gone += theirs
    await _erase_details(tx, [(r.id, r.details) for r in gone if r.id], erased)


async def _erase_details(
    tx: Tx, people: Sequence[tuple[str, _Details]], erased: Mapping[str, datetime]
) -> None:
    """An erasure that overtook someone's events had no details to scrub the history of."""
    distinct = {(id_, d.get("name"), d.get("email"), d.get("phone")) for id_, d in people}
    dated = [
        (Person(id_, name, list(filter(None, addresses))), erased[id_])
        for id_, name, *addresses in distinct
    ]
    await erasure.erase_details(tx, dated)


async def apply_changes(tx: Tx, present: Present, arrivals: Sequence[Arrival]) -> None:
    """Erasures go first, so that the batch's older events pass those people by."""
    if erasing := [arrival for arrival in arrivals if arrival.event.type == ERASED]:
        await _erase(tx, present, erasing)
    named = [(each, people_in(each.event)) for each in arrivals if each.event.type != ERASED]
    if sum(len(people) for _, people in named) > MOST_ROWS and len(arrivals) > 1:
        raise TooMuch
    ids = {id_ for _, people in named for id_ in people}
    erased = await recipients.erased_at(tx, ids, min(each.event.as_of for each in arrivals))
    learned: dict[str, dict[str, tuple[str | None, datetime]]] = {}
    memberships = []
    for arrival, people in named:
        event, notes = arrival.event, arrival.notes
        kept = {id_: d for id_, d in people.items() if not was_erased(erased, id_, event.as_of)}
        if len(kept) < len(people):
            notes.append({"what": "skipped", "why": _passed_by(len(people) - len(kept))})
            gone = [(id_, details) for id_, details in people.items() if id_ not in kept]
            await _erase_details(tx, gone, erased)
        for id_, details in kept.items():
            if details or event.type == UPDATED:
                learned.setdefault(id_, {}).update({k: (v, event.time) for k, v in details.items()})
        if kept and event.type == UPDATED:
            update = read_update(event.data)
            given, refusal = choices_and_refusal(update, present.project)
            await choices.change(tx, present.project, update.id, given, event.time)
            notes.append({"what": "recipient updated", "to": update.id})
            if refusal:
                await _list_refusal(tx, arrival, update.id, refusal)
            notes += [
                {"what": "noted", "why": why, "to": update.id}
                for why in not_understood(update.details)
            ]
        elif kept:
            audience, joins = audience_name(event.data.get("audience")), event.type == SUBSCRIBED
            memberships += [Membership(audience, id_, joins, event.time) for id_ in kept]
            what = f"{len(kept):,} {'subscribed' if joins else 'unsubscribed'}"
            notes.append(
                {"what": what, "why": "unless a newer event differs", "audience": audience}
            )
    await audiences.save(tx, memberships)
    await recipients.remember(tx, learned)


async def _list_refusal(tx: Tx, arrival: Arrival, whose: str, refusal: str) -> None:
    event, reason = arrival.event, f"{refusal}. The rest of the event was applied"
    failure: NewFailure = {
        "id": derive(arrival.key, "refused choice"),
        "kind": "record",
        "lane": failures.NO_LANE,
        "payload": {},
        "event_id": event.id,
        "source": event.source,
        "about": {"record": position(arrival.record)},
        "cause": "unprocessable",
        "reason": reason,
    }
    await failures.add(tx, [failure])
    arrival.notes.append({"what": "failed", "why": reason, "to": whose, "task": failure["id"]})


async def _erase(tx: Tx, present: Present, arrivals: Sequence[Arrival]) -> None:
    requests = [
        erasure.Request(read_update(event.data).id, f"event:{event.source}/{event.id}", event.time)
        for event in (arrival.event for arrival in arrivals)
    ]
    results = await erasure.erase(tx, present.project, requests)
    for arrival, erased in zip(arrivals, results, strict=True):
        if erased is None:
            arrival.notes.append(
                {"what": "ignored", "why": "the recipient had been erased already"}
            )
        else:
            arrival.notes.append({"what": "recipient erased", "why": erased.warning})


def people_in(event: Event) -> dict[str, _Details]:
    data = event.data
    if event.type == UPDATED:
        update = read_update(data)
        return {update.id: update.details}
    if not isinstance(data, dict):
        raise BadInput("the data must be an object with `audience` and `recipients`")
    members = read_members(data.get("recipients"), subscribing=event.type == SUBSCRIBED)
    return {person.label: person.details for person in members}


def _passed_by(count: int) -> str:
    return _TOO_OLD if count == 1 else f"the event is from before {count:,} recipients' erasure"
