"""docctx-evaluate report"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from docctx.cli.arguments import positive
from docctx.core.languages import parse_pairs
from docctx_runtime.cli.arguments import add_metric_arguments
from docctx_runtime.cli.measures import Figures, Measure
from docctx_runtime.cli.measures.models import add_contrastive_arguments


def report_command(parser: ArgumentParser) -> Measure:
    """Test the systems that recipes/ablate.sh has trained, and write report.md and report.html."""
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="has systems/NAME/seedN/model")
    add("--systems", required=True, nargs="+", metavar="NAME", help="the others are compared with the first")
    add("--seeds", required=True, nargs="+", type=int, metavar="N")
    add("--pairs", required=True, metavar="en-de,fr-en", help="the directions to test")
    add("--test", required=True, nargs="+", type=Path, metavar="DIR", help="corpus folders")
    add("--split", choices=("test", "dev"), default="test", help="default: test")
    add("--lines", type=positive, metavar="N", help="only the first N lines of each set")
    add("--contrastive", type=Path, metavar="SET", help="a contrastive set, for the first direction")
    add_contrastive_arguments(parser)
    add_metric_arguments(parser)

    def markdown(figures: Figures) -> str:
        from docctx_runtime.evaluation.ablation.report import as_markdown

        return as_markdown(figures)

    parser.set_defaults(as_text=markdown)

    def measure(args: Namespace) -> Figures:
        from docctx.core.storage import check_replaceable
        from docctx.core.workers import core_count, start_workers
        from docctx_runtime.evaluation.ablation.report_html import as_html
        from docctx_runtime.evaluation.ablation.study import Study, write_lines

        for name in ("report.md", "report.html"):
            check_replaceable(args.folder / name, "an ablation report", "^# Ablation|<title>Ablation<")
        seeds = list(dict.fromkeys(args.seeds))
        systems = {
            name: [args.folder / "systems" / name / f"seed{n}" for n in seeds] for name in args.systems
        }
        study = Study(systems, seeds)
        pairs = parse_pairs(args.pairs)
        tests = study.find_tests(args.test, pairs, args.split, args.lines)
        contrastive = args.contrastive and study.contrastive(
            args.contrastive, pairs[0], args.items, args.sample, not args.no_generation
        )
        with start_workers(args.workers or core_count()) as workers:
            figures = {**study.figures(tests, args.metrics, workers), "contrastive": contrastive}
        for name, write in (("report.md", markdown), ("report.html", as_html)):
            write_lines(args.folder / name, [write(figures)])
        return figures

    return measure
