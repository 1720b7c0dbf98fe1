"""The tables of a report, whatever it is written in."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from docctx_runtime.evaluation.tables import cell

TITLES = {
    "bleu": "BLEU",
    "chrf": "chrF",
    "ter": "TER",
    "meteor": "METEOR",
    "document_bleu": "d-BLEU",
    "pronouns": "Pronouns",
}
SIGNIFICANT = 0.05


class Table(NamedTuple):
    title: str
    note: str
    rows: list[list[str]]
    """The first is the heading."""
    plotted: Mapping[str, Mapping[str, Any]]
    """By system, the figures of its main column."""


def legend(figures: Mapping[str, Any]) -> str:
    return (
        f"Seeds: {', '.join(map(str, figures['seeds']))}. A score is the mean over seeds, with half the width of "
        "its 95% bootstrap interval. In brackets is the change from the first system; * marks p < 0.05 in a paired "
        "bootstrap. Both resample the test set only, so also compare a change with the spread of the seeds."
    )


def tables(figures: Mapping[str, Any]) -> Iterator[Table]:
    if contrastive := figures["contrastive"]:
        systems = contrastive["systems"]
        groups = list(next(iter(systems.values()))["groups"])
        rows = [
            [name, _score(each), _seeds(each), *(f"{each['groups'][group]:.1f}" for group in groups)]
            for name, each in systems.items()
        ]
        note = (
            f"{contrastive['items']:,} items ({contrastive['half']}); chance is {contrastive['chance']:.1f}%."
        )
        yield Table(contrastive["name"], note, [["", "Accuracy", "by seed", *groups], *rows], systems)
    for name, test in figures["tests"].items():
        if not test["scores"]:
            continue
        main, *others = test["scores"].values()
        titles = [TITLES[metric] for metric in test["scores"]]
        rows = [
            [system, _score(each), _seeds(each), *(_score(other[system]) for other in others)]
            for system, each in main.items()
        ]
        note = f"{test['lines']:,} lines" + ", in a language that was not in training" * test["unseen"] + "."
        yield Table(name, note, [["", titles[0], "by seed", *titles[1:]], *rows], main)
    if figures["reliance"]:
        rows = [
            [system, annotation, *(cell(each.get(key), key) for key in ("lines", "change", "interval"))]
            for system, annotations in figures["reliance"].items()
            for annotation, each in annotations.items()
        ]
        note = (
            f"The change in the log-probability of a reference of {next(iter(figures['tests']))} when an annotation "
            "is shuffled, with the first seed. Below 0, the model uses it."
        )
        yield Table(
            "Is the annotation used?",
            note,
            [["", "Shuffled", "Lines", "Nats a line", "95% interval"], *rows],
            {},
        )


def signatures(figures: Mapping[str, Any]) -> list[str]:
    every = (
        f"{TITLES[name]} {text}"
        for test in figures["tests"].values()
        for name, text in test["signatures"].items()
    )
    return sorted(set(every))


def _score(figures: Mapping[str, Any]) -> str:
    shown = f"{figures['score']:.1f}"
    if interval := figures["interval"]:
        shown += f" ±{(interval[1] - interval[0]) / 2:.1f}"
    if "change" in figures:
        shown += f" ({figures['change']:+.1f}{'*' * ((figures['p'] or 1) < SIGNIFICANT)})"
    return shown


def _seeds(figures: Mapping[str, Any]) -> str:
    return ", ".join(f"{score:.1f}" for score in figures.get("seeds", [figures["score"]]))
