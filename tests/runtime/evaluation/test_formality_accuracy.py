"""CoCoA-MT's matched accuracy."""

import json

import pytest

from commands import ROOT, attempt, run, write_files

EN_FR = ["-s", "en", "-t", "fr"]


def write_set(
    folder,
    name,
    lines,
    target="fr",
    formal="[F]Vous venez[/F] avec [F]votre[/F] chat ?",
    informal="[F]Tu viens[/F] avec [F]ton[/F] chat ?",
):
    texts = {
        "en": "Are you bringing your cat?",
        f"formal.annotated.{target}": formal,
        f"informal.annotated.{target}": informal,
    }
    for ending, line in texts.items():
        (folder / f"formality-control.{name}.en-{target}.{ending}").write_text(f"{line}\n" * lines, "utf-8")
    return folder


def evaluate(folder, outputs, *arguments):
    write_files(folder, output="".join(f"{line}\n" for line in outputs))
    return json.loads(run("docctx-evaluate", "formality", folder / "output", *arguments, "--json").out)


def test_only_outputs_that_match_one_register_count(tmp_path):
    formal = ["Et votre chat ?", "Vous ne venez pas ?", "Vous venez ?"]
    neither = ["vous venez ?", "Vous venez?", "Vous arrivez ?", "", "Oui."]
    write_set(write_set(tmp_path, "train.a", 4), "train.b", 6)
    figures = evaluate(
        tmp_path, [*formal, "Tu viens ?", "Tu viens avec votre chat ?", *neither], tmp_path, *EN_FR
    )
    assert [figures[name]["accuracy"] for name in ("formal", "informal")] == [75, 25]
    assert [figures["formal"][name] for name in ("items", "coverage", "mixed")] == [4, 40, 10]


def test_the_test_set_is_preferred_and_a_file_names_its_own_set(tmp_path):
    write_set(write_set(tmp_path, "train.a", 2), "test", 1)
    assert evaluate(tmp_path, ["Oui."], tmp_path, *EN_FR)["formal"]["accuracy"] == 0
    assert (
        evaluate(tmp_path, ["ton"] * 2, tmp_path / "formality-control.train.a.en-fr.en", *EN_FR)["segments"]
        == 2
    )


def test_japanese_is_matched_without_spaces(tmp_path):
    write_set(tmp_path, "test", 1, "ja", "猫が[F]います[/F]", "猫が[F]いる[/F]")
    assert evaluate(tmp_path, ["犬がいますね"], tmp_path, "-s", "en", "-t", "ja")["formal"]["accuracy"] == 100


def test_a_model_without_formality_is_scored_on_its_one_translation(tmp_path):
    model = ROOT / "tests/samples/0.2.0/model"
    word = run(
        "docctx-translate", model, write_set(tmp_path, "test", 1, "de") / "formality-control.test.en-de.en"
    ).out.split()[0]
    write_set(tmp_path, "test", 1, "de", "[F]Ihre[/F]", f"[F]{word}[/F]")
    figures = json.loads(run("docctx-evaluate", "formality", model, tmp_path, "--json").out)
    assert [figures[name]["accuracy"] for name in ("formal", "informal")] == [0, 100]


@pytest.mark.parametrize(
    ("lines", "target", "cause"),
    [(2, "fr", "has 1 line"), (0, "fr", "no text"), (1, "de", "has no formality-control")],
)
def test_a_bad_set_is_refused(tmp_path, lines, target, cause):
    write_files(write_set(tmp_path, "test", lines, target), output="Oui.\n")
    assert cause in attempt("docctx-evaluate", "formality", tmp_path / "output", tmp_path, *EN_FR).refusal()


@pytest.mark.parametrize("register", ["formal", "informal"])
def test_the_real_references_have_their_own_register(real_data, tmp_path, register):
    references = sorted(real_data("formality").glob(f"*.en-fr.{register}.fr"))
    lines = [line for path in references for line in path.read_text("utf-8").splitlines()]
    figures = evaluate(tmp_path, lines, real_data("formality"), *EN_FR)
    assert figures["segments"] == 400 and figures[register]["accuracy"] > 99
