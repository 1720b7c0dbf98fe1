"""Do inline tags land on the right words, and do they harm the translation?

    python benchmarks/tags.py MODEL DATA/tagged/en-fr

Each line of the folder's dev files is an XML fragment. Only the lines that have tags are translated.
"""

from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from time import process_time
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.sax.saxutils import escape

from sacrebleu import corpus_bleu, corpus_chrf, sentence_chrf

from docctx.core.lines import read_lines
from docctx_runtime.stages.segment import Tag, Unit
from docctx_runtime.stages.tags import markup_order
from docctx_runtime.translator import Translator

ITEMS = {"all": slice(None), "odd": slice(0, None, 2), "even": slice(1, None, 2)}


def parsed(fragment: str) -> Unit:
    tags: list[Tag] = []

    def read(element: Element, text: str) -> str:
        text += element.text or ""
        for child in element:
            number = len(tags)
            tags.append(Tag(len(text), 0, child.tag))
            text = read(child, text)
            tags[number] = tags[number]._replace(end=len(text))
            text += child.tail or ""
        return text

    return Unit(read(fromstring(f"<line>{fragment}</line>"), ""), tags)


def written(text: str, tags: Sequence[Tag]) -> str:
    parts, copied = [], 0
    for offset, tag, opens in markup_order(tags):
        parts += [escape(text[copied:offset]), f"<{'' if opens else '/'}{tag.id}>"]
        copied = offset
    return "".join(parts) + escape(text[copied:])


def tagged_pairs(folder: Path) -> list[tuple[Unit, Unit]]:
    sides = (map(parsed, read_lines(folder / f"dev.{code}")) for code in folder.name.split("-"))
    return [(source, reference) for source, reference in zip(*sides, strict=True) if source.tags]


def run_by_run(translator: Translator, units: Iterable[Unit]) -> list[str]:
    """What simple tools do: the text between two tags is translated on its own."""
    edges = [(unit, list(markup_order(unit.tags))) for unit in units]
    runs = [
        [unit.text[start:end] for start, end in pairwise([0, *(edge[0] for edge in own), len(unit.text)])]
        for unit, own in edges
    ]
    translations = translator.stream(run for line in runs for run in line)
    return [
        "".join(
            " " * run.startswith(" ") + escape(next(translations)) + " " * run.endswith(" ") + markup
            for run, markup in zip(
                line, [*(f"<{'' if opens else '/'}{tag.id}>" for _, tag, opens in own), ""], strict=True
            )
        )
        for line, (_, own) in zip(runs, edges, strict=True)
    ]


def contents(unit: Unit) -> dict[tuple[object, int], str]:
    """The text of each tag, by its name and by how many of that name come before it."""
    counts: dict[object, int] = defaultdict(int)
    found = {}
    for start, end, name, _ in unit.tags:
        found[name, counts[name]] = unit.text[start:end].strip()
        counts[name] += 1
    return found


def scores(outputs: Sequence[str], pairs: Sequence[tuple[Unit, Unit]]) -> tuple[float, ...]:
    """The percentage that is well formed with the source's tags, chrF inside the tags, and BLEU without them.

    chrF is given for all tags together, where long ones weigh most, and as the mean of each tag's own.
    """
    whole, inside, texts = 0, [], []
    for output, (source, reference) in zip(outputs, pairs, strict=True):
        try:
            unit = parsed(output)
        except ParseError:
            unit = Unit("")
        whole += Counter(tag.id for tag in unit.tags) == Counter(tag.id for tag in source.tags)
        texts.append(unit.text)
        inside += [contents(unit).get(key, "") for key in contents(reference)]
    expected = [text for _, reference in pairs for text in contents(reference).values()]
    bleu = corpus_bleu(texts, [[reference.text for _, reference in pairs]])
    mean = fmean(sentence_chrf(text, [right]).score for text, right in zip(inside, expected, strict=True))
    return 100 * whole / len(pairs), corpus_chrf(inside, [expected]).score, mean, bleu.score


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--beam", type=int, default=5)
    parser.add_argument("--output", type=Path, help="write the translations with their tags here")
    args = parser.parse_args()
    translator = Translator(args.model, *args.folder.name.split("-"), beam=args.beam, workers=1)
    pairs = tagged_pairs(args.folder)
    units = [source for source, _ in pairs]
    ways = {
        "Placed by alignment": lambda: [
            written(each.text, each.tags) for each in translator.translate_units(units)
        ],
        "Each run on its own": lambda: run_by_run(translator, units),
        "Without tags": lambda: list(map(escape, translator.stream(unit.text for unit in units))),
    }
    print(f"{len(pairs)} lines\nway\titems\twhole %\tchrF in tags\tmean chrF\tBLEU\tCPU seconds for all")
    for number, (name, translate) in enumerate(ways.items()):
        started = process_time()
        outputs = translate()
        seconds = process_time() - started
        for items, chosen in ITEMS.items():
            figures = (*scores(outputs[chosen], pairs[chosen]), seconds)
            print(name, items, *(f"{figure:.1f}" for figure in figures), sep="\t", flush=True)
        if args.output and not number:
            args.output.write_text("".join(line + "\n" for line in outputs), encoding="utf-8")


if __name__ == "__main__":
    main()
