"""How much one transaction may do, in rows, bytes and time."""

import time

MOST_ROWS = 20_000
MOST_BYTES = 8_000_000
MOST_SECONDS = 5.0


class TooMuch(Exception):
    """The batch is more than one transaction should do: do it in halves."""


class Budget:
    """Make one where a handler begins, and tell it of the work as that adds up.

    `items` is the size of the batch, as `run_batch`, `prepare` or `record` was given it. A single
    item can't be halved, so `spend` never raises for it. Work that can go on in a later
    transaction asks `is_spent` instead, and stops there.
    """

    def __init__(self, items: int = 1, *, seconds: float = MOST_SECONDS) -> None:
        self._can_halve = items > 1
        self._rows = self._size = 0
        self._deadline = time.monotonic() + seconds

    def spend(self, *, rows: int = 0, size: int = 0) -> None:
        """Count rows and decoded bytes that are loaded or written. With neither, check the time."""
        self._rows += rows
        self._size += size
        if self._can_halve and self.is_spent:
            raise TooMuch

    @property
    def is_spent(self) -> bool:
        return (
            self._rows > MOST_ROWS or self._size > MOST_BYTES or time.monotonic() > self._deadline
        )
