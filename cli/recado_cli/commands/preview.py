"""`recado preview`: what a notification makes of an event, with nothing running."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from recado.definitions import Notification, Project
from recado.definitions.content import event_scope
from recado.definitions.previews import DIGESTED, caveats, rendered
from recado.definitions.recipients import not_understood, read_to, roles_in
from recado.messages.addresses import Recipient, read_recipients
from recado.messages.events import Event, read_event
from recado.messages.text import BadInput, load_json
from recado.messages.whatsapp import Content
from recado.render.errors import did_you_mean
from recado.render.locales import known_locale
from recado.rules.phone_content import choices
from recado_cli.commands.check import load_or_exit
from recado_cli.terminal import AsJson, fail, plain, print_json


def preview(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The notification's name.")],
    folder: Annotated[Path, typer.Option("--dir", help="The project folder.")] = Path(),
    event_file: Annotated[
        Path | None,
        typer.Option("--event", help="A CloudEvent in JSON.", show_default="samples/NAME.json"),
    ] = None,
    to: Annotated[
        list[str] | None,
        typer.Option(help="An id, a mail address or a recipient in JSON, in place of its `to`."),
    ] = None,
    locale: Annotated[str | None, typer.Option(help="Use this locale for everyone.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="Where to write the HTML.", show_default=".recado/previews")
    ] = None,
    events: Annotated[
        int, typer.Option(min=1, max=10_000, help="For a digest: how many times the event came.")
    ] = DIGESTED,
    as_json: AsJson = False,
) -> None:
    """Show each recipient's inbox item and messages for a sample event. Nothing is sent."""
    if locale and not known_locale(locale):
        fail(f"There is no locale {locale}: write one such as es-MX or pt-BR.")
    project = load_or_exit(folder)
    notification = _find(project, name)
    event_file = event_file or folder / "samples" / f"{notification.name}.json"
    out = out or folder / ".recado" / "previews"
    try:
        event = read_event(event_file.read_bytes(), {}, datetime.now(UTC))
    except OSError as error:
        fail(f"Can't read {event_file}: {error.strerror}. Name a sample event with --event.")
    except BadInput as error:
        fail(f"{event_file}: {error}")
    try:
        people = _recipients(project, notification, event, to, locale)
        previews = [rendered(project, notification, event, person, events) for person in people]
        for n, shown in enumerate(previews, 1):
            if shown["mail"]:
                _save(shown["mail"], out / f"{notification.name}-{n}.html")
    except BadInput as error:
        fail(f"{notification.name} can't be made from {event_file}: {error}")
    except OSError as error:
        fail(f"Can't write {error.filename}: {error.strerror}.")
    if as_json:
        print_json(previews)
    else:
        for shown in previews:
            _show(shown)


def _find(project: Project, name: str) -> Notification:
    name = Path(name).name.removesuffix(".yaml").removesuffix(".md")
    if name not in project.notifications:
        fail(f"No notification is named {name}: {did_you_mean(name, project.notifications)}")
    return project.notifications[name]


def _recipients(
    project: Project,
    notification: Notification,
    event: Event,
    to: list[str] | None,
    locale: str | None,
) -> list[Recipient]:
    scope = event_scope(project, event)
    if to:
        typed = [_typed_recipient(text) for text in to]
        people, mistakes = read_recipients(typed, roles_in(notification.to))
    elif notification.to:
        people, mistakes = read_to(notification, event, scope)
    else:
        raise BadInput("it has no `to`: name a recipient, as in --to ana@example.com")
    if locale:
        for person in people:
            person.details["locale"] = locale
    for caveat in caveats(project, notification, event, people):
        _warn(f"Note: {caveat}.")
    for mistake in mistakes:
        _warn(f"Skipped {mistake}")
    if not people:
        raise BadInput("`to` names nobody")
    notes = (why for p in people for why in (p.dropped, *not_understood(p.details)) if why)
    for why in dict.fromkeys(notes):
        _warn(f"Note: {why}.")
    return people


def _typed_recipient(text: str) -> object:
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        return load_json(text.encode(errors="replace"))
    except BadInput as error:
        fail(f"--to: {error}")


def _save(mail: dict[str, Any], file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(mail["html"], encoding="utf-8")
    mail["file"] = str(file)


def _show(shown: dict[str, Any]) -> None:
    console = Console(highlight=False)
    person = shown["recipient"]
    who = " · ".join(person[key] for key in ("name", "email", "phone", "id", "role") if person[key])
    console.print(plain(f"To {who}", "bold"))
    if item := shown["inbox"]:
        rest = [f"\n{k}: {v}" for k, v in item.items() if k not in ("title", "body") and v]
        text = plain(item["title"], "bold"), plain(f"\n{item['body'] or ''}")
        _panel(console, "Inbox", *text, plain("".join(rest), "dim"))
    if mail := shown["mail"]:
        head = [f"Subject: {mail['subject']}"]
        head += [f"Reply-To: {mail['reply_to']}"] if mail["reply_to"] else []
        head += [f"Attached: {f['filename']} ({f['bytes']:,} bytes)" for f in mail["attachments"]]
        text = plain("\n".join(head), "bold"), plain(f"\n\n{mail['text'].rstrip()}")
        _panel(console, "Mail", *text)
        console.print(plain(f"HTML: {mail['file']}"), soft_wrap=True)
    for channel, title in (("whatsapp", "WhatsApp"), ("sms", "SMS")):
        if shown[channel]:
            _panel(console, title, plain("\n".join(_lines(Content(**shown[channel])))))
    console.print()


def _lines(content: Content) -> Iterator[str]:
    if content.media:
        yield f"{content.media.kind}: {content.media.link}"
    if content.text:
        yield content.text
    yield from (f"[ {choice.title} ]" for choice in choices(content))
    if content.template:
        use = content.template.model_dump(exclude_defaults=True)
        yield f"Template {use.pop('name')} ({use.pop('language')})"
        yield from (f"  {key}: {json.dumps(part, ensure_ascii=False)}" for key, part in use.items())


def _panel(console: Console, title: str, *texts: Text) -> None:
    console.print(Panel(Text.assemble(*texts), title=title, title_align="left"))


def _warn(message: str) -> None:
    typer.echo(plain(message).plain, err=True)
