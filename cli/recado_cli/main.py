"""The command's entry point."""

import sys
from importlib import import_module
from keyword import iskeyword

import typer

from recado_cli.terminal import explained

# By name: the module in `commands/`, whose attribute of that name is a function or a group.
COMMANDS = (
    "init",
    "dev",
    "check",
    "preview",
    "test",
    "backtest",
    "schema",
    "apply",
    "migrate",
    "run",
    "send",
    "doctor",
    "why",
    "failed",
    "replay",
    "flow",
    "schedule",
    "expiry",
    "job",
    "conversation",
    "suppression",
    "recipient",
    "audience",
    "import",
    "events",
    "prune",
)


def main() -> None:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Domain events become inbox items, messages and durable flows.")(lambda: None)
    # Only the command that is asked for is imported: a service's memory holds no other's code.
    asked = [name for name in COMMANDS if sys.argv[1:2] == [name]]
    for name in asked or COMMANDS:
        module = f"{name}_" if iskeyword(name) else name
        command = getattr(import_module(f"recado_cli.commands.{module}"), module)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    with explained():
        app(prog_name="recado")
