"""The docs, held against the product."""

import json
import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest
import typer
from fastapi.routing import iter_route_contexts
from markdown_it import MarkdownIt

from recado_api.app import build
from recado_api.dependencies import Context
from recado_api.settings import Settings as ApiSettings
from recado_cli import main
from recado_cli.schemas import schema_files
from recado_cli.services import SERVICES
from tests.support.smtp import FakeSmtp
from tests.support.waiting import wait_until

ROOT = Path(__file__).parent.parent
DOCS = sorted((ROOT / "docs").glob("*.md"))

# Where a reader looks for the keys of each kind of file.
KEY_PAGES = {
    "recado": ["project", "connections", "retention", "preferences"],
    "notifications": ["project", "timing", "mail", "conversations"],
    "flows": ["flows", "connections", "conversations", "schedules"],
    "schedules": ["schedules"],
    "expiries": ["expiries", "schedules"],
    "scenarios": ["testing", "recipients"],
}
COMMON_OPTIONS = {"--json", "--page", "--per-page", "--cursor"}


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def readme_block(language):
    return re.search(rf"```{language}\n(.*?)```", read("README.md"), re.DOTALL)[1]


def test_the_readme_event_becomes_an_inbox_item_and_a_mail(system):
    event = readme_block("json")
    (system.dir / "event.json").write_text(event, encoding="utf-8")
    system.migrate()
    system.apply({"notifications/order-paid.yaml": readme_block("yaml")})
    with FakeSmtp() as smtp:
        system.start("notifier", wait=False, RECADO_SMTP_URL=smtp.url)
        system.cli("send", "event.json")
        wait_until(lambda: system.scalar("SELECT state FROM deliveries") == "sent")
        [mail] = smtp.mails_to("ana@example.com")

    assert mail["Subject"] == "Gracias por tu compra, Ana"
    assert "Ya preparamos tu pedido 7." in mail.text
    item = system.scalar("SELECT data FROM notifications WHERE recipient_id = '42'")
    assert (item["title"], item["link"]) == ("Recibimos tu pago de $1,499.00", "/pedidos/7")
    assert "2 sent" in system.cli("why", json.loads(event)["id"]).stdout


def prints(system, command, shown):
    """Run a command until it prints what the page shows, where `…` stands for anything.

    A paragraph may end with any of its lines, as either service may be the last to read an event.
    """
    parts = [" ".join(part.split()) for part in re.split(r"…|\n\n", shown)]
    arguments = shlex.split(command)

    def missing():
        result = system.cli(*arguments, check=arguments[0] != "why")
        return [part for part in parts if part not in " ".join(result.stdout.split())]

    if arguments[0] == "why":
        wait_until(lambda: not missing())
    else:
        assert missing() == [], command


def test_the_tutorial_works_as_written(system):
    blocks = re.findall(r"(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```", read("docs/tutorial.md"), re.DOTALL)
    system.cli("init", ".")
    system.migrate()
    with FakeSmtp() as smtp:
        for service in ("notifier", "workflow"):
            system.start(service, wait=False, RECADO_SMTP_URL=smtp.url)
        for path, language, text in blocks:
            if path:
                (system.dir / path).parent.mkdir(exist_ok=True)
                (system.dir / path).write_text(text, encoding="utf-8")
            elif language == "console":
                system.cli("apply")  # As `recado dev` does after each save.
                for command, shown in re.findall(r"^\$ recado (.*)\n((?:[^$].*\n)*)", text, re.M):
                    prints(system, command, shown)
        subjects = [mail["Subject"] for mail in smtp.mails_to("ana@example.com")]

    assert subjects[1:] == ["Gracias por tu compra"]
    wait_until(lambda: system.query("SELECT status FROM runs") == [{"status": "completed"}])


def keys_of(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
        schema = list(schema.values())
    if isinstance(schema, list):
        for each in schema:
            yield from keys_of(each)


def test_every_key_of_every_kind_of_file_is_documented():
    missing = {}
    for path, schema in schema_files().items():
        pages = "".join(read(f"docs/{page}.md") for page in KEY_PAGES[Path(path).stem])
        code = " ".join(re.findall(r"```.*?```|`.*?`", pages, re.DOTALL))
        keys = set(keys_of(json.loads(schema)))
        assert keys
        missing[path] = keys - set(re.findall(r"\w+", code))
    assert {path: keys for path, keys in missing.items() if keys} == {}


def test_the_settings_page_has_every_setting_and_no_page_has_another():
    classes = [import_module(f"recado_{name}.settings").Settings for name in SERVICES]
    settings = {f"RECADO_{name.upper()}" for each in classes for name in each.model_fields}
    settings.add("RECADO_DEV_SERVERS")
    assert set(re.findall(r"RECADO_\w+", read("docs/settings.md"))) == settings
    assert {name for page in DOCS for name in re.findall(r"RECADO_\w+", read(page))} == settings


def options_by_command(command, name="recado"):
    if not hasattr(command, "commands"):
        options = {each.opts[0] for each in command.params if each.opts[0].startswith("--")}
        return {name: options - COMMON_OPTIONS}
    return {
        full_name: options
        for word, each in command.commands.items()
        for full_name, options in options_by_command(each, f"{name} {word}").items()
    }


def test_the_commands_page_has_exactly_the_commands_and_their_options(monkeypatch):
    built = []
    monkeypatch.setattr("sys.argv", ["recado"])
    monkeypatch.setattr(typer.Typer, "__call__", lambda app, **_: built.append(app))
    main.main()
    documented = {
        command: set(re.findall(r"`(--[a-z-]+)`", row))
        for row in read("docs/commands.md").splitlines()
        if row.startswith("|")
        for command in re.findall(r"`(recado(?: [a-z]+)+)", row)
    }
    assert documented == options_by_command(typer.main.get_command(built[0]))


def test_the_routes_page_has_exactly_the_routes():
    settings = ApiSettings(database_url="postgresql://postgres/recado", kafka_brokers="kafka:9092")
    app = build(Context(settings, None, None, None), None, None, None, None)
    served = {
        (method, re.sub(r"{.*?}", "{}", route.path or route.starlette_route.path))
        for route in iter_route_contexts(app.routes)
        for method in route.methods or ["GET"]
        if method != "HEAD"
    }
    documented = {
        (method, "".join(re.findall(r"Under `(.*?)`", section)) + re.sub(r"{.*?}", "{}", path))
        for section in read("docs/routes.md").split("\n## ")
        for method, path in re.findall(r"`([A-Z]+) (/.*?)`", section)
    }
    assert documented == served


def links_of(page):
    tokens = [child for token in MarkdownIt().parse(read(page)) for child in token.children or ()]
    targets = [token.attrs.get("href") or token.attrs.get("src") for token in tokens]
    return [target for target in targets if target and "://" not in target]


def anchors_of(page):
    """As GitHub makes them."""
    tokens = MarkdownIt().parse(read(page))
    titles = [tokens[at + 1] for at, token in enumerate(tokens) if token.type == "heading_open"]
    texts = ["".join(child.content for child in title.children) for title in titles]
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts}


@pytest.mark.parametrize("page", [ROOT / "README.md", *DOCS], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors_of(target))

    assert [link for link in links_of(page) if not resolves(link)] == []


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links_of("README.md")}
    assert set(DOCS) - linked == set()
