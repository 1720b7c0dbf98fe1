"""Timing each way to translate, with its start-up apart."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from comparison.bench import Bench
from comparison.corpora import write_lines
from comparison.peer_data import PeerData, write_stream
from comparison.process import Run
from docctx.core.lines import read_lines
from docctx_runtime.engine.exported import ENGINE, token_names

HYPOTHESIS = r"^D-(\d+)\t\S+\t(.*)"


class Decoded(NamedTuple):
    texts: list[str]
    rate: float
    startup: float
    first_output: float


def generate(run: Run, decode: Callable[[str], str] = str) -> Decoded:
    """fairseq's own timer covers the search alone, so the rest counts as start-up."""
    texts, first, last = _hypotheses(run, decode)
    rate = float(run.find(r"\(([\d.]+) sentences/s")[0][1][1])
    return Decoded(texts, rate, last - len(texts) / rate, first)


def interactive(run: Run, decode: Callable[[str], str] = str) -> Decoded:
    texts, first, last = _hypotheses(run, decode)
    ready = run.find("Type the input sentence")[0][0]
    return Decoded(texts, len(texts) / (last - ready), ready, first)


def program(run: Run, decode: Callable[[str], str] = str) -> Decoded:
    """The programs print one line when they have loaded the model."""
    (ready, _), *lines = run.output
    return Decoded(
        [decode(text) for _, text in lines], len(lines) / (lines[-1][0] - ready), ready, lines[0][0]
    )


def ctranslate2_defaults(bench: Bench, float32: Path, data: PeerData, beam: int) -> Decoded:
    databin, names = data.databin, token_names(len(data.names))
    source = write_stream(bench.folder / "test.ids", databin.source(databin.sets[0], "en"), names)
    run = bench.program("ctranslate2_defaults", float32 / ENGINE, source, beam)
    ids, tokenizer = {name: index for index, name in enumerate(names)}, databin.preprocessor.vocabulary.source
    return program(run, lambda line: tokenizer.decode(map(ids.__getitem__, line.split())))


def identical(one: Decoded, other: Decoded) -> float:
    return 100 * sum(a == b for a, b in zip(one.texts, other.texts, strict=True)) / len(one.texts)


def docctx_translate(bench: Bench, model: Path, corpus: Path, *options: object) -> Decoded:
    """Start-up is the time to translate a file of one line."""
    one_line = write_lines(bench.folder / "one-line.en", [next(iter(read_lines(corpus / "test.en")))])
    startup = min(
        bench.run("docctx-translate", model, "--device=cpu", one_line).output[0][0] for _ in range(2)
    )
    lines = bench.run(
        "docctx-translate",
        model,
        "--device=cpu",
        "--docids",
        corpus / "test.docids",
        corpus / "test.en",
        *options,
    ).output
    return Decoded(
        [text for _, text in lines], (len(lines) - 1) / (lines[-1][0] - startup), startup, lines[0][0]
    )


def _hypotheses(run: Run, decode: Callable[[str], str]) -> tuple[list[str], float, float]:
    found = run.find(HYPOTHESIS)
    numbered = sorted((int(match[1]), decode(match[2])) for _, match in found)
    return [text for _, text in numbered], found[0][0], found[-1][0]
