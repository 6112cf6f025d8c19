"""`recado import`: moving in from another system."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer
from rich.console import Console
from sqlalchemy import RowMapping

from recado.messages.text import BadInput
from recado.runtime.database import connect
from recado.runtime.migrate import require_schema
from recado.runtime.settings import Settings
from recado.store import audit
from recado_cli.connections import complete, load_settings, operator
from recado_cli.laravel import source, store
from recado_cli.laravel.items import USUAL_KEYS, Reading, item_of
from recado_cli.listings import one_line
from recado_cli.terminal import AsJson, fail, plain, print_json, say

import_ = typer.Typer(no_args_is_help=True, help="Bring over another system's data.")

Key = Annotated[list[str] | None, typer.Option(help="Where it is in `data`, such as order.name.")]

_COUNTS = {
    "imported": "imported",
    "marked_read": "marked as read",
    "corrected": "with corrected times",
    "unchanged": "already brought",
    "erased": "of erased people",
    "bad": "unusable",
}
_SECONDS_BETWEEN_REPORTS = 2


@import_.command()
def laravel(
    database_url: Annotated[
        str, typer.Argument(envvar="LARAVEL_DATABASE_URL", help="pgsql://… or mysql://…")
    ],
    *,
    timezone: Annotated[
        str | None, typer.Option(help="The `timezone` of config/app.php.", show_default="UTC")
    ] = None,
    notifiable_type: Annotated[str | None, typer.Option(help="Such as User.")] = None,
    table: str = "notifications",
    title_key: Key = None,
    body_key: Key = None,
    link_key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Copy a `notifications` table into the inbox. It can be run again, and sends nothing."""
    try:
        zone = ZoneInfo(timezone or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        fail(f"--timezone: {timezone!r} is not a zone such as America/Mexico_City")
    given = {"title": title_key, "body": body_key, "link": link_key}
    reading = Reading(zone, {k: [*(given[k] or ()), *usual] for k, usual in USUAL_KEYS.items()})
    settings, rows = load_settings(Settings), source.notifications(table)
    with source.opened(source.source_url(database_url)) as db:
        kind, total = source.choose_type(db, rows, notifiable_type)
        _report(f"{total:,} rows of {kind or table}, with times in {zone}")
        batches = source.batches(db, rows, kind)
        counts = complete(_copy(settings, batches, reading, total, correct_times=bool(timezone)))
    if as_json:
        print_json({name: counts[name] for name in _COUNTS})
    else:
        say(", ".join(f"{counts[name]:,} {words}" for name, words in _COUNTS.items()) + ".")
    if counts["bad"]:
        raise typer.Exit(1)


async def _copy(
    settings: Settings,
    batches: Iterable[Sequence[RowMapping]],
    reading: Reading,
    total: int,
    *,
    correct_times: bool,
) -> Counter[str]:
    counts: Counter[str] = Counter()
    reported_at = time.monotonic()
    async with connect(settings) as db:
        async with db.begin() as tx:
            await require_schema(tx)
        for rows in batches:
            items = []
            for row in rows:
                try:
                    items.append(item_of(row, reading))
                except BadInput as error:
                    counts["bad"] += 1
                    _report(f"Row {row['id']} was left out: {error}")
            async with db.begin() as tx:
                counts += await store.write(tx, items, correct_times=correct_times)
            if time.monotonic() - reported_at > _SECONDS_BETWEEN_REPORTS:
                reported_at = time.monotonic()
                _report(f"{counts.total():,} of {total:,}")
        async with db.begin() as tx:
            await audit.record(tx, operator(), "import.laravel", **counts)
    return counts


def _report(line: str) -> None:
    Console(stderr=True, soft_wrap=True).print(plain(one_line(line)))
