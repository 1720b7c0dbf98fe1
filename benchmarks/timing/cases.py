"""The rows: each makes its command for a size. The usual sizes are a second or two of work on two cores."""

import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from timing.inputs import PLUGIN, TINY, Inputs
from timing.runner import TIMING, Command

Builder = Callable[[Inputs, int], Command]
PAIR = "-s", "en", "-t", "fr"
ANNOTATION = "--coref", "gender", "--topics", 7, "--synsets", "factor", "--context", 1
LEARNT_FROM = 1000
"""Pairs behind the scorer, the rules and the embeddings that other rows use."""


@dataclass(frozen=True)
class Case:
    program: list[str]
    """The command and its subcommand; empty for the Python API."""
    name: str
    command: Builder
    small: int
    usual: int
    """0 if the command has no input that grows."""
    unit: str


CASES: list[Case] = []


def case(
    program: str, usual: int, unit: str, variant: str = "", small: int = 10
) -> Callable[[Builder], Builder]:
    """Makes a row of a function that gives the program's arguments. It then gives the whole command."""

    def register(arguments: Builder) -> Builder:
        def command(inputs: Inputs, size: int) -> Command:
            return [*program.split(), *arguments(inputs, size)]

        name = f"`{program}`" + f", {variant}" * bool(variant)
        CASES.append(Case(program.split(), name, command, small, usual, unit))
        return command

    return register


def made(builder: Builder, inputs: Inputs, size: int = LEARNT_FROM) -> Path:
    """The output of another row's command, which is its last word."""
    command = builder(inputs, size)
    inputs.runner.once(command)
    return Path(str(command[-1]))


@case("docctx-prepare", 20_000, "pairs")
def prepare(inputs, size):
    return "--corpus", inputs.corpus(size), "--pairs", "en-fr", "--destdir", inputs.folder / f"bin-{size}"


@case("docctx-prepare", 20_000, "pairs", "from a TMX")
def prepare_memory(inputs, size):
    return "--corpus", inputs.memory(size), "--pairs", "en-fr", "--destdir", inputs.folder / f"tmx-bin-{size}"


@case("docctx-prepare", 1000, "pairs", "gender, topics, synsets and context")
def prepare_annotated(inputs, size):
    corpus = "--corpus", inputs.corpus(size), "--pairs", "en-fr"
    return *corpus, *ANNOTATION, *inputs.wordnets, "--destdir", inputs.folder / f"annotated-{size}"


@case("docctx-annotate", 1000, "lines", "coreference")
def annotate(inputs, size):
    return "--lang", "en", "--coref", "tags", *inputs.text(size)


@case("docctx-annotate", 2000, "lines", "lemmas as CoNLL-U")
def annotate_conllu(inputs, size):
    return "--lang", "en", "--factors", "lemma", "--format", "conllu", *inputs.text(size)


@case("docctx-annotate", 1000, "lines", "synsets as HTML")
def annotate_html(inputs, size):
    return "--lang", "en", "--synsets", "factor", *inputs.wordnets, "--format", "html", *inputs.text(size)


@case("docctx-inspect", 20_000, "pairs", "the last line")
def inspect(inputs, size):
    return made(prepare, inputs, size), "--line", size


@case("fairseq-train", 20_000, "pairs", "one update of `tiny`")
def train(inputs, size):
    saved = "--save-dir", inputs.folder / f"checkpoints-{size}"
    return made(prepare, inputs, size), *PLUGIN, *TINY, "--max-update", 1, *saved


@case("fairseq-generate", 30, "lines", small=1)
def generate(inputs, size):
    return inputs.generation(size)[1:]


@case("fairseq-interactive", 30, "lines", small=1)
def interactive(inputs, size):
    databin, checkpoint = inputs.trained
    return databin, *PLUGIN, "--path", checkpoint, "--input", inputs.corpus(size) / "train.en"


@case("docctx-average", 5, "checkpoints", small=1)
def average(inputs, size):
    return *[inputs.trained[1]] * size, "--output", inputs.folder / "mean.pt"


@case("docctx-export", 0, "one model", small=0)
def export(inputs, size):
    databin, checkpoint = inputs.trained
    return databin, "--path", checkpoint, "--destdir", inputs.folder / "model"


@case("docctx-export", LEARNT_FROM, "pairs", "`--consistency`")
def export_consistent(inputs, size):
    databin, checkpoint = inputs.trained
    place = inputs.folder / f"consistent-{size}"
    return databin, "--path", checkpoint, "--consistency-lines", size, "--destdir", place


@case("docctx-import", 0, "t5-small", small=0)
def import_model(inputs, size):
    return "google-t5/t5-small", "--pairs", "en-fr", "--destdir", inputs.folder / "imported"


@case("docctx-adapt", 0, "t5-small, 1,000 pairs, three minutes", small=0)
def adapt(inputs, size):
    corpus = "--corpus", inputs.corpus(LEARNT_FROM), "--pairs", "en-fr"
    return "google-t5/t5-small", *corpus, "--minutes", 3, "--destdir", inputs.folder / "adapted"


@case("docctx-translate", 60, "lines", small=1)
def translate(inputs, size):
    return made(export, inputs), *inputs.text(size)


@case("docctx-translate", 60, "paragraphs", "a web page", small=1)
def translate_page(inputs, size):
    return made(export, inputs), inputs.page(size)


@case("docctx-translate", 60, "lines", "`--json`", small=1)
def translate_as_json(inputs, size):
    return made(export, inputs), "--json", *inputs.text(size)


@case("docctx-translate", 60, "lines", "`--consistency`", small=1)
def translate_consistently(inputs, size):
    return made(export_consistent, inputs), "--consistency", *inputs.text(size)


