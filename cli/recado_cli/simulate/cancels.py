"""The stored cancels, in memory."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from recado.messages.cancels import Cancellable
from recado.rules.cancels import Cancel, Reasons, keys_of, reasons_for


class Cancels:
    def __init__(self) -> None:
        self._by_key: dict[str, list[Cancel]] = defaultdict(list)
        self._waiting: dict[str, Cancellable] = {}

    def add(self, cancels: Iterable[Cancel]) -> None:
        for cancel in cancels:
            self._by_key[cancel.key].append(cancel)

    def reasons(self, cancellable: Cancellable) -> Reasons:
        return reasons_for(cancellable, self._by_key)

    def keep_for(self, task_id: str, cancellable: Cancellable) -> None:
        """Until the task's `release`, nothing that could cancel it is forgotten."""
        if cancellable:
            self._waiting[task_id] = [*self._waiting.get(task_id, ()), *cancellable]

    def release(self, task_id: str) -> None:
        self._waiting.pop(task_id, None)

    def forget(self, before: datetime) -> None:
        wanted = {key for each in self._waiting.values() for key in keys_of(each)}
        kept = {k: c for k, c in self._by_key.items() if k in wanted or c[-1].time >= before}
        self._by_key = defaultdict(list, kept)
