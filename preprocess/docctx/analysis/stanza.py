"""Stanza's neural pipelines as an analyser, with models from its own download or from a user's folder."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from docctx.analysis.backends import analyse_in_chunks, digest_of, loading
from docctx.analysis.tokeniser import PLAIN_IDENTITY, plain_words
from docctx.core.installation import is_light, left_out
from docctx.core.languages import ANALYSED_LANGUAGES, base_language, script_of
from docctx.core.storage.model_dirs import refuse_unvouched
from docctx.document import Word, main_part
from docctx.errors import BackendError
from docctx.options import AnnotationOptions

STANZA_CODES = {"bua": "bxr", "ku": "kmr", "kv": "kpv", "no": "nb", "se": "sme"}
"""Where Stanza's name for a language is not its usual code."""
EMBEDDINGS = ("pretrain", "forward_charlm", "backward_charlm")
"""Folders of files that the processors' own files refer to."""
BATCH_SIZE = 500
CONTROLS = re.compile(r"[\x80-\x84\x86-\x9f]")
"""Stanza takes them for white space, and would leave them out of every word."""


def stanza_code(language: str) -> str:
    if (code := base_language(language)) == "zh":
        return "zh-hant" if script_of(language) == "Hant" else "zh-hans"
    return STANZA_CODES.get(code, code)


class StanzaModels:
    """`model_dir` has Stanza's layout, `LANG/PROCESSOR/NAME.pt`, and nothing is downloaded into it."""

    def __init__(self, model_dir: str | None, processors: Sequence[str], **settings: Any) -> None:
        if not find_spec("stanza") and is_light():
            raise BackendError(f"this annotation {left_out('Stanza')}")
        self.folder = Path(model_dir) if model_dir else None
        self.processors = processors
        self.settings = settings
        self.pipelines: dict[str, Any] = {}
        self.identities: dict[str, str] = {}

    def files(self, language: str, processor: str) -> list[Path]:
        return sorted((self.folder / stanza_code(language) / processor).glob("*.pt")) if self.folder else []

    def identity(self, language: str) -> str:
        """Each release of Stanza names the models that it downloads."""
        refuse_unvouched(self.folder)
        code = stanza_code(language)
        if code not in self.identities:
            kinds = (*self.processors, "mwt", *EMBEDDINGS)
            digest = digest_of(path for kind in kinds for path in self.files(code, kind))
            self.identities[code] = f"{version('stanza')} {code} {digest if self.folder else 'published'}"
        return self.identities[code]

    def pipeline(self, language: str) -> Any:
        refuse_unvouched(self.folder)
        code = stanza_code(language)
        if code not in self.pipelines:
            self.pipelines[code] = (
                self.from_folder(code, self.folder) if self.folder else self.published(code)
            )
        return self.pipelines[code]

    def build(self, code: str, **source: Any) -> Any:
        import stanza

        # Stanza takes a GPU where there is one.
        return stanza.Pipeline(
            code, processors=list(self.processors), verbose=False, **self.settings, **source
        )

    def published(self, code: str) -> Any:
        with loading(f"Stanza's published models for {code}", "check the network, or use --model-dir"):
            return self.build(code, download_method="reuse_resources")

    def from_folder(self, code: str, folder: Path) -> Any:
        pretokenised = self.settings.get("tokenize_pretokenized")
        for processor in self.processors:
            if not self.files(code, processor) and not (pretokenised and processor == "tokenize"):
                raise BackendError(
                    f"{folder / code / processor}: no Stanza model (*.pt); put one there, or run "
                    f"stanza.download({code!r}, {str(folder)!r}, processors={','.join(self.processors)!r})"
                )
        with loading(f"{folder / code}", "fetch or train the Stanza models again"):
            index = folder / "resources.json"
            if index.is_file() and code in json.loads(index.read_bytes()):
                return self.build(code, dir=str(folder), download_method=None)
            # Models that a user has trained are in no index, but Stanza insists on reading one.
            with TemporaryDirectory() as empty:
                Path(empty, "resources.json").write_text("{}")
                paths = self.own_paths(code, () if pretokenised else ("tokenize", "mwt"))
                return self.build(code, dir=empty, download_method=None, allow_unknown_language=True, **paths)

    def own_paths(self, code: str, tokenisers: Sequence[str]) -> dict[str, str]:
        annotators = [processor for processor in self.processors if processor != "tokenize"]
        kinds = {f"{processor}_model_path": processor for processor in (*tokenisers, *annotators)}
        kinds |= {f"{processor}_{kind}_path": kind for processor in annotators for kind in EMBEDDINGS}
        paths = {}
        for setting, kind in kinds.items():
            files = self.files(code, kind)
            if len(files) > 1:
                raise BackendError(
                    f"{files[0].parent}: {len(files)} models, and no resources.json to choose by; keep one"
                )
            if files:
                paths[setting] = str(files[0])
        return paths


def token_words(token: Any, text: str) -> Iterator[Word]:
    """`zum` for `zu dem` is one word. `it's` is two, as elsewhere, since its parts spell it."""
    start, surface = token.start_char, text[token.start_char : token.end_char]
    if "".join(word.text for word in token.words) == surface:
        parts = [(word.text, word) for word in token.words if word.text]
    else:
        parts = [(surface, token.words[main_part([word.upos for word in token.words])])]
    for form, word in parts:
        yield Word(start, start + len(form), form, word.lemma or form, word.upos or "X")
        start += len(form)


def stanza_words(pipeline: Any, texts: list[str]) -> Iterator[list[Word]]:
    documents = pipeline.stream([CONTROLS.sub("\ufffd", text) for text in texts], BATCH_SIZE)
    for text, document in zip(texts, documents, strict=True):
        yield [word for token in document.iter_tokens() for word in token_words(token, text)]


class StanzaAnalyser:
    def __init__(self, options: AnnotationOptions) -> None:
        self.models = StanzaModels(options.model_dir, ("tokenize", "pos", "lemma"))

    def supports(self, language: str) -> bool:
        """True for published models that are not at hand, so that their absence is an error."""
        code = stanza_code(language)
        if code in ANALYSED_LANGUAGES or self.models.files(code, "pos"):
            return True
        from stanza.resources.default_packages import default_treebanks
        from stanza.resources.prepare_resources import allowed_empty_languages

        # Stanza publishes its index only if each language but these has a default tagger.
        return code in default_treebanks and code not in allowed_empty_languages

    def identity(self, language: str) -> str:
        return f"stanza 1 {self.models.identity(language)}" if self.supports(language) else PLAIN_IDENTITY

    def analyse(self, language: str, lines: Sequence[str]) -> list[list[Word]]:
        if not self.supports(language):
            return plain_words(lines)
        return analyse_in_chunks(lines, partial(stanza_words, self.models.pipeline(language)))
