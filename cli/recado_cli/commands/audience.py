"""`recado audience`: members, and the notifications on their way to them."""

from typing import Annotated, Any

import typer

from recado.messages.addresses import DETAILS, MAX_RECIPIENTS
from recado.messages.text import BadInput
from recado.store.sql import Tx
from recado_api.ops import audiences, fanouts
from recado_api.ops.choosing import PER_PAGE
from recado_cli.audience_files import ignored_columns, read_file
from recado_cli.connections import in_transaction, operator
from recado_cli.listings import SHORT_ID, Cursor, PerPage, say_if_more, when
from recado_cli.terminal import AsJson, fail, print_json, print_table, say

audience = typer.Typer(no_args_is_help=True, help="Manage audiences, and follow their fan-outs.")

Ids = Annotated[list[str] | None, typer.Argument(help="Recipients' ids.")]
File = Annotated[
    typer.FileBinaryRead | None,
    typer.Option(help="One id on each line, or a CSV with an `id` column, or -."),
]


@audience.command("list")
def list_audiences(
    cursor: Cursor = None, per_page: PerPage = PER_PAGE, as_json: AsJson = False
) -> None:
    """The audiences that have members."""
    found, following = in_transaction(lambda tx: audiences.page(tx, cursor, per_page))
    if as_json:
        print_json({"audiences": found, "next_cursor": following})
    elif found:
        print_table(["Audience", "Members"], [(a.name, f"{a.members:,}") for a in found])
        say_if_more(following)
    else:
        say("No audience has members. Add some with `recado audience subscribe NAME ID…`.")


@audience.command()
def members(
    name: str, cursor: Cursor = None, per_page: PerPage = PER_PAGE, as_json: AsJson = False
) -> None:
    """The ids in an audience."""
    found, following = in_transaction(lambda tx: audiences.members(tx, name, cursor, per_page))
    if as_json:
        print_json({"members": found, "next_cursor": following})
    else:
        say("\n".join(found) or f"{name} has no members.")
        say_if_more(following)


@audience.command()
def subscribe(name: str, ids: Ids = None, file: File = None) -> None:
    """Add recipients to an audience, which needs no declaring."""
    _change(name, ids, file, subscribed=True)


@audience.command()
def unsubscribe(name: str, ids: Ids = None, file: File = None) -> None:
    """Take recipients out of an audience."""
    _change(name, ids, file, subscribed=False)


@audience.command("fanouts")
def list_fanouts(
    name: Annotated[str | None, typer.Argument(help="Only this audience's.")] = None,
    per_page: PerPage = PER_PAGE,
    as_json: AsJson = False,
) -> None:
    """How far each notification has come through its audience."""
    found = in_transaction(lambda tx: fanouts.recent(tx, name, per_page))
    if as_json:
        print_json(found)
    elif found:
        rows = [
            (f.id[:SHORT_ID], when(f.created_at), f.notification, f.audience, f.state, f.progress)
            for f in found
        ]
        print_table(["ID", "Started", "Notification", "Audience", "State", "Progress"], rows)
    else:
        say("There are no fan-outs.")


@audience.command()
def cancel(fanout: Annotated[str, typer.Argument(help="Its id, or the start of it.")]) -> None:
    """Stop a fan-out, and withdraw its queued messages."""
    after = in_transaction(lambda tx: fanouts.cancel(tx, operator(), fanout))
    state = "cancelled" if after.state == "cancelled" else "had already ended"
    say(f"{after.notification} to {after.audience} {state}: {after.progress}.")


def _change(
    name: str, ids: list[str] | None, file: typer.FileBinaryRead | None, *, subscribed: bool
) -> None:
    given: list[dict[str, Any]] = [{"id": each} for each in ids or ()]
    raw = file.read() if file else b""
    try:
        given += read_file(raw, subscribing=subscribed) if file else []
    except BadInput as error:
        fail(f"--file: {error}. Nothing was changed.")
    if not given:
        fail("Give the recipients' ids, or --file.")

    async def change(tx: Tx) -> audiences.Audience:
        for start in range(0, len(given), MAX_RECIPIENTS):
            part = given[start : start + MAX_RECIPIENTS]
            after = await audiences.change(tx, operator(), name, part, subscribed=subscribed)
        return after

    after = in_transaction(change)
    if subscribed and (ignored := ignored_columns(raw)):
        say(f"Ignored columns: {', '.join(ignored)}. Those remembered are {', '.join(DETAILS)}.")
    say(f"{after.name} has {after.members:,} member{'' if after.members == 1 else 's'}.")
