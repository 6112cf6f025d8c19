"""`recado init`: a new project folder, copied from an example."""

import json
import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from recado_cli.schemas import EDITOR_SETTINGS, editor_settings, schema_files
from recado_cli.terminal import fail

EXAMPLES = Path(__file__).parent.parent / "examples"


class Example(StrEnum):
    STARTER = "starter"
    STARTER_BR = "starter-br"
    TALENT = "talent"
    CRM = "crm"


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the project.")],
    example: Annotated[Example, typer.Option(help="The example to start from.")] = Example.STARTER,
) -> None:
    """Write a new project folder. No existing file is ever overwritten."""
    files = _files_of(EXAMPLES / example)
    if example in (Example.STARTER, Example.STARTER_BR):
        name = json.dumps(folder.resolve().name, ensure_ascii=False)
        files["recado.yaml"] = files["recado.yaml"].replace("name: Starter", f"name: {name}")
    files |= schema_files()
    if not (folder / EDITOR_SETTINGS).exists():
        files[EDITOR_SETTINGS] = editor_settings()
    if not (folder / ".gitignore").exists():
        files[".gitignore"] = ".recado/\n"
    if taken := [path for path in files if (folder / path).exists()]:
        fail(f"Nothing was written: {folder} already has {', '.join(taken)}.")
    try:
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with (folder / path).open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        fail(f"Can't write {error.filename}: {error.strerror}.")
    where = ""
    if example is Example.STARTER:
        where = "It is set up for Mexico. For Brazil, use --example starter-br.\n\n"
    typer.echo(
        f"Wrote {len(files)} files to {folder}. {where}Next:\n\n"
        f"  cd {shlex.quote(str(folder))}\n"
        "  recado preview welcome            # see a notification, with nothing running\n"
        "  recado test                       # run the scenarios, likewise\n"
        "  recado dev                        # run the whole system\n"
        "  recado send samples/welcome.json  # from a second terminal"
    )


def _files_of(example: Path) -> dict[str, str]:
    """Hidden folders are left out: `recado dev` keeps its state in one."""
    paths = sorted(path.relative_to(example) for path in example.rglob("*") if path.is_file())
    return {
        path.as_posix(): (example / path).read_text(encoding="utf-8")
        for path in paths
        if not any(part.startswith((".", "__")) for part in path.parts)
    }
