"""How consistent a translation is, and what has changed since a baseline."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from docctx.alignment import WordAligner
from docctx_runtime.consistency.reading import Reader, Reading, Text, analyse
from docctx_runtime.consistency.senses import Senses
from docctx_runtime.consistency.terms import occurrences_by_word, repeated_senses
from docctx_runtime.evaluation.uncertainty import Estimate, Statistics, percentage

Readings = Sequence[Reading]
CLASS = -1


def self_taught_reader(
    source: str, target: str, sources: Sequence[Text], versions: Iterable[Sequence[str]]
) -> Reader:
    """For want of a model's aligner, one that is learnt from the text to be measured."""
    pairs = (
        (ours.lemmas, theirs.lemmas)
        for lines in versions
        for ours, theirs in zip(sources, analyse(target, lines), strict=True)
    )
    return Reader(source, target, WordAligner.learn(pairs))


def documents(starts: Sequence[int], *versions: Readings) -> Iterator[list[Readings]]:
    for first, last in pairwise([*starts, len(versions[0])]):
        yield [version[first:last] for version in versions]


def translations(versions: Sequence[Readings]) -> Iterator[list[tuple[str | None, ...]]]:
    """For each word that a document's first version translates twice, and each of its occurrences, the translation
    in every version and then the word class of the first."""
    for places in occurrences_by_word(versions[0]).values():
        if len(places) > 1:
            yield [
                (
                    *(version[line].translation(place) for version in versions),
                    versions[0][line].target.word_class(versions[0][line].links[place]),
                )
                for line, place in places
            ]


def pairs_alike(occurrences: Iterable[tuple[str | None, ...]], *columns: int) -> int:
    """The pairs of occurrences that agree in each of some versions."""
    counts = Counter(tuple(each[column] for column in columns) for each in occurrences)
    return sum(count * (count - 1) // 2 for key, count in counts.items() if None not in key)


def ltcr(starts: Sequence[int], readings: Readings) -> Statistics:
    """By document, the pairs of occurrences of a source word that are translated alike, and all pairs."""
    rows = []
    for document in documents(starts, readings):
        words = list(translations(document))
        rows.append([sum(pairs_alike(word, 0) for word in words), sum(map(pairs_alike, words))])
    return np.array(rows, np.float64)


def repairs(starts: Sequence[int], baseline: Readings, reference: Readings, output: Readings) -> Statistics:
    """[documents, 6], of the pairs that the reference translates alike.

    Those that the output has made alike, and all that differ in the baseline; those that it has parted, and all
    that are alike in the baseline; and the first two again, without pairs such as "énergie" and "énergétique",
    to which the baseline gives two word classes.
    """
    rows = np.zeros((len(starts), 6))
    for row, document in zip(rows, documents(starts, baseline, reference, output), strict=True):
        for word in translations(document):
            for columns, also in ((slice(0, 4), ()), (slice(4, 6), (CLASS,))):
                wanted, before, after, both = (
                    pairs_alike(word, 1, *also, *more) for more in ((), (0,), (2,), (0, 2))
                )
                row[columns] += (after - both, wanted - before, before - both, before)[: len(row[columns])]
    return rows


def changed_words(baseline: Readings, reference: Readings, output: Readings) -> list[int]:
    """The content words whose translation has changed; those that the reference's line had before, and has now."""
    changed = [
        (old.translation(place) in wanted.target.lemmas, new.translation(place) in wanted.target.lemmas)
        for old, wanted, new in zip(baseline, reference, output, strict=True)
        for place in old.links.keys() | new.links.keys()
        if old.translation(place) != new.translation(place)
    ]
    return [len(changed), sum(before for before, _ in changed), sum(after for _, after in changed)]


def inconsistent_terms(
    starts: Sequence[int],
    readings: Readings,
    names: Sequence[str],
    numbers: Sequence[int],
    senses: Senses,
) -> list[dict[str, Any]]:
    """With the lines of each translation."""
    found = []
    for name, first, (document,) in zip(names, starts, documents(starts, readings), strict=True):
        for (lemma, word_class), uses, *_ in repeated_senses(document, {}, senses):
            lines: dict[str, list[int]] = {}
            for (line, _), translation in uses.items():
                lines.setdefault(translation, []).append(numbers[first + line])
            if len(lines) > 1:
                found.append({"document": name, "term": lemma, "class": word_class, "translations": lines})
    return found


def consistency_figures(
    starts: Sequence[int],
    output: Readings,
    reference: Readings | None = None,
    baseline: Readings | None = None,
) -> dict[str, Any]:
    """Percentages, with 95% intervals from resampling the documents."""
    figures: dict[str, Any] = {"lines": len(output), "documents": len(starts)}
    for name, readings in (("system", output), ("baseline", baseline), ("reference", reference)):
        if readings is not None:
            figures[name] = _share("ltcr", ltcr(starts, readings))
    if baseline is not None and reference is not None:
        counts = repairs(starts, baseline, reference, output)
        figures["pairs_alike_in_reference"] = {
            "repaired": _share("share", counts[:, :2]),
            "repaired_in_one_class": _share("share", counts[:, 4:]),
            "broken": _share("share", counts[:, 2:4]),
        }
        changed, before, after = changed_words(baseline, reference, output)
        figures["changed_lines"] = sum(
            old.target.text != new.target.text for old, new in zip(baseline, output, strict=True)
        )
        figures["changed_words"] = changed
        for name, count in (("before", before), ("after", after)):
            figures[f"in_reference_{name}"] = 100 * count / changed if changed else None
    return figures


def _share(name: str, counts: Statistics) -> dict[str, Any]:
    part, whole = map(int, counts.sum(0))
    found = Estimate.of([counts], percentage).figures() if whole else {}
    return {name: found.get("score"), "interval": found.get("interval"), "pairs": part, "of": whole}
