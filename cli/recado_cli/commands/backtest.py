"""`recado backtest`: what an edit would have changed, had it been live."""

from collections.abc import Iterator, Mapping
from difflib import ndiff
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from sqlalchemy import Connection

from recado.definitions import App, InvalidProject
from recado.definitions.changes import successor
from recado.messages.text import dump_json
from recado.rules.durations import parse_duration
from recado.store.sql import Tx
from recado.store.versions import Catalog, Present
from recado_cli.commands.check import exit_with_problems, load_or_exit
from recado_cli.connections import in_transaction
from recado_cli.simulate import stored
from recado_cli.simulate.backtest import Report, replay
from recado_cli.simulate.ledger import Difference
from recado_cli.simulate.stage import Happening
from recado_cli.simulate.wording import describe, local_time
from recado_cli.terminal import AsJson, print_json, print_table, say

_STYLES = {"added": "green", "removed": "red", "changed": "yellow", "moved": "cyan"}
_MOST_LINES = 8


def backtest(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The edited project.")] = Path(),
    since: Annotated[str, typer.Option(help="How far back to go, such as 12h or 7d.")] = "7d",
    examples: Annotated[
        int, typer.Option(min=0, help="How many to list of each kind of difference.")
    ] = 5,
    as_json: AsJson = False,
) -> None:
    """Replay stored events through the live version and through DIR. Nothing is sent."""
    edited, span = load_or_exit(folder), parse_duration(since)

    def compare(db: Connection, present: Present) -> Report:
        start, end = present.now - span, present.now
        events, people = stored.events(db, start, end), partial(stored.StoredPeople, db)
        new = successor(present.project, edited)
        report = replay(
            {"live": present.project, "edited": new}, events, start, end, people, examples
        )
        if (oldest := stored.oldest_event(db)) and oldest > start:
            first = local_time(oldest, edited.app)
            report.unknown.insert(0, f"Anything before {first}, the oldest stored event's time")
        return report

    async def read(tx: Tx) -> tuple[int, Report]:
        await tx.run_sync(stored.only_read)
        present = await Catalog().present(tx)
        return present.version, await tx.run_sync(compare, present)

    try:
        version, report = in_transaction(read, folder)
    except InvalidProject as error:
        exit_with_problems(folder, error)
    if as_json:
        print_json(report)
    else:
        say(f"Version {version} against {folder}, since {local_time(report.since, edited.app)}.")
        _print(report, edited.app)


def _print(report: Report, app: App) -> None:
    totals = report.totals
    counts = ", ".join(f"{totals[verdict]:,} {verdict}" for verdict in _STYLES if totals[verdict])
    same = f"{totals['same']:,} the same"
    say(f"Events: {report.events:,}. Messages: {counts or 'no difference'}; {same}.\n", "bold")
    if report.groups:
        verdicts = [*_STYLES, "same"]
        rows = [[name, *(f"{of[v]:,}" for v in verdicts)] for name, of in report.groups.items()]
        print_table(["", *(verdict.title() for verdict in verdicts)], rows)
        say()
    for difference in report.differences:
        verdict = difference.verdict
        say(f"{verdict:8}{describe(difference.either, app)}", _STYLES[verdict])
        for line in list(_details(difference, app))[:_MOST_LINES]:
            say(f"          {line}")
    if more := totals.total() - totals["same"] - len(report.differences):
        say(f"And {more:,} more. Raise --examples to list them.")
    say("\nWhat it couldn't know:", "bold")
    for line in report.unknown:
        say(f"- {line}.")


def _details(difference: Difference, app: App) -> Iterator[str]:
    live, edited = difference.live, difference.edited
    if live and edited:
        if live.at != edited.at:
            yield f"was at {local_time(live.at, app)}"
        yield from (line for line in ndiff(_lines(live), _lines(edited)) if line[0] in "+-")


def _lines(each: Happening) -> list[str]:
    fields: Mapping[str, object] = {"reason": each.what, "address": each.address, **each.content}
    return [
        f"{key}: {line}"
        for key, value in fields.items()
        for line in (value if isinstance(value, str) else dump_json(value)).splitlines()
    ]
