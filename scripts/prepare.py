"""Prepares a checkout for `make`: .venv from requirements.lock, then the programs it needs.

Usage: prepare.py [lint|demo|bench|test]. Does nothing that is already done.
"""

import hashlib
import importlib.util
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
UV = "uv==0.14.0"
KUSTOMIZE = "sigs.k8s.io/kustomize/kustomize/v5@v5.8.2"
CHECK_SERVERS = "import os, recado_cli.dev.servers as servers; servers.choose_ways(os.environ)"


def main(goal: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Recado needs Python 3.11 or newer. Name one: make PYTHON=python3.12 ...")
    # By path, since the package that holds it can't be imported before .venv is filled.
    programs = runpy.run_path(str(ROOT / "cli/recado_cli/dev/servers/programs.py"))

    def install(missing: list[str]) -> bool:
        if not missing:
            return True
        command = programs["install_command"](missing)
        if not command:
            say(f"Please install {', '.join(missing)}: this system's package manager is unknown.")
            return False
        say(f"Missing: {', '.join(missing)}. Installing with: {command}")
        env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        return subprocess.run(command, shell=True, env=env).returncode == 0

    if not (VENV / "bin" / "pip").exists():
        if not importlib.util.find_spec("ensurepip") and not install(["venv"]):
            sys.exit(1)
        say("Creating .venv")
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
    fill_venv()

    # Tests crash servers of their own, so they need local ones whatever else is at hand.
    needs_local = goal == "test" or (goal in ("demo", "bench") and not has_servers())
    if needs_local and not install(
        programs["missing_for_kafka"]() + programs["missing_for_postgres"]()
    ):
        sys.exit(1)
    if goal == "test" and not shutil.which("ps") and not install(["ps"]):
        sys.exit(1)
    if goal == "test" and not programs["pgbouncer"]() and not install(["pgbouncer"]):
        say("Going on without pgbouncer, which only the tests behind a pooler need.")
    if goal == "test" and not shutil.which("chromium") and not install(["chromium"]):
        say("Going on without chromium, which only the browser tests need.")
    if goal == "test" and not shutil.which("npm") and not install(["npm"]):
        say("Going on without npm, which only the tests with Laravel Echo need.")
    if goal == "test" and not kustomize_command() and not fetch_kustomize():
        install(["kustomize" if shutil.which("brew") else "kubectl"])
        if not kustomize_command():
            say("Going on without kustomize 5, which only the manifests' tests need.")


def kustomize_command() -> list[str] | None:
    """What builds an overlay. An old kubectl has a kustomize that can't read ours."""
    for program, version, build in (
        (str(VENV / "bin" / "kustomize"), ["version"], "build"),
        ("kustomize", ["version"], "build"),
        ("kubectl", ["version", "--client"], "kustomize"),
    ):
        if shutil.which(program):
            banner = subprocess.run([program, *version], capture_output=True, text=True).stdout
            if re.search(r"^(Kustomize Version: )?v?[5-9]\.", banner, re.MULTILINE):
                return [program, build]
    return None


def fetch_kustomize() -> bool:
    """Into .venv, from conda-forge or else with Go. Debian has one only from version 13."""
    if conda := next(filter(shutil.which, ("micromamba", "mamba", "conda")), None):
        say(f"Installing kustomize into .venv with {conda}")
        prefix = VENV / "kustomize"
        create = [conda, "create", "-qy", "-p", str(prefix), "--override-channels"]
        if subprocess.run([*create, "-c", "conda-forge", "kustomize"]).returncode == 0:
            shutil.copy(prefix / "bin" / "kustomize", VENV / "bin")
            return True
    if not shutil.which("go"):
        return False
    say("Building kustomize into .venv with Go")
    env = {**os.environ, "GOBIN": str(VENV / "bin")}
    return subprocess.run(["go", "install", KUSTOMIZE], env=env).returncode == 0


def fill_venv() -> None:
    inputs = b"".join(
        (ROOT / name).read_bytes() for name in ("requirements.lock", "pyproject.toml")
    )
    digest = hashlib.sha256(inputs).hexdigest()
    stamp = VENV / "installed"
    if stamp.exists() and stamp.read_text() == digest:
        return
    say("Installing Python packages into .venv")
    subprocess.run([PYTHON, "-m", "pip", "install", "-q", UV], check=True)
    install = [str(VENV / "bin" / "uv"), "pip", "install", "-q", "-p", str(PYTHON)]
    subprocess.run([*install, "--compile-bytecode", "-r", ROOT / "requirements.lock"], check=True)
    subprocess.run([*install, "--no-deps", "-e", ROOT], check=True)
    stamp.write_text(digest)


def has_servers() -> bool:
    return subprocess.run([PYTHON, "-c", CHECK_SERVERS], capture_output=True).returncode == 0


def say(text: str) -> None:
    print(f"==> {text}", flush=True)


if __name__ == "__main__":
    try:
        main(sys.argv[1] if sys.argv[1:] else "test")
    except subprocess.CalledProcessError as error:
        sys.exit(f"Setup stopped, because this failed: {' '.join(map(str, error.cmd))}")
