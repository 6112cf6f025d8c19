"""A replay, a batch at a time. A preview does the same work, and rolls each batch back."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any

from recado.definitions import Notification
from recado.definitions.content import addressed
from recado.messages.text import BadInput
from recado.rules import cancels
from recado.rules.matching import counting_from
from recado.rules.secrets import masked_paths
from recado.runtime.budget import MOST_ROWS
from recado.store import audiences, trace
from recado.store import cancels as stored_cancels
from recado.store.directory import load as load_directory
from recado.store.sql import Tx
from recado.store.versions import Catalog, Present
from recado_notifier.agents import carry_out
from recado_notifier.recipients.changes import pass_by_erased
from recado_notifier.replay import store
from recado_notifier.replay.store import Cursor
from recado_notifier.rules.delay import delay_of
from recado_notifier.rules.missed import Reason, missed, value_at, work_of
from recado_notifier.rules.notices import Notice

EXAMPLES = 10
_NEVER = datetime.max.replace(tzinfo=UTC)

Transact = Callable[[Callable[[Tx], Awaitable[Any]]], Awaitable[Any]]


@dataclass(slots=True)
class Events:
    count: int = 0
    examples: list[str] = field(default_factory=list)
    """The ids of the first few."""

    def add(self, event_id: str) -> None:
        self.count += 1
        if len(self.examples) < EXAMPLES:
            self.examples.append(event_id)


@dataclass(slots=True)
class Report:
    replayed: Events = field(default_factory=Events)
    outcomes: Counter[str] = field(default_factory=Counter)
    """What came of those, such as `mail queued`."""
    audiences: dict[str, int] = field(default_factory=dict)
    """The members of each audience that a fan-out goes through."""
    left_out: dict[Reason, Events] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Replay:
    notification: Notification
    version: int
    since: datetime
    before: datetime
    actor: str


async def replay(transact: Transact, catalog: Catalog, what: Replay) -> Report:
    """`transact` runs each batch in a transaction of its own, and commits it or not."""
    later, report = _LaterCancels(), Report()
    cursor: Cursor | None = Cursor(counting_from(what.since))
    while cursor and what.notification.cancel_on:
        cursor = await transact(partial(later.read, what.notification, cursor))
    cursor = Cursor(what.since)
    while cursor:
        cursor, decided = await transact(partial(_batch, catalog, what, later, cursor))
        for event_id, decision in decided:
            if isinstance(decision, Notice):
                report.replayed.add(event_id)
                report.outcomes.update(_outcome(n) for n in decision.notes if "by" not in n)
                if (name := decision.audience) and name not in report.audiences:
                    report.audiences[name] = await transact(partial(audiences.size, audience=name))
            else:
                report.left_out.setdefault(decision, Events()).add(event_id)
    return report


@dataclass(slots=True)
class _LaterCancels:
    """From the history, since the notifier kept no cancels while the definition was missing."""

    newest: dict[str, list[cancels.Cancel]] = field(default_factory=dict)
    masked_at: datetime | None = None
    """The time of the newest one whose key can't be told."""

    async def read(self, notification: Notification, after: Cursor, tx: Tx) -> Cursor | None:
        shapes = defaultdict(set)
        for shape in (shape for each in notification.cancel_on or () for shape in each.shapes):
            shapes[shape.type].add(shape)
        page = await store.events(tx, shapes, after, _NEVER)
        found = [c for e in page.values() for c in cancels.cancels_in(e, shapes[e.type])]
        self.newest |= {cancel.key: [cancel] for cancel in found}
        # A fan-out's members are planned later, by the notifier, which looks only there.
        await stored_cancels.add(tx, found)
        for event in page.values():
            paths = [path.split(".") for shape in shapes[event.type] for path in shape.paths]
            if next(masked_paths([value_at(event.as_json(), path) for path in paths]), None):
                self.masked_at = event.time
        return max(page, default=None)


