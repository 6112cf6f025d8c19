"""The ways in which providers misbehave. All are off until asked for."""

import time
from collections import deque
from dataclasses import dataclass, field

PAIR_REFILL_SECONDS = 6


class Refused(Exception):
    """An error in the reply, by the provider's code."""

    def __init__(self, code: int, words: str = "The sandbox was told to fail this.") -> None:
        super().__init__(words)
        self.code = code


@dataclass(slots=True)
class Mishap:
    code: int | None = None
    late: bool = False
    """Accept the message, and give the code in a `failed` status."""
    drop: bool = False
    """Accept the message, and drop the connection in place of a reply."""
    to: str | None = None
    channel: str | None = None
    times: int | None = 1
    every: int = 1
    seen: int = 0


@dataclass(slots=True)
class Faults:
    mishaps: list[Mishap] = field(default_factory=list)
    statuses: tuple[str, ...] = ("sent", "delivered")
    """Posted for each message, in this order. Leave some out, repeat them or turn them round."""
    status_first: bool = False
    """The reply waits until the statuses have been taken."""
    duplicate: bool = False
    """Every webhook is posted twice."""
    delay: float = 0
    """Seconds between accepting a message and replying."""
    rate: int | None = None
    """Messages in any one second, beyond which the sender is throttled."""
    pair_burst: int | None = None
    """Messages to one person before they get one every 6 s. Meta's is 45."""

    _recent: deque[float] = field(default_factory=deque)
    _paid_off_at: dict[str, float] = field(default_factory=dict)

    def next_mishap(self, phone: str, channel: str) -> Mishap | None:
        for mishap in self.mishaps:
            if (
                mishap.to in (None, phone)
                and mishap.channel in (None, channel)
                and mishap.times != 0
            ):
                mishap.seen += 1
                if mishap.seen % mishap.every == 0:
                    mishap.times = mishap.times and mishap.times - 1
                    return mishap
        return None

    def over_rate(self) -> bool:
        if self.rate is None:
            return False
        now = time.monotonic()
        while self._recent and self._recent[0] <= now - 1:
            self._recent.popleft()
        if len(self._recent) >= self.rate:
            return True
        self._recent.append(now)
        return False

    def over_pair_rate(self, phone: str) -> bool:
        if self.pair_burst is None:
            return False
        now = time.monotonic()
        owed = max(self._paid_off_at.get(phone, 0) - now, 0) + PAIR_REFILL_SECONDS
        if owed > self.pair_burst * PAIR_REFILL_SECONDS:
            return True
        self._paid_off_at[phone] = now + owed
        return False
