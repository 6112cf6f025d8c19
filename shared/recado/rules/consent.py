"""Whether a recipient wants a notification on a channel, and whether an address takes mail."""

from collections.abc import Mapping

from recado.messages.addresses import Recipient

ANY = "*"
CATEGORY = "category:"
"""Before a category's name, where a notification's would stand. No name has a colon."""
ADDRESS = " mail:"
"""Before an on-demand address, where a recipient's id would stand. No id starts with a space."""

Preferences = Mapping[tuple[str, str], bool]
"""A recipient's choices by notification or category, and channel. Either may be `ANY`."""
Choices = dict[tuple[str, str], bool | None]
"""Changes to those. None forgets one."""


def objection(
    preferences: Preferences,
    notification: str,
    channel: str,
    *,
    opt_in: bool,
    critical: bool,
    category: str | None = None,
) -> str | None:
    """Why it may not be sent, or None if it may.

    From the narrowest choice to the widest: one that names the channel too decides either way,
    and any other decides only if it is "off".
    """
    if critical or not (preferences or opt_in):
        return None
    scopes = {notification: "this notification"}
    if category:
        scopes[CATEGORY + category] = f"the category {category}"
    for scope, words in scopes.items():
        if (exact := preferences.get((scope, channel))) is not None:
            return None if exact else f"the recipient turned off {channel} for {words}"
        if preferences.get((scope, ANY)) is False:
            return f"the recipient turned off {words}"
    if preferences.get((ANY, channel)) is False:
        return f"the recipient turned off {channel}"
    if opt_in and not any(preferences.get((scope, ANY)) for scope in scopes):
        return "it is opt-in, and the recipient hasn't turned it on"
    return None


def holder(recipient: Recipient) -> str | None:
    """What their preferences are stored under: their id, or else their mail address."""
    if recipient.id is not None:
        return recipient.id
    address = recipient.details.get("email")
    return address and ADDRESS + mailbox(address)


def mailbox(address: str) -> str:
    """The spelling by which a mail address is suppressed or unsubscribed."""
    return address.strip().lower()


def suppressed(reason: str | None, *, critical: bool) -> str | None:
    """Why mail may not go to an address with this suppression. Critical mail still tries."""
    return f"the address is suppressed: {reason}" if reason and not critical else None