async def _batch(
    catalog: Catalog, what: Replay, later: _LaterCancels, after: Cursor, tx: Tx
) -> tuple[Cursor | None, list[tuple[str, Notice | Reason]]]:
    await store.take_turn(tx)
    present = await catalog.present(tx)
    if present.version != what.version:
        raise BadInput("the definitions changed meanwhile. Run it again: nothing is sent twice")
    notification, project = what.notification, present.project
    page = await store.events(tx, notification.event, after, what.before)
    found = await store.with_traces(tx, page.values())
    open_work = await store.open_work(tx, {id_ for each in found for id_ in work_of(each, project)})
    decided: dict[int, Notice | Reason] = {}
    rows = 0
    for number, stored in enumerate(found):
        # The history doesn't say when Kafka got it, which was no earlier than its own time.
        if present.is_historic(stored.event.time, stored.event.time):
            decided[number] = "historic"
            continue
        decision = decided[number] = missed(stored, notification, project, open_work)
        if isinstance(decision, Notice):
            rows += len(decision.recipients) * len(notification.channels)
        if rows > MOST_ROWS:
            break
    notices = {number: each for number, each in decided.items() if isinstance(each, Notice)}
    decided |= await _no_longer_due(tx, present, later, notices)
    await _send(tx, present, what.actor, [n for n in decided.values() if isinstance(n, Notice)])
    results = [(found[number].event.id, decision) for number, decision in decided.items()]
    return max([*page][: len(decided)], default=None), results


async def _no_longer_due(
    tx: Tx, present: Present, later: _LaterCancels, notices: dict[int, Notice]
) -> dict[int, Reason]:
    """Take out whoever it is too late to tell, and say why of each notice that has nobody left."""
    await pass_by_erased(tx, list(notices.values()))
    reasons: dict[int, Reason] = dict.fromkeys(notices, "erased")
    delayed = [notice for notice in notices.values() if notice.notification.delay]
    ids = {person.id for notice in delayed for person in notice.recipients if person.id}
    directory = await load_directory(tx, ids, [notice.event.as_of for notice in delayed])
    ways, late = {}, set()
    for number, notice in notices.items():
        event, limit = notice.event, notice.notification.expires_after
        # The last place stands for the audience, whose members aren't known yet.
        for place, person in enumerate([*notice.recipients, None]):
            try:
                whole = person and directory.complete(person, event.as_of)
                scope = addressed(notice.scope, whole) if whole else notice.scope
                delay = delay_of(notice.notification, event, scope)
            except BadInput:
                continue  # Planning puts it on the failed list.
            if limit and (delay.until if delay else event.time) + limit <= present.now:
                late.add((number, place))
            if delay and delay.keys:
                ways[number, place] = delay.cancellable(())
    known = await stored_cancels.reasons(tx, ways)

    def reason(number: int, place: int) -> Reason | None:
        if way := ways.get((number, place)):
            if cancels.whole(known[number, place]) or cancels.whole(
                cancels.reasons_for(way, later.newest)
            ):
                return "cancelled"
            if later.masked_at and later.masked_at >= counting_from(notices[number].event.time):
                return "masked"
        return "expired" if (number, place) in late else None

    for number, notice in notices.items():
        people, told = notice.recipients, list(notice.told)
        notice.recipients, notice.told = [], told
        for place, person in enumerate(people):
            if why := reason(number, place):
                reasons[number] = why
                told.append(person.identity)
            else:
                notice.recipients.append(person)
        if notice.audience and (why := reason(number, len(people))):
            reasons[number], notice.audience = why, None
        if notice.recipients or notice.audience or notice.mistakes:
            del reasons[number]
    return reasons


async def _send(tx: Tx, present: Present, actor: str, notices: Sequence[Notice]) -> None:
    for notice in notices:
        name = notice.notification.name
        notice.notes.insert(0, {"what": "replayed", "notification": name, "by": actor})
    await carry_out(tx, present, notices, shadow=False)
    entries: list[trace.Entry] = [
        {"event_id": each.event.id, "source": each.event.source, "notes": each.notes}
        for each in notices
    ]
    await trace.append(tx, "notifier", entries)


def _outcome(note: trace.Note) -> str:
    what = "written" if note["what"] == "done" else note["what"]
    return f"{note.get('channel') or ''} {what}".strip()
