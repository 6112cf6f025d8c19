"""What is wrong with a notification's timing, given all of its values."""

from collections.abc import Iterator

from recado.definitions.models import reads_in
from recado.definitions.notifications import Notification
from recado.definitions.problems import Flaw
from recado.rules.sequels import EVENT_TYPES

_BEFORE_THE_DIGEST = ("if", "to", "except", "audience", "delay", "cancel_on", "digest", "throttle")


def timing_flaws(notification: Notification) -> Iterator[Flaw]:
    if notification.quiet_hours and notification.critical:
        yield Flaw("a critical notification ignores quiet hours", "remove one", ("quiet_hours",))
    elif notification.quiet_hours and notification.expires_after:
        message = "quiet hours never drop a message, and `expires_after` would"
        yield Flaw(message, "remove one", ("quiet_hours",))
    if notification.outcomes and set(notification.event) & set(EVENT_TYPES):
        message = "a notification that outcomes set off could set itself off with its own"
        yield Flaw(message, "remove `outcomes`", ("outcomes",))
    for path in (path for path, read in reads_in(notification) if read[0] == "digest"):
        if notification.digest is None:
            yield Flaw("this notification has no `digest`", "add digest: 1h", path)
        elif path[0] in _BEFORE_THE_DIGEST:
            yield Flaw("only the channels' templates see `digest`", "use `data` here", path)
    yield from _fallback_flaws(notification)


def _fallback_flaws(notification: Notification) -> Iterator[Flaw]:
    backed = set()
    for channel, section in notification.fallbacks.items():
        wait, first, limit = section.unless_read, section.fallback_for, notification.expires_after
        path = (channel, "unless_read" if wait else "fallback_for")
        if wait and first:
            yield Flaw("a channel has `unless_read` or `fallback_for`", "remove one", path)
        elif wait and notification.inbox is None:
            yield Flaw("there is no inbox item to be read", "add an `inbox` section", path)
        elif wait and limit and limit <= wait:
            yield Flaw("it would expire before it is sent", "raise `expires_after`", path)
        elif first and (first == channel or first not in notification.channels):
            yield Flaw(f"there is no other `{first}` section", "name another channel here", path)
        elif first in notification.fallbacks and notification.fallbacks[first].fallback_for:
            yield Flaw(f"`{first}` is a fallback itself", "name a channel that goes first", path)
        elif first and first in backed:
            yield Flaw(f"`{first}` has a fallback already", "keep one of them", path)
        backed.add(first)
