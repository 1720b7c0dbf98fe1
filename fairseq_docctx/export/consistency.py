"""Learning from a data-bin's training text what consistent translation needs."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from sys import intern

import numpy as np
from gensim.models import Word2Vec
from scipy import sparse

from docctx.alignment import Floats, WordAligner
from docctx.annotator import Rendering
from docctx.encoding.databin import DataBin
from docctx.errors import OptionError
from docctx_runtime.consistency.inflections import Inflections, lead_of, plain_spelling
from docctx_runtime.consistency.reading import Reader, Reading, Text, analyse, require_lemmas
from docctx_runtime.consistency.sources import SourceText
from docctx_runtime.consistency.spaces import tokens_of, unit
from docctx_runtime.consistency.store import write_resources

logger = logging.getLogger(__name__)
logging.getLogger("gensim").setLevel(logging.ERROR)

BLOCK = 200
"""Lines that are sampled together."""
DIMENSIONS, WINDOW, LEAST_COUNT = 100, 5, 3
EPOCHS, MOST_EPOCHS, LEAST_TRAINED_TOKENS = 5, 50, 500_000
MOST_LEADS, MOST_SWAPS = 128, 8


def learn_consistency(databin: DataBin, model: Path, lines: int) -> None:
    """For each direction that has training text and lemmas, from at most `lines` of its pairs."""
    if databin.encoder.pipeline.rendered_as(Rendering.REPLACE):
        raise OptionError(
            f"{databin.folder} has synsets in place of the source words; leave out --consistency"
        )
    learnt, reason = (
        False,
        f"{databin.folder} has no training data, from which --consistency is learnt; use one that has",
    )
    for pair in databin.pairs("train"):
        try:
            require_lemmas(*pair.split("-"))
        except OptionError as error:
            logger.warning("%s goes without consistency", pair)
            reason = str(error)
            continue
        _learn_direction(databin, model, pair, lines)
        learnt = True
    if not learnt:
        raise OptionError(reason)


def _learn_direction(databin: DataBin, model: Path, pair: str, lines: int) -> None:
    source, target = pair.split("-")
    logger.info("%s: aligning words", pair)
    blocks = _sample(databin, source, target, lines)
    aligner = WordAligner.learn(
        (ours.lemmas, theirs.lemmas) for block in blocks for ours, theirs in zip(*block, strict=True)
    )
    reader, counter = Reader(source, target, aligner), _InflectionCounter()
    texts: dict[str, list[list[str]]] = {"mono": [], "bi": []}
    for block in _sample(databin, source, target, lines):
        for reading in reader.link(*block):
            counter.add(reading)
            for name, sentences in texts.items():
                sentences.append(list(map(intern, tokens_of(reading, name == "bi").values())))
    logger.info("%s: training word embeddings on %s pairs", pair, format(len(texts["mono"]), ","))
    spaces = {name: _cbow(sentences) for name, sentences in texts.items()}
    write_resources(model, pair, len(texts["mono"]), aligner, spaces, counter.inflections())


def _sample(
    databin: DataBin, source: str, target: str, lines: int
) -> Iterator[tuple[list[Text], list[Text]]]:
    """Blocks from all over the corpora, in a seeded order, since the aligner reads only the first."""
    source_text, decode = SourceText(databin.encoder), databin.encoder.vocabulary.pieces.decode
    blocks = []
    for stored in databin.find("train", source, target):
        sides, kept = (
            (databin.source(stored, source), databin.target(stored, target)),
            databin.kept_lines(stored, source, target),
        )
        blocks += [(*sides, kept[first : first + BLOCK]) for first in range(0, len(kept), BLOCK)]
    for index in np.random.default_rng(1).permutation(len(blocks)):
        sources, targets, numbers = blocks[index]
        assert targets is not None
        taken = numbers[:lines].tolist()
        yield (
            analyse(source, [source_text(sources[line]) for line in taken]),
            analyse(target, [decode(targets[line][:, 0].tolist()) for line in taken]),
        )
        if (lines := lines - len(taken)) == 0:
            return


def _cbow(sentences: Sequence[Sequence[str]]) -> tuple[list[str], Floats]:
    # With more workers than one, the vectors would differ from run to run.
    model = Word2Vec(
        vector_size=DIMENSIONS, window=WINDOW, min_count=LEAST_COUNT, sg=0, workers=1, seed=1, alpha=0.05
    )
    model.build_vocab(sentences)
    if not len(model.wv):
        return [], np.zeros((0, DIMENSIONS), np.float32)
    epochs = min(MOST_EPOCHS, max(EPOCHS, LEAST_TRAINED_TOKENS // model.corpus_total_words))
    model.train(sentences, total_examples=len(sentences), epochs=epochs)
    # Rare words all point one way, which says nothing about their meaning.
    vectors = unit(model.wv.vectors)
    return model.wv.index_to_key, unit(vectors - vectors.mean(0))


class _InflectionCounter:
    def __init__(self) -> None:
        self._seen: Counter[tuple[str, str, str, str]] = Counter()
        """By form, lemma, word class and the last word of the lead."""
        self._settings: Counter[tuple[str, str]] = Counter()
        """By lead and setting: the target word before the lead, and the word before the source word."""

    def add(self, reading: Reading) -> None:
        source, target, links = reading
        sources = {other: place for place, other in links.items()}
        for place in target.content:
            span, word = lead_of(target, place), target.words[place]
            lead = plain_spelling(target, span)
            if place or word.upos == "PROPN":  # The first word's capital is not its own.
                self._seen[
                    word.text, target.lemmas[place], target.word_class(place), lead.rpartition(" ")[2]
                ] += 1
            if lead and place in sources:
                ours = target.lemmas[span.start - 1] if span.start else ""
                theirs = source.lemmas[sources[place] - 1] if sources[place] else ""
                self._settings[lead, f"{ours} {theirs}"] += 1

    def inflections(self) -> Inflections:
        lead_counts: Counter[str] = Counter()
        spellings: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
        for (form, lemma, word_class, lead), count in self._seen.items():
            lead_counts[lead] += count
            spellings[form.lower(), lemma, word_class][form] += count
        leads = list(dict.fromkeys(["", *(lead for lead, _ in lead_counts.most_common(MOST_LEADS))]))
        columns = {lead: column for column, lead in enumerate(leads)}
        entries = sorted(spellings, key=lambda entry: -spellings[entry].total())
        rows = {entry: row for row, entry in enumerate(entries)}
        counts = np.zeros((len(rows), len(leads)), np.uint32)
        for (form, lemma, word_class, lead), count in self._seen.items():
            counts[rows[form.lower(), lemma, word_class], columns.get(lead, 0)] += count
        return Inflections(
            [spellings[entry].most_common(1)[0][0] for entry in entries],
            [lemma for _, lemma, _ in entries],
            [word_class for _, _, word_class in entries],
            leads,
            counts.astype(np.min_scalar_type(counts.max(initial=0))),
            _round_trip(sparse.csr_array(counts.T.astype(np.float32))).toarray(),
            self._swaps(),
        )

    def _swaps(self) -> dict[str, dict[str, float]]:
        frequent = {key: count for key, count in self._settings.items() if count > 1}
        if not frequent:
            return {}
        (leads, rows), (_, columns) = (
            np.unique(side, return_inverse=True) for side in zip(*frequent, strict=True)
        )
        table = _round_trip(sparse.csr_array((np.array(list(frequent.values()), float), (rows, columns))))
        swaps = {}
        for row, lead in enumerate(leads.tolist()):
            others = table[[row]].toarray()[0]
            others[row] = 0
            best = [column for column in np.argsort(-others, kind="stable")[:MOST_SWAPS] if others[column]]
            swaps[lead] = {str(leads[column]): round(others[column] / others.sum(), 4) for column in best}
        return swaps


def _round_trip(counts: sparse.csr_array) -> sparse.csr_array:
    """P(row' | row), by way of the columns that the two share."""

    def shares(matrix: sparse.csr_array) -> sparse.csr_array:
        return sparse.csr_array(matrix.multiply(1 / np.maximum(matrix.sum(1), 1)[:, None]))

    return shares(counts) @ shares(counts.T)
