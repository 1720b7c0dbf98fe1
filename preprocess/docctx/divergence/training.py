"""The steps of docctx-filter train."""

import logging
from collections import defaultdict
from pathlib import Path

from docctx.divergence import store
from docctx.divergence.bitext import Bitext, Location
from docctx.divergence.options import SAMPLES, TrainingOptions
from docctx.divergence.screening import Screen
from docctx.divergence.supervision import Supervision
from docctx.divergence.verdict import Scorer
from docctx.storage import output_folder

logger = logging.getLogger(__name__)


def train(bitext: Bitext, destdir: Location, options: TrainingOptions | None = None) -> dict[str, float]:
    """Returns the percentage of held-out pairs that the scorer judges rightly, by their kind."""
    options = options or TrainingOptions()
    with output_folder(Path(destdir), store.DESCRIPTION) as folder:
        screen = Screen.open(bitext.languages, options.any_language)
        size = options.sample or SAMPLES[options.scorer]
        supervision = Supervision.sample(bitext.pairs(), screen, size, options.seed)
        logger.info("learning from %s pairs", f"{len(supervision.pairs):,}")
        scorer = _learn(supervision, options)
        store.save(scorer, store.Description(options.scorer, bitext.languages), folder)
        return _accuracies(scorer, supervision)


def _learn(supervision: Supervision, options: TrainingOptions) -> Scorer:
    if options.scorer == "fast":
        from docctx.divergence.fast.learning import learn_fast_scorer

        return learn_fast_scorer(supervision)
    if options.scorer == "paper":
        from docctx.divergence.paper.network import SIZES
        from docctx.divergence.paper.scorer import PaperScorer

        return PaperScorer.learn(
            supervision, SIZES[options.size or "small"], options.epochs or 3, options.device
        )
    from docctx.divergence.pretrained.scorer import PretrainedScorer

    return PretrainedScorer.learn(supervision, options.encoder, options.device)


def _accuracies(scorer: Scorer, supervision: Supervision) -> dict[str, float]:
    examples = sorted(
        supervision.examples(supervision.held_out), key=lambda found: (-found.label, found.kind)
    )
    right = defaultdict(list)
    for example, verdict in zip(examples, scorer.judge([found.pair for found in examples]), strict=True):
        right[example.kind].append((verdict.score >= 0.5) == example.label)
    return {kind: 100 * sum(found) / len(found) for kind, found in right.items()}
