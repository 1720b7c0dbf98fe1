"""The manual's commands, programs and links, as a reader would follow them."""

import ast
import json
import re
import shutil
import subprocess
import sys
import venv
from functools import cache
from pathlib import Path

import fairseq
import pytest

import transfer_pairs
from commands import ROOT, shell, write_files
from manual_pages import PAGES, README, Page
from manual_shell import OUR_COMMANDS, Shell
from timing.cases import CASES

FROM_SCRATCH = {"README.md", "first-model.md"}
"""These begin with a corpus alone. The others also have what first-model.md makes."""
INTO_FRENCH = {"consistency.md"}
RECORDS = {"results.md", "performance.md"}
"""Their commands say how figures were measured, on the public data sets."""
DOCUMENTS = {"train": 200, "dev": 2, "test": 3}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.path.stem)


def write_corpus(toy_corpus, folder):
    for split, count in DOCUMENTS.items():
        for language in ("en", "de", "fr"):
            documents = (toy_corpus / f"{split}.{language}").read_text(encoding="utf-8").split("\n\n")
            write_files(folder, **{f"{split}_{language}": "\n\n".join(documents[:count]) + "\n"})
    shutil.copy(toy_corpus / "lexicon.tsv", folder)
    return write_files(folder, test_docids="a\na\n\nb\nb\n\nc\nc\n")


def write_examples_files(folder):
    """What the examples name, and a reader would have."""
    talks = folder / "talks"
    for corpus in ("europarl", "ted", "news", "newstest"):
        shutil.copytree(talks, folder / corpus)
    lines = len((talks / "train.en").read_bytes().splitlines())
    speakers = "".join(f"{'fm'[number % 2]}\n" for number in range(lines))
    write_files(shutil.copytree(talks, folder / "chat"), train_speaker=speakers)
    copies = {"a.en": "test.en", "a.fr": "test.fr", "test.en": "test.en", "output.fr": "test.fr"}
    copies |= {"plain.fr": "test.fr", "output.de": "test.de", "baseline.de": "test.de"}
    copies |= {"train.fr": "train.fr"}
    for name, original in copies.items():
        shutil.copy(talks / original, folder / name)
    (folder / "base").mkdir()  # fairseq-train reads the architecture from its checkpoint while it parses.
    for name in ("a.pt", "b.pt", "base/checkpoint.pt"):
        shutil.copy(folder / "checkpoints/checkpoint_best.pt", folder / name)
    shutil.copytree(ROOT / "tests/samples/0.2.0/scorers/fast", folder / "sample-scorer")
    transfer_pairs.write_pairs(folder / "train.jsonl", transfer_pairs.training_pairs())
    transfer_pairs.write_pairs(folder / "test.jsonl", transfer_pairs.held_out_pairs())
    item = {"src segment": "It was adopted.", "ref segment": "Es wurde angenommen."}
    write_files(
        folder,
        contrapro_json=json.dumps([{**item, "errors": [{"contrastive": "Er wurde angenommen."}]}]),
        parses_jsonl=json.dumps({"src_text": transfer_pairs.FARMER_TEXT, "src_mrs": transfer_pairs.FARMER}),
        terms_tsv="plan\tprojet\n",
        **{"train_en-fr_keep": "1\n" * len((talks / "train.fr").read_bytes().splitlines())},
    )
    genders = {
        "2to1-dev.en_de.en": "She came. <sep> The cook left.",
        "original-dev.en_de.de": "Die Köchin ging.",
        "flipped-dev.en_de.de": "Der Koch ging.",
    }
    (folder / "mt-geneval").mkdir()
    for name, line in genders.items():
        (folder / "mt-geneval" / f"geneval-context-cooks-{name}").write_text(line + "\n", encoding="utf-8")
    registers = {
        "en": "You came.",
        "formal.annotated.de": "[F]Sie[/F] kamen.",
        "informal.annotated.de": "[F]Du[/F] kamst.",
    }
    (folder / "cocoa-mt").mkdir()
    for name, line in registers.items():
        (folder / "cocoa-mt" / f"formality-control.test.en-de.{name}").write_text(
            line + "\n", encoding="utf-8"
        )
    senses = {"text": "The bank.", "key": "1\tted\tbank\tufer\tbank", "domain": "bank\tufer\tin"}
    write_files(folder / "mucow", **{f"en-de_{kind}_txt": line + "\n" for kind, line in senses.items()})


