"""The measures that ask a model, on the toy corpus, where the right answers are known."""

import json
import math
from itertools import product

import pytest

from commands import attempt, generate, prepare, run, train, write_files
from docctx.document import Sentence
from docctx_runtime.evaluation.contrastive import judge_output
from docctx_runtime.evaluation.contrastive_sets import Item
from docctx_runtime.evaluation.likelihood import log_probabilities
from docctx_runtime.translator import Translator

EN_DE = ["-s", "en", "-t", "de"]
PRONOUNS = ["Er", "Sie", "Es"]


@pytest.fixture(scope="module")
def model(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluated") / "model"
    run(
        "docctx-export",
        trained.bin,
        "--path",
        trained.checkpoint,
        "--destdir",
        folder,
        "--quantization",
        "float32",
    )
    return folder


def evaluate(*arguments):
    return json.loads(run("docctx-evaluate", *arguments, "--json").out)


def contrapro(toy_corpus, folder, with_context=True):
    english, german = (
        (toy_corpus / f"test.{code}").read_text().strip().split("\n\n") for code in ("en", "de")
    )
    items, context = [], ""
    for source, target in zip(english, german, strict=True):
        (before, current), (pronoun, rest) = source.split("\n"), target.split("\n")[1].split(" ", 1)
        errors = [{"contrastive": f"{other} {rest}"} for other in PRONOUNS if other != pronoun]
        items.append(
            {"src segment": current, "ref segment": f"{pronoun} {rest}", "errors": errors, "ante distance": 1}
        )
        context += f"{before * with_context}\n" * 3
    return (
        write_files(folder, contrapro_json=json.dumps(items), contrapro_context_en=context) / "contrapro.json"
    )


def test_context_decides_the_contrastive_accuracy(model, toy_corpus, tmp_path):
    figures = evaluate("contrastive", model, *EN_DE, contrapro(toy_corpus, tmp_path))
    assert figures["interval"][0] > 90 and figures["by_distance"]["1"]["items"] == 300
    assert set(figures["by_pronoun"]) == {"er", "sie", "es"}
    assert figures["generated_strict"]["interval"][0] > 90 and figures["by_pronoun"]["er"]["generated"] > 90
    alone = evaluate(
        "contrastive", model, *EN_DE, tmp_path / "contrapro.json", "--no-context", "--sample", 90
    )
    assert alone["items"] == 90 and max(alone["accuracy"], alone["generated"]["accuracy"]) < 55
    blind = evaluate(
        "contrastive",
        model,
        *EN_DE,
        contrapro(toy_corpus, tmp_path, False),
        "--items",
        "odd",
        "--no-generation",
    )
    assert blind["items"] == 150 and blind["accuracy"] == pytest.approx(blind["chance"], abs=12)
    assert "generated" not in blind


@pytest.mark.parametrize(
    ("translations", "output", "expected"),
    [
        (["Elle est tombée.", "Il est tombé."], "Est-elle par terre ?", (True, True)),
        (["Elle est tombée.", "Il est tombé."], "Il dit qu'elle est tombée.", (True, False)),
        (["Elle est tombée.", "Il est tombé."], "Elles sont tombées, tombée.", (False, False)),
        (["Il dit qu'elle dort.", "Il dit qu'il dort."], "Il pense qu'elle dort.", (True, True)),
        (["Prends la valise.", "Prends le procès."], "Prenez cette valise.", (True, True)),
        (["Prends la valise.", "Prends le procès."], "Prends la boîte.", (False, False)),
        (["Oui.", "Oui."], "Oui.", (False, False)),
    ],
)
def test_an_output_is_right_if_it_has_the_word_that_tells_the_reference_apart(translations, output, expected):
    assert judge_output(Item([], "", translations), output, "fr") == expected


def test_a_tie_and_an_overlong_item_are_wrong(model, tmp_path):
    right = "Das Gesetz wurde angenommen."
    targets = [right, right, right, "Das Das.", right, "Das " * 600]
    write_files(tmp_path, S_current_src="The law was adopted.\n" * 6, S_current_trg="\n".join(targets))
    figures = evaluate("contrastive", model, *EN_DE, tmp_path, "--baseline", model)
    assert (figures["accuracy"], figures["change"], figures["p"]) == pytest.approx((100 / 3, 0, 1))
    assert figures["generated"]["change"] == 0


def test_likelihoods_are_fairseqs(model, trained, toy_corpus):
    sources, targets = ((toy_corpus / f"test.{code}").read_text().split("\n")[:2] for code in ("en", "de"))
    found = log_probabilities(
        Translator(model, "en", "de"), list(map(Sentence, sources)), [0], [[t] for t in targets]
    )
    by_subword = generate(trained.bin, trained.checkpoint, *EN_DE, "--score-reference").column("P")[:2]
    expected = [math.log(2) * sum(map(float, line.split())) for line in by_subword]
    assert [each[0] for each in found] == pytest.approx(expected, abs=0.005)


def test_each_annotation_of_the_model_is_shuffled(model, toy_corpus):
    figures = evaluate("reliance", model, *EN_DE, toy_corpus / "test.en", toy_corpus / "test.de")
    assert set(figures) == {"coref", "synset", "upos", "context"}
    assert figures["context"]["lines"] == 300 and figures["coref"]["lines"] <= 300


def documents_that_need_coreference_and_context():
    """The last line's pronoun depends on the first line, which is outside its context, and its "you" on the second."""
    nouns = [("plan", "Der Plan", "Er"), ("rule", "Die Regel", "Sie"), ("law", "Das Gesetz", "Es")]
    greetings = [("Good morning.", "Guten Morgen.", "Ihnen"), ("Hi.", "Hallo.", "dir")]
    verbs = [("revised", "überarbeitet"), ("changed", "geändert"), ("examined", "geprüft")]
    for (noun, nomen, pronoun), (greeting, gruss, you), (done, getan) in product(nouns, greetings, verbs):
        yield (
            f"The {noun} was adopted.\n{greeting}\nIt was {done} by you.\n\n",
            f"{nomen} wurde angenommen.\n{gruss}\n{pronoun} wurde von {you} {getan}.\n\n",
        )


def test_shuffling_shows_that_a_model_reads_both_coreference_and_context(tmp_path):
    english, german = map("".join, zip(*documents_that_need_coreference_and_context(), strict=True))
    corpus = write_files(
        tmp_path / "corpus", train_en=english * 10, train_de=german * 10, dev_en=english, dev_de=german
    )
    databin, model = tmp_path / "bin", tmp_path / "model"
    prepare(corpus, "en-de", databin, "--coref", "tags", "--context", 1, "--vocab-size", 400)
    sizes = ["--encoder-layers", 1, "--decoder-layers", 1, "--encoder-embed-dim", 48]
    schedule = ["--lr", 0.005, "--warmup-updates", 40, "--cooldown-updates", 100, "--max-tokens", 600]
    train(databin, tmp_path, 300, *sizes, *schedule, "--dropout", 0, "--disable-validation")
    run("docctx-export", databin, "--path", tmp_path / "checkpoint_last.pt", "--destdir", model)

    figures = evaluate("reliance", model, *EN_DE, corpus / "train.en", corpus / "train.de")
    assert figures["coref"]["interval"][1] < -0.5
    assert figures["context"]["interval"][1] < -0.5


def test_a_suite_is_translated_with_its_context(model, tmp_path):
    files = {
        "2to1-dev.en_de.en": "".join(
            f"The {noun} was adopted. <sep> It was then revised.\n" for noun in ("rule", "plan")
        ),
        "original-dev.en_de.de": "Sie wurde.\nEr wurde.\n",
        "flipped-dev.en_de.de": "Er wurde.\nSie wurde.\n",
    }
    for name, text in files.items():
        (tmp_path / f"geneval-context-toy-{name}").write_text(text)
    decided = evaluate("gender", model, *EN_DE, tmp_path)["decided"]
    assert (decided["accuracy"], decided["items"]) == (100, 2)
    assert "en-de.text.txt" in attempt("docctx-evaluate", "senses", model, *EN_DE, tmp_path).refusal()
