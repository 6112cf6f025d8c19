import json

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from recado.definitions import build, read_folder
from recado_cli.commands.init import Example
from recado_cli.schemas import schema_files

SCHEMAS = {path: json.loads(text) for path, text in schema_files().items()}


def parsed(text):
    """As an editor has it, which reads a time as text."""
    return json.loads(json.dumps(YAML(typ="safe").load(text), default=str))


def is_valid(kind, text):
    return Draft7Validator(SCHEMAS[f".schemas/{kind}.json"]).is_valid(parsed(text))


@pytest.mark.parametrize("example", Example)
def test_every_file_of_a_new_project_has_a_schema_and_fits_it(recado, tmp_path, example):
    recado("init", tmp_path, "--example", example)
    build(read_folder(tmp_path))
    wiring, checked = json.loads((tmp_path / ".vscode/settings.json").read_text()), set()
    for path, patterns in wiring["yaml.schemas"].items():
        schema = json.loads((tmp_path / path).read_text())
        Draft7Validator.check_schema(schema)
        for file in (file for pattern in patterns for file in tmp_path.glob(pattern)):
            Draft7Validator(schema).validate(parsed(file.read_text()))
            checked.add(file)
    assert checked == set(tmp_path.rglob("*.yaml"))


@pytest.mark.parametrize(
    ("kind", "text", "key"),
    [
        ("recado", "{name: 2024, locale: es}", "locale"),
        ("notifications", "{event: a, digest: 5m, delay: 1h, sms: Hola}", "digest"),
        ("notifications", "{event: [a], inbox: {title: Hola}}", "title"),
        ("flows", "steps: {a: {sleep: 5m}, b: {conversation: block}, c: {ask: Sí}}", "sleep"),
        ("flows", "steps: {a: {http: {connection: c, method: post}, retry: 5}}", "method"),
        ("flows", "{cancel_on: {event: a, match: {}}, steps: {a: {sms: Hola}}}", "match"),
        ("schedules", "a: {every: 5m, emit: tick}", "every"),
        ("expiries", "a: {key: k, expires_at: e, starts_on: s, emit: x, sweep: '00:15'}", "sweep"),
        ("scenarios", "{start: s, expect: {channel: [inbox], to: [42]}}", "channel"),
    ],
)
def test_short_forms_fit_and_a_misspelt_key_does_not(kind, text, key):
    assert is_valid(kind, text)
    assert not is_valid(kind, text.replace(f"{key}:", f"{key}z:"))


def test_schemas_are_refreshed_and_an_editors_settings_are_left_alone(recado, tmp_path):
    settings, stale = tmp_path / ".vscode/settings.json", tmp_path / ".schemas/flows.json"
    settings.parent.mkdir()
    settings.write_text("// mine\n{}")
    assert recado("schema", tmp_path).exit_code == 1
    recado("init", tmp_path)
    stale.write_text("{}")
    assert '"yaml.schemas"' in recado("schema", tmp_path).stdout
    assert json.loads(stale.read_text()) == SCHEMAS[".schemas/flows.json"]
    assert settings.read_text() == "// mine\n{}"