@pytest.fixture(scope="module")
def readers_folder(toy_corpus, tmp_path_factory):
    """Gives a folder like a clone with a corpus in it; with a target language, also a model into that."""

    @cache
    def make(target):
        folder = tmp_path_factory.mktemp("reader")
        write_corpus(toy_corpus, folder / "talks")
        for name in ("fairseq_docctx", "recipes", "benchmarks"):
            (folder / name).symlink_to(ROOT / name)
        if target:
            Shell(folder)(first_commands().replace("en-de", f"en-{target}").replace("-t de", f"-t {target}"))
            write_examples_files(folder)
        return folder

    return make


def first_commands():
    return next(block.text for block in README.blocks() if block.text.startswith("docctx-prepare"))


def is_shown(output, shown):
    """`...` stands for any lines. An id at the start of a line depends on the corpus."""

    def plain(text):
        return " ".join(re.sub(r"^\d+ ", "id ", text, flags=re.MULTILINE).split())

    parts = re.split(r"^\.\.\.$", shown, flags=re.MULTILINE)
    return re.fullmatch(".*".join(re.escape(plain(part)) for part in parts), plain(output))


def program(page):
    """A page's Python blocks, one after another. Of one that would download a model, only the imports."""
    for block in page.blocks():
        if block.language == "python" and not block.file:
            downloads = re.search(r"score_pairs\(|import_model\(", block.text) and "model=" not in block.text
            for statement in ast.parse(block.text).body:
                if isinstance(statement, ast.Import | ast.ImportFrom) or not downloads:
                    yield ast.unparse(statement) + "\n"


@each_page
def test_a_pages_commands_and_programs_run_and_print_what_it_shows(page, readers_folder, tmp_path):
    name = page.path.name
    target = None if name in FROM_SCRATCH | RECORDS else "fr" if name in INTO_FRENCH else "de"
    folder = shutil.copytree(readers_folder(target), tmp_path / "a folder", symlinks=True)
    run = Shell(folder, runs=name not in RECORDS and page != README)  # The README's run from a wheel, below.
    for block in page.blocks():
        assert block.language or not re.search(r"^(\$ |docctx-|fairseq-|python |pip )", block.text, re.M), (
            f"mark this block as sh or console:\n{block.text}"
        )
        if block.file:
            (folder / block.file).parent.mkdir(exist_ok=True)
            (folder / block.file).write_text(block.text, encoding="utf-8")
        for script, shown in block.scripts():
            output = run(script)
            assert shown is None or not run.as_written or is_shown(output, shown), f"{script}\n{output}"
    if statements := "".join(program(page)):
        (folder / "page.py").write_text(statements, encoding="utf-8")
        run("python page.py")


@pytest.mark.parametrize(
    "script",
    [
        "docctx-annotate --lang en missing.en | cat",
        "docctx-annotate --lang en --analyser stanza --no-such-flag",
        "python benchmarks/commands.py DATA --no-such-flag",
        "recipes/train.sh talks en-de runs --no-such-flag",
        "recipes/train.sh talks en-de",
        "TRAIN_OPTIONS=--no-such-flag recipes/train.sh talks en-de runs",
        "pip install '.[no-such-extra]'",
        "make no-such-target",
    ],
)
def test_a_wrong_command_would_be_noticed(script, readers_folder):
    with pytest.raises(AssertionError, match=r"(?s)\n.*(missing\.en|no-such-|CORPUS PAIRS)"):
        Shell(readers_folder(None))(script)


