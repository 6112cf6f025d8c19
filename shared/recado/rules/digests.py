"""What a digest's templates see of its events."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from recado.messages.events import Event, event_from_json
from recado.messages.text import dump_json

DIGEST = "recadodigest"
"""The attribute in which a digest's newest event carries the others."""
MOST_EVENTS = 50
MOST_CHARACTERS = 250_000


def summary(newest_first: Sequence[dict[str, Any]], count: int) -> Event:
    """The newest event, carrying what templates see as `digest`: the newest few, oldest first."""
    shown: list[dict[str, Any]] = []
    size = 0
    for event in newest_first[:MOST_EVENTS]:
        size += len(dump_json(event))
        if shown and size > MOST_CHARACTERS:
            break
        shown.append(event)
    return showing(shown, count)


def showing(newest_first: Sequence[dict[str, Any]], count: int) -> Event:
    """The same, of events that are known to be within the limits."""
    newest = event_from_json(newest_first[0])
    digest = {"count": count, "events": list(newest_first[::-1])}
    return replace(newest, attributes={**newest.attributes, DIGEST: digest})
