"""What each part works with: the options, a fresh folder, a report and the commands."""

import os
import shutil
import sys
from argparse import Namespace
from functools import cached_property
from pathlib import Path

from comparison.process import Run, run
from comparison.report import Report
from docctx.core.workers import core_count

BENCHMARKS = Path(__file__).resolve().parent.parent
OUR_TASK = ("--user-dir", BENCHMARKS.parent / "fairseq_docctx", "--task", "docctx_translation")


class Bench:
    def __init__(self, args: Namespace, part: str) -> None:
        self.args, self.cores = args, core_count()
        self.work: Path = args.work.resolve()
        self.europarl: Path = args.data.resolve() / "europarl-enfr"
        self.folder = self.work / f"speed-{part}"
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "logs").mkdir(parents=True)
        self.report = Report(self.work / f"{part}.json")
        self._commands = 0
        self._env = {
            **os.environ,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(BENCHMARKS),
            "PYTHONUNBUFFERED": "1",
            "DOCCTX_CACHE": str(self.work / "cache"),
        }
        if part != "gpu":  # Beside a GPU, stock fairseq fails with --cpu.
            self._env["CUDA_VISIBLE_DEVICES"] = ""

    def run(self, *command: object, until: str | None = None) -> Run:
        self._commands += 1
        return run(command, self.folder / "logs" / f"{self._commands:02}.log", self._env, until)

    def program(self, name: str, *arguments: object, python: object = sys.executable) -> Run:
        """One of programs/, which give a command to the libraries that have none."""
        return self.run(python, "-m", f"comparison.programs.{name}", *arguments)

    def prepare(self, corpus: Path, name: str, *options: object, pair: str = "en-fr") -> tuple[Path, Run]:
        databin = self.folder / name
        place = ("--corpus", corpus, "--pairs", pair, "--destdir", databin)
        return databin, self.run("docctx-prepare", *place, *options)

    def export(self, name: str, databin: Path, checkpoint: Path, *options: str) -> Path:
        folder = self.folder / name
        self.run("docctx-export", databin, "--path", checkpoint, "--destdir", folder, *options)
        return folder

    @cached_property
    def peers(self) -> Path:
        """The peers' commands. Their environment sees ours, so that everything runs on one torch."""
        if self.args.peers:
            return self.args.peers.resolve() / "bin"
        venv, pins = self.work / "peers", BENCHMARKS / "peers.txt"
        self.run(sys.executable, "-m", "venv", "--without-pip", venv)
        ours = [folder for folder in sys.path if Path(folder).name == "site-packages"]
        (next(venv.glob("lib/*/site-packages")) / "base.pth").write_text("\n".join(ours))
        self.run(
            sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-deps", "-r", pins
        )
        return venv / "bin"
