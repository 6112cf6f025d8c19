"""A workload's results against its targets, as data and for the terminal."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from benchmarks.model import Comparison, Figures, Workload
from benchmarks.rounds import Result

HEADINGS = {
    "rate": "a second",
    "p50_ms": "p50 ms",
    "p99_ms": "p99 ms",
    "items": "items",
    "seconds": "seconds",
    "reset_seconds": "seconds for a reset",
    "cpu_us": "CPU µs each",
    "postgres_us": "in Postgres",
    "stored_bytes": "bytes stored",
    "cpu_percent": "% of a core",
    "memory_mb": "peak MB",
    "mail_bytes": "bytes",
}


def summarise(workload: Workload, results: Sequence[Result]) -> dict[str, Any]:
    figures = {result.side.name: result.figures for result in results}
    first = workload.sides[0].name
    return {
        "summary": workload.summary,
        "note": workload.note,
        "sides": {result.side.name: _side(result) for result in results},
        "comparisons": [
            _compare(each, figures.get(each.side or first, {}), figures.get(each.peer, {}))
            for each in workload.comparisons
        ],
    }


def _side(result: Result) -> dict[str, Any]:
    limit, memory = result.side.memory_limit_mb, result.figures.get("memory_mb")
    return {
        "processes": result.side.processes,
        "missing": result.missing,
        "error": result.error,
        "figures": result.figures,
        "runs": result.runs,
        "memory_limit_mb": limit,
        "over_memory_limit": memory >= limit if limit and memory else None,
    }


def _compare(comparison: Comparison, ours: Figures, theirs: Figures) -> dict[str, Any]:
    name, target, goal = comparison.figure, comparison.target, comparison.goal
    base = theirs.get(name) if comparison.peer else 1
    times = ours[name] / base if name in ours and base else None
    if times is None:
        verdict = "not measured"
    elif target is None:
        verdict = None
    elif times > target if comparison.at_most else times < target:
        verdict = "target missed"
    else:
        verdict = "goal met" if goal and times >= goal else "target met"
    return {**asdict(comparison), "ratio": times, "verdict": verdict}


def fell_short(summary: dict[str, Any]) -> bool:
    sides = summary["sides"].values()
    return any(side["error"] or side["over_memory_limit"] for side in sides) or any(
        comparison["verdict"] == "target missed" for comparison in summary["comparisons"]
    )


def describe(figures: Figures) -> str:
    return ", ".join(f"{number(figures[name])} {_heading(name)}" for name in _in_order(figures))


def show(console: Console, summary: dict[str, Any]) -> None:
    sides = summary["sides"]
    names = _in_order({name: 0 for side in sides.values() for name in side["figures"]})
    table = Table(Column(no_wrap=True), box=box.SIMPLE_HEAD)
    for heading in ("processes", *map(_heading, names)):
        table.add_column(heading, justify="right")
    for name, side in sides.items():
        cells = (number(side["figures"].get(figure)) for figure in names)
        table.add_row(name, str(side["processes"]), *cells)
    console.print(table)
    for name, side in sides.items():
        if side["missing"]:
            lacks = ", ".join(side["missing"])
            console.print(f"  {name} is missing ({lacks}): run `python -m benchmarks setup`")
        elif side["error"]:
            console.print(f"  {name} failed: {side['error']}", style="red")
        elif side["over_memory_limit"] is not None:
            how = "over" if side["over_memory_limit"] else "under"
            console.print(f"  {name} is {how} its {side['memory_limit_mb']} MB a process")
    for found in summary["comparisons"]:
        aims = [f"{name} {aim(found, name)}" for name in ("target", "goal") if found[name]]
        facts = ", ".join(filter(None, (ratio(found), *aims, found["verdict"])))
        against = f" against {found['peer']}" if found["peer"] else ""
        console.print(f"  {found['figure']}{against}: {facts}", style="bold")
    console.print(f"  It took {summary['took']:.0f} s. {summary['note']}\n", style="dim")


def ratio(found: dict[str, Any]) -> str:
    return f"{found['ratio']:.2f}×" if found["ratio"] and found["peer"] else ""


def aim(found: dict[str, Any], name: str) -> str:
    if not found[name]:
        return ""
    return f"{'at most ' * found['at_most']}{found[name]:g}{'×' if found['peer'] else '%'}"


def _in_order(figures: Figures) -> list[str]:
    return [name for name in HEADINGS | figures if name in figures and not name.startswith("_")]


def _heading(name: str) -> str:
    return HEADINGS.get(name, name.replace("_mb", " MB"))


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.{0 if value >= 100 else 1}f}"
