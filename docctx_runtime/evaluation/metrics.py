"""The metrics of `docctx-evaluate score` and `report`. To add one, write its builder and list it in `METRICS`.

A metric computes statistics for each line once, and its score is a function of their sums, so that resampling is
cheap. `--help` lists the metrics, so this module imports NumPy, sacreBLEU and NLTK only when they are used.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

from docctx.core.languages import base_language
from docctx.core.workers import Workers
from docctx_runtime.evaluation.bleu import bleu_with, tokeniser_for
from docctx_runtime.evaluation.pronouns import Pronouns, pronoun_counts, pronouns_for

if TYPE_CHECKING:
    from docctx_runtime.evaluation.uncertainty import Statistics

STEMMERS = {
    "ar": "arabic",
    "da": "danish",
    "de": "german",
    "en": "english",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nb": "norwegian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
}
NO_SYNONYMS = SimpleNamespace(synsets=lambda word: ())
"""NLTK's are English only, and a download."""


@dataclass(frozen=True)
class References:
    language: str
    texts: Sequence[Sequence[str]]
    """One or more translations of all the lines."""
    starts: Sequence[int] = (0,)
    """Where each document begins, from 0."""
    source_language: str | None = None
    sources: Sequence[str] = ()
    numbers: Sequence[int] = ()
    """Each line's number in its file, for messages."""

    @cached_property
    def tokeniser(self) -> str:
        return tokeniser_for(self.language, self.texts[0])


@dataclass(frozen=True)
class Metric:
    statistics: Callable[[Sequence[str], Workers], Statistics]
    score: Callable[[Statistics], float]
    signature: str
    count: int | None = None
    """For a metric that looks only at certain words, how many of them the references have."""


class MetricKind(NamedTuple):
    title: str
    """Its heading in a report."""
    build: Callable[[References], Metric | None]
    lower_is_better: bool = False


def build_metrics(names: Sequence[str], references: References) -> dict[str, Metric]:
    """`pronouns` is left out where there is no source or no rule for the languages."""
    built = {name: METRICS[name].build(references) for name in names}
    return {name: metric for name, metric in built.items() if metric}


def _in_jobs(count: Callable[[Any], Any], others: Sequence[Sequence[str]]) -> Callable[..., Statistics]:
    """`count` takes slices of the output and of each of `others`."""
    import numpy as np

    from docctx_runtime.evaluation.testset import chunks

    def statistics(outputs: Sequence[str], workers: Workers) -> Statistics:
        jobs = chunks(outputs, *others)
        return np.concatenate([np.array(rows, np.float64) for rows in workers.map(count, jobs)])

    return statistics


def sacrebleu_scorer(name: str, tokeniser: str) -> Any:
    from sacrebleu import CHRF, TER

    if name != "ter":
        return bleu_with(tokeniser) if name == "bleu" else CHRF()
    asian = tokeniser in ("zh", "ja-mecab")
    ter: Any = TER(normalized=asian, asian_support=asian)
    if tokeniser == "char":  # For scripts that `asian_support` does not split, such as Thai.
        tercom = ter.tokenizer
        ter.tokenizer, ter.tokenizer_signature = lambda line: tercom(" ".join(line)), "char"
    return ter


def _sacrebleu_rows(name: str, tokeniser: str, job: Sequence[Sequence[str]]) -> Any:
    # These two private methods are what sacreBLEU's own significance tests are built on.
    return sacrebleu_scorer(name, tokeniser)._extract_corpus_statistics(job[0], job[1:])


def _sacrebleu(name: str, references: References) -> Metric:
    scorer = sacrebleu_scorer(name, references.tokeniser)
    scorer.corpus_score(["a"], [["a"]] * len(references.texts))  # The signature needs their number.
    return Metric(
        _in_jobs(partial(_sacrebleu_rows, name, references.tokeniser), references.texts),
        lambda sums: scorer._compute_score_from_stats(sums.tolist()).score,
        str(scorer.get_signature()),
    )


def _document_bleu(references: References) -> Metric:
    """Liu et al. (2020): BLEU with each document as one segment."""
    bleu, tokenise = _sacrebleu("bleu", references), bleu_with(references.tokeniser).tokenizer

    def joined(lines: Sequence[str]) -> list[str]:
        """Tokenised line by line, because MeCab gives up on a long text."""
        bounds = pairwise([*references.starts, len(lines)])
        return [" ".join(map(tokenise, lines[first:last])) for first, last in bounds]

    statistics = _in_jobs(partial(_sacrebleu_rows, "bleu", "none"), list(map(joined, references.texts)))
    signature = f"{bleu.signature}|documents:{len(references.starts)}"
    return Metric(lambda outputs, workers: statistics(joined(outputs), workers), bleu.score, signature)


@cache
def _stemmer(language: str) -> SimpleNamespace:
    from nltk.stem.snowball import SnowballStemmer

    name = STEMMERS.get(base_language(language))
    return SimpleNamespace(stem=lru_cache(100_000)(SnowballStemmer(name).stem) if name else str)


def _meteor_rows(language: str, tokeniser: str, job: Sequence[Sequence[str]]) -> list[tuple[float, int]]:
    from nltk.translate.meteor_score import meteor_score

    rows = []
    for lines in zip(*job, strict=True):
        words, *wanted = (bleu_with(tokeniser).tokenizer(line).split() for line in lines)
        rows.append((meteor_score(wanted, words, stemmer=_stemmer(language), wordnet=NO_SYNONYMS), 1))
    return rows


def _meteor(references: References) -> Metric:
    """As NLTK computes it, with the parameters of Lavie and Agarwal (2007) and without synonyms."""
    from importlib.metadata import version

    from docctx_runtime.evaluation.uncertainty import percentage

    language, tokeniser = references.language, references.tokeniser
    stems = "+snowball" * (base_language(language) in STEMMERS)
    signature = (
        f"nltk:{version('nltk')}|match:exact{stems}|alpha:0.9|beta:3|gamma:0.5|case:lc"
        f"|tok:{bleu_with(tokeniser).tokenizer_signature}|mean:sentences"
    )
    return Metric(
        _in_jobs(partial(_meteor_rows, language, tokeniser), references.texts), percentage, signature
    )


def _pronoun_rows(pronouns: Pronouns, job: Sequence[Sequence[str]]) -> list[list[int]]:
    return [
        pronoun_counts(source, output, wanted, pronouns) for output, source, wanted in zip(*job, strict=True)
    ]


def _pronouns(references: References) -> Metric | None:
    from docctx_runtime.evaluation.uncertainty import percentage

    pronouns = pronouns_for(references.source_language, references.language)
    if not pronouns or not references.sources:
        return None
    wanted = references.texts[0]
    total = sum(row[1] for row in _pronoun_rows(pronouns, (wanted, references.sources, wanted)))
    signature = f"source:{','.join(sorted(pronouns.ambiguous))}|target:{','.join(pronouns.translations)}|count:{total}"
    statistics = _in_jobs(partial(_pronoun_rows, pronouns), (references.sources, wanted))
    return Metric(statistics, percentage, signature, total) if total else None


METRICS = {
    "bleu": MetricKind("BLEU", partial(_sacrebleu, "bleu")),
    "chrf": MetricKind("chrF", partial(_sacrebleu, "chrf")),
    "ter": MetricKind("TER", partial(_sacrebleu, "ter"), lower_is_better=True),
    "meteor": MetricKind("METEOR", _meteor),
    "document_bleu": MetricKind("d-BLEU", _document_bleu),
    "pronouns": MetricKind("Pronouns", _pronouns),
}
