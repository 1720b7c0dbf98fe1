"""From text and its layers to the ids that the encoder receives. Markup never travels as text."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from docctx.annotator import Rendering
from docctx.core.arrays import Ids, Sequences, join, ranges
from docctx.core.passage import Layer
from docctx.encoding.vocabulary import (
    NO_VALUE,
    RARE_VALUE,
    RESERVED_VALUES,
    ContextLayout,
    Vocabulary,
    tag_rows,
)

CONTEXT_BUDGET = 256
"""Context is added, nearest sentence first, only while the source stays within this many tokens."""
TARGET_CONTEXT_BUDGET = 64
"""Target context must be decoded, so a second sentence is added only while the context stays within this."""


class Sources(NamedTuple):
    tokens: Sequences
    sentence_lengths: Ids
    """How many tokens at the end of each line are its sentence. Those before it are tags and context."""


def render(
    lines: Sequence[str],
    document_starts: Sequence[int],
    layers: Mapping[str, Layer],
    renderings: Mapping[str, Rendering],
    vocabulary: Vocabulary,
) -> Sources:
    """Each line becomes: its sentence tags, each context sentence and `<sep>`, then the sentence."""
    if not layers and not vocabulary.factor_values:
        body = vocabulary.source.encode(lines)
        return Sources(body, body.lengths)
    body, _ = render_sentences(lines, layers, renderings, vocabulary)
    tags = [
        Sequences.from_lengths(
            tag_rows(_value_ids(name, layers, vocabulary), body.rows.shape[1]), layers[name].counts
        )
        for name in _rendered_as(Rendering.TAG, renderings)
    ]
    context = context_sentences(body, document_starts, vocabulary) if "context" not in layers else []
    return Sources(join([*tags, *context, body]), body.lengths)


def render_sentences(
    lines: Sequence[str],
    layers: Mapping[str, Layer],
    renderings: Mapping[str, Rendering],
    vocabulary: Vocabulary,
) -> tuple[Sequences, Ids]:
    """The sentences without tags and context, and the offset of each token in the lines joined by spaces."""
    streams = 1 + len(vocabulary.factor_values)
    widths = np.array([len(line) + 1 for line in lines], np.int64)
    line_starts = np.cumsum(widths) - widths

    def place(layer: Layer) -> tuple[Ids, Ids]:
        shift = np.repeat(line_starts, layer.counts)
        return layer.starts + shift, layer.ends + shift

    if replacing := _rendered_as(Rendering.REPLACE, renderings):
        layer = layers[replacing[0]]
        body = Sequences.from_lengths(
            tag_rows(_value_ids(replacing[0], layers, vocabulary), streams), layer.counts
        )
        anchors = place(layer)[0]
    else:
        subwords, in_line = vocabulary.source.encode_with_offsets(lines)
        body = Sequences(tag_rows(subwords.rows[:, 0], streams), subwords.offsets)
        anchors = in_line + np.repeat(line_starts, subwords.lengths)

    for stream, name in enumerate(_rendered_as(Rendering.FACTOR, renderings), 1):
        first, last = (np.searchsorted(anchors, edge) for edge in place(layers[name]))
        body.rows[ranges(first, last - first), stream] = np.repeat(
            _value_ids(name, layers, vocabulary), last - first
        )
    if bracketed := [layers[name] for name in _rendered_as(Rendering.BRACKETS, renderings)]:
        starts = [place(layer)[0] for layer in bracketed]
        body, anchors = _with_brackets(body, anchors, bracketed, starts, vocabulary)
    for name in layers.keys() & vocabulary.labels:
        values = np.full(len(body), NO_VALUE)
        values[np.repeat(np.arange(len(body)), layers[name].counts)] = _value_ids(name, layers, vocabulary)
        values[values == RARE_VALUE] = NO_VALUE
        body.rows[:, vocabulary.stream(name)] = np.repeat(values, body.lengths)
    return body, anchors


def distances(rows: Ids) -> Ids:
    """For each row of a model that reads context, how many sentences back it is: 0 for the sentence and its tags."""
    return np.maximum(rows[:, -1].astype(np.int32) - len(RESERVED_VALUES) + 1, 0)


def _rendered_as(rendering: Rendering, renderings: Mapping[str, Rendering]) -> list[str]:
    return [name for name in renderings if renderings[name] is rendering]


def _value_ids(name: str, layers: Mapping[str, Layer], vocabulary: Vocabulary) -> Ids:
    return vocabulary.ids(name, layers[name].values)[layers[name].codes]


def _with_brackets(
    body: Sequences, anchors: Ids, layers: Sequence[Layer], starts: Sequence[Ids], vocabulary: Vocabulary
) -> tuple[Sequences, Ids]:
    """`<b_crf> value <e_crf>` goes before the token in which a span begins."""
    lines = np.concatenate([np.repeat(np.arange(len(body)), layer.counts) for layer in layers])
    # A tokenizer that normalises may leave a line without tokens, or its first characters.
    kept = np.flatnonzero(body.lengths[lines])
    texts = [value for layer in layers for value in layer.span_values()]
    values = vocabulary.source.encode([texts[span] for span in kept.tolist()])
    opening, closing = (
        Sequences.from_lengths(np.full((len(values), 1), vocabulary.tag(tag)), np.ones(len(values), np.int64))
        for tag in ("<b_crf>", "<e_crf>")
    )
    brackets = join([opening, values, closing])
    holding = np.maximum(
        np.searchsorted(anchors, np.concatenate(starts)[kept], "right") - 1, body.offsets[lines[kept]]
    )
    before = np.repeat(np.searchsorted(anchors, anchors[holding]), brackets.lengths)
    rows = np.insert(body.rows, before, tag_rows(brackets.rows[:, 0], body.rows.shape[1]), axis=0)
    offsets = body.offsets + np.searchsorted(np.sort(before), body.offsets)
    return Sequences(rows, offsets), np.insert(anchors, before, anchors[before])


def context_sentences(
    body: Sequences, document_starts: Sequence[int], vocabulary: Vocabulary
) -> list[Sequences]:
    """The previous sentences, farthest first. The last stream tells how far back each one is."""
    values = vocabulary.factor_values.get("context", ())
    if not values:
        return []
    wanted = body.lengths > 0
    separators = tag_rows(np.full(wanted.sum(), vocabulary.tag("<sep>")), body.rows.shape[1])
    closed = join([body, Sequences.from_lengths(separators, wanted.astype(np.int64))])
    if "formality" in vocabulary.labels:  # Training knows it only for the sentence itself.
        closed.rows[:, vocabulary.stream("formality")] = NO_VALUE
    line = np.arange(len(body))
    document_start = np.asarray(document_starts)[np.searchsorted(document_starts, line, "right") - 1]
    total, context = body.lengths, []
    for distance, factor_id in enumerate(vocabulary.ids("context", values), 1):
        earlier = np.maximum(line - distance, 0)
        total = total + closed.lengths[earlier]
        wanted &= (line - distance >= document_start) & (total <= CONTEXT_BUDGET)
        if distance > 1 and vocabulary.context_layout is ContextLayout.BOTH_SIDES:
            wanted &= total - body.lengths <= TARGET_CONTEXT_BUDGET
        if not wanted.any():
            break
        context.append(closed.take(earlier, wanted))
        context[-1].rows[:, -1] = factor_id
    return context[::-1]
