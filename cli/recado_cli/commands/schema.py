"""`recado schema`: the JSON Schemas that editors read, brought up to date."""

from pathlib import Path
from typing import Annotated

import typer

from recado.definitions.kinds import YAML_SUFFIXES
from recado_cli.schemas import EDITOR_SETTINGS, FOLDER, editor_settings, schema_files
from recado_cli.terminal import fail, say


def schema(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The project folder.")] = Path(),
) -> None:
    """Write the JSON Schemas that give an editor completion for a project's YAML files."""
    if not any((folder / f"recado{suffix}").exists() for suffix in YAML_SUFFIXES):
        fail(f"{folder} has no recado.yaml. Name a project folder, or make one with `recado init`.")
    files, settings = schema_files(), folder / EDITOR_SETTINGS
    try:
        if not settings.exists():
            files[EDITOR_SETTINGS] = editor_settings()
        for path, text in files.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
        is_wired = FOLDER.encode() in settings.read_bytes()
    except OSError as error:
        fail(f"Can't write {error.filename}: {error.strerror}.")
    say(f"Wrote the schemas to {folder / FOLDER}.")
    if not is_wired:
        say(f"{settings} was left as it is. Add this to it:\n\n{editor_settings()}")
