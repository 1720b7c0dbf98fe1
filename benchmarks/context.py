"""How much of its sentence-level rate does a model keep when it reads its own translations?

    python benchmarks/context.py MODEL DATA

MODEL translates English with --target-context. DATA holds ntrex and contrapro-enfr.
"""

import logging
import time
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser
from collections.abc import Iterator, Sequence
from pathlib import Path

from docctx.core.lines import read_lines
from docctx_runtime.evaluation.contrastive_sets import read_items
from docctx_runtime.translator import Translator

Text = tuple[Sequence[str], Sequence[object]]
"""Lines and their document ids."""


def texts(data: Path, size: int) -> Iterator[tuple[str, Text]]:
    news, ids = (list(read_lines(data / f"ntrex/test.{ending}"))[:size] for ending in ("en", "docids"))
    items = read_items(data / "contrapro-enfr", "en", "fr")[::5]
    numbered = [(line, n) for n, item in enumerate(items) for line in (*item.context, item.source) if line]
    subtitles, snippets = zip(*numbered[: 2 * size], strict=True)
    yield "news articles", (news, ids)
    yield "the same as one document", (news, [0] * len(news))
    yield "subtitles, four lines a document", (subtitles, snippets)
    yield "the same as one document", (subtitles, [0] * len(subtitles))


def timed(translator: Translator, lines: Sequence[str], ids: Sequence[object]) -> tuple[float, list[str]]:
    start = time.perf_counter()
    translations = translator.translate(lines, ids)
    return len(lines) / (time.perf_counter() - start), translations


def main() -> None:
    parser = ArgumentParser(
        description=__doc__, formatter_class=ArgumentDefaultsHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--lines", type=int, default=300, help="of news; twice as many of subtitles")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    translator, alone = Translator(args.model), {}
    translator.translate(["The model is loaded."])
    print(
        "| Text | Alone, lines/s | In context, lines/s | Rate kept | Lines changed |\n|---|---|---|---|---|"
    )
    for name, (lines, ids) in texts(args.data, args.lines):
        if lines[0] not in alone:
            alone[lines[0]] = timed(translator, lines, range(len(lines)))
        (before, first), (rate, second) = alone[lines[0]], timed(translator, lines, ids)
        changed = sum(map(str.__ne__, first, second)) / len(lines)
        print(f"| {name} | {before:.1f} | {rate:.1f} | {rate / before:.0%} | {changed:.0%} |", flush=True)


if __name__ == "__main__":
    main()
