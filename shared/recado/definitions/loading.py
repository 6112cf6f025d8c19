"""From a project's files to a `Project`, or to all that is wrong with them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from recado.definitions.checks import CHECKS
from recado.definitions.documents import locate, read_document
from recado.definitions.instants import share_instants
from recado.definitions.kinds import FOLDERS, KINDS, LAYOUT_FILES, ROOT_FILES, Kind, belongs
from recado.definitions.models import Source, flaws_in
from recado.definitions.problems import Flaw, InvalidProject, Problem
from recado.definitions.project import Project
from recado.render.errors import InvalidTemplate, RenderError, closest, did_you_mean
from recado.render.mail import MailLayout

_NAME = re.compile(r"\w[\w.-]{0,99}")


def build(files: Mapping[str, str], *, applied: bool = False) -> Project:
    """Check and compile a project. Raises `InvalidProject` with every mistake.

    A version that is already `applied` skips `CHECKS`, which may have grown stricter since.
    """
    texts = {
        file: text.removeprefix("\ufeff").replace("\r\n", "\n")
        for file, text in sorted(files.items())
    }
    loader = _Loader(texts, list(_unusable_files(texts)), applied)
    layout = loader.mail_layout()
    loaded = {kind.field: loader.load(kind) for kind in KINDS}
    if ("app", "recado") not in loader.origins:
        advice = "add one with the line `name: My product`, or start with `recado init`"
        loader.problems.append(Problem("recado.yaml", 1, "there is no recado.yaml", advice))
    if loaded["app"] is None:
        raise InvalidProject(loader.problems)
    for name, notification in loaded["notifications"].items():
        if (category := loaded["app"].categories.get(notification.category)) and category.opt_in:
            loaded["notifications"][name] = notification.model_copy(update={"opt_in": True})
    if "locale" in loaded["app"].model_fields_set:
        for name, notification in loaded["notifications"].items():
            language = {"written_in": loaded["app"].locale}
            loaded["notifications"][name] = notification.model_copy(update=language)
    project = Project(texts, layout, **loaded)
    for name, notification in loaded["notifications"].items() if project.renames else ():
        stored_as, category = project.renames.stored_as, notification.category
        first_names = {
            "stored_as": stored_as("notification", name),
            "category_stored_as": category and stored_as("category", category),
        }
        loaded["notifications"][name] = notification.model_copy(update=first_names)
    share_instants(project)
    for check in () if applied else CHECKS:
        loader.problems += [
            locate(flaw, *loader.origins[k, name]) for k, name, flaw in check(project)
        ]
    if loader.problems:
        raise InvalidProject(loader.problems)
    return project


@dataclass
class _Loader:
    files: Mapping[str, str]
    problems: list[Problem]
    applied: bool
    origins: dict[tuple[str, str], tuple[str, Any]] = field(default_factory=dict)
    """The file and the YAML document of each definition, by its kind's field and its name."""

    def load(self, kind: Kind) -> Any:
        """The valid definitions of a folder by name, or the one of a file, or None."""
        models = {}
        for file in self.files:
            if not (name := kind.name_of(file)):
                continue
            if first := self.origins.get((kind.field, name)):
                self.problems.append(
                    Problem(file, 1, f"{first[0]} is here too", "keep one of them")
                )
            elif model := self._definition(kind, name, file):
                models[name] = model
        return models if kind.is_folder else models.get(kind.place)

    def mail_layout(self) -> MailLayout:
        sources = {}
        for part, file in LAYOUT_FILES.items():
            if file not in self.files:
                continue
            try:  # One part at a time, to know which file to blame.
                MailLayout(**{part: self.files[file]})
                sources[part] = self.files[file]
            except InvalidTemplate as error:
                self.problems += [Problem(file, *mistake) for mistake in error.mistakes]
            except RenderError as error:
                advice = "correct it, or remove the file to use the built-in one"
                self.problems.append(Problem(file, 1, str(error), advice))
        return MailLayout(**sources)

    def _definition(self, kind: Kind, name: str, file: str) -> BaseModel | None:
        self.origins[kind.field, name] = file, None
        try:
            document, problems = read_document(file, self.files[file])
        except InvalidProject as error:
            self.problems += error.problems
            return None
        self.origins[kind.field, name] = file, document
        values, model = document, None
        flaws: list[Flaw] = []
        if kind.is_folder and isinstance(document, dict):
            values = {**document, "name": name}
            flaws += _name_flaws(name, document)
        source = Source(file, self.files, kind.names, self.applied)
        try:
            model = kind.model.model_validate(values, context=source)
        except ValidationError as error:
            flaws += flaws_in(error)
        self.problems += problems + [locate(flaw, file, document) for flaw in flaws]
        return model


def _name_flaws(name: str, document: dict[str, Any]) -> Iterator[Flaw]:
    if "name" in document:
        yield Flaw("the name comes from the file's name", "remove `name`", ("name",))
    if not _NAME.fullmatch(name):
        advice = "rename the file, with up to 100 letters, digits, `-`, `_` and `.`"
        yield Flaw(f"`{name}` can't be a name", advice)


def _unusable_files(files: Mapping[str, str]) -> Iterator[Problem]:
    for file, text in files.items():
        if not belongs(file):
            yield Problem(file, 1, "nothing reads a file of this name", _where_it_belongs(file))
        elif "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            yield Problem(file, line, "the file holds a NUL", "save it with the encoding UTF-8")


def _where_it_belongs(file: str) -> str:
    folder, _, rest = file.partition("/")
    if not rest:
        return did_you_mean(file, ROOT_FILES, "each definition has its own file: FOLDER/NAME.yaml")
    if folder not in FOLDERS and (meant := closest(folder, FOLDERS)):
        return f"did you mean `{meant}/`?"
    if folder == "mail":
        advice = (
            f"mail/ holds {' and '.join(LAYOUT_FILES.values())}; templates go in notifications/"
        )
        return did_you_mean(rest, [f.partition("/")[2] for f in LAYOUT_FILES.values()], advice)
    return f"{folder}/ holds NAME.yaml files, not in subfolders, and their .md templates"
