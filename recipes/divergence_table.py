"""The results of divergence.sh, as Markdown."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

DATA = {"all": "all", "random": "random half", "selected": "least divergent half"}


def row(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def dev_bleu(run: Path) -> dict[int, str]:
    """By update."""
    log = (run / "train.log").read_text(encoding="utf-8")
    validations = (line for line in log.splitlines() if "valid on" in line)
    fields = (dict(re.findall(r"\| (\w+) ([\d.]+)", line)) for line in validations)
    return {int(found["num_updates"]): f"{float(found['bleu']):.1f}" for found in fields}


def results(conditions: Sequence[Path]) -> Iterator[str]:
    curves = {(folder, data): dev_bleu(folder / data) for folder in conditions for data in DATA}
    # Validations at the end of an epoch fall elsewhere in each run.
    updates = sorted(set.intersection(*map(set, curves.values())))
    yield row(["Corpus", "Pairs", *(f"Dev BLEU at {n:,}" for n in updates), "Test BLEU", "chrF", "Seconds"])
    yield row(["---"] * (len(updates) + 5))
    for (folder, data), curve in curves.items():
        scores = re.findall(r"version:\S+ = (\S+)", next((folder / data).glob("test.*.score")).read_text())
        times = re.findall(r"^train.*: (\d+) s", (folder / data / "times.txt").read_text(), re.MULTILINE)
        yield row([folder.name, DATA[data], *map(curve.get, updates), *scores[:2], sum(map(int, times))])


def survivors(folder: Path) -> str:
    kinds = (folder / "corpora/all/corruptions.txt").read_text().split()
    marks = next((folder / "corpora/selected").glob("*.keep")).read_text().split()
    kept = Counter(kind for kind, mark in zip(kinds, marks, strict=True) if mark == "1")
    shares = (f"{kind.replace('_', ' ')} {kept[kind] / n:.0%}" for kind, n in Counter(kinds).most_common())
    return f"Kept of the {folder.name} corpus: {', '.join(shares)}."


if __name__ == "__main__":
    found = [path.parent for path in sorted(Path(sys.argv[1]).glob("*/selected"))]
    print(*results(found), "", *map(survivors, found), sep="\n")
