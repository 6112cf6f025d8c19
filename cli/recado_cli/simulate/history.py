"""Events and waits in memory, which find each other by their match keys."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from heapq import heappop, heappush
from operator import attrgetter

from recado.messages.events import Event
from recado.rules.matching import Shape, keys_in
from recado.rules.runs import Signal
from recado_workflow.engine.state import Run
from recado_workflow.engine.waiting import Answer, open_waits, wait_rows


class History:
    def __init__(self, shapes: Iterable[Shape]) -> None:
        self._shapes = frozenset(shapes)
        self._events: dict[str, list[Event]] = defaultdict(list)
        self._listeners: dict[str, dict[str, None]] = defaultdict(dict)
        self._open: dict[str, dict[int, list[str]]] = {}
        """By run and visit, the keys that are listened for."""
        self._deadlines: list[tuple[datetime, str, int]] = []

    def store(self, event: Event) -> list[str]:
        """Returns the runs that it may answer or cancel."""
        shapes = [shape for shape in self._shapes if shape.type == event.type]
        keys = sorted(key for shape in shapes for key in keys_in(event.as_json(), shape))
        for key in keys:
            insort(self._events[key], event, key=attrgetter("time", "key"))
        return [run_id for key in keys for run_id in self._listeners.get(key, ())]

    def listen(self, run: Run) -> bool:
        """Bring the run's waits up to date. Says whether a new one awaits events."""
        before, waits = self._open.pop(run.id, {}), open_waits(run)
        for key in {key for keys in before.values() for key in keys}:
            del self._listeners[key][run.id]
        for visit, wait in waits.items():
            keys = [row["key"] for row in wait_rows(run.id, visit, wait) if "key" in row]
            self._open.setdefault(run.id, {})[visit] = keys
            for key in keys:
                self._listeners[key][run.id] = None
            if wait.deadline and visit not in before:
                heappush(self._deadlines, (wait.deadline, run.id, visit))
        return any(wait.keys for visit, wait in waits.items() if visit not in before)

    def answers(self, run: Run) -> Iterator[Answer]:
        """For each key that the run waits for, the earliest event that it hasn't used."""
        used = set(run.state.used)
        for visit, wait in open_waits(run).items():
            for key in self._open[run.id][visit]:
                assert wait.since is not None
                events = self._events.get(key, [])
                first = bisect_left(events, wait.since, key=attrgetter("time"))
                timely = (events[place] for place in range(first, len(events)))
                event = next((each for each in timely if each.key not in used), None)
                if event and event.time <= (wait.deadline or event.time):
                    yield Answer(visit, key, event.key, event.time, event.as_json())

    def next_deadline(self) -> datetime | None:
        """No later than the earliest of an open wait."""
        return self._deadlines[0][0] if self._deadlines else None

    def forget(self, before: datetime) -> None:
        """Drop the events that are older than any wait, open or yet to open, looks back."""
        recent = {k: [e for e in some if e.time >= before] for k, some in self._events.items()}
        self._events = defaultdict(list, {key: some for key, some in recent.items() if some})
        self._listeners = defaultdict(dict, {k: ids for k, ids in self._listeners.items() if ids})

    def take_deadline(self, by: datetime) -> tuple[datetime, Signal] | None:
        """The earliest that is due by then, and whose wait is still open."""
        while self._deadlines and self._deadlines[0][0] <= by:
            time, run_id, visit = heappop(self._deadlines)
            if visit in self._open.get(run_id, ()):
                return time, {"run_id": run_id, "kind": "deadline", "visit": visit}
        return None
