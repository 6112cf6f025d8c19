"""`recado apply`: show what a folder changes, and publish it unless something would be lost."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from recado.definitions import InvalidProject, Project
from recado.definitions.changes import Change, changes, successor
from recado.store import audit, versions
from recado.store.losses import Loss, losses
from recado.store.sql import Tx
from recado_cli.commands.check import exit_with_problems, load_or_exit, show_warnings
from recado_cli.connections import in_transaction, operator
from recado_cli.terminal import AsJson, fail, print_json, say

_STYLES = {"added": "green", "changed": "yellow", "renamed": "cyan", "removed": "red"}


@dataclass(slots=True)
class Result:
    changes: list[Change]
    losses: list[Loss]
    refused: bool
    version: int | None
    """The one that is live afterwards."""
    applied: bool = False


def apply(
    folder: Annotated[Path, typer.Argument(help="The project folder.")] = Path(),
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what it would do.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Even if pending work or people's choices are lost.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check a project folder and publish it, whole or not at all. Running services pick it up."""
    project = load_or_exit(folder)
    show_warnings(folder, project)
    try:
        result = in_transaction(
            lambda tx: _apply(tx, project, dry_run=dry_run, force=force), folder
        )
    except InvalidProject as error:
        exit_with_problems(folder, error)
    if as_json:
        print_json(result)
        raise typer.Exit(int(result.refused))
    _print(result, dry_run=dry_run)


async def _apply(tx: Tx, folder: Project, *, dry_run: bool, force: bool) -> Result:
    catalog = versions.Catalog()
    version = await versions.newest(tx, lock=not dry_run)
    live = await catalog.project(tx, version) if version else None
    new = successor(live, folder)
    lost = await losses(tx, catalog, live, new) if live else []
    result = Result(changes(live, new), lost, bool(lost) and not force, version)
    if dry_run or result.refused:
        return result
    published = await versions.replace(tx, live, new)
    result.version, result.applied = published.version, bool(published.changed)
    if result.applied:
        detail = {"version": published.version, "changed": published.changed}
        forced = {"lost": [_in_words(loss) for loss in lost]} if lost else {}
        await audit.record(tx, operator(), "apply", **detail, **forced)
    return result


def _print(result: Result, *, dry_run: bool) -> None:
    for change in result.changes:
        name = f"{change.was} to {change.name}" if change.was else change.name
        keys = f": {', '.join(change.keys)}" if change.keys else ""
        say(f"{change.verb:8} {change.noun} {name}{keys}", _STYLES[change.verb])
    lost = "".join(f"\n  {_in_words(loss)}" for loss in result.losses)
    if result.refused:
        fail(
            f"{'It would be refused' if dry_run else 'Nothing was applied'}, "
            f"since this would be lost:{lost}\n"
            "If one was renamed, add `renamed_from: OLD` to the new definition. "
            "To lose them, run `recado apply --force`."
        )
    if lost:
        say(f"With --force, this {'would be' if dry_run else 'is'} lost:{lost}", "yellow")
    if dry_run:
        say("Nothing was applied." if result.changes else "No definition would change.")
    elif result.applied:
        say(f"Version {result.version} is live.")
    else:
        say(f"Nothing changed: version {result.version} stays live.")
    removed, added = ({c.noun for c in result.changes if c.verb == v} for v in ("removed", "added"))
    if "notification" in removed & added:
        say("If that is a rename, add `renamed_from: OLD`: links in sent mails need it.")


def _in_words(loss: Loss) -> str:
    return f"{loss.change}: {'; '.join(loss.lost)}"
