"""`recado failed`: the one list of bad records, deliveries, runs and jobs."""

import sys
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, get_args

import typer

from recado.rules.durations import parse_duration
from recado.store import audit, breakers
from recado.store.sql import Tx
from recado.store.versions import Catalog
from recado_api.ops import failed as ops
from recado_api.ops.choosing import PER_PAGE
from recado_api.ops.failed.actions import Tally
from recado_api.ops.failed.prospects import WORDS
from recado_api.ops.why.wording import subject
from recado_cli.connections import in_transaction, operator
from recado_cli.listings import SHORT_ID, PageNumber, PerPage, brief, one_line, when
from recado_cli.terminal import AsJson, fail, print_json, print_table, say

failed = typer.Typer(no_args_is_help=True, help="Look into, retry or forget what failed.")

_CONCERNS: tuple[ops.Concern, ...] = get_args(ops.Concern)


def _filter(words: str) -> object:
    return typer.Option(help=words, rich_help_panel="Filter")


Kind = Annotated[str | None, _filter("Such as record, delivery or run.")]
Cause = Annotated[str | None, _filter("Such as malformed, template or expired.")]
Lane = Annotated[str | None, _filter("The destination, such as mail.")]
Notification = Annotated[str | None, _filter("A notification's name.")]
Event = Annotated[str | None, _filter("An event's id.")]
Since = Annotated[str | None, _filter("Failed since: an age such as 2h, or a time.")]
Before = Annotated[str | None, _filter("Failed before: an age such as 7d, or a time.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show what it would do.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first.")]


def _filter_of(context: typer.Context) -> ops.Filter:
    return ops.Filter(**{name: context.params[name] for name in ops.Filter.model_fields})


@failed.command("list")
def list_failures(
    context: typer.Context,
    kind: Kind = None,
    cause: Cause = None,
    lane: Lane = None,
    notification: Notification = None,
    event: Event = None,
    since: Since = None,
    before: Before = None,
    group: Annotated[bool, typer.Option("--group", help="Count by cause.")] = False,
    page: PageNumber = 1,
    per_page: PerPage = PER_PAGE,
    as_json: AsJson = False,
) -> None:
    """List failures, newest first."""
    which = _filter_of(context)
    found: list[ops.Group] | ops.Page
    if group:
        found = in_transaction(lambda tx: ops.groups(tx, Catalog(), which))
    else:
        found = in_transaction(lambda tx: ops.page(tx, Catalog(), which, page, per_page))
    if as_json:
        print_json(found)
    elif isinstance(found, ops.Page) and found.pagination.total:
        _print_page(found)
    elif isinstance(found, list) and found:
        print_table(
            ["Count", "Cause", "Kind", "Lane", "Latest", "For example"],
            (
                [f"{g.count:,}", g.cause, g.kind, g.lane, when(g.last_at), brief(g.example)]
                for g in found
            ),
        )
    else:
        say("No failure matches." if which.given else "The failed list is empty.")


@failed.command()
def show(
    failure_id: Annotated[str, typer.Argument(metavar="ID", help="Its unique start is enough.")],
    as_json: AsJson = False,
) -> None:
    """Show one failure with its payload. Secrets are masked."""
    failure = in_transaction(lambda tx: ops.show(tx, Catalog(), failure_id))
    if as_json:
        print_json(failure)
        return
    is_run = failure.kind == "run" and "step" in failure.payload
    facts = {
        "Id": failure.id,
        "Failed at": when(failure.failed_at),
        "Kind": failure.kind,
        "About": subject(failure.about),
        "Event": failure.event_id,
        "Source": failure.source,
        "Lane": failure.lane,
        "Cause": failure.cause,
        "Reason": failure.reason,
        "Tries": failure.tries,
        "Doubts": failure.doubts,
        "Too late at": failure.too_late_at and when(failure.too_late_at),
        "For a retry": "goes on from the failed step" if is_run else WORDS[failure.prospect],
        "Its steps": is_run and f"recado flow show {failure.id[:SHORT_ID]}",
    }
    for name, value in facts.items():
        if value:
            say(f"{name:12} {one_line(value)}")
    if failure.payload:
        say()
        print_json(failure.payload)


