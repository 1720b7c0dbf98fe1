"""Running commands in a folder of their own, each timed one with a cache that holds no annotation."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from comparison.process import Run, run

TIMING = Path(__file__).resolve().parent
Command = Sequence[object]


class Cost(NamedTuple):
    seconds: float
    megabytes: int


class Runner:
    def __init__(self, folder: Path, clock: str) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "logs").mkdir(parents=True)
        self.folder, self._clock = folder, clock
        self._runs: dict[tuple[str, ...], Run] = {}
        self._started = 0
        self._cache = folder / "warm-cache"

    def warm_up(self, command: Command) -> None:
        """What this leaves in the cache is there for every later command."""
        self._cache.mkdir(exist_ok=True)
        self._run(command, self._cache)

    def once(self, command: Command) -> Run:
        """For a command whose output another needs. If it was timed, it need not run again."""
        return self._runs.get(tuple(map(str, command))) or self._run_afresh(command)

    def measure(self, command: Command) -> Cost:
        result = self._run_afresh(command)
        wall, cpu, kilobytes = map(float, result.find(r"^usage: ([\d.]+) ([\d.]+) (\d+)$")[-1][1].groups())
        return Cost(
            wall if self._clock == "wall" else cpu, round(max(result.peak_mb, kilobytes * 1024 / 1e6))
        )

    def help_seconds(self, program: Command) -> float:
        """The best of three, unless it is so slow that noise hardly matters."""
        first = self.measure([*program, "--help"]).seconds
        return min(first, *(self.measure([*program, "--help"]).seconds for _ in "12")) if first < 1 else first

    def _run_afresh(self, command: Command) -> Run:
        cache = shutil.copytree(self._cache, self.folder / "cache", copy_function=os.link)
        try:
            return self._run(command, cache)
        finally:
            shutil.rmtree(cache)

    def _run(self, command: Command, cache: Path) -> Run:
        environment = {
            **os.environ,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "DOCCTX_CACHE": str(cache),
        }
        self._started += 1
        log = self.folder / "logs" / f"{self._started:03}.log"
        result = run([sys.executable, "-IS", TIMING / "usage.py", *command], log, environment)
        self._runs[tuple(map(str, command))] = result
        return result
