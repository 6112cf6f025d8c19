"""The table of figures."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from benchmarks.limit_cases import CASES
from benchmarks.report import aim, number, ratio

_NAMES = {
    "recado": "Recado",
    "laravel": "Laravel",
    "celery": "Celery",
    "dbos": "DBOS",
    "fastapi": "bare FastAPI",
    "copy": "COPY",
    "usual": "usual size",
}
_UNITS = {
    "rate": "/s",
    "p50_ms": " ms (p50)",
    "p99_ms": " ms (p99)",
    "memory_mb": " MB",
    "cpu_percent": "% of a core",
}


def figures(results: dict[str, Any]) -> str:
    head = ("Workload", "Recado", "Beside", "Ratio", "Target", "Goal", "Verdict", "Peak MB")
    rates = {name: summary for name, summary in results.items() if name != "limits"}
    rows = [row for name, summary in rates.items() for row in _rows(name, summary)]
    machines = "; ".join(sorted({summary["machine"] for summary in results.values()}))
    parts = [table(head, rows), f"Measured on {machines}, shared by the workers and all servers."]
    idle = ours(results, "idle")
    if each := [n for n in idle if n.endswith("_mb") and n != "memory_mb"]:
        sizes = ", ".join(f"{name.removesuffix('_mb')} {idle[name]:.0f} MB" for name in each)
        parts.append(f"Idle, the services take: {sizes}.")
    if trials := [f"`{name}`" for name, summary in results.items() if summary["trial"]]:
        parts.append(f"**Only trials, not to be quoted:** {', '.join(trials)}.")
    return "\n\n".join(parts)


def limits(results: dict[str, Any]) -> str:
    head = ("Case", "At full size", "Seconds", "At a tenth", "Ratio", "Peak MB", "Verdict")
    sides = results["limits"]["sides"]
    rows = []
    for case, found in zip(CASES, results["limits"]["comparisons"], strict=True):
        full, tenth = sides[found["side"]], sides[found["peer"]]
        verdict = "over the memory limit" if full["over_memory_limit"] else found["verdict"]
        reset = full["figures"].get("reset_seconds")
        rows.append(
            (
                f"`{case.name}`",
                case.full_size + (f", which took {number(reset)} s" if reset else ""),
                number(full["figures"].get("seconds")),
                number(tenth["figures"].get("seconds")),
                ratio(found),
                number(full["figures"].get("memory_mb")),
                verdict if verdict == "target met" else f"**{verdict}**",
            )
        )
    return table(head, rows)


def ours(results: dict[str, Any], workload: str) -> dict[str, float]:
    return results.get(workload, {}).get("sides", {}).get("recado", {}).get("figures", {})


def label(side: str) -> str:
    return _NAMES.get(side, side.replace("-", " "))


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (head, *rows)]
    return "\n".join([lines[0], f"|{'---|' * len(head)}", *lines[1:]])


def _rows(name: str, summary: dict[str, Any]) -> Iterator[Sequence[str]]:
    sides = summary["sides"]
    first = next(iter(sides.values()))
    memory = number(first["figures"].get("memory_mb"))
    if first["over_memory_limit"]:
        memory = f"**{memory}, over the limit**"
    for place, found in enumerate(summary["comparisons"]):
        figure, peer, verdict = found["figure"], found["peer"], found["verdict"] or ""
        yield (
            "" if place else f"`{name}`",
            _value(first, figure),
            f"{label(peer)}: {_value(sides.get(peer), figure)}" if peer else "",
            ratio(found),
            aim(found, "target"),
            aim(found, "goal"),
            f"**{verdict}**" if "missed" in verdict else verdict,
            "" if place else memory,
        )


def _value(side: dict[str, Any] | None, figure: str) -> str:
    if side and figure in side["figures"]:
        return number(side["figures"][figure]) + _UNITS[figure]
    return "failed" if side and side["error"] else "missing"
