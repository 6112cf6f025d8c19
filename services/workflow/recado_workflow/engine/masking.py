"""A run remembers the secrets that it has seen, to hide them under whatever name they turn up."""

from typing import Any
from urllib.parse import quote

from recado.rules.secret_copies import copies_in, secret_finder
from recado.rules.secrets import hide_copies, mask, mask_text, secrets_in
from recado_workflow.engine.turn import Turn


def remember_secrets(turn: Turn) -> None:
    """Add those of the trigger and of the turn's steps, and tell new subflows of theirs."""
    run = turn.run
    _search(turn)
    if run.state.secrets and turn.children:
        among = secret_finder(run.state.secrets)
        for child in turn.children:
            child.state.secrets = copies_in(child.trigger["data"], among)


def copied_secrets(turn: Turn, value: Any) -> list[str]:
    """The run's secrets that the value holds."""
    _search(turn)
    secrets = turn.run.state.secrets
    return sorted(copies_in(value, secret_finder(secrets))) if secrets else []


def masked_reason(turn: Turn, reason: str) -> str:
    return mask_text(
        hide_copies(reason, secret_finder(turn.run.state.secrets)), turn.project.app.secrets
    )


def masked_log(turn: Turn) -> list[object]:
    listed, secrets = turn.project.app.secrets, turn.run.state.secrets
    entries, among = mask(turn.log, listed), secret_finder(secrets)
    for entry in entries:
        for part in entry.keys() & ("input", "output") if secrets else ():
            entry[part] = hide_copies(entry[part], among)
        if entry["status"] == "failed":
            entry["output"]["error"] = mask_text(entry["output"]["error"], listed)
    return list(entries)


def _search(turn: Turn) -> None:
    """Each entry is read once, however often the turn's steps ask."""
    run = turn.run
    seen = turn.log[turn.searched or 0 :]
    if turn.searched is None and run.status == "pending":
        seen.append(run.trigger)
    turn.searched = len(turn.log)
    if seen:
        add_secrets(turn, secrets_in(seen, turn.project.app.secrets))


def add_secrets(turn: Turn, secrets: list[str]) -> None:
    for secret in secrets:
        turn.run.state.secrets |= {secret, quote(secret, safe="")}
