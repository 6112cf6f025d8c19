"""A project folder: its YAML models, how they are loaded, and every check on them."""

from recado.definitions.app import App
from recado.definitions.flows import Flow
from recado.definitions.folder import load_folder, read_folder
from recado.definitions.loading import build
from recado.definitions.notifications import Notification
from recado.definitions.problems import InvalidProject, Problem
from recado.definitions.project import Project

__all__ = [
    "App",
    "Flow",
    "InvalidProject",
    "Notification",
    "Problem",
    "Project",
    "build",
    "load_folder",
    "read_folder",
]
