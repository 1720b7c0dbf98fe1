"""One system trained with one seed."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from docctx.corpus.lines import read_lines
from docctx.encoding.encoder import TextEncoder
from docctx.passage import digest
from docctx.storage import atomic_path
from docctx_runtime.translator import Translator

VALIDATION = re.compile(r'\{.*"valid_num_updates".*\}$')


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.encoder = TextEncoder.load(folder / "model")

    def measured(
        self, direction: tuple[str, str], inputs: object, measure: Callable[[Translator], Any]
    ) -> Any:
        """The result of `measure`, which is kept for as long as the model and `inputs` stay the same."""
        path = self.folder / "measured" / f"{digest(self._identity, *direction, repr(inputs))}.json"
        with suppress(FileNotFoundError):
            return json.loads(path.read_bytes())
        result = measure(Translator(self.folder / "model", *direction))
        with atomic_path(path) as partial:
            partial.write_text(json.dumps(result), encoding="utf-8")
        return result

    def curve(self) -> dict[str, list[tuple[int, float]]]:
        """Dev loss and BLEU by update. After a kill, a validation that was repeated counts once."""
        log = self.folder / "train.log"
        found = filter(None, map(VALIDATION.search, read_lines(log))) if log.exists() else ()
        records = {
            int(record["valid_num_updates"]): record for record in (json.loads(match[0]) for match in found)
        }
        return {
            name: [
                (updates, float(record[key])) for updates, record in sorted(records.items()) if key in record
            ]
            for name, key in (("loss", "valid_mean_loss"), ("bleu", "valid_bleu"))
        }

    @cached_property
    def _identity(self) -> str:
        files = sorted(path for path in (self.folder / "model").rglob("*") if path.is_file())
        pipeline = self.encoder.pipeline
        annotators = [
            annotator.identity(language)
            for language in self.encoder.source_languages
            for annotator in pipeline.annotators.values()
            if annotator.supports(language)
        ]
        return digest(version("fairseq-docctx"), *annotators, *(digest(path.read_bytes()) for path in files))
