"""The steps of docctx-adapt, and how its minutes are shared among them."""

import json
import logging
import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch

from docctx.core.languages import base_language, parse_pairs
from docctx.core.passage import digest
from docctx.core.workers import Workers, core_count
from docctx.corpus.folder import ParallelFiles
from docctx.encoding.preprocessor import Preprocessor
from docctx.errors import InputError, OptionError
from docctx.options import AnnotationOptions
from docctx_runtime.engine.exported import DESCRIPTION, ENGINE
from docctx_runtime.evaluation.ablation.report import tables
from docctx_runtime.evaluation.ablation.report_html import as_html
from docctx_runtime.evaluation.ablation.study import Run, Study, Test, translations, write_lines
from docctx_runtime.translator import Model, Translator
from fairseq_docctx.adaptation import corpora
from fairseq_docctx.adaptation.progress import Progress, locked, repeated, run
from fairseq_docctx.kernels.hardware import has_fast_bf16
from fairseq_docctx.settings import flag

logger = logging.getLogger(__name__)

BEST_ANNOTATION = {("en", "fr"): {"coref": "gender"}}
"""By direction, what has been measured to help."""
METRICS = ("bleu", "chrf", "pronouns")
TEST_LINES_A_MINUTE, FEWEST_TEST_LINES, MOST_TEST_LINES = 10, 50, 1000
BACK_TRANSLATION_SHARE, ANNOTATION_SHARE, COOLDOWN_SHARE = 0.3, 0.1, 0.25
"""Of the time."""
ANNOTATED_LINES_A_SECOND = 1000
"""On one core."""
OPERATIONS_A_SECOND = {"fp32 core": 1e11, "bf16 core": 3e11, "gpu": 2e14}
OPERATIONS_A_LINE_AND_WEIGHT = 120
"""Six for each of twenty subwords. With the rates above it errs towards reading more than is trained on."""
LORA_RANK, FEWEST_WEIGHTS_FOR_LORA = 16, 30_000_000
"""Low-rank updates need little memory and forget little. A smaller model needs all its weights to learn."""
MOST_EPOCHS = 3
BEST, LAST = "checkpoint_best.pt", "checkpoint_last.pt"
SHORTEST_TRAINING, STARTING_TIME = 10, 10
"""In seconds."""


@dataclass(frozen=True, kw_only=True)
class Adaptation:
    """The options of docctx-adapt."""

    source: str
    corpora: Sequence[Path]
    pairs: str
    destdir: Path
    minutes: float = 60
    annotation: Mapping[str, Any] | None = None
    """Fields of `AnnotationOptions`. None chooses the best that is known for the languages."""
    reverse_model: str | None = None
    import_options: Sequence[str] = ()
    train_options: Sequence[str] = ()


def adapt(options: Adaptation, started: float | None = None) -> None:
    """`started` is the `time.monotonic()` from which the minutes count."""
    pairs = parse_pairs(options.pairs)
    for folder in options.corpora:  # Before anything slow or lasting is done.
        if corpora.target_only(folder, pairs) and not options.reverse_model:
            raise OptionError(
                f"{folder} has training text in the target language alone; "
                "give --reverse-model, a model that translates it into the source language"
            )
    with locked(options.destdir):
        seconds, started = 60 * options.minutes, started or time.monotonic()
        _Steps(options, Progress(options.destdir, _identity(options), seconds, started)).run()


def _identity(options: Adaptation) -> str:
    """Of all that the steps before training depend on. A large file is known by its size and its beginning."""
    models = [
        str(Path(name).resolve()) if name and Path(name).exists() else name
        for name in (options.source, options.reverse_model)
    ]
    parts: list[str | bytes] = [
        repr((models, parse_pairs(options.pairs), options.annotation, list(options.import_options)))
    ]
    for path in corpora.corpus_files(options.corpora, parse_pairs(options.pairs)):
        with path.open("rb") as file:
            parts += [path.name, str(path.stat().st_size), file.read(1 << 20)]
    return digest(*parts)


