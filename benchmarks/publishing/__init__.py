"""Writes the stored results into docs/performance.md, between its markers, and draws its chart."""

import re
from pathlib import Path
from typing import Any

from benchmarks.publishing.chart import chart
from benchmarks.publishing.figures import figures, limits
from benchmarks.publishing.sizing import sizing

PAGE = Path(__file__).parents[2] / "docs/performance.md"


def publish(results: dict[str, Any]) -> None:
    if not results:
        raise SystemExit("There are no results yet: run `make bench` first.")
    page = PAGE.read_text(encoding="utf-8")
    parts = {"figures": figures(results), "sizing": sizing(results)}
    if "limits" in results:
        parts["limits"] = limits(results)
    for name, text in parts.items():
        before, _, after = re.split(rf"<!-- /?{name} -->", page)
        page = f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->{after}"
    PAGE.write_text(page, encoding="utf-8")
    PAGE.with_suffix(".svg").write_text(chart(results), encoding="utf-8")
    print(f"Wrote {PAGE} and its chart.")
