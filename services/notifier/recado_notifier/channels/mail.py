"""The mail lane. A mail is rendered as it is sent, so its secrets are only ever in its task."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from email.utils import parseaddr
from functools import lru_cache, partial
from urllib.parse import urlsplit

from recado.definitions.content import mail_content, mail_scope
from recado.messages.text import BadInput
from recado.render.expressions import Scope
from recado.rules.consent import holder, mailbox
from recado.rules.delivery import SHADOW, Acceptance
from recado.rules.links import Grant
from recado.rules.outcomes import Done, Failed, Outcome
from recado.rules.retries import Policy
from recado.runtime.cancels import BEHIND, CancelCheck
from recado.runtime.lanes import Lane
from recado.runtime.service import Service
from recado.store import deliveries, suppressions
from recado.store.sql import Tx
from recado.store.tasks import Settled, Task
from recado_notifier.channels.addressees import Addressee, addressee, look_up
from recado_notifier.channels.mime import Letter, clean_address
from recado_notifier.channels.smtp import NoMailbox, SmtpPool
from recado_notifier.rules.footer import footer_links
from recado_notifier.settings import Settings
from recado_notifier.timing.digest_events import SharedEvents

RESENDS = 2


def mail_lane(settings: Settings, service: Service, check: CancelCheck, smtp: SmtpPool) -> Lane:
    policy = Policy(len(settings.mail_backoff) + 1, settings.mail_backoff, RESENDS)

    async def attempt(task: Task) -> Outcome:
        if not await check.catch_up(service.transactions, task, task.context.cancels):
            return BEHIND
        to = addressee(task, settings.address_wait)
        letter = write_letter(task, to, settings) if isinstance(to, Addressee) else to
        if not isinstance(letter, Letter):
            return letter
        if settings.shadow or task.payload["shadow"]:
            return SHADOW
        outcome = await smtp.send(letter, probe=task.probe)
        if isinstance(outcome, Done):
            return Done(outcome.detail, Acceptance(letter.recipient, letter.message_id))
        if isinstance(outcome, Failed) and isinstance(outcome.result, NoMailbox):
            assert isinstance(to, Addressee)
            reason = f"the mail server refused the mailbox: {outcome.result.reply}"
            word = suppressions.Suppression(
                channel="mail", address=mailbox(to.address), reason=reason, at=task.claimed_at
            )
            return replace(outcome, result=word)
        return outcome

    senders, prepare = (
        settings.smtp_connections,
        partial(look_up, service.catalog, check, SharedEvents()),
    )
    rate = None if settings.shadow else smtp.rate
    return Lane("mail", attempt, senders, lambda _: policy, prepare, _record, rate)


async def _record(tx: Tx, attempts: Sequence[Settled]) -> None:
    refused = {a.task.id: a.outcome.result for a in attempts if isinstance(a.outcome, Failed)}
    gone = {task_id: word for task_id, word in refused.items() if word}
    # No earlier attempt can have reached a mailbox that doesn't exist, so its fallback may go.
    await deliveries.settle(tx, [a.beyond_doubt() if a.task.id in gone else a for a in attempts])
    await suppressions.save(tx, list(gone.values()))


def write_letter(task: Task, to: Addressee, settings: Settings) -> Letter | Failed:
    app, scope = to.project.app, to.scope()
    mail = to.notification.worded(scope.locale).mail
    assert mail is not None
    try:
        address = clean_address(to.address)
    except BadInput as error:
        return Failed(str(error), "bad_address")
    links = _links(to, scope, settings)
    try:
        content = mail_content(to.project, to.notification, scope, links)
        reply_to = _reply_to(mail.reply_to.text(scope)) if mail.reply_to else None
    except BadInput as error:
        return Failed(str(error), "template")
    try:
        attachments = mail.files(scope)
    except BadInput as error:
        return Failed(str(error), "attachment")
    sender_name, sender = _sender(app.mail_from, app.frontend_url)
    return Letter(
        sender_name or app.name,
        sender,
        to.recipient.details.get("name"),
        address,
        content.subject,
        content.html,
        content.text,
        message_id=f"<{task.id}@{sender.rpartition('@')[2]}>",
        date=_date(task, to),
        headers=_one_click(links["url"]) if links else {},
        reply_to=reply_to,
        attachments=attachments,
    )


def _links(to: Addressee, scope: Scope, settings: Settings) -> dict[str, str] | None:
    base, tokens, whose = settings.public_base, settings.tokens, holder(to.recipient)
    if to.notification.critical or not (base and tokens and whose):
        return None
    token = tokens.seal(Grant(whose, to.notification.name, scope.locale))
    language = mail_scope(to.notification, scope).locale
    return footer_links(base, token, language, to.project.app.locale)


def _one_click(url: str) -> dict[str, str]:
    return {"List-Unsubscribe": f"<{url}>", "List-Unsubscribe-Post": "List-Unsubscribe=One-Click"}


def _reply_to(text: str) -> tuple[str, str] | None:
    """The last `<…>` is the address, so a name from an event can't supply another."""
    name, _, address = text.strip().rpartition("<")
    if not (address := address.removesuffix(">").strip()):
        return None
    try:
        return name.strip().strip('"'), clean_address(address)
    except BadInput as error:
        raise BadInput(f"`reply_to`: {error}") from None


def _date(task: Task, to: Addressee) -> datetime:
    """One that may have been held back must not sort among older mails."""
    if "after" in task.payload or to.project.quiet_hours_of(to.notification):
        return task.claimed_at
    return datetime.fromisoformat(task.payload["planned_at"])


@lru_cache(maxsize=32)
def _sender(mail_from: str | None, frontend_url: str | None) -> tuple[str, str]:
    if mail_from:
        name, address = parseaddr(mail_from)
        return name, clean_address(address)
    try:
        return "", clean_address(f"no-reply@{urlsplit(frontend_url or '').hostname or ''}")
    except BadInput:
        return "", "no-reply@localhost"
