"""`recado check`, in this process."""

import typer
from typer.testing import CliRunner

from recado_cli.commands.check import check


def passing_check(folder, files):
    """Write the files into the folder, and return what a check that must pass says of it."""
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    app = typer.Typer()
    app.command()(check)
    result = CliRunner().invoke(app, [str(folder)])
    assert result.exit_code == 0, result.output
    return result.output
