"""What users stored with a released version still opens."""

import pytest

from commands import ROOT, generate, interactive, run, train


@pytest.fixture(params=sorted((ROOT / "tests" / "samples").glob("format-*")), ids=lambda path: path.name)
def sample(request):
    return request.param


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
