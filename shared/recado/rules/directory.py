"""Remembered details and preferences. For each detail, the newest event wins."""

from dataclasses import dataclass, field
from datetime import datetime

from recado.messages.addresses import Recipient
from recado.rules.consent import ADDRESS, Preferences, holder, mailbox

Learned = dict[str, dict[str, tuple[str, datetime]]]
"""By recipient id and detail: its value, and the time of the event that gave it."""

_NO_PREFERENCES: Preferences = {}


@dataclass(slots=True)
class Directory:
    """What is known about the recipients of one batch."""

    details: dict[str, dict[str, str]] = field(default_factory=dict)
    updated_at: dict[str, dict[str, datetime]] = field(default_factory=dict)
    """When each detail was last given or cleared. Times before the batch's events may be absent."""
    preferences: dict[str, dict[tuple[str, str], bool]] = field(default_factory=dict)
    suppressions: dict[str, str | None] = field(default_factory=dict)
    """The reason, by mailbox. Looked up only at the moment of sending."""
    none_erased: bool = False
    """It is known that nobody at all was erased since the batch's events."""

    def complete(self, recipient: Recipient, as_of: datetime) -> Recipient:
        """The recipient as an event of that time gave them, brought up to date.

        What it left out is filled in, and what a later event changed or cleared follows that one.
        """
        if (known := self.details.get(recipient.id or "")) is None:
            return recipient
        own = recipient.details
        if times := self.updated_at.get(recipient.id or ""):
            own = {name: value for name, value in own.items() if times.get(name, as_of) <= as_of}
        return Recipient(recipient.id, known | own, recipient.role)

    def preferences_of(self, recipient: Recipient) -> Preferences:
        return self.preferences.get(recipient.id or holder(recipient) or "", _NO_PREFERENCES)

    def preferences_at(self, recipient: Recipient, address: str) -> Preferences:
        """Their own choices, over what their mail address turned off as an on-demand one."""
        chosen = self.preferences.get(ADDRESS + mailbox(address), _NO_PREFERENCES)
        return {
            **{key: on for key, on in chosen.items() if not on},
            **self.preferences_of(recipient),
        }


def learn(learned: Learned, recipient: Recipient, time: datetime) -> None:
    if recipient.id is not None and recipient.details:
        known = learned.setdefault(recipient.id, {})
        for name, value in recipient.details.items():
            if name not in known or known[name][1] <= time:
                known[name] = (value, time)


def adds_to(learned: Learned, recipient: Recipient) -> bool:
    """Whether another event of the batch gave a detail that this recipient's own left out."""
    return len(learned.get(recipient.id or "", ())) > len(recipient.details)
