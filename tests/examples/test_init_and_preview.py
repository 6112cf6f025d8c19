import json

import pytest


@pytest.fixture
def shop(recado, tmp_path, monkeypatch):
    assert recado("init", tmp_path / "shop").exit_code == 0
    monkeypatch.chdir(tmp_path / "shop")
    return tmp_path / "shop"


def write_event(folder, user, type="user.registered"):
    event = {"id": "1", "source": "test", "type": type, "data": {"user": user}}
    (folder / "samples/welcome.json").write_text(json.dumps(event))


@pytest.mark.parametrize("name", ["shop", "no", "Café: #1 🎉"])
def test_a_new_project_is_named_after_its_folder(recado, tmp_path, name):
    recado("init", tmp_path / name)
    [shown] = json.loads(recado("preview", "welcome", "--dir", tmp_path / name, "--json").stdout)
    assert shown["mail"]["subject"] == f"Te damos la bienvenida a {name}"


def test_init_writes_nothing_where_one_of_its_files_exists(recado, tmp_path):
    (tmp_path / "recado.yaml").write_text("name: mine")
    result = recado("init", tmp_path, "--example", "talent")
    assert result.exit_code == 1
    assert "already has recado.yaml" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["name: mine"]


def test_preview_shows_both_channels_and_names_the_html_file(recado, shop):
    output = recado("preview", "welcome").stdout
    assert "link: /inicio" in output
    assert "Entrar a mi cuenta: http://localhost:3000/inicio" in output
    assert "HTML: .recado/previews/welcome-1.html" in output
    assert "Hola, Ana:" in (shop / ".recado/previews/welcome-1.html").read_text()


def test_data_is_text_in_the_terminal(recado, shop):
    write_event(shop, {"id": 1, "name": "[red]Ana[/red]\x1b[2J:smile:"})
    assert "Hola, [red]Ana[/red]\ufffd[2J:smile::" in recado("preview", "welcome").stdout


def test_the_locale_can_be_chosen(recado, shop):
    [shown] = json.loads(recado("preview", "welcome", "--locale", "es-AR", "--json").stdout)
    assert '<html lang="es-AR">' in shown["mail"]["html"]


def test_preview_warns_of_an_event_that_would_not_send_it(recado, shop):
    write_event(shop, 42, type="user.deleted")
    assert "user.deleted" in recado("preview", "welcome").stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["welcom"], "did you mean `welcome`?"),
        (["welcome", "--event", "none.json"], "Can't read none.json"),
        (["welcome", "--event", "recado.yaml"], "not JSON"),
        (["welcome", "--locale", "xx-nope"], "xx-nope"),
        (["welcome", "--out", "recado.yaml"], "Can't write"),
    ],
)
def test_a_failed_preview_names_its_cause(recado, shop, words, cause):
    result = recado("preview", *words)
    assert result.exit_code == 1
    assert cause in result.stderr


def test_a_notification_without_to_is_previewed_for_whoever_is_named(recado, shop):
    (shop / "notifications/welcome.yaml").write_text("inbox:\n  title: Hola {{ recipient.name }}")
    assert "--to" in recado("preview", "welcome").stderr
    assert "--to: not JSON" in recado("preview", "welcome", "--to", "{id: 7}").stderr
    to = ["--to", '{"id": 7, "name": "Bia"}', "--to", "42", "--to", "ana@example.com"]
    bia, by_id, by_address = json.loads(recado("preview", "welcome", "--json", *to).stdout)
    assert bia["inbox"]["title"] == "Hola Bia"
    assert by_id["recipient"]["id"] == "42"
    assert by_address["recipient"]["email"] == "ana@example.com"


def test_the_talent_example_takes_a_payment_at_midnight_in_utc(recado, tmp_path):
    recado("init", tmp_path, "--example", "talent")
    sample = tmp_path / "samples/membership-activated.json"
    sample.write_text(sample.read_text().replace("T18:00:00Z", "T00:00:00.000000Z"))
    result = recado("preview", "membership-activated", "--dir", tmp_path)
    assert "04/12/2026" in result.stdout, result.output
