"""`recado suppression`: addresses that aren't written to."""

from typing import Annotated

import typer

from recado.store.versions import Catalog
from recado_api.ops import suppressions
from recado_api.ops.choosing import PER_PAGE
from recado_api.ops.suppressions import Channel
from recado_cli.connections import in_transaction, operator
from recado_cli.listings import PageNumber, PerPage, one_line, when
from recado_cli.terminal import AsJson, print_json, print_table, say

suppression = typer.Typer(no_args_is_help=True, help="List, add and lift suppressed addresses.")

Address = Annotated[str, typer.Argument(help="A mail address, or a phone number.")]
OneChannel = Annotated[Channel | None, typer.Option(help="Only this channel.")]


@suppression.command("list")
def list_suppressions(
    search: Annotated[str | None, typer.Argument(help="Any part of an address.")] = None,
    channel: OneChannel = None,
    page: PageNumber = 1,
    per_page: PerPage = PER_PAGE,
    as_json: AsJson = False,
) -> None:
    """Newest first."""
    found = in_transaction(lambda tx: suppressions.page(tx, channel, search, page, per_page))
    if as_json:
        print_json(found)
    elif found.suppressions:
        rows = [(s.address, s.channel, when(s.at), one_line(s.reason)) for s in found.suppressions]
        print_table(["Address", "Channel", "Since", "Reason"], rows)
        if page < found.pagination.last_page:
            say(f"{found.pagination.total:,} in all. For more, add --page={page + 1}", "dim")
    else:
        say("No suppressed address was found.")


@suppression.command()
def add(
    address: Address,
    channel: OneChannel = None,
    reason: Annotated[str | None, typer.Option(help="What `recado why` will say.")] = None,
) -> None:
    """Stop writing to an address."""
    for entry in in_transaction(
        lambda tx: suppressions.add(tx, Catalog(), operator(), address, channel, reason)
    ):
        say(f"Suppressed {entry.address} for {entry.channel}.")


@suppression.command()
def lift(address: Address, channel: OneChannel = None) -> None:
    """Write to an address again. What was skipped meanwhile is not sent."""
    for entry in in_transaction(
        lambda tx: suppressions.lift(tx, Catalog(), operator(), address, channel)
    ):
        say(f"Lifted {entry.address} for {entry.channel}. It was: {one_line(entry.reason)}")
