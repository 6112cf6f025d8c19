from collections.abc import Callable, Iterator
from datetime import timedelta
from importlib import import_module
from typing import Annotated

import typer
from pydantic import ValidationError

from recado.rules.durations import parse_duration
from recado.runtime.database import connect
from recado.runtime.link_settings import LinkSettings
from recado.runtime.logs import configure_logs
from recado.runtime.settings import Settings
from recado_api.ops.doctor import examine
from recado_api.ops.overview import Finding
from recado_cli.connections import complete, load_settings, mistake
from recado_cli.services import SERVICES
from recado_cli.terminal import AsJson, print_json, say

_STYLES = {"ok": "green", "warning": "yellow", "trouble": "bold red"}
_ABOUT = "configuration"


def doctor(
    wait: Annotated[str, typer.Option(help="How long the test event may take.")] = "30s",
    as_json: AsJson = False,
) -> None:
    """Check an installation, and send through it an event that notifies nobody.

    Exits with 1 if anything is in trouble. Warnings alone leave 0.
    """
    patience, settings = parse_duration(wait), load_settings(Settings)
    configure_logs("doctor", settings)
    found = complete(_examine(settings, patience, (lambda _: None) if as_json else _show))
    healthy = all(finding.level != "trouble" for finding in found)
    if as_json:
        print_json({"healthy": healthy, "findings": found})
    else:
        say("\nNo trouble found." if healthy else "\nRecado needs attention.", "bold")
    raise typer.Exit(0 if healthy else 1)


async def _examine(
    settings: Settings, patience: timedelta, show: Callable[[Finding], None]
) -> list[Finding]:
    # A setting that several services share is reported once.
    found = list(dict.fromkeys(_configuration(settings)))
    found = found or [Finding("ok", _ABOUT, "Every service would start with this environment.")]
    for finding in found:
        show(finding)
    async with connect(settings) as db:
        async for finding in examine(settings, db, patience):
            show(finding)
            found.append(finding)
    return found


def _configuration(settings: Settings) -> Iterator[Finding]:
    if settings.shadow:
        says = "RECADO_SHADOW is on, so nothing is sent."
        yield Finding("warning", _ABOUT, says, "Unset it to go live.")
    for service in SERVICES:
        try:
            own = import_module(f"recado_{service}.settings").Settings()
        except ValidationError as error:
            for each in error.errors():
                yield Finding(
                    "trouble", _ABOUT, mistake(each), "Mend it, or a service won't start."
                )
            continue
        if service == "notifier":
            yield from _unsubscribe_links(own)
        for key in ("api_key", "admin_key") if service == "api" else ():
            if getattr(own, key) is None:
                says = f"RECADO_{key.upper()} isn't set here. Without it, its routes are off."
                yield Finding("warning", _ABOUT, says, "See that the api has it, if you use them.")


def _unsubscribe_links(notifier: LinkSettings) -> Iterator[Finding]:
    missing = [key for key in ("public_url", "secret_key") if getattr(notifier, key) is None]
    for key in missing:
        says = f"RECADO_{key.upper()} isn't set here. Without it, mail has no unsubscribe links."
        yield Finding("warning", _ABOUT, says, "Give the notifier and the api the same one.")
    url = notifier.public_url
    if url and url.scheme != "https" and url.host not in ("localhost", "127.0.0.1"):
        says = "RECADO_PUBLIC_URL isn't https, so mailbox providers show no unsubscribe button."
        yield Finding("warning", _ABOUT, says, "Serve the api over https, and set that address.")


def _show(finding: Finding) -> None:
    say(f"{finding.level:8} {finding.about:14} {finding.says}", _STYLES[finding.level])
    if finding.action:
        say(f"{'':24}{finding.action}")
