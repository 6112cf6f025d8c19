"""`recado check`: every mistake in a project folder, with no server running."""

from pathlib import Path
from typing import Annotated, NoReturn

import typer

from recado.definitions import InvalidProject, Project, load_folder
from recado.definitions.pitfalls import warnings_of
from recado.definitions.problems import Problem
from recado_cli.terminal import plain


def check(folder: Annotated[Path, typer.Argument(help="The project folder.")] = Path()) -> None:
    """Check a project's files, and show each mistake with its line and a suggestion."""
    project = load_or_exit(folder)
    parts = {
        "notification": project.notifications,
        "flow": project.flows,
        "schedule": project.schedules,
    }
    count = ", ".join(_counted(len(of), noun) for noun, of in parts.items() if of) or "empty"
    warnings = show_warnings(folder, project)
    verdict = f"no problems, {_counted(warnings, 'warning')}" if warnings else "no problems"
    typer.echo(f"{plain(project.app.name)}: {count}, {verdict}.")


def show_warnings(folder: Path, project: Project) -> int:
    """Print what is legal and may be a mistake. Returns how many there are."""
    warnings = warnings_of(project)
    for warning in warnings:
        _show(folder, warning, "warning: ")
    return len(warnings)


def load_or_exit(folder: Path) -> Project:
    """The project in the folder. If it has problems, prints them and exits with status 1."""
    try:
        return load_folder(folder)
    except InvalidProject as error:
        exit_with_problems(folder, error)


def exit_with_problems(folder: Path, error: InvalidProject) -> NoReturn:
    for problem in error.problems:
        _show(folder, problem)
    typer.secho(f"\n{_counted(len(error.problems), 'problem')}.", fg="red", err=True)
    raise typer.Exit(1) from None


def _show(folder: Path, problem: Problem, label: str = "") -> None:
    place = typer.style(str(plain(f"{folder / problem.file}:{problem.line}:")), bold=True)
    typer.echo(f"{place} {label}{plain(problem.message)}", err=True)
    typer.secho(f"  {plain(problem.suggestion)}", fg="cyan", err=True)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
