"""Telling an outage from one mail's refusal where the reply doesn't say: by the mails around it."""

import asyncio
from time import monotonic

from recado_notifier.channels.mime import Letter

FEWEST_REFUSED = 5
"""So many people refused alike, with no mail accepted between, are an outage."""
FEWEST_MISSING = 50
"""The same for mailboxes that don't exist, of which an old list has several in a row."""

_LONGEST_WAIT = 10.0
_TO_NEXT_CLAIM = 0.25
_RECENTLY = 60.0
_MOST_REMEMBERED = 10_000


class RefusalWatch:
    """One process's view of its SMTP server. Sends are numbered as they begin."""

    def __init__(self, rate: float | None) -> None:
        self._gap = _TO_NEXT_CLAIM + (1 / rate if rate else 0)
        self._begun = 0
        self._under_way = 0
        self._ended_at = 0.0
        self._last_accepted = 0
        self._accepted_at = 0.0
        self._refused: dict[str, set[str]] = {}
        """Who has had each status since a mail was last accepted."""
        self._held: dict[str, int] = {}
        """By Message-ID, the mails put down to an outage, and how many sends had begun by then."""

    def begin(self) -> int:
        self._begun += 1
        self._under_way += 1
        return self._begun

    def end(self, number: int, *, accepted: bool) -> None:
        self._under_way -= 1
        self._ended_at = monotonic()
        if accepted:
            self._last_accepted = max(self._last_accepted, number)
            self._accepted_at = self._ended_at
            self._refused.clear()

    async def is_outage(self, letter: Letter, status: str, fewest: int) -> bool:
        """Waits for the sends beside and just after this one, so that the first isn't lost."""
        begun, now = self._begun, monotonic()
        accepted_since_held = self._last_accepted > self._held.get(letter.message_id, begun)
        if accepted_since_held and now - self._accepted_at < _RECENTLY:
            return False
        people = self._refused.setdefault(status, set())
        if len(people) < fewest:
            people.add(letter.recipient)
        while self._last_accepted <= begun:
            enough = len(self._refused.get(status, ())) >= fewest
            more_may_come = not enough and monotonic() < self._ended_at + self._gap
            if not (self._under_way or more_may_come) or monotonic() > now + _LONGEST_WAIT:
                if enough:
                    self._hold(letter)
                return enough
            await asyncio.sleep(0.02)
        return False

    def _hold(self, letter: Letter) -> None:
        self._held[letter.message_id] = self._begun
        if len(self._held) > _MOST_REMEMBERED:
            del self._held[next(iter(self._held))]
