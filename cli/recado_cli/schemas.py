"""JSON Schemas of a project's YAML files, for editors to complete and check them."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from recado.definitions.kinds import KINDS, YAML_SUFFIXES
from recado_cli.simulate.scenario import Scenario

FOLDER = ".schemas"
EDITOR_SETTINGS = ".vscode/settings.json"

_MODELS: dict[str, type[BaseModel]] = {
    **{kind.place: kind.model for kind in KINDS},
    "scenarios/": Scenario,
}


def schema_files() -> dict[str, str]:
    """Their texts, by path within a project folder."""
    return {
        _path(place): _text(_loosened(model.model_json_schema(schema_generator=_WithShortForms)))
        for place, model in _MODELS.items()
    }


def editor_settings() -> str:
    """For the YAML language server, as VS Code and its relatives run it."""
    patterns = {
        f"./{_path(place)}": [
            f"{place}*{suffix}" if place.endswith("/") else f"{place}{suffix}"
            for suffix in YAML_SUFFIXES
        ]
        for place in _MODELS
    }
    return _text({"yaml.schemas": patterns})


class _WithShortForms(GenerateJsonSchema):
    schema_dialect = "http://json-schema.org/draft-07/schema#"

    def generate(self, *arguments: Any, **options: Any) -> JsonSchemaValue:
        return {"$schema": self.schema_dialect, **super().generate(*arguments, **options)}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """A default is a Python value, which is seldom what a file would say."""
        return self.generate_inner(schema["schema"])

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        """A short form is a function that rewrites a value, so trying it shows what it takes."""
        full = super().function_before_schema(schema)
        if schema["function"]["type"] != "no-info":
            return full
        rewrite, forms = schema["function"]["function"], [full]
        if isinstance(rewrite("text"), dict):
            forms.append({"type": "string"})
        if isinstance(rewrite({"key": "value"}), list):
            forms.append(full["items"])
        if rewrite(None) == {}:
            forms.append({"type": "null"})
        if rewrite("text") == "TEXT":
            forms.append({"type": "string", "pattern": "^[a-z]+$"})
        return {"anyOf": forms} if len(forms) > 1 else full


def _loosened(schema: Any) -> Any:
    """Recado reads `42` as text where it wants text, and an editor reads it as a number."""
    if isinstance(schema, list):
        return [_loosened(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    loose = {key: _loosened(value) for key, value in schema.items()}
    return loose | {"type": ["string", "number"]} if loose.get("type") == "string" else loose


def _path(place: str) -> str:
    return f"{FOLDER}/{place.rstrip('/')}.json"


def _text(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
