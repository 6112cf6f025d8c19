"""The keys of a notification that say when, and how often, it goes."""

import re
from collections.abc import Collection, Iterator
from datetime import time
from typing import Annotated, Any, Literal

from pydantic import Field

from recado.definitions import fields
from recado.definitions.models import Model, Source
from recado.definitions.problems import Flaw, Flawed
from recado.rules.quiet import Hours

_CLOCK = r"([01]?[0-9]|2[0-4])(?::([0-5][0-9]))?"
_SPAN = re.compile(rf"{_CLOCK}\s*(?:-|\u2013|to)\s*{_CLOCK}")


def _quiet_hours(value: Any, _: Source) -> Hours | Literal[False]:
    text = str(value).strip().lower()
    if text in ("off", "false", "no", "none"):
        return False
    if not (found := _SPAN.fullmatch(text)):
        raise Flawed(Flaw("quiet hours are two times of day", "write 22:00-08:00, or off"))
    start, end = (time(int(found[n]) % 24, int(found[n + 1] or 0)) for n in (1, 3))
    if start == end:
        raise Flawed(Flaw("these quiet hours would never end", "give two different times"))
    return Hours(start, end)


QuietHours = Annotated[
    Hours | Literal[False], fields.read_by(_quiet_hours, {"type": ["string", "boolean"]})
]


class Digest(Model, frozen=True):
    window: fields.Duration
    """From a recipient's first event until the message goes."""
    key: fields.Text | None = None
    """Events with different keys go in different digests."""


class Throttle(Model, frozen=True):
    limit: Annotated[int, Field(ge=1, le=1000)] = 1
    per: fields.Duration
    key: fields.Text | None = None
    """Each key is counted by itself."""


class Fallback(Model, frozen=True):
    """The keys by which a channel's message depends on another channel's."""

    unless_read: fields.Duration | None = None
    """Wait so long, and send only if the inbox item is still there and unread."""
    fallback_for: Literal["mail", "whatsapp", "sms"] | None = None
    """Send only if that channel's message fails."""


def combination_flaws(keys: Collection[str]) -> Iterator[Flaw]:
    if "cancel_on" in keys and "delay" not in keys:
        yield Flaw("`cancel_on` needs a `delay` to cancel", "add delay: 30m", ("cancel_on",))
    if "digest" in keys and "throttle" in keys:
        advice = "a throttle would drop whole digests: lengthen the window instead"
        yield Flaw("`digest` and `throttle` don't go together", advice, ("throttle",))