class _Steps:
    def __init__(self, options: Adaptation, progress: Progress) -> None:
        self._options, self._progress, self._folder = options, progress, options.destdir
        self._pairs, self._base = parse_pairs(options.pairs), options.destdir / "base"

    def run(self) -> None:
        step = self._progress.step
        like, checkpoint = step(
            "import", lambda: self._import(self._options.source, self._options.pairs, self._base)
        )
        lines = step("plan", self._lines_to_read)
        parallel, synthetic = step("back-translate", lambda: self._back_translate(lines))

        base = Preprocessor.load(self._base / "model")
        factors = (*base.factor_columns, *(self._options.annotation or {}).get("factors", ()))
        found = corpora.read_corpora(list(map(Path, [*parallel, *synthetic])), self._pairs, factors)
        wanted = int(
            min(MOST_TEST_LINES, max(FEWEST_TEST_LINES, TEST_LINES_A_MINUTE * self._options.minutes))
        )
        tests, shares = corpora.choose_tests(found, self._pairs, corpora.share_out(found, lines), wanted)
        if not shares:
            raise InputError(
                "no corpus has training files for these pairs; name them like train.en and train.fr"
            )

        step("test before", lambda: self._translate_before(tests))
        if not self._progress.has_finished("train"):
            self._training_seconds()  # Too few minutes are refused before preparing, not after.
        step(
            "prepare", lambda: self._prepare(like, parallel, synthetic, shares, self._annotation(base, found))
        )
        self._train_and_export(checkpoint, any(files.split == "valid" for files in found))
        self._report(tests, shares)

    def _train_and_export(self, checkpoint: str, has_dev: bool) -> None:
        """Until the first phase has ended, the minutes and the training options may still be changed."""
        step, asked = self._progress.step, [self._options.minutes, *self._options.train_options]

        def first_phase() -> list[Any]:
            seconds = self._training_seconds()
            return [asked, seconds, self._train(checkpoint, has_dev, seconds * (1 - COOLDOWN_SHARE))]

        trained_with, seconds, updates = step("train", first_phase)
        if trained_with != asked:
            raise OptionError(
                f"{self._folder} was trained with other --minutes or --train-options; give another --destdir"
            )
        step("cool down", lambda: self._train(checkpoint, has_dev, seconds, updates))
        saved = self._folder / "checkpoints"
        step(
            "export",
            lambda: run("docctx-export", saved, "--path", saved / LAST, "--destdir", self._folder / "model"),
        )

    def _import(self, name: str, pairs: str, folder: Path) -> list[str]:
        """Make `folder`/model, and return what --like and --finetune-from-model are to be given."""
        source = Path(name).expanduser()
        like = source if source.is_dir() else source.parent
        if (source / DESCRIPTION).exists():
            raise OptionError(
                f"{source} is an exported model, which cannot be trained; give its training folder"
            )
        if (source / "bin").is_dir() and (source / "checkpoint.pt").is_file():
            like, checkpoint = source / "bin", source / "checkpoint.pt"
        elif source.exists() and (like / "preprocessor").is_dir():
            checkpoint = next(path for path in (source / BEST, source / LAST, source) if path.exists())
        else:
            further = self._options.import_options if folder == self._base else ()
            run("docctx-import", name, "--pairs", pairs, "--destdir", folder, *further)
            like, checkpoint = folder / "bin", folder / "checkpoint.pt"
        if like != folder / "bin":
            run("docctx-export", like, "--path", checkpoint, "--destdir", folder / "model")
        return [str(like.resolve()), str(checkpoint.resolve())]

    @property
    def _weights(self) -> int:
        return (self._base / "model" / ENGINE / "model.bin").stat().st_size  # One byte each.

    def _lines_to_read(self) -> int:
        if gpus := torch.cuda.device_count():
            speed = gpus * OPERATIONS_A_SECOND["gpu"]
        else:
            speed = (
                core_count()
                * OPERATIONS_A_SECOND["bf16 core" if has_fast_bf16(torch.device("cpu")) else "fp32 core"]
            )
        trained, annotated = (
            speed / self._weights / OPERATIONS_A_LINE_AND_WEIGHT,
            core_count() * ANNOTATED_LINES_A_SECOND,
        )
        return max(1000, int(self._progress.seconds_left * min(trained, ANNOTATION_SHARE * annotated)))

    def _back_translate(self, lines: int) -> tuple[list[str], dict[str, str]]:
        """The corpora to train on as they are, and those to tag as back-translated, with their machine-made side."""
        found = {folder: corpora.target_only(folder, self._pairs) for folder in self._options.corpora}
        jobs = [
            (folder, files, target)
            for folder, sets in found.items()
            for files in sets
            for target in files.targets
        ]
        parallel = [str(folder.resolve()) for folder, sets in found.items() if not sets]
        synthetic = {}
        if jobs:
            reverse = Model(self._reverse_model({target for *_, target in jobs}))
            seconds = BACK_TRANSLATION_SHARE * self._progress.seconds_left / len(jobs)
        for number, (folder, files, target) in enumerate(jobs, 1):
            logger.info("translating %s from %s, for at most %.0f s", folder, target, seconds)
            translators = {
                code: Translator(reverse, target, code, beam=1)
                for code, into in self._pairs
                if into == target
            }
            written = self._folder.resolve() / "back-translated" / f"{folder.resolve().name}-{number}"
            corpora.write_translated(written, files, target, translators, lines // len(jobs), seconds)
            synthetic[str(written)] = ",".join(translators)
        # A tag on every pair would tell the model nothing. But only a tagged corpus is trained in one direction.
        is_two_way = {source for source, _ in self._pairs} & {target for _, target in self._pairs}
        return (parallel, synthetic) if parallel or is_two_way else (list(synthetic), {})

    def _reverse_model(self, languages: set[str]) -> Path:
        name = str(self._options.reverse_model)
        if (Path(name) / DESCRIPTION).exists():
            return Path(name)
        pairs = ",".join(f"{target}-{source}" for source, target in self._pairs if target in languages)
        self._import(name, pairs, self._folder / "reverse")
        return self._folder / "reverse" / "model"

    def _translate_before(self, tests: Sequence[Test]) -> None:
        for test in tests:
            logger.info("translating %s with the model as it is", test.name)
            translations(Run(self._base), test)

    def _annotation(self, base: Preprocessor, found: Sequence[ParallelFiles]) -> Mapping[str, Any]:
        if self._options.annotation is not None:
            return self._options.annotation
        has_documents = any(files.has_documents for files in found if files.split == "train")
        known = [
            BEST_ANNOTATION.get((base_language(source), base_language(target)))
            for source, target in self._pairs
        ]
        is_open = has_documents and base.pipeline.options == AnnotationOptions()
        chosen = next(filter(None, known), {}) if is_open else {}
        if not chosen and not base.pipeline.annotators:
            logger.info("no annotation is known to help with these languages and files, so none is added")
        return chosen

    def _prepare(
        self,
        like: str,
        parallel: Sequence[str],
        synthetic: Mapping[str, str],
        shares: Mapping[str, int],
        annotation: Mapping[str, Any],
    ) -> None:
        typed = {
            name: ",".join(value) if isinstance(value, tuple) else value for name, value in annotation.items()
        }
        run(
            *("docctx-prepare", *repeated("--corpus", parallel)),
            *repeated("--back-translated", list(map(":".join, synthetic.items()))),
            *("--pairs", self._options.pairs, "--destdir", self._folder / "bin", "--like", like),
            *("--hold-out", 0),  # The shares already end before the lines that are held out.
            *("--max-lines", ",".join(f"{name}={count}" for name, count in shares.items())),
            *(word for name, value in typed.items() for word in (flag(name), value)),
        )

    def _training_seconds(self) -> float:
        """What is left when exporting and testing again are allowed for. Testing an annotated model takes longer."""
        spent = self._progress.seconds_of
        afterwards = min(spent("import"), 60) + 3 * spent("test before") + 4 * STARTING_TIME
        seconds = self._progress.seconds_left - afterwards
        if seconds < SHORTEST_TRAINING:
            needed = self._options.minutes + (SHORTEST_TRAINING - seconds) / 60
            raise OptionError(
                f"--minutes {self._options.minutes:g} leaves no time to train; give at least {needed + 1:.0f}"
            )
        return seconds

    def _train(self, checkpoint: str, has_dev: bool, seconds: float, updates: int = 0) -> int:
        """Train until the run has taken `seconds`. After `updates`, bring the rate down to zero in a share more."""
        save_dir, last = self._folder / "checkpoints", updates
        command = ["fairseq-train", self._folder / "bin", "--user-dir", Path(__file__).parents[1]]
        command += [
            "--task",
            "docctx_translation",
            "--finetune-from-model",
            checkpoint,
            "--save-dir",
            save_dir,
        ]
        command += ["--stop-time-hours", f"{seconds / 3600:.5f}", "--no-epoch-checkpoints"]
        saving, logging_interval = (2000, 200) if torch.cuda.device_count() else (100, 10)
        command += [
            "--save-interval-updates",
            saving,
            "--keep-interval-updates",
            1,
            "--log-interval",
            logging_interval,
        ]
        command += ["--no-eval-bleu", "--valid-lines", 100] if has_dev else ["--disable-validation"]
        command += ["--lora-rank", LORA_RANK] if self._weights >= FEWEST_WEIGHTS_FOR_LORA else []
        if updates:
            cooldown = max(1, int(0.9 * updates * COOLDOWN_SHARE / (1 - COOLDOWN_SHARE)))
            command += ["--max-update", updates + cooldown, "--cooldown-updates", cooldown]
        else:
            command += ["--max-epoch", MOST_EPOCHS]

        with (self._folder / "train.log").open("a", encoding="utf-8", buffering=1) as log:

            def show_progress(line: str) -> None:
                nonlocal last
                print(line, file=log)
                if '"num_updates"' in line or '"train_num_updates"' in line:
                    record = {
                        key.removeprefix("train_"): value
                        for key, value in json.loads(line[line.index("{") :]).items()
                    }
                    last, left = (
                        int(record["num_updates"]),
                        timedelta(seconds=max(0, int(self._progress.seconds_left))),
                    )
                    logger.info(
                        f"update {last:,}: loss {record['loss']}, {float(record['wps']):,.0f} subwords/s, {left} left"
                    )
                elif "| WARNING |" in line:
                    logger.warning(line.rpartition("| ")[2])

            run(*command, *self._options.train_options, "--log-format", "json", on_line=show_progress)
        return last

    def _report(self, tests: Sequence[Test], shares: Mapping[str, int]) -> None:
        study = Study({"before": [self._base], "after": [self._folder]}, seeds=[1])
        figures = {**study.figures(tests, METRICS, Workers()), "contrastive": None}
        read = ", ".join(f"{count:,} lines of {name}" for name, count in shares.items())
        introduction = (
            f"{self._options.source}, before and after it was adapted on {read}. Each score comes with half the width "
            "of its 95% bootstrap interval, and the change is in brackets."
        )
        if (self._folder / "back-translated").exists():
            introduction += (
                " Held-out back-translated text has a machine-made source, which flatters the adapted model."
            )
        write_lines(self._folder / "report.html", [as_html(figures, "Adaptation", introduction)])
        for table in tables({**figures, "reliance": {}}):
            for name, bleu, *_ in table.rows[1:]:
                logger.info("%s, %s: BLEU %s", table.title, name, bleu)
        logger.info("the report is %s", self._folder / "report.html")
        logger.info("translate with: %s", shlex.join(["docctx-translate", str(self._folder / "model")]))
