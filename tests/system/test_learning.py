"""A model learns from each annotation: a task that only the annotation solves, against a model without it."""

import random
from runpy import run_path
from string import ascii_lowercase

import pytest

from commands import ROOT, generate, prepare, train

toy = run_path(str(ROOT / "recipes" / "toy_corpus.py"))
ANIMALS = ["bird", "feather", "nest", "wing", "egg", "marsh", "fish", "beak", "river", "reed"]
BUILDING = ["builder", "steel", "concrete", "tower", "truck", "cement", "roof", "wall", "brick", "site"]
VERBS = [
    "go/went",
    "buy/bought",
    "teach/taught",
    "think/thought",
    "catch/caught",
    "eat/ate",
    "seek/sought",
    "take/took",
]
CLASSES = [
    "two five nine twelve forty eight seven three six four",
    "of into with from at during among between for against",
    "he they we she him them you it me us",
    "would must should can could might shall will",
]
CONCEPTS = ["Hund", "Katze", "Pferd", "Vogel"]


def pronouns(rng, split):
    """Which of three pronouns: only the sentence before tells."""
    noun, first, second = (
        rng.choice(toy["entries"](toy["NOUNS"])),
        *rng.choices(toy["entries"](toy["PARTICIPLES"]), k=2),
    )
    opening, sequel = rng.choice(toy["OPENINGS"]), rng.choice(toy["SEQUELS"])
    return [toy["sentence"](opening, noun, first)[:2], toy["sentence"](sequel, noun, second)[:2]]


def cranes(rng, split):
    """Which sense of a word: only the rest of the document tells."""
    words, sense = rng.choice([(ANIMALS, "Kranich"), (BUILDING, "Kran")])
    return [
        *(["The {} and the {}.".format(*rng.sample(words, 2)), "Und."] for _ in range(4)),
        ["The crane.", sense],
    ]


def invented_noun(number):
    return "".join(random.Random(number).choices(ascii_lowercase, k=5)) + "ment"


def synonyms(rng, split):
    """What a word means that training never saw: only the lexicon tells."""
    number = rng.randrange(4000) if split == "train" else rng.randrange(4000, 5000)
    return [[f"The {invented_noun(number)} was adopted.", CONCEPTS[number % 4]]]


def irregular_verbs(rng, split):
    """Which verb an unseen form belongs to: only the lemma tells."""
    number = rng.randrange(len(VERBS))
    return [[f"They {VERBS[number].split('/')[split == 'test']} it.", CONCEPTS[number % 4]]]


def word_classes(rng, split):
    """The class of an unseen word: only its part of speech tells."""
    number = rng.randrange(4)
    return [[rng.choice(CLASSES[number].split()[split == "test" :: 2]), CONCEPTS[number]]]


def document_marks(rng, split):
    """A label that only the user's own factor carries."""
    return [["Hello", rng.choice(CONCEPTS)]]


def write_task(folder, task):
    folder.mkdir()
    rng = random.Random(1)
    for split, count in (("train", 1500), ("test", 200)):
        documents = [task(rng, split) for _ in range(count)]
        columns = {"en": 0, "de": 1} | ({"en.label": 1} if task is document_marks else {})
        for ending, side in columns.items():
            text = "\n\n".join("\n".join(pair[side] for pair in document) for document in documents)
            (folder / f"{split}.{ending}").write_text(text + "\n")
    senses = (f"en\t{invented_noun(number)}\tn\ttoy:{number % 4}\n" for number in range(5000))
    (folder / "lexicon.tsv").write_text("".join(senses))


def accuracy(tmp_path, task, annotation, *model):
    """How often the first word of a document's last line is right, on unseen documents."""
    write_task(tmp_path / "corpus", task)
    lexicon = ["--lexicon", tmp_path / "corpus" / "lexicon.tsv"]
    prepare(tmp_path / "corpus", "en-de", tmp_path / "bin", "--vocab-size", 700, *lexicon, *annotation)
    updates = 400 if task is pronouns else 150
    settings = ["--max-tokens", 512, "--cooldown-updates", updates // 3, "--disable-validation"]
    train(tmp_path / "bin", tmp_path, updates, *settings, *model)
    result = generate(tmp_path / "bin", tmp_path / "checkpoint_last.pt", "--beam", 1)
    outputs, references = result.column("D"), result.column("T")
    last_lines = [index for index, following in enumerate([*references[1:], ""]) if not following]
    assert len(last_lines) == 200
    return sum(outputs[index].split()[:1] == references[index].split()[:1] for index in last_lines) / 2


@pytest.mark.parametrize(
    ("task", "annotation", "model"),
    [
        (pronouns, "--coref tags", ""),
        (pronouns, "--coref factor", ""),
        (pronouns, "--coref gender", ""),
        (pronouns, "--context 1", ""),
        (cranes, "--topics 2", ""),
        (cranes, "--topics 2 --topic-as factor", ""),
        (synonyms, "--synsets factor", ""),
        (synonyms, "--synsets factor", "--factor-combine concat --factor-dims 8"),
        (synonyms, "--synsets replace", ""),
        (irregular_verbs, "--factors lemma", "--word-noise 0.5"),
        (word_classes, "--factors upos", "--factor-dropout word=0.5"),
        (document_marks, "--factors label", ""),
    ],
)
def test_the_annotation_solves_its_task(tmp_path, task, annotation, model):
    assert accuracy(tmp_path, task, annotation.split(), *model.split()) >= 95


@pytest.mark.parametrize(
    ("task", "chance"), [(pronouns, 33), (cranes, 50), (synonyms, 25), (document_marks, 25)]
)
def test_without_it_the_model_is_at_chance(tmp_path, task, chance):
    assert accuracy(tmp_path, task, []) == pytest.approx(chance, abs=12)


@pytest.mark.parametrize("task", [irregular_verbs, word_classes])
def test_without_it_few_unseen_words_are_guessed(tmp_path, task):
    # Chance is 25%, but the test set has only a few distinct words.
    assert accuracy(tmp_path, task, [], "--factor-dropout", "word=0.5") <= 55
