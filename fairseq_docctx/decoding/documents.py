"""fairseq-generate with a model that reads its own translations: a batch is whole documents."""

import logging
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from docctx.document import Sentence
from docctx.encoding.preprocessor import Preprocessor
from docctx_runtime.stages.segment import Segment
from docctx_runtime.stages.sequence import Stages
from fairseq_docctx.data.collation import Sample, source_lines
from fairseq_docctx.decoding.beam import Hypothesis
from fairseq_docctx.decoding.generator import WholeLineGenerator

logger = logging.getLogger(__name__)


@cache
def can_revise(generator: WholeLineGenerator) -> bool:
    if not generator.reads_context:
        logger.warning(
            "only plain beam search can read earlier translations, so each sentence is translated alone"
        )
    return generator.reads_context


def revised(
    first: Sequence[list[Hypothesis]],
    sample: Sample,
    generator: WholeLineGenerator,
    preprocessor: Preprocessor,
    stages: Stages,
) -> list[list[Any]]:
    """The hypotheses of each line, where context has changed them. A line that had to be cut keeps its own."""
    vocabulary, segments, lengths = preprocessor.vocabulary, [], sample["sentence_lengths"].tolist()
    for line, (rows, found) in enumerate(zip(source_lines(sample["net_input"]), first, strict=True)):
        ids = rows[len(rows) - lengths[line] :, 0]
        is_head = np.cumsum(ids == vocabulary.tag("<b_crf>")) > np.cumsum(ids == vocabulary.tag("<e_crf>"))
        # Where synsets replace the words there is no text, and an empty one would end the document.
        text = vocabulary.source.decode(ids[~is_head & (ids < len(vocabulary.source))].tolist()) or " " * len(
            ids
        )
        hypotheses = [generator.as_text(each, generator.output_limit(len(rows))) for each in found]
        segment = Segment(line, Sentence(text), rows=rows, own_rows=lengths[line], hypotheses=hypotheses)
        segment.opens_document = sample["opens_document"][line]
        segment.is_copied = not 0 < lengths[line] <= (generator.lengths.source or lengths[line])
        segments.append(segment)
    forced = vocabulary.target_prefix(*sample["direction"].split("-"))
    decode = partial(generator.decode, device=sample["net_input"]["src_tokens"].device, forced=forced)
    if reviser := stages.new_context_reviser():
        reviser(segments, decode)
    return [[each.search_result for each in segment.hypotheses] for segment in segments]
