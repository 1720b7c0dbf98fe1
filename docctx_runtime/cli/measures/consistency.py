"""docctx-evaluate consistency"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from docctx.cli.arguments import add_direction_arguments
from docctx.errors import InputError, OptionError
from docctx.languages import language_code
from docctx_runtime.cli.measures import Figures, Measure
from docctx_runtime.evaluation.tables import as_text


def consistency_command(parser: ArgumentParser) -> Measure:
    """Measure how consistently repeated words are translated (LTCR), and list those that are not."""
    add = parser.add_argument
    add("output", nargs="?", type=Path, metavar="OUTPUT", help="default: standard input")
    add("--source", required=True, type=Path, metavar="FILE")
    add("-r", "--reference", type=Path, metavar="FILE")
    add(
        "--baseline",
        type=Path,
        metavar="FILE",
        help="another output; with -r, adds what was repaired and broken",
    )
    add("--docids", type=Path, metavar="FILE", help="one id a line; a blank line also ends a document")
    add(
        "--model",
        type=Path,
        metavar="MODEL",
        help="from docctx-export --consistency (default: align from the files)",
    )
    add_direction_arguments(parser)
    parser.set_defaults(as_text=_with_terms)
    return _measure


def _measure(args: Namespace) -> Figures:
    from docctx.corpus.documents import read_rows
    from docctx.corpus.sides import input_side
    from docctx.encoding.encoder import TextEncoder
    from docctx_runtime.consistency import measuring
    from docctx_runtime.consistency.reading import analyse, require_lemmas
    from docctx_runtime.consistency.senses import Senses
    from docctx_runtime.consistency.store import read_resources
    from docctx_runtime.evaluation.testset import AlignedText

    if args.model:
        source, target = TextEncoder.load(args.model).direction(args.source_lang, args.target_lang)
    elif args.source_lang and args.target_lang:
        source, target = map(language_code, (args.source_lang, args.target_lang))
    else:
        raise OptionError("the languages are not known; give -s and -t, or --model")
    require_lemmas(source, target)
    resources = read_resources(args.model, source, target) if args.model else None
    paths = {"output": args.output} | {
        name: path for name in ("reference", "baseline") if (path := getattr(args, name))
    }
    sides = [
        input_side(source, args.source, None, ()),
        *(input_side(target, path, None, ()) for path in paths.values()),
    ]
    numbered = {number: row for number, row in enumerate(read_rows(sides, args.docids), 1) if not row.blank}
    if not numbered:
        raise InputError(f"{args.source} has no text; check the path")
    text = AlignedText(list(numbered.values()))
    sources, versions = (
        analyse(source, text.lines(0)),
        {name: text.lines(side) for side, name in enumerate(paths, 1)},
    )
    reader = (
        resources.reader
        if resources
        else measuring.self_taught_reader(source, target, sources, versions.values())
    )
    readings = {name: reader.read(list(zip(sources, lines, strict=True))) for name, lines in versions.items()}
    names = [text.rows[start].opens or str(number) for number, start in enumerate(text.starts, 1)]
    terms = measuring.inconsistent_terms(
        text.starts,
        readings["output"],
        names,
        list(numbered),
        resources.senses if resources else Senses(reader),
    )
    return {**measuring.consistency_figures(text.starts, **readings), "inconsistent_terms": terms}


def _with_terms(figures: Figures) -> str:
    terms = figures["inconsistent_terms"]
    lines = [
        f"document {term['document']}, {term['term']} ({term['class']}): "
        + "; ".join(f"{word} in line {', '.join(map(str, at))}" for word, at in term["translations"].items())
        for term in terms
    ]
    return "\n\n".join(
        filter(None, [as_text({**figures, "inconsistent_terms": len(terms)}), "\n".join(lines)])
    )
