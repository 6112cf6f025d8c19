"""One event may not fill the inboxes with gigabytes."""

from dataclasses import replace

from recado.definitions.content import addressed, inbox_item
from recado.messages.addresses import MAX_RECIPIENTS, Recipient
from recado.messages.text import BadInput, dump_json
from recado.rules.directory import Directory
from recado_notifier.rules.notices import Notice

MAX_INBOX_CHARACTERS = 250_000_000

_FEW = 50
"""So few items aren't worth rendering one more."""


def refuse_if_too_large(notice: Notice, directory: Directory) -> None:
    """Judge by the items of the first and the last recipient, before anyone is told.

    An audience counts as at most `MAX_RECIPIENTS`, so that ordinary items go to one of any size.
    """
    named = notice.members or (len(notice.recipients) if notice.whole else 0)
    if named <= _FEW or not notice.notification.inbox or not notice.recipients:
        return
    size = _size(notice, notice.recipients[0], directory)
    if size * min(named, MAX_RECIPIENTS) <= MAX_INBOX_CHARACTERS:
        return
    size = min(size, _size(notice, notice.recipients[-1], directory))
    objection = notice.notification.objection
    wanted = sum(not objection(directory.preferences_of(r), "inbox") for r in notice.recipients)
    count = named * wanted // len(notice.recipients)
    if size * min(count, MAX_RECIPIENTS) > MAX_INBOX_CHARACTERS:
        notice.recipients = []
        notice.mistakes.insert(
            0,
            f"`inbox`: about {size:,} characters for {count:,} recipients, over the limit of "
            f"{MAX_INBOX_CHARACTERS:,} in all. Shorten the item, or link to the long part",
        )


def _size(notice: Notice, recipient: Recipient, directory: Directory) -> int:
    scope = notice.scope
    if notice.notification.digest:
        digest = {"count": 1, "events": [scope.names["event"]]}
        scope = replace(scope, names={**scope.names, "digest": digest})
    known = directory.complete(recipient, notice.event.as_of)
    try:
        return len(dump_json(inbox_item(notice.notification, addressed(scope, known))))
    except BadInput:
        return 0  # Planning reports it.
