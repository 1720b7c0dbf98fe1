"""Times every command and the Python API at three sizes: python benchmarks/commands.py DATA [--only filter,api]

Prints one Markdown table, and keeps it and every command's log under --work. Needs Linux and a quiet machine.
"""

import sys
from argparse import ArgumentParser
from pathlib import Path

from comparison.report import Cell, Report
from timing.cases import CASES, Case
from timing.inputs import Inputs
from timing.runner import Runner

COLUMNS = "Command", "Usual size", "`--help`, s", "Small, s", "Usual, s", "Tenfold, s", "Growth"
MEMORY_COLUMNS = "Small, MB", "Usual, MB", "Tenfold, MB"
METHOD = (
    "Seconds of {clock} time, start-up included, with no annotation in the cache. Growth is the tenfold time over "
    "the usual time, each less the small one: 10 is linear. It is left out where start-up hides the work."
)
LEAST_WORK = 0.3
"""Seconds. A smaller difference between two runs may be noise."""


def measure(case: Case, inputs: Inputs, scale: float) -> list[Cell]:
    usual = max(case.small + 1, round(case.usual * scale))
    sizes = (case.small, usual, 10 * usual) if case.usual else (case.small,)
    commands = [case.command(inputs, size) for size in sizes]
    seconds, megabytes = zip(*map(inputs.runner.measure, commands), strict=True)
    helped = inputs.runner.help_seconds(case.program) if case.program else None
    if not case.usual:
        return [case.unit, helped, None, *seconds, None, None, None, *megabytes, None]
    work, tenfold_work = seconds[1] - seconds[0], seconds[2] - seconds[0]
    growth = f"{tenfold_work / work:.1f}" if work >= max(LEAST_WORK, seconds[0] / 5) else None
    return [f"{usual:,} {case.unit}", helped, *seconds, growth, *megabytes]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add = parser.add_argument
    sets = "europarl-enfr, contrapro-enfr, mt-geneval, mucow, ontogum, bisem and wordnets"
    add("data", type=Path, metavar="DATA", help=f"holds {sets}")
    add("--only", default="", metavar="TEXT,...", help="the rows whose name has any of these")
    model = "an English-French model with an annotation (default: train a tiny one)"
    add("--model", type=Path, nargs=2, metavar=("BIN", "CKPT"), help=model)
    add("--scale", type=float, default=1, metavar="X", help="multiplies the usual sizes")
    add("--clock", choices=("wall", "cpu"), default="wall", help="cpu suits a busy machine")
    add("--work", type=Path, default=Path("runs"), metavar="DIR", help="DIR/commands is written anew")
    args = parser.parse_args()
    wanted = args.only.lower().split(",")
    if unknown := [text for text in wanted if not any(text in case.name.lower() for case in CASES)]:
        parser.error(f"--only {unknown[0]}: no row has that name; see benchmarks/timing/cases.py")

    runner = Runner(args.work.resolve() / "commands", args.clock)
    inputs = Inputs(args.data.resolve(), runner, args.model)
    inputs.warm_up()
    report = Report(runner.folder / "commands.json")
    report.table("Every command", METHOD.format(clock=args.clock), *COLUMNS, *MEMORY_COLUMNS)
    failures = []
    for case in CASES:
        if any(text in case.name.lower() for text in wanted):
            try:
                report.row(case.name, *measure(case, inputs, args.scale))
            except SystemExit as failure:  # The other rows are still worth having.
                failures.append(f"{case.name}: {failure}")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
