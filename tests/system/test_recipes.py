"""The recipes, as a user runs them."""

import re

import pytest

from commands import file_bytes, shell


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
    trained = file_bytes(tmp_path / "checkpoints")
    assert shell(*command, **settings).splitlines()[-4:] == first.splitlines()[-4:]
    assert file_bytes(tmp_path / "checkpoints") == trained
