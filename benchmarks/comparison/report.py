"""Markdown tables that are printed, and saved as JSON, a row at a time."""

import json
from pathlib import Path

Cell = str | int | float | None


class Report:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._tables: list[dict] = []

    def table(self, title: str, method: str, *columns: str) -> None:
        self._tables.append({"title": title, "method": method, "rows": []})
        self._columns = columns
        print(f"\n### {title}\n\n{method}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)

    def row(self, *cells: Cell) -> None:
        self._tables[-1]["rows"].append(dict(zip(self._columns, cells, strict=True)))
        self._path.write_text(json.dumps(self._tables, indent=1), encoding="utf-8")
        print(f"| {' | '.join(map(_shown, cells))} |", flush=True)


def _shown(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    return f"{cell:,.0f}" if isinstance(cell, int) or cell >= 200 else f"{cell:.2f}"
