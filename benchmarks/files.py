"""Do files come back whole, what do subtitle cues cost in BLEU, and how fast is each format?

    python benchmarks/files.py DATA MODEL [--only round-trips cues rates scale]

DATA holds formats and ntrex. MODEL is an exported English-French model. Times are CPU seconds with one worker.
"""

import gc
import re
import textwrap
import time
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable
from functools import cache
from html import escape
from itertools import accumulate, cycle, islice, pairwise
from pathlib import Path

import sacrebleu

from docctx.core.lines import read_lines
from docctx_runtime.files.translating import translate_bytes
from docctx_runtime.translator import Translator
from round_trips import Unchanged, round_trips, word_document

CUE_WIDTH, WORDS_A_PAGE = 42, 500
BOLD = re.compile(r"(?<= )([a-z]+ [a-z]+)(?= )")
"""The first two ordinary words of each line get a tag, which is more tags than most documents have."""


def cues_of(line: str) -> list[str]:
    return textwrap.wrap(line, CUE_WIDTH, break_on_hyphens=False, break_long_words=False)


def srt(lines: list[str]) -> bytes:
    """The cues follow each other without a pause, so the times do not show where a sentence ends."""

    def clock(seconds: int) -> str:
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02},000"

    cues = enumerate((cue for line in lines for cue in cues_of(line)), 1)
    return "".join(f"{n}\n{clock(2 * n)} --> {clock(2 * n + 2)}\n{cue}\n\n" for n, cue in cues).encode()


def tagged(lines: list[str], paragraph: str, opening: str, closing: str) -> str:
    marked = (BOLD.sub(rf"{opening}\1{closing}", escape(line, quote=False), count=1) for line in lines)
    return "".join(paragraph.format(line, number) for number, line in enumerate(marked))


def xliff(lines: list[str]) -> bytes:
    units = tagged(
        lines, '<unit id="{1}"><segment><source>{0}</source></segment></unit>', '<pc id="1">', "</pc>"
    )
    root = '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en">'
    return f'{root}<file id="f">{units}</file></xliff>'.encode()


def docx(lines: list[str]) -> bytes:
    start, bold, end = "<w:r><w:t>", "<w:r><w:rPr><w:b/></w:rPr><w:t>", "</w:t></w:r>"
    return word_document(tagged(lines, f"<w:p>{start}{{}}{end}</w:p>", end + bold, end + start))


WRITERS: dict[str, Callable[[list[str]], bytes]] = {
    "wrapped": lambda lines: "\n\n".join(textwrap.fill(line, 72) for line in lines).encode(),
    "srt": srt,
    "html": lambda lines: tagged(lines, "<p>{}</p>\n", "<b>", "</b>").encode(),
    "markdown": lambda lines: tagged(lines, "{}\n\n", "**", "**").encode(),
    "xliff": xliff,
    "docx": docx,
}


def ntrex(args: Namespace, language: str, lines: int | None) -> list[str]:
    return list(islice(read_lines(args.data / f"ntrex/test.{language}"), lines))


@cache
def load(model: Path) -> Translator:
    translator = Translator(model, "en", "fr", workers=1)
    translate_bytes(translator, b"<p>This <b>first</b> sentence is not timed.", "html")
    return translator


def timed(work: Callable[..., object], *arguments: object) -> float:
    gc.collect()
    gc.freeze()  # Or a collection would charge a small input for all that has been imported.
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def report_round_trips(args: Namespace) -> None:
    verdicts = [(kind, is_same) for kind, _, is_same in round_trips(args.data / "formats")]
    for kind, count in Counter(kind for kind, _ in verdicts).items():
        print(f"{kind}: {verdicts.count((kind, True))} of {count} equivalent")


def report_cues(args: Namespace) -> None:
    """The cues of each line are joined again, so words that went to a cue of another line count as errors."""
    english, french, translator = (
        ntrex(args, "en", args.lines),
        ntrex(args, "fr", args.lines),
        load(args.model),
    )
    blocks = translate_bytes(translator, srt(english), "srt").decode().strip().split("\n\n")
    ours = [" ".join(block.split("\n")[2:]) for block in blocks]
    apart = translator.translate([cue for line in english for cue in cues_of(line)])
    ranges = list(pairwise([0, *accumulate(len(cues_of(line)) for line in english)]))
    for name, outputs in (
        ("whole lines", translator.translate(english)),
        (f"an SRT file of {len(ours):,} cues", [" ".join(ours[start:end]) for start, end in ranges]),
        ("each cue by itself", [" ".join(apart[start:end]) for start, end in ranges]),
    ):
        bleu, chrf = (
            metric(outputs, [french]).score for metric in (sacrebleu.corpus_bleu, sacrebleu.corpus_chrf)
        )
        print(f"{name}: BLEU {bleu:.1f}, chrF {chrf:.1f}")


def report_rates(args: Namespace) -> None:
    """Plain text is timed before and after each format, since a shared machine's speed drifts."""
    english, translator = ntrex(args, "en", args.timed_lines), load(args.model)
    before = timed(translator.translate, english)
    for format, write in WRITERS.items():
        seconds = timed(translate_bytes, translator, write(english), format)
        after = timed(translator.translate, english)
        plain, before = (before + after) / 2, after
        print(
            f"{format}: {seconds:.1f} s against {plain:.1f} s, {plain / seconds:.0%} of the rate of plain text"
        )


def report_scale(args: Namespace) -> None:
    """Without a model, so that only the format's own work is timed."""
    english = ntrex(args, "en", None)
    lines_a_page = WORDS_A_PAGE * len(english) / sum(len(line.split()) for line in english)
    for format, write in WRITERS.items():
        translate_bytes(Unchanged(), write(english[:3]), format)
        times = []
        for pages in (10, 100, 1000):
            data = write(list(islice(cycle(english), round(pages * lines_a_page))))
            times.append(f"{pages:,} pages in {timed(translate_bytes, Unchanged(), data, format):.2f} s")
        print(f"{format}: {', '.join(times)}")


PARTS = {"round-trips": report_round_trips, "cues": report_cues, "rates": report_rates, "scale": report_scale}


def main() -> None:
    parser = ArgumentParser(
        description=__doc__, formatter_class=ArgumentDefaultsHelpFormatter, allow_abbrev=False
    )
    add = parser.add_argument
    add("data", type=Path, metavar="DATA")
    add("model", type=Path, metavar="MODEL")
    add("--only", nargs="+", choices=PARTS, default=list(PARTS), help="the parts to run")
    add("--lines", type=int, default=300, help="the first of ntrex, for BLEU")
    add("--timed-lines", type=int, default=100, help="the first of ntrex, for the rates")
    args = parser.parse_args()
    for part in args.only:
        PARTS[part](args)


if __name__ == "__main__":
    main()
