"""The recipes and the manual's commands, as a user runs them."""

import re
import shutil
import sys
from pathlib import Path

import fairseq
import pytest

from commands import ROOT, shell


def test_the_quickstart_ends_with_the_papers_example_and_its_table(tmp_path):
    printed = shell("recipes/quickstart.sh", tmp_path / "a folder")
    assert re.search(r"<b_crf> agenda <e_crf> it was later revised\. +Sie wurde", printed)
    assert re.search(r"<b_crf> proposal <e_crf> it was later revised\. +Er wurde", printed)
    assert re.search(r"it\|de:f,fr:m was later revised \. +Sie wurde", printed)
    without, with_tags, with_gender, chance = (
        [float(cell) for cell in row.split()[-2:]] for row in printed.splitlines()[-4:]
    )
    assert min(with_tags + with_gender) >= 95 and without == pytest.approx(chance, abs=10)


def test_the_training_recipe_scores_each_pair_and_a_rerun_trains_no_more(toy_corpus, tmp_path):
    command = [
        "recipes/train.sh",
        toy_corpus,
        "en-de,en-fr",
        tmp_path,
        "--factors",
        "upos",
        "--vocab-size",
        "500",
    ]
    settings = {"ARCH": "tiny", "UPDATES": "100", "TRAIN_OPTIONS": "--valid-lines 5 --max-tokens 400"}
    first = shell(*command, **settings)
    scores = re.findall(r"^en-(?:de|fr) BLEU\|nrefs:1\|.* = (\S+) ", first, re.MULTILINE)
    assert len(scores) == 2 and min(map(float, scores)) > 5
    assert first.endswith(shell(*command, **settings))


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


def test_the_manuals_first_commands_work_from_a_wheel_in_another_folder(site_packages, toy_corpus, tmp_path):
    sources = (path for path in (ROOT / "preprocess/docctx").rglob("*.*") if path.suffix != ".pyc")
    assert not [
        path for path in sources if not (site_packages / path.relative_to(ROOT / "preprocess")).exists()
    ]
    shutil.copytree(toy_corpus, tmp_path / "talks")
    script = re.search(r"```sh\n(.*?)```", (ROOT / "docs" / "corpora.md").read_text(), re.DOTALL)[1]
    script = script.replace("_small", "_tiny --valid-lines 5").replace("20000", "30")
    script += "python -c 'import fairseq_docctx as p, fairseq.utils as u, argparse as a;"
    script += 'u.import_user_module(a.Namespace(user_dir="fairseq_docctx")); import docctx; print(docctx.__file__)\''
    printed = shell("bash", "-ec", script, cwd=tmp_path, PYTHONPATH=str(site_packages)).splitlines()
    assert printed[-1].startswith(str(site_packages))
    lines = (toy_corpus / "test.en").read_text().splitlines()
    assert [bool(line) for line in printed[-1 - len(lines) : -1]] == [bool(line) for line in lines]
