"""Closing digests. One with more entries than a transaction takes goes on under its own task."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from recado.messages.cancels import Cancellable
from recado.messages.events import Event
from recado.rules.tasks import NewTask
from recado.runtime.budget import MOST_ROWS, Budget
from recado.store import tasks, trace
from recado.store.sql import Tx
from recado.store.tasks import Task
from recado_notifier.rules import digest
from recado_notifier.rules.digest import Contents
from recado_notifier.rules.pacing import TIMER_LANE
from recado_notifier.timing import store
from recado_notifier.timing.digest_events import SharedEvents

CHECKED = "checked"
"""In the task of a digest whose entries are being checked for cancels: the last one's `seq`."""
DIGESTED = "digested"
"""In the task of one whose message is planned: what its other entries' traces are yet to say."""


@dataclass(slots=True)
class Closed:
    event: Event
    contents: Contents
    recipient: dict[str, Any]
    cancellable: Cancellable


async def close_digests(
    tx: Tx,
    ended: Mapping[str, Task],
    events: SharedEvents,
    budget: Budget,
    traced: list[trace.Entry],
) -> dict[str, Closed]:
    """Return those whose message is to be planned now, and add to their entries' traces."""
    if not ended:
        return {}
    closing = {id_: task for id_, task in ended.items() if DIGESTED not in task.payload}
    await store.close(tx, {id_: task.payload["digest"] for id_, task in closing.items()})
    rows, size = await store.weigh(tx, list(ended))
    # So a digest that needs several transactions is alone in each.
    budget.spend(rows=rows, size=size)
    first, is_long = next(iter(ended.values())), rows > MOST_ROWS
    after = first.payload.get(CHECKED, 0) if len(ended) == 1 else 0
    dropped, last = await store.drop_cancelled(tx, list(closing), after)
    for id_, event_id, source, reason in dropped:
        traced.append(_entry(ended[id_], event_id, source, "skipped", reason))
    if is_long and last:
        await _go_on(tx, first, first.payload | {CHECKED: last})
        return {}
    closed = await _sum_up(tx, list(closing), events, budget)
    words = {id_: task.payload.get(DIGESTED) for id_, task in ended.items()}
    words |= {id_: digest.destination(c.event, c.contents["count"]) for id_, c in closed.items()}
    for id_, event_id, source in await store.take_entries(tx, list(ended)):
        traced.append(_entry(ended[id_], event_id, source, "digested", words[id_]))
    if is_long and words[first.id]:
        await _go_on(tx, first, {DIGESTED: words[first.id]})
    return closed


async def _sum_up(
    tx: Tx, ids: list[str], events: SharedEvents, budget: Budget
) -> dict[str, Closed]:
    shown = await store.shown_entries(tx, ids)
    sizes = {each.event: each.size for entries in shown.values() for each in entries if each.event}
    loaded = await events.load(tx, sizes, budget)
    closed = {}
    for id_, entries in shown.items():
        contents: Contents = {
            "count": entries[0].total,
            "events": [each.event or each.payload["event"] for each in entries],
            "stored": {each.event: each.size for each in entries if each.event},
        }
        event = digest.summed_up(contents, loaded)
        cancellable = digest.cancellable_of(event, [each.payload for each in entries])
        closed[id_] = Closed(event, contents, entries[0].payload["recipient"], cancellable)
    return closed


def _entry(task: Task, event_id: str, source: str, what: str, why: str | None) -> trace.Entry:
    note = {"what": what, "why": why, **(task.about or {})}
    return {"event_id": event_id, "source": source, "notes": [note]}


async def _go_on(tx: Tx, task: Task, payload: dict[str, Any]) -> None:
    """Under the same id, which keeps its entries from being pruned."""
    again: NewTask = {
        "id": task.id,
        "kind": "notification",
        "lane": TIMER_LANE,
        "priority": task.priority,
        "payload": payload,
        "event_id": task.event_id,
        "source": task.source,
        "about": task.about or {},
    }
    await tasks.add(tx, [again])
