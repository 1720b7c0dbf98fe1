"""The contrastive sets that the recipes build."""

from collections import Counter

import pytest

from commands import shell, write_files
from docctx_runtime.evaluation.contrastive import judge_output
from docctx_runtime.evaluation.contrastive_sets import read_items


@pytest.mark.parametrize(("name", "size"), [("anaphora", 200), ("lexical-choice", 100)])
def test_only_the_context_tells_the_dev_items_translations_apart(tmp_path, name, size):
    shell("python", "recipes/dev_items/write.py", tmp_path)
    path = tmp_path / f"{name}.json"
    items = read_items(path, "en", "fr")
    assert len({(*item.context, *item.target_context, item.source) for item in items}) == size
    for item in items:
        assert [judge_output(item, text, "fr") for text in item.translations] == [
            (True, True),
            (False, False),
        ]
    for part in (items, read_items(path, "en", "fr", half="odd"), read_items(path, "en", "fr", sample=25)):
        right, wrong = (Counter((item.source, item.translations[side]) for item in part) for side in (0, 1))
        assert right == wrong


def test_french_pronouns_are_balanced_and_refer_to_something(tmp_path):
    lines = {
        "Elle a échoué.": "It failed.",
        "Le plan est là.": "The plan is here.",
        "Il pleut.": "It rains.",
        "Il est important de voter.": "It is important to vote.",
        "C'est bien, dit-il.": "It is good, the man said.",
        "Il a échoué.": "It failed.",
        "Il a gagné.": "He won.",
        "Il a perdu.": "He lost.",
        "Elle a ri.": "She laughed.",
    }
    french, english = ("".join(f"{line}\n" for line in side) for side in (lines, lines.values()))
    texts = {"fr": french, "en": english, "docids": "a\n" * len(lines)}
    for corpus in ("europarl-enfr", "ntrex"):
        write_files(
            tmp_path / corpus,
            **{f"{split}_{end}": text for split in ("dev", "test") for end, text in texts.items()},
        )
    pair = {"S_current_src": "It rang.\n" * 2, "S_current_trg": "Elle a sonné.\nIl a sonné.\n"}
    write_files(
        tmp_path / "contrapro-enfr",
        **pair,
        S_c1_context_src="A bell.\n" * 2,
        S_c1_context_trg="Une cloche.\n" * 2,
    )
    shell("python", "recipes/french_pronouns.py", tmp_path, tmp_path / "set")
    items = read_items(tmp_path / "set" / "contrapro.json", "fr", "en")
    assert [(item.source, *item.translations) for item in items] == [
        ("Il a échoué.", "It failed.", "He failed."),
        ("Il a gagné.", "He won.", "It won."),
        ("Elle a sonné.", "It rang.", "She rang."),
        ("Elle a ri.", "She laughed.", "It laughed."),
    ]
    assert items[0].target_context == [lines[line] for line in items[0].context] != []
    assert (items[2].context, items[2].target_context) == (["Une cloche."], ["A bell."])
