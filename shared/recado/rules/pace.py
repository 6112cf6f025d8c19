"""How fast a lane may go while its destination throttles it. Times are monotonic seconds."""

import math

SLOWEST = 0.25
"""Attempts a second. A destination that throttles even this is as good as down."""
_FIRST = 10.0
_DOUBLES_IN = 10.0
_FORGOTTEN_AFTER = 120.0
# Attempts that were under way together are throttled together, which is one signal.
_ONE_SIGNAL = 1.0


class Pace:
    """Halves the rate at each throttling, and lets it grow back to the lane's own."""

    def __init__(self, limit: float | None) -> None:
        self._limit = limit
        self._slowed_to = math.inf
        self._slowed_at = -math.inf

    def rate(self, now: float) -> float | None:
        """Attempts a second, or None for no limit."""
        if (elapsed := now - self._slowed_at) >= _FORGOTTEN_AFTER:
            return self._limit
        return min(self._slowed_to * math.pow(2, elapsed / _DOUBLES_IN), self._limit or math.inf)

    def slow_down(self, now: float) -> bool:
        """False when the lane can go no slower."""
        if now - self._slowed_at >= _ONE_SIGNAL:
            rate = self.rate(now)
            self._slowed_to = max(SLOWEST, rate / 2 if rate else _FIRST)
            self._slowed_at = now
        return self._slowed_to > SLOWEST
