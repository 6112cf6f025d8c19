from typing import Annotated

import typer

from recado.messages.events import read_time
from recado.runtime import migrate as migrations
from recado.runtime.logs import configure_logs
from recado.runtime.settings import Settings
from recado_cli.connections import complete, load_settings
from recado_cli.terminal import say

_SEND_FROM = (
    "Events from before this time, such as 2026-12-05T18:00:00Z, update state and send nothing. "
    "At first it is an hour before the first migrate."
)


def migrate(send_from: Annotated[str | None, typer.Option(help=_SEND_FROM)] = None) -> None:
    """Bring the database and the topics up to date."""
    moment = read_time(send_from, "--send-from") if send_from else None
    settings = load_settings(Settings)
    configure_logs("migrate", settings)
    complete(migrations.migrate(settings, moment))
    say("The database and the topics are up to date.")
