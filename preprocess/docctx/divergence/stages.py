"""A stored scorer as it is sent to a worker, which loads it once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from threading import Lock

from docctx.divergence.options import ScoringOptions
from docctx.divergence.pretrained.download import checksums
from docctx.divergence.pretrained.source import Source
from docctx.divergence.store import Description, damaged
from docctx.divergence.verdict import Scorer, Verdict
from docctx.divergence.words import TextPair
from docctx.errors import DocctxError, InputError, OptionError
from docctx.passage import digest

LIBRARIES = {"fast": ("regex",), "paper": ("regex", "torch"), "pretrained": ("regex", "torch", "tokenizers")}
"""Those whose version can change a score."""
_ONE_AT_A_TIME = Lock()


@dataclass(frozen=True)
class Stage:
    folder: Path
    description: Description
    fingerprint: str
    mirrored: bool
    encoder: str | None
    device: str

    @classmethod
    def open(cls, folder: Path, languages: tuple[str, str], options: ScoringOptions) -> "Stage":
        description = Description.read(folder)
        mirrored = description.is_mirrored_for(languages, folder)
        if options.words and description.scorer == "paper":
            raise OptionError("the paper's model judges whole pairs only; use another scorer with --words")
        encoder = options.encoder
        if encoder and Path(encoder).is_dir():  # A Dask worker has another working directory.
            encoder = str(Path(encoder).resolve())
        # This also fetches an encoder, once, before workers would do so side by side.
        fingerprint = _fingerprint(folder, description, encoder)
        return cls(folder.resolve(), description, fingerprint, mirrored, encoder, options.device)

    def judge(self, pairs: Sequence[TextPair], words: bool) -> list[Verdict]:
        if not pairs:
            return []
        with _ONE_AT_A_TIME:  # A Dask worker has several threads, which would each load the scorer.
            scorer = _checked_scorer(self)
        verdicts = scorer.judge([pair[::-1] for pair in pairs] if self.mirrored else pairs, words)
        if not all(0 <= verdict.score <= 1 for verdict in verdicts):
            raise damaged(self.folder)
        return [verdict.mirrored() for verdict in verdicts] if self.mirrored else verdicts


def _fingerprint(folder: Path, description: Description, encoder: str | None) -> str:
    """Of all that the scores depend on."""
    parts = [description.fingerprint(folder), *map(version, LIBRARIES[description.scorer])]
    if description.scorer == "pretrained":
        parts.append(repr(checksums(Source.load(folder).locate(encoder))))
    return digest(*parts)


@lru_cache(maxsize=2)
def _checked_scorer(stage: Stage) -> Scorer:
    try:
        scorer = _load(stage)
        scorer.judge([("One, two.", "1, 2.")])
    except (DocctxError, OSError, MemoryError, ImportError):
        raise
    except Exception:  # Arrays of the wrong names, kinds or shapes fail in many ways.
        raise damaged(stage.folder) from None
    # Otherwise the cache would hold one scorer's verdicts under the name of another.
    if _fingerprint(stage.folder, stage.description, stage.encoder) != stage.fingerprint:
        raise InputError(
            f"{stage.folder} has changed since the run began, or a worker has other libraries; run again"
        )
    return scorer


def _load(stage: Stage) -> Scorer:
    if stage.description.scorer == "fast":
        from docctx.divergence.fast.scorer import FastScorer

        return FastScorer.load(stage.folder, stage.description.languages)
    if stage.description.scorer == "paper":
        from docctx.divergence.paper.scorer import PaperScorer

        return PaperScorer.load(stage.folder, stage.device)
    from docctx.divergence.pretrained.scorer import PretrainedScorer

    return PretrainedScorer.load(stage.folder, stage.encoder, stage.device)