@failed.command()
def retry(
    context: typer.Context,
    ids: Annotated[list[str] | None, typer.Argument(help="Ids, or their unique starts.")] = None,
    kind: Kind = None,
    cause: Cause = None,
    lane: Lane = None,
    notification: Notification = None,
    event: Event = None,
    since: Since = None,
    before: Before = None,
    everything: Annotated[bool, typer.Option("--all", help="The whole list.")] = False,
    include: Annotated[
        list[str] | None, typer.Option(help=f"Also these classes: {','.join(_CONCERNS)}.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Include every class.")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Queue failures again: by default, only those that are safe to redo."""
    which = _filter_of(context)
    if bool(ids) + bool(which.given) + everything != 1:
        fail("say what to retry with exactly one of: ids, a filter such as --cause, or --all")
    included = _CONCERNS if force else _concerns(include or [])

    def run(*, dry_run: bool, as_of: datetime | None = None) -> ops.Retried:
        return in_transaction(
            lambda tx: ops.retry(
                tx,
                Catalog(),
                operator(),
                ids or which,
                include=included,
                dry_run=dry_run,
                as_of=as_of,
            )
        )

    asks = sys.stdin.isatty() and not (ids or yes or dry_run or as_json)
    result = run(dry_run=dry_run or asks)
    if as_json:
        print_json(result)
    else:
        if result.classes:
            print_table(["Count", "Class", "Action", "For example"], map(_tally, result.classes))
        if asks and result.retried:
            typer.confirm(f"Retry {result.retried:,}?", abort=True)
            result = run(dry_run=False, as_of=result.as_of)
        done = "Would retry" if dry_run else "Retried"
        say(f"{done} {result.retried:,}; {result.left:,} left in the list.")
    _end(result.errors)


@failed.command()
def forget(
    ids: Annotated[list[str], typer.Argument(help="Ids, or their unique starts.")],
    as_json: AsJson = False,
) -> None:
    """Delete failures, with the data that they kept."""
    _report(in_transaction(lambda tx: ops.forget(tx, operator(), ids)), as_json)


@failed.command()
def flush(
    context: typer.Context,
    kind: Kind = None,
    cause: Cause = None,
    lane: Lane = None,
    notification: Notification = None,
    event: Event = None,
    since: Since = None,
    before: Before = None,
    older_than: Annotated[str | None, _filter("An age such as 7d.")] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Forget every failure that matches. Pending work is never touched."""
    which = _filter_of(context)
    if older_than is not None:
        if before is not None:
            fail("give --older-than or --before, not both")
        parse_duration(older_than)
        which = which.model_copy(update={"before": older_than})
    result = in_transaction(lambda tx: ops.flush(tx, operator(), which, dry_run=dry_run or not yes))
    if result.dry_run and not dry_run and result.forgotten:
        question = f"Forget {result.forgotten:,} for good? They can't be retried afterwards."
        typer.confirm(question, abort=True, err=True)
        as_of = result.as_of
        result = in_transaction(lambda tx: ops.flush(tx, operator(), which, as_of=as_of))
    _report(result, as_json)


@failed.command()
def accept(
    name: Annotated[str | None, typer.Argument(help="Such as 'lane mail'; else all.")] = None,
    as_json: AsJson = False,
) -> None:
    """Let a halted consumer or lane go on, and move what it can't process to the failed list."""

    async def let_go_on(tx: Tx) -> list[str]:
        if names := await breakers.accept(tx, name):
            await audit.record(tx, operator(), "failed.accept", names=names)
        return names

    names = in_transaction(let_go_on)
    if name and not names:
        fail(f"`{name}` isn't halted. Give no name to accept the failures of all that are.")
    if as_json:
        print_json({"accepted": names})
    elif names:
        say(f"Going on: {', '.join(names)}. Failures are listed until work succeeds, at most 1h.")
    else:
        say("No consumer or lane is halted.")


def _concerns(given: Sequence[str]) -> tuple[ops.Concern, ...]:
    names = {name.replace("-", "_") for each in given for name in each.replace(",", " ").split()}
    if strange := sorted(names.difference(_CONCERNS)):
        fail(f"--include takes {', '.join(_CONCERNS)}; not {', '.join(strange)}")
    return tuple(concern for concern in _CONCERNS if concern in names)


def _tally(tally: Tally) -> list[str]:
    if tally.prospect == "nothing_to_retry":
        action = "leave: only an alarm, to forget"
    elif tally.prospect == "malformed" and not tally.retry:
        action = "leave, to forget: it would fail again (--include malformed)"
    elif not tally.retry:
        action = f"leave, unless --include {tally.prospect}"
    else:
        action = "retry, to end as skipped" if tally.prospect == "opted_out" else "retry"
    examples = " ".join(each[:SHORT_ID] for each in tally.examples)
    return [f"{tally.count:,}", WORDS[tally.prospect], action, examples]


def _print_page(page: ops.Page) -> None:
    print_table(
        ["Id", "Failed at", "Cause", "Event", "About", "Reason"],
        (
            [
                each.id[:SHORT_ID],
                when(each.failed_at),
                each.cause,
                brief(each.event_id or ""),
                brief(subject(each.about) or each.kind),
                brief(each.reason),
            ]
            for each in page.failures
        ),
    )
    at = page.pagination
    say(f"Page {at.current_page:,} of {at.last_page:,}; {at.total:,} in all.", "dim")


def _report(result: ops.Forgotten, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        say(f"{'Would forget' if result.dry_run else 'Forgot'} {result.forgotten:,}.")
    _end(result.errors)


def _end(errors: Sequence[str]) -> None:
    if errors:
        fail("\n".join(errors))