@each_page
def test_links_lead_to_a_file_and_its_heading(page):
    for path, anchor in page.links():
        assert path.exists(), path
        assert not anchor or anchor in Page(path).anchors(), f"{path.name}#{anchor}"


def test_the_readme_links_to_every_page():
    assert {page.path for page in PAGES} - {path for path, _ in README.links()} == {README.path}


@pytest.mark.parametrize("command", OUR_COMMANDS)
def test_a_command_is_in_the_manual_and_the_benchmark_and_its_help_imports_nothing_slow(command):
    script = Path(sys.executable).with_name(command)
    helped = subprocess.run(
        [sys.executable, "-X", "importtime", script, "--help"], capture_output=True, text=True, check=True
    )
    assert not re.findall(r"\| +(numpy|torch|fairseq|nltk|sacrebleu|delphin)$", helped.stderr, re.MULTILINE)
    subcommands = re.findall(r"^ {4}([a-z]+)(?: {2}|$)", helped.stdout, re.MULTILINE)
    for program in [[command, subcommand] for subcommand in subcommands] or [[command]]:
        assert program in [case.program for case in CASES]
    assert any(command in page.text for page in PAGES)


@pytest.fixture
def site_packages(tmp_path):
    """A folder where the wheel is installed beside fairseq, which looks for a --user-dir next to itself."""
    site, source = tmp_path / "site", tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "tests"))
    shell(
        sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, source
    )
    shutil.copytree(Path(fairseq.__file__).parent, site / "fairseq")
    return site


def test_the_readmes_commands_work_from_a_wheel_in_another_folder(site_packages, toy_corpus, tmp_path):
    sources = (path for path in (ROOT / "preprocess/docctx").rglob("*.*") if path.suffix != ".pyc")
    assert not [
        path for path in sources if not (site_packages / path.relative_to(ROOT / "preprocess")).exists()
    ]
    talks = write_corpus(toy_corpus, tmp_path / "talks")
    script = first_commands().replace("_small", "_tiny").replace("20000", "30")
    script += "python -c 'import fairseq_docctx as p, fairseq.utils as u, argparse as a;"
    script += 'u.import_user_module(a.Namespace(user_dir="fairseq_docctx")); import docctx; print(docctx.__file__)\''
    printed = shell("bash", "-ec", script, cwd=tmp_path, PYTHONPATH=str(site_packages)).splitlines()
    assert printed[-1].startswith(str(site_packages))
    lines = (talks / "test.en").read_text().splitlines()
    assert [bool(line) for line in printed[-1 - len(lines) : -1]] == [bool(line) for line in lines]


def test_the_user_dir_is_found_from_another_folder_after_an_editable_install(tmp_path):
    source, prefix = tmp_path / "source", tmp_path / "prefix"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "tests"))
    venv.create(prefix, symlinks=True)
    python, (site,) = prefix / "bin/python", prefix.glob("lib/python*/site-packages")
    # The libraries are borrowed, but not the plugin: that takes a .pth file which is not read from there.
    (site / "borrowed.pth").write_text(str(Path(fairseq.__file__).parents[1]))
    shutil.copytree(Path(fairseq.__file__).parent, site / "fairseq")
    offline = ["--no-deps", "--no-build-isolation", "--ignore-installed"]
    shell(python, "-m", "pip", "install", *offline, "-e", source, PYTHONPATH="")
    program = """
import argparse, sys
from fairseq.utils import import_user_module
for _ in range(2):
    import_user_module(argparse.Namespace(user_dir="fairseq_docctx"))
    import_user_module.memo.clear()
print(sys.modules["fairseq_docctx"].__file__)
"""
    printed = shell(python, "-c", program, cwd=tmp_path, PYTHONPATH="")
    assert printed.splitlines()[-1] == str(source / "fairseq_docctx/__init__.py")
