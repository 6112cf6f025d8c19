"""The kinds of file in a project. A new one takes a model, a line here and a field of `Project`."""

from dataclasses import dataclass

from pydantic import BaseModel

from recado.definitions import expiries, flows, notifications, schedules
from recado.definitions.app import App
from recado.definitions.models import Names
from recado.definitions.renames import RENAMES_FILE

YAML_SUFFIXES = (".yaml", ".yml")
JOBS_FILE = "jobs.py"
"""A project's files hold its manifest under this name, and none of its code."""
LAYOUT_FILES = {"html": "mail/layout.html", "css": "mail/theme.css"}


@dataclass(frozen=True, slots=True)
class Kind:
    field: str
    """The field of `Project` that holds it."""
    place: str
    """A file's name without its suffix, or a folder of one file per definition, ending in `/`."""
    model: type[BaseModel]
    names: Names

    @property
    def is_folder(self) -> bool:
        return self.place.endswith("/")

    def name_of(self, file: str) -> str | None:
        """The name of the definition in the file, if the file is of this kind."""
        if not file.endswith(YAML_SUFFIXES):
            return None
        stem = file.rpartition(".")[0]
        folder, slash, name = stem.rpartition("/")
        return name if (folder + slash if self.is_folder else stem) == self.place else None


KINDS = (
    Kind("app", "recado", App, {}),
    Kind("notifications", "notifications/", notifications.Notification, notifications.NAMES),
    Kind("flows", "flows/", flows.Flow, flows.NAMES),
    Kind("schedule_file", "schedules", schedules.ScheduleFile, schedules.NAMES),
    Kind("expiry_file", "expiries", expiries.ExpiryFile, expiries.NAMES),
)

FOLDERS = (*(kind.place.rstrip("/") for kind in KINDS if kind.is_folder), "mail")
ROOT_FILES = tuple(f"{kind.place}.yaml" for kind in KINDS if not kind.is_folder)


def belongs(file: str) -> bool:
    """Whether a project can use a file of this path."""
    return file in (JOBS_FILE, RENAMES_FILE, *LAYOUT_FILES.values()) or any(
        kind.name_of(file)
        or (kind.is_folder and file.startswith(kind.place) and file[-3:] == ".md")
        for kind in KINDS
    )
