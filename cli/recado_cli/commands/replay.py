"""`recado replay`: send a notification for the stored events that it missed."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import Annotated, Any

import typer

from recado.messages.text import BadInput
from recado.runtime.database import connect
from recado.runtime.logs import configure_logs
from recado.runtime.settings import Settings
from recado.runtime.transactions import Transactions
from recado.store import audit
from recado.store.sql import Tx
from recado.store.versions import Catalog, in_shadow
from recado_api.ops.choosing import moment
from recado_api.ops.live import named
from recado_cli.connections import complete, in_transaction, load_settings, operator
from recado_cli.listings import Before, when
from recado_cli.terminal import AsJson, fail, print_json, print_table, say
from recado_notifier.replay import batches
from recado_notifier.replay.batches import Events, Replay, Report
from recado_notifier.rules.missed import REASONS


def replay(
    notification: Annotated[str, typer.Option(help="Its name.")],
    since: Annotated[str, typer.Option(help="An age such as 2h, or a time.")],
    before: Before = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what it would do.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Preview, and then send, what a notification would have sent for events that it missed."""
    settings, catalog = load_settings(Settings), Catalog()
    configure_logs("replay", settings.model_copy(update={"log_level": "warning"}))
    if not dry_run and (settings.shadow or in_transaction(in_shadow)):
        fail(
            "nothing is replayed in shadow mode: start the notifier, and run this command, "
            "without RECADO_SHADOW. --dry-run previews it meanwhile"
        )
    if as_json and not (yes or dry_run):
        fail("--json can't ask first: add --dry-run to preview, or --yes to send")
    what = in_transaction(lambda tx: _asked(tx, catalog, notification, since, before))
    if as_json:
        report = complete(_run(settings, catalog, what, sends=not dry_run))
        span = {"since": what.since, "before": what.before, "dry_run": dry_run}
        print_json({"notification": what.notification.name, **span, **_as_json(report)})
        return
    preview = complete(_run(settings, catalog, what, sends=False))
    _print(what, preview)
    if dry_run or not preview.replayed.count:
        say("Nothing was sent.")
        return
    if not yes:
        typer.confirm("Send?", abort=True)
    report = complete(_run(settings, catalog, what, sends=True))
    say(f"Events replayed: {report.replayed.count:,}. {_outcomes(report)}")


async def _asked(tx: Tx, catalog: Catalog, name: str, since: str, before: str | None) -> Replay:
    present = await catalog.present(tx)
    project = present.project
    notification = named(
        "notification", project.current_name("notification", name), project.notifications
    )
    if not notification.event:
        raise BadInput(
            f"{name} has no `event`, and what flows or `recado.notify` ask for isn't stored"
        )
    start = moment("since", since, present.now)
    end = moment("before", before, present.now) if before else present.now
    if start >= end:
        raise BadInput("--since must be earlier than --before, and than now")
    return Replay(notification, present.version, start, end, operator())


async def _run(settings: Settings, catalog: Catalog, what: Replay, *, sends: bool) -> Report:
    async def record(tx: Tx) -> None:
        detail = {"version": what.version, "since": what.since, "before": what.before}
        await audit.record(tx, what.actor, "replay", notification=what.notification.name, **detail)

    async with connect(settings) as db:

        async def rolled_back(work: Callable[[Tx], Awaitable[Any]]) -> Any:
            async with db.connect() as tx, tx.begin() as transaction:
                result = await work(tx)
                await transaction.rollback()
            return result

        if not sends:
            return await batches.replay(rolled_back, catalog, what)
        transactions = Transactions(db, asyncio.Event())
        await transactions.run(record)
        return await batches.replay(transactions.run, catalog, what)


def _as_json(report: Report) -> dict[str, object]:
    left_out = {reason: asdict(events) for reason, events in report.left_out.items()}
    sent = {"replayed": report.replayed, "outcomes": dict(report.outcomes)}
    return {**sent, "audiences": report.audiences, "left_out": left_out}


def _print(what: Replay, report: Report) -> None:
    types = ", ".join(what.notification.event)
    say(f"Stored {types} events from {when(what.since)} to {when(what.before)}:")
    rows = [_row(report.replayed, f"to replay with {what.notification.name}")]
    rows += [_row(events, f"left out: {REASONS[why]}") for why, events in report.left_out.items()]
    print_table(["Events", "Are", "For example"], rows)
    if report.outcomes:
        say(f"It would come to: {_outcomes(report)}")
    for name, members in report.audiences.items():
        say(f"Members of the audience {name}: {members:,}")


def _row(events: Events, words: str) -> list[str]:
    return [f"{events.count:,}", words, ", ".join(events.examples)]


def _outcomes(report: Report) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in sorted(report.outcomes.items()))
