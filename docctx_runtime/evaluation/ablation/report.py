"""The tables of an ablation's report, and report.md."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from docctx_runtime.evaluation.metrics import METRICS

SIGNIFICANT = 0.05
FEW = 50
"""A percentage of fewer words than this can be off by 14 points or more."""

MARKUP = re.compile(r"[|<\[\\`*&~#$]|(?<![^\W_])_|_(?![^\W_])")
"""An underscore inside a word means nothing."""


class Table(NamedTuple):
    title: str
    note: str
    rows: list[list[str]]
    """The first is the heading."""
    plotted: Mapping[str, Mapping[str, Mapping[str, Any]]]
    """By metric and system, the figures to draw."""


def legend(figures: Mapping[str, Any]) -> str:
    seeds = ", ".join(map(str, figures["seeds"]))
    scores = (
        "with half the width of its 95% bootstrap interval on the test set. "
        "In brackets is the change from the first system."
    )
    if len(figures["seeds"]) == 1:
        return (
            f"Seed: {seeds}. Each score comes {scores} No change has a star, because one seed cannot show "
            "whether another would agree. Train with two or more."
        )
    return (
        f"Seeds: {seeds}. A score is the mean over seeds, {scores} A star marks a change that is larger than the "
        "test set and the spread of the seeds together can explain (p < 0.05)."
    )


def tables(figures: Mapping[str, Any]) -> Iterator[Table]:
    has_seeds = len(figures["seeds"]) > 1
    if figures["contrastive"]:
        yield _contrastive_table(figures["contrastive"], has_seeds)
    for name, test in figures["tests"].items():
        if test["scores"]:
            yield _test_table(name, test, has_seeds)
    if figures["reliance"]:
        rows = [
            [system, annotation, *_reliance(each)]
            for system, annotations in figures["reliance"].items()
            for annotation, each in annotations.items()
        ]
        note = (
            f"The change in the log-probability of a reference of {next(iter(figures['tests']))} when an annotation "
            "is shuffled, with the first seed. An annotation counts as used only if the whole interval is below 0."
        )
        yield Table(
            "Is the annotation used?",
            note,
            [["", "Shuffled", "Lines", "Nats a line", "95% interval", "Used"], *rows],
            {},
        )


def _contrastive_table(contrastive: Mapping[str, Any], has_seeds: bool) -> Table:
    systems = contrastive["systems"]
    columns = {"Accuracy": systems}
    note = f"{contrastive['items']:,} items ({contrastive['half']}); chance is {contrastive['chance']:.1f}%."
    if "generated" in contrastive:
        columns |= {
            "Generated": contrastive["generated"],
            "Generated, strict": contrastive["generated_strict"],
        }
        note += (
            " Accuracy is how often the reference scores best. Generated is how often the model's own translation has "
            "the reference's word; to be strictly right, it must also lack the wrong one."
        )
    heading, *rows = _score_rows(columns, has_seeds)
    heading += systems[rows[0][0]]["groups"]
    for row in rows:
        row += (f"{score:.1f}" for score in systems[row[0]]["groups"].values())
    return Table(contrastive["name"], note, [heading, *rows], columns)


def _test_table(name: str, test: Mapping[str, Any], has_seeds: bool) -> Table:
    note = f"{test['lines']:,} lines" + ", in a language that was not in training" * test["unseen"] + "."
    for metric, count in test["counts"].items():
        note += f" The column {METRICS[metric].title} rests on {count:,} word{'s' * (count != 1)} of the references"
        note += ", too few to compare systems by." if count < FEW else "."
    kinds = [(METRICS[metric], systems) for metric, systems in test["scores"].items()]
    rows = _score_rows({kind.title: systems for kind, systems in kinds}, has_seeds)
    plotted = {kind.title + " (lower is better)" * kind.lower_is_better: systems for kind, systems in kinds}
    return Table(name, note, rows, plotted)


def _score_rows(columns: Mapping[str, Mapping[str, Any]], has_seeds: bool) -> list[list[str]]:
    """A heading, then a row for each system. With several seeds, the first score is also given for each."""
    first = next(iter(columns.values()))
    rows = [
        ["", *columns],
        *([name, *(_score(each[name], has_seeds) for each in columns.values())] for name in first),
    ]
    if has_seeds:
        for row, cell in zip(rows, ["by seed", *map(_seeds, first.values())], strict=True):
            row.insert(2, cell)
    return rows


def signatures(figures: Mapping[str, Any]) -> list[str]:
    every = (
        f"{METRICS[name].title} {text}"
        for test in figures["tests"].values()
        for name, text in test["signatures"].items()
    )
    return sorted(set(every))


def _reliance(figures: Mapping[str, Any]) -> list[str]:
    lines = f"{figures['lines']:,}"
    change = f"{figures['change']:+.3f}" if "change" in figures else ""
    if not (interval := figures.get("interval")):
        return [lines, change, "", "too few lines to tell"]
    low, high = (round(end, 3) for end in interval)  # The verdict must agree with the figures beside it.
    return [lines, change, f"{low:+.3f} to {high:+.3f}", "yes" if high < 0 else "no sign of it"]


def _score(figures: Mapping[str, Any], has_seeds: bool) -> str:
    shown = f"{figures['score']:.1f}"
    if interval := figures["interval"]:
        shown += f" ±{(interval[1] - interval[0]) / 2:.1f}"
    if "change" in figures:
        shown += f" ({figures['change']:+.1f}{'*' * (has_seeds and (figures['p'] or 1) < SIGNIFICANT)})"
    return shown


def _seeds(figures: Mapping[str, Any]) -> str:
    return ", ".join(f"{score:.1f}" for score in figures.get("seeds", [figures["score"]]))


def as_markdown(figures: Mapping[str, Any]) -> str:
    blocks = ["# Ablation", legend(figures)]
    for table in tables(figures):
        heading, *rows = ("| " + " | ".join(map(_escaped, row)) + " |" for row in table.rows)
        blocks += [f"## {_escaped(table.title)}", _escaped(table.note)]
        blocks.append("\n".join([heading, "|---" * len(table.rows[0]) + "|", *rows]))
    return "\n\n".join([*blocks, "## Signatures", "\n".join(f"    {line}" for line in signatures(figures))])


def _escaped(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
