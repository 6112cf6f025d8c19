"""`recado conversation`: who is talking to whom, and taking over."""

from typing import Annotated

import typer

from recado.messages.text import BadInput
from recado.messages.whatsapp import Category, Content, TemplateUse
from recado.rules.conversations import Status
from recado.store.sql import Tx
from recado.store.versions import Catalog
from recado_api.ops import conversations as ops
from recado_api.ops.choosing import PER_PAGE
from recado_cli.connections import in_transaction, operator
from recado_cli.listings import Cursor, PerPage, brief, one_line, say_if_more, when
from recado_cli.terminal import AsJson, print_json, print_table, say

conversation = typer.Typer(no_args_is_help=True, help="Read, take over and answer conversations.")

Who = Annotated[str, typer.Argument(metavar="WHO", help="A phone number, or a conversation's id.")]


@conversation.command("list")
def list_conversations(
    status: Annotated[str | None, typer.Option(help="open, assigned or blocked.")] = None,
    assignee: Annotated[str | None, typer.Option(help="Only this person's.")] = None,
    cursor: Cursor = None,
    per_page: PerPage = PER_PAGE,
    as_json: AsJson = False,
) -> None:
    """List conversations, the most recently active first."""
    which = ops.Filter(status=status, assignee=assignee)
    page = in_transaction(lambda tx: ops.page(tx, which, cursor, per_page))
    if as_json:
        print_json({"conversations": page.items, "next_cursor": page.next_cursor})
    elif page.items:
        rows = [(c.id, _person(c), _state(c), when(c.updated_at)) for c in page.items]
        print_table(["Id", "With", "State", "Last active"], rows)
        say_if_more(page.next_cursor)
    else:
        say("No conversations.")


@conversation.command()
def show(
    who: Who, cursor: Cursor = None, per_page: PerPage = PER_PAGE, as_json: AsJson = False
) -> None:
    """Show a conversation's latest messages, masked."""

    async def read(tx: Tx) -> tuple[ops.Summary, ops.Page[ops.Message]]:
        catalog = Catalog()
        found = await ops.show(tx, catalog, who)
        return found, await ops.messages(tx, catalog, found.id, cursor, per_page)

    found, page = in_transaction(read)
    if as_json:
        print_json({**dict(found), "messages": page.items, "next_cursor": page.next_cursor})
        return
    say(f"{_person(found)}: {_state(found)}", "bold")
    print_table(["Time", "From", "By", "State", "Message"], map(_row, reversed(page.items)))
    say_if_more(page.next_cursor)


@conversation.command()
def assign(
    who: Who, assignee: Annotated[str, typer.Argument(metavar="PERSON")], as_json: AsJson = False
) -> None:
    """Give it to a person. Its runs stop, and its messages start no more."""
    _change(who, "assigned", as_json, assignee)


@conversation.command()
def block(who: Who, as_json: AsJson = False) -> None:
    """Stop its runs, and send it nothing but critical notifications."""
    _change(who, "blocked", as_json)


@conversation.command()
def release(who: Who, as_json: AsJson = False) -> None:
    """Give it back to automation."""
    _change(who, "open", as_json)


@conversation.command()
def send(
    who: Who,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]")] = None,
    template: Annotated[str | None, typer.Option(help="For outside the 24-hour window.")] = None,
    language: Annotated[str | None, typer.Option(show_default="the project's locale")] = None,
    category: Annotated[Category | None, typer.Option(help="The template's.")] = None,
    param: Annotated[list[str] | None, typer.Option(help="The template's, in order.")] = None,
    sms: Annotated[bool, typer.Option("--sms", help="Send an SMS.")] = False,
    as_json: AsJson = False,
) -> None:
    """Send a message as an operator."""
    if (param or language or category) and not template:
        raise BadInput("--param, --language and --category go with --template")

    async def queue(tx: Tx) -> ops.Queued:
        catalog = Catalog()
        spoken = language or (await catalog.project(tx, None)).app.locale
        use = None
        if template:
            use = TemplateUse(name=template, language=spoken, params=param or [], category=category)
        content = Content(text=text, template=use)
        return await ops.send(tx, catalog, operator(), who, content, "sms" if sms else "whatsapp")

    queued = in_transaction(queue)
    if as_json:
        print_json(queued)
    else:
        say(f"Queued. To see what became of it: recado conversation show {queued.to}")


def _change(who: str, status: Status, as_json: bool, assignee: str = "") -> None:
    now = in_transaction(lambda tx: ops.change(tx, Catalog(), operator(), who, status, assignee))
    if as_json:
        print_json(now)
    else:
        say(f"{_person(now)}: {_state(now)}")


def _person(found: ops.Summary) -> str:
    return one_line(f"{found.phone or found.user_id} {found.name or ''}")


def _state(found: ops.Summary) -> str:
    return f"assigned to {one_line(found.assignee)}" if found.assignee else found.status


def _row(message: ops.Message) -> tuple[str, ...]:
    troubled = message.reason and message.state in ("pending", "skipped", "unknown", "failed")
    state = f"{message.state}: {brief(message.reason)}" if troubled else message.state
    text = message.content.get("text")
    said = one_line(text) if text else brief(message.content)
    return when(message.created_at), message.origin or "customer", message.channel, state, said
