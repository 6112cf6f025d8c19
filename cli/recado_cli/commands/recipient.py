"""`recado recipient`: what is known about one person."""

from typing import Annotated, Any

import typer

from recado.definitions.recipients import not_understood
from recado.messages.addresses import DETAILS
from recado.store.versions import Catalog
from recado_api.ops import recipients
from recado_cli.connections import in_transaction, operator
from recado_cli.listings import one_line
from recado_cli.terminal import AsJson, print_json, say

recipient = typer.Typer(no_args_is_help=True, help="Show, update, export and erase a recipient.")

Who = Annotated[str, typer.Argument(metavar="ID")]
Detail = Annotated[str | None, typer.Option(help="Empty clears it.")]


@recipient.command()
def show(who: Who, as_json: AsJson = False) -> None:
    """Their details, preferences and audiences."""
    found = in_transaction(lambda tx: recipients.show(tx, Catalog(), who))
    (print_json if as_json else _print)(found)


@recipient.command()
def update(
    who: Who,
    *,
    name: Detail = None,
    email: Detail = None,
    phone: Detail = None,
    locale: Detail = None,
    timezone: Detail = None,
    country: Detail = None,
) -> None:
    """Set the details that are given, and leave the rest."""
    details = dict(zip(DETAILS, (name, email, phone, locale, timezone, country), strict=True))
    given = {"id": who} | {key: value for key, value in details.items() if value is not None}
    _print(in_transaction(lambda tx: recipients.update(tx, Catalog(), operator(), given)))


@recipient.command()
def export(who: Who) -> None:
    """Everything about them as JSON, with secrets masked."""
    print_json(in_transaction(lambda tx: recipients.export(tx, Catalog(), operator(), who)))


@recipient.command()
def erase(who: Who, yes: Annotated[bool, typer.Option("--yes", help="Don't ask.")] = False) -> None:
    """Erase them for good."""
    if not yes:
        typer.confirm(f"Erase recipient {who!r}? It can't be undone.", abort=True)
    erased = in_transaction(lambda tx: recipients.erase(tx, Catalog(), operator(), who))
    removed = ", ".join(f"{table}: {count:,}" for table, count in erased.removed.items())
    say(f"Erased. Rows removed: {removed}." if removed else "Erased. Nothing was stored under it.")
    if erased.warning:
        say(f"Warning: {erased.warning}.", "yellow")
    say("The notifier now takes their details out of the history.", "dim")


def _print(found: dict[str, Any]) -> None:
    for name in ("id", *DETAILS):
        say(f"{name:<11}{one_line(found[name] or '-')}")
    for why in not_understood(found):
        say(f"Warning: {one_line(why)}.", "yellow")
    say(f"{'audiences':<11}{', '.join(each['name'] for each in found['audiences']) or '-'}")
    for choice in found["preferences"]:
        about = choice["notification"] or f"category {choice['category']}"
        state = "turned on" if choice["enabled"] else "turned off"
        say(f"{state:<11}{about} by {choice['channel']}")
