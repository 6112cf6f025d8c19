"""Starts everything for one project folder, in order, and stops it in reverse."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import jwt
import watchfiles

from recado.definitions.kinds import YAML_SUFFIXES
from recado_cli.dev.errors import CannotStart
from recado_cli.dev.inbox import inbox_page
from recado_cli.dev.mail.mailbox import Mail, Mailbox
from recado_cli.dev.mail.page import mail_page
from recado_cli.dev.mail.smtp import catching_mail
from recado_cli.dev.pages import Page, serving_pages
from recado_cli.dev.ports import LOOPBACK, Ports
from recado_cli.dev.processes import Process
from recado_cli.dev.requests import requests_page, stand_ins
from recado_cli.dev.sandbox.wiring import standing_in
from recado_cli.dev.servers import provide_servers
from recado_cli.dev.state import claim_state, kept_secrets, published_settings
from recado_cli.dev.supervisor import RECADO, supervised
from recado_cli.dev.terminal import Terminal
from recado_cli.services import SERVICES

USUAL_PORTS = {"api": 8400, "pages": 8425, "smtp": 8426}
TOKEN_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True, slots=True)
class Stack:
    project: Path
    settings: dict[str, str]
    api_url: str
    pages_url: str
    pages: Sequence[Page]
    mailbox: Mailbox
    terminal: Terminal
    changes: Iterator[object]

    @property
    def env(self) -> dict[str, str]:
        return {**os.environ, **self.settings, "PYTHONUNBUFFERED": "1"}

    def token(self, recipient: str) -> str:
        """An end user's bearer token."""
        claims = {"sub": recipient, "exp": int(time.time()) + TOKEN_SECONDS}
        return jwt.encode(claims, self.settings["RECADO_JWT_SECRET"], "HS256")

    def recado(self, command: str, *arguments: str) -> bool:
        """Run a command in the project folder, show what it says, and tell whether it worked."""
        process = Process([*RECADO, command, *arguments], cwd=self.project, env=self.env)
        try:
            output, _ = process.popen.communicate()
        finally:
            status = process.kill()
        self.terminal.say(output.decode(errors="replace"), command, "red" if status else "")
        return status == 0

    def apply(self) -> None:
        if not self.recado("apply", "."):
            news = "Not applied. The last good version, if any, keeps running until this is fixed."
            self.terminal.say(news, style="yellow")

    def follow_changes(self) -> None:
        """Apply the folder whenever a file in it changes, until interrupted."""
        for changed in self.changes:
            if changed:
                self.terminal.say("The folder changed")
                self.apply()


@contextmanager
def running_stack(project: Path, terminal: Terminal) -> Iterator[Stack]:
    project = project.resolve()
    if not any((project / f"recado{suffix}").is_file() for suffix in YAML_SUFFIXES):
        raise CannotStart(f"{project} has no recado.yaml. `recado init DIR` writes a project.")

    def announce(mail: Mail) -> None:
        terminal.say(f"{mail.to}: {mail.subject}", "mail")

    with ExitStack() as started:
        state = started.enter_context(claim_state(project))
        changes = started.enter_context(_watching(project))
        servers = started.enter_context(provide_servers(state, keep=True, say=terminal.say))

        remembered = started.enter_context(closing(Ports(state / "ports.json")))
        names = (*SERVICES, "pages", "smtp", "sandbox")
        ports = {name: remembered.take(name, USUAL_PORTS.get(name)) for name in names}
        api_url, pages_url = (f"http://{LOOPBACK}:{ports[name]}" for name in ("api", "pages"))
        defaults = {
            "RECADO_SMTP_URL": f"smtp://{LOOPBACK}:{ports['smtp']}",
            "RECADO_PUBLIC_URL": api_url,
            "RECADO_PUSHER_KEY": "recado",
            "RECADO_LOG_FORMAT": "text",
        }
        given = {k: v for k, v in os.environ.items() if k.startswith("RECADO_") and v}
        if "RECADO_SMTP_URL" in given:
            terminal.say("RECADO_SMTP_URL is set: mail goes there, uncaught", style="yellow")
        chat, providers = started.enter_context(
            standing_in(given, api_url, ports["sandbox"], state, terminal)
        )
        settings = kept_secrets(state) | defaults | providers | given | servers.env
        settings["RECADO_HTTP_HOST"] = LOOPBACK
        origins = (
            given.get("RECADO_CORS_ORIGINS"),
            pages_url,
            f"http://localhost:{ports['pages']}",
        )
        settings["RECADO_CORS_ORIGINS"] = ",".join(filter(None, origins))
        started.enter_context(published_settings(state, settings))
        if unset := stand_ins(project, pages_url):
            terminal.say(f"{', '.join(unset)}: unset, so calls go to {pages_url}/requests")
            settings = settings | unset

        mailbox = Mailbox(state / "mail")
        inbox = inbox_page(api_url, lambda recipient: stack.token(recipient))
        pages = [mail_page(mailbox), inbox, chat, requests_page()]
        started.enter_context(catching_mail(mailbox, ports["smtp"], announce))
        started.enter_context(serving_pages(pages, ports["pages"]))

        stack = Stack(project, settings, api_url, pages_url, pages, mailbox, terminal, changes)
        terminal.say("Preparing the database and the topics")
        if not stack.recado("migrate"):
            raise CannotStart("The database and the topics couldn't be prepared; see above.")
        stack.apply()
        terminal.say(f"Starting the services: {', '.join(SERVICES)}")
        service_ports = {name: ports[name] for name in SERVICES}
        started.enter_context(supervised(service_ports, project, stack.env, terminal))
        started.callback(terminal.say, "Stopping")
        yield stack


@contextmanager
def _watching(project: Path) -> Iterator[Iterator[object]]:
    """Yields batches of changes, often empty, and misses none from now on."""

    def matters(_: watchfiles.Change, path: str) -> bool:
        parts = Path(os.path.relpath(path, project)).parts
        return bool(parts) and not any(
            part.startswith((".", "#", "__pycache__")) or part.endswith("~") for part in parts
        )

    changes = watchfiles.watch(
        project,
        watch_filter=matters,
        rust_timeout=200,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    with closing(changes):
        next(changes)  # A generator does nothing until it is first asked.
        yield changes
