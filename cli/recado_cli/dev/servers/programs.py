"""Finds the programs that local servers need, and says how to install those that are missing.

Uses only the standard library, so that setup can run it before anything is installed.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

HOMEBREW = ("/opt/homebrew/opt", "/usr/local/opt")
OLDEST_JAVA = 17

# Package manager: its commands that install, and its package for each program.
MANAGERS = {
    "apt-get": (
        ["apt-get update", "apt-get install -y --no-install-recommends"],
        {"java": "default-jre-headless", "venv": "python3-venv", "ps": "procps"},
    ),
    "dnf": (
        ["dnf install -y"],
        {
            "java": "java-latest-openjdk-headless",
            "postgresql": "postgresql-server",
            "ps": "procps-ng",
        },
    ),
    "pacman": (
        ["pacman -S --needed --noconfirm"],
        {"java": "jre-openjdk-headless", "ps": "procps-ng"},
    ),
    "brew": (["brew install"], {"java": "openjdk", "postgresql": "postgresql@17"}),
}


def java() -> Path | None:
    """A Java that is new enough for Kafka."""
    homes = [os.environ.get("JAVA_HOME"), *(f"{prefix}/openjdk" for prefix in HOMEBREW)]
    for folder in (None, *(f"{home}/bin" for home in homes if home)):
        if found := shutil.which("java", path=folder):
            banner = subprocess.run([found, "-version"], capture_output=True, text=True).stderr
            version = re.search(r'version "(\d+)', banner)
            if version and int(version[1]) >= OLDEST_JAVA:
                return Path(found)
    return None


def postgres_folders() -> list[Path]:
    """Folders that hold a Postgres server: the one on the PATH, then the newest first."""
    # Debian and Homebrew keep the server off the PATH.
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    for prefix in HOMEBREW:
        found += sorted(Path(prefix).glob("postgresql*/bin/initdb"), reverse=True)
    if on_path := shutil.which("initdb"):
        found.insert(0, Path(on_path).resolve())
    return [initdb.parent for initdb in found if initdb.with_name("postgres").exists()]


def pgbouncer() -> str | None:
    """Debian keeps it in a folder that is on root's PATH only."""
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def missing_for_kafka() -> list[str]:
    found = {"java": java(), "maven": shutil.which("mvn")}
    return [name for name, path in found.items() if not path]


def missing_for_postgres() -> list[str]:
    return [] if postgres_folders() else ["postgresql"]


def install_command(programs: Iterable[str]) -> str | None:
    """The shell line that installs `programs` here, if the package manager is one we know."""
    for manager, (commands, packages) in MANAGERS.items():
        if shutil.which(manager):
            sudo = "" if manager == "brew" or os.geteuid() == 0 else "sudo "
            names = [packages.get(program, program) for program in programs]
            return " ".join([" && ".join(sudo + command for command in commands), *names])
    return None
