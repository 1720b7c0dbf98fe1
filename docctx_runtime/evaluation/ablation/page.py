"""report.html: one file, without scripts, that loads nothing."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from html import escape
from typing import Any

from docctx_runtime.evaluation.ablation import charts
from docctx_runtime.evaluation.ablation.layout import Table, legend, signatures, tables

HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Ablation</title><style>
:root { color-scheme: light dark; }
body { margin: 0 auto; padding: 1rem 1.5rem 3rem; max-width: 64rem; font: 15px/1.5 system-ui, sans-serif; }
h2 { margin: 2rem 0 0; font-size: 1.15rem; }
p, dt, small { margin: .3rem 0; opacity: .75; }
.scroll { overflow-x: auto; margin: .5rem 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: .25rem .9rem .25rem 0; border-bottom: 1px solid #8884; text-align: left; }
svg { max-width: 100%; } svg text { font-size: 12px; fill: currentColor; } .grid { stroke: #8884; }
.key { display: inline-block; margin-right: 1rem; padding-left: .4rem; border-left: 1rem solid; }
summary { cursor: pointer; padding: .2rem 0; }
dl { display: grid; grid-template-columns: 8rem 1fr; margin: .6rem 0; padding: .3rem .8rem; border-left: 4px solid; }
dl.gain { border-color: #009e73; } dl.loss { border-color: #d55e00; }
dt, dd { margin: 0; overflow-wrap: anywhere; }
mark { background: #e69f0044; color: inherit; } code { background: #56b4e933; font-size: .8em; }
</style>
<h1>Ablation</h1>"""
MARKUP = re.compile(r"(<b_crf>.*?<e_crf>\S*|<\d+_t>\S*|<sep>\S*|\|\S+)")


def as_html(figures: Mapping[str, Any]) -> str:
    parts = [HEAD, f"<p>{escape(legend(figures))}</p>", *map(_table, tables(figures))]
    parts += [*_curves(figures["curves"]), *_changes(figures["tests"])]
    parts += ["<h2>Signatures</h2>", *(f"<small>{escape(line)}</small><br>" for line in signatures(figures))]
    return "\n".join([*parts, "</html>"])


def _table(table: Table) -> str:
    rows = "".join(
        "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in row) + "</tr>"
        for tag, row in zip(["th", *["td"] * len(table.rows)], table.rows, strict=False)
    )
    chart = charts.intervals(table.plotted, table.rows[0][1]) if table.plotted else ""
    heading = f"<h2>{escape(table.title)}</h2><p>{escape(table.note)}</p>"
    return f'{heading}<div class="scroll"><table>{rows}</table></div>{chart}'


def _curves(systems: Mapping[str, Sequence[Mapping[str, charts.Points]]]) -> Iterator[str]:
    yield "<h2>Learning curves</h2><p>On the dev set, a line for each seed.</p><div>"
    for position, name in enumerate(systems):
        yield f'<span class="key" style="border-color: {charts.colour(position)}">{escape(name)}</span>'
    yield "</div>"
    for key, label in (("loss", "loss, in bits a piece"), ("bleu", "BLEU of greedy search")):
        yield charts.curves({name: [run[key] for run in runs] for name, runs in systems.items()}, label)


def _changes(tests: Mapping[str, Any]) -> Iterator[str]:
    yield "<h2>The sentences that changed most</h2><p>By chrF, against the first system, with the first seed.</p>"
    groups = [
        (test, system, found) for test, each in tests.items() for system, found in each["changes"].items()
    ]
    for position, (test, system, changes) in enumerate(groups):
        yield f"<details{' open' * (position == 0)}><summary>{escape(system)} on {escape(test)}</summary>"
        for change in changes:
            old, new = change["baseline"], change["output"]
            rows = {
                f"line {change['line']:,}": _annotated(change["source"]),
                "reference": escape(change["reference"]),
                "first system": _marked(old, new),
                f"chrF {change['change']:+.1f}": _marked(new, old),
            }
            entries = "".join(f'<dt>{label}</dt><dd dir="auto">{text}</dd>' for label, text in rows.items())
            yield f'<dl class="{"gain" if change["change"] > 0 else "loss"}">{entries}</dl>'
        yield "</details>" if changes else "<p>None.</p></details>"


def _annotated(notation: str) -> str:
    """Factors without a value are left out."""
    parts = MARKUP.split(re.sub(r"\|-(?=[| ]|$)", "", notation))
    return "".join(
        f"<code>{escape(part)}</code>" if index % 2 else escape(part) for index, part in enumerate(parts)
    )


def _marked(text: str, other: str) -> str:
    """`text`, with the words that `other` lacks marked."""
    words = text.split(" ")
    steps = SequenceMatcher(None, words, other.split(" "), autojunk=False).get_opcodes()
    stretches = (
        (kind, escape(" ".join(words[first:last]))) for kind, first, last, *_ in steps if last > first
    )
    return " ".join(part if kind == "equal" else f"<mark>{part}</mark>" for kind, part in stretches)
