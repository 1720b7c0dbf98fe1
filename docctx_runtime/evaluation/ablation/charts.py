"""A report's charts, as SVG."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

COLOURS = ("#7a7f87", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c564b")
"""Grey for the baseline, then colours that stay apart for the colour-blind (Okabe and Ito)."""
Points = Sequence[tuple[int, float]]


def colour(position: int) -> str:
    return COLOURS[position and 1 + (position - 1) % (len(COLOURS) - 1)]


class Axis:
    def __init__(self, values: Sequence[float], start: float, end: float) -> None:
        self._low, self._range = min(values), (max(values) - min(values)) or 1
        self._start, self._length = start, end - start

    def __call__(self, value: float) -> float:
        return round(self._start + (value - self._low) / self._range * self._length, 1)

    def ticks(self) -> list[float]:
        return [self._low + self._range * step / 4 for step in range(5)]


def intervals(systems: Mapping[str, Mapping[str, Any]], label: str) -> str:
    """A row for each system: its interval as a bar, its mean as a dot and each seed as a stroke."""
    spans = {name: each["interval"] or [each["score"]] * 2 for name, each in systems.items()}
    seeds = [score for each in systems.values() for score in each.get("seeds", ())]
    x, height = Axis([*(end for span in spans.values() for end in span), *seeds], 190, 590), 22 * len(systems)
    parts = [
        _grid(x(tick), 0, x(tick), height) + _text(x(tick), height + 15, f"{tick:.1f}") for tick in x.ticks()
    ]
    for row, (name, each) in enumerate(systems.items()):
        y, (low, high) = 22 * row + 11, map(x, spans[name])
        strokes = "".join(f"M{x(score)} {y - 7}v14" for score in each.get("seeds", ()))
        parts.append(
            f'{_text(175, y + 4, name, "end")}<g stroke="{colour(row)}" fill="{colour(row)}">'
            f'<path d="M{low} {y}H{high}" stroke-width="8" opacity=".35"/><path d="{strokes}"/>'
            f'<circle cx="{x(each["score"])}" cy="{y}" r="4"/></g>'
        )
    return _svg(620, height + 36, label, [*parts, _text(390, height + 31, label)])


def curves(systems: Mapping[str, Sequence[Points]], label: str) -> str:
    """A line for each seed of each system."""
    every = [point for runs in systems.values() for run in runs for point in run]
    if not every:
        return ""
    x, y = Axis([0, *(point[0] for point in every)], 50, 420), Axis([point[1] for point in every], 230, 25)
    parts = [
        _grid(50, y(tick), 420, y(tick)) + _text(44, y(tick) + 4, f"{tick:.2f}", "end") for tick in y.ticks()
    ]
    parts += [_text(x(tick), 247, f"{tick:,.0f}") for tick in x.ticks()]
    for position, (name, runs) in enumerate(systems.items()):
        for run in runs:
            dots = "".join(f'<circle cx="{x(at)}" cy="{y(value)}" r="2"/>' for at, value in run)
            points = " ".join(f"{x(at)},{y(value)}" for at, value in run)
            parts.append(
                f'<g stroke="{colour(position)}" fill="{colour(position)}"><title>{escape(name)}</title>'
                f'<polyline points="{points}" fill="none" stroke-width="1.5"/>{dots}</g>'
            )
    return _svg(450, 270, label, [*parts, _text(235, 14, label), _text(235, 264, "updates")])


def _svg(width: int, height: int, label: str, parts: Sequence[str]) -> str:
    size = f'width="{width}" viewBox="0 0 {width} {height}"'
    return f'<svg role="img" aria-label="{escape(label)}" {size}>{"".join(parts)}</svg>'


def _grid(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path class="grid" d="M{x1} {y1}L{x2} {y2}"/>'


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'
