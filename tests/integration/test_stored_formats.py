"""What users stored with a released version still opens."""

import shutil

import pytest

from commands import ROOT, generate, interactive, run, train
from docctx.document import Document
from docctx.encoding.databin import DataBin
from docctx.preparation.annotate import annotate
from docctx_runtime.translator import Translator

SAMPLES = ROOT / "tests" / "samples"
FIRST = SAMPLES / "format-1"


@pytest.fixture(params=sorted(SAMPLES.glob("format-*/bin")), ids=lambda path: path.parent.name)
def sample(request):
    return request.param.parent


def test_a_gender_table_and_a_selection_still_open():
    databin = DataBin(FIRST / "gender-bin")
    assert databin.kept_lines(databin.sets[0], "en", "de")[:3].tolist() == [3, 4, 6]
    lines = ["The agenda was adopted.", "It was later revised."]
    (document,) = annotate([Document.from_lines("en", lines)], like=databin.folder)
    assert document.sentences[1].layers["coref"] == [(0, 2, "de:f")]


def test_a_shortlist_still_opens(tmp_path):
    model = shutil.copytree(FIRST / "model", tmp_path / "model")
    shutil.copy(FIRST / "vmap.txt", model / "ctranslate2")
    assert Translator(model).translate(["The plan was rejected."]) == ["Der Plan wurde abgelehnt."]


def test_every_command_still_translates_with_it(sample, tmp_path):
    source, expected = (
        (sample / "corpus" / f"test.{code}").read_text(encoding="utf-8") for code in ("en", "de")
    )
    stored = sample / "bin", sample / "checkpoint_last.pt"
    assert generate(*stored).column("D") == expected.splitlines()
    assert interactive(*stored, source).column("D") == expected.splitlines()
    run("docctx-export", stored[0], "--path", stored[1], "--destdir", tmp_path / "model")
    for model in (sample / "model", tmp_path / "model"):
        assert run("docctx-translate", model, stdin=source).out == expected


def test_its_training_resumes(sample, tmp_path):
    sizes = [
        "--encoder-layers",
        1,
        "--decoder-layers",
        1,
        "--encoder-embed-dim",
        16,
        "--encoder-ffn-embed-dim",
        32,
    ]
    restore = ["--restore-file", sample / "checkpoint_last.pt", "--reset-dataloader", "--disable-validation"]
    last = train(sample / "bin", tmp_path, 301, *sizes, *restore, "--log-interval", 1).logged("train_inner")[
        -1
    ]
    assert last["num_updates"] == "301" and float(last["nll_loss"]) < 1