def serve(inputs, size):
    """The server never ends by itself, so the command starts it, sends the lines and stops it."""
    options = "--only", "clients", "--lines", size
    return [
        sys.executable,
        TIMING.parent / "server.py",
        made(export, inputs),
        inputs.text(size)[-1],
        *options,
    ]


CASES.append(Case(["docctx-serve"], "`docctx-serve`, 16 clients", serve, 1, 60, "lines"))


@case("docctx-rerank", 600, "lines")
def rerank(inputs, size):
    return made(export_consistent, inputs), *inputs.nbest(size)


@case("docctx-evaluate score", 300, "lines")
def score(inputs, size):
    corpus = inputs.corpus(size)
    return inputs.output(size), "-t", "fr", "-r", corpus / "train.fr", "--source", corpus / "train.en"


@case("docctx-evaluate consistency", 500, "lines")
def consistency(inputs, size):
    corpus = inputs.corpus(size)
    given = "--source", corpus / "train.en", "-r", corpus / "train.fr", "--docids", corpus / "train.docids"
    return inputs.output(size), *PAIR, *given


def _model_and_pronouns(inputs, size):
    return made(export, inputs), inputs.items("contrapro-enfr", size, {"*.current.*": 2, "*.c3.*": 6})


@case("docctx-evaluate contrastive", 150, "items")
def contrastive(inputs, size):
    return *_model_and_pronouns(inputs, size), "--no-generation"


@case("docctx-evaluate contrastive", 50, "items", "with generation", small=2)
def contrastive_generation(inputs, size):
    return _model_and_pronouns(inputs, size)


@case("docctx-evaluate formality", 20, "segments")
def formality(inputs, size):
    return made(export, inputs), inputs.items("formality", size, {"*.telephony.en-fr.*": 1})


@case("docctx-evaluate gender", 20, "items", small=1)
def gender(inputs, size):
    return made(export, inputs), inputs.items("mt-geneval", size, {"*.en_fr.*": 1})


@case("docctx-evaluate senses", 3000, "items", "of a file")
def senses(inputs, size):
    suite = inputs.items("mucow", size, {"en-de.*": 1, "en-de.domain.txt": 0})
    return suite / "en-de.ref.txt", suite, "-s", "en", "-t", "de"


@case("docctx-evaluate reliance", 50, "lines", small=2)
def reliance(inputs, size):
    return made(export, inputs), *inputs.text(size), inputs.corpus(size) / "train.fr"


@case("docctx-evaluate robustness", 10, "lines", small=2)
def robustness(inputs, size):
    return made(export, inputs), *inputs.text(size), inputs.corpus(size) / "train.fr"


@case("docctx-evaluate report", 20, "lines", "two systems", small=2)
def report(inputs, size):
    folder = inputs.folder / f"ablation-{size}"
    for system in "ab":
        shutil.copytree(made(export, inputs), folder / "systems" / system / "seed1" / "model")
    return folder, "--systems", *"ab", "--seeds", 1, "--pairs", "en-fr", "--test", inputs.corpus(size, "test")


@case("docctx-evaluate coref", 15, "documents", small=1)
def coref(inputs, size):
    return inputs.gold_chains(size)


@case("docctx-filter train", LEARNT_FROM, "pairs", small=250)
def train_scorer(inputs, size):
    return *PAIR, inputs.corpus(size), "--destdir", inputs.folder / f"scorer-{size}"


@case("docctx-filter score", 1000, "pairs", "fast")
def score_fast(inputs, size):
    return *PAIR, inputs.corpus(size), "--model", made(train_scorer, inputs)


@case("docctx-filter score", 10, "pairs", "pretrained", small=1)
def score_pretrained(inputs, size):
    return *PAIR, inputs.corpus(size)


@case("docctx-filter select", 20_000, "pairs", "with `--scores`")
def select(inputs, size):
    given = inputs.corpus(size), "--scores", inputs.scores(size), "--fraction", 0.5
    return *PAIR, *given, "--destdir", inputs.folder / f"half-{size}"


@case("docctx-transfer extract", 400, "pairs")
def extract(inputs, size):
    return inputs.graphs(size), "--output", inputs.folder / f"rules-{size}.jsonl"


@case("docctx-transfer apply", 75, "graphs")
def apply(inputs, size):
    return made(extract, inputs), inputs.graphs(size, "test")


@case("docctx-transfer evaluate", 75, "pairs")
def evaluate_rules(inputs, size):
    return made(extract, inputs), inputs.graphs(size, "test")


@case("docctx-transfer show", 400, "graphs")
def show(inputs, size):
    return [inputs.graphs(size)]


def _call(function: str, paths: Builder, inputs: Inputs, size: int) -> Command:
    return [sys.executable, TIMING / "api.py", function, *paths(inputs, size)]


def _with(builder: Builder) -> Builder:
    return lambda inputs, size: [inputs.corpus(size), made(builder, inputs)]


CASES += [
    Case([], f"Python API, {name}", partial(_call, function, paths), small, usual, unit)
    for name, function, paths, small, usual, unit in [
        ("`prepare`", "prepare", lambda inputs, size: [inputs.corpus(size)], 10, 10_000, "pairs"),
        ("`annotate`, coreference", "annotate", lambda inputs, size: [inputs.corpus(size)], 10, 500, "lines"),
        ("`Translator`", "translate", _with(export), 1, 40, "lines"),
        ("`Translator`, a line a call", "translate_each", _with(export), 1, 20, "lines"),
        ("`score_pairs`, fast", "score", _with(train_scorer), 10, 1000, "pairs"),
        ("`extract`, `Transferer`", "transfer", lambda inputs, size: [inputs.graphs(size)], 10, 100, "pairs"),
    ]
]
