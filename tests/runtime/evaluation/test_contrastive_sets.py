import json
from dataclasses import replace

import pytest

from commands import write_files
from docctx.errors import InputError, OptionError
from docctx_runtime.evaluation.contrastive_sets import Item, read_items

ITEM = Item(["A law."], "It failed.", ["Elle a échoué.", "Il a échoué."])
TRANSLATED = replace(ITEM, target_context=["Une loi."])
CONTRAPRO = {
    "src segment": "It failed.",
    "ref segment": "Elle a échoué.",
    "errors": [{"contrastive": "Il a échoué."}],
}


def saved(path, content):
    path.write_text("\ufeff" + json.dumps(content, indent=1), newline="\r\n")
    return path


def separated(folder):
    (folder / "sentence_groups.txt").write_text("0\n2\n")
    fr = "une loi. <SEP> Elle a échoué.\nune loi. <SEP> Il a échoué.\n"
    return write_files(folder, en_txt="a law. <SEP> it failed.\n" * 2, fr_txt=fr)


def test_pairs_of_lines_whose_empty_context_lines_are_no_boundary(tmp_path):
    write_files(
        tmp_path, S_current_src="It failed.\n" * 2, S_current_trg="\n".join(ITEM.translations) + "\n\n"
    )
    write_files(tmp_path, S_c3_context_src="\nA law.\n\n" * 2)
    assert read_items(tmp_path, "en", "fr") == read_items(tmp_path / "S.current.trg", "en", "fr") == [ITEM]


def test_target_context_stays_line_for_line_with_the_source_context(tmp_path):
    write_files(tmp_path, S_current_src="It failed.\n" * 2, S_current_trg="\n".join(ITEM.translations))
    write_files(tmp_path, S_c3_context_src="\nA law.\nYes.\n" * 2, S_c3_context_trg="Bon.\nUne loi.\n\n" * 2)
    (item,) = read_items(tmp_path, "en", "fr")
    assert (item.context, item.target_context) == (["A law.", "Yes."], ["Une loi.", ""])
    write_files(tmp_path, S_c3_context_trg="Une loi.\n" * 2)
    with pytest.raises(InputError, match=r"context\.trg has 2 lines where the set needs 6"):
        read_items(tmp_path, "en", "fr")


def test_groups_of_truecased_lines(tmp_path):
    assert read_items(separated(tmp_path), "en", "fr") == [TRANSLATED]


def test_contrapros_json_with_its_labels_and_extracted_context(tmp_path):
    path = saved(
        tmp_path / "contrapro.json", [{**CONTRAPRO, "ref pronoun": "Elle", "ante distance": 7}, CONTRAPRO]
    )
    assert [item.context for item in read_items(path, "en", "fr")] == [[], []]
    write_files(tmp_path, contrapro_context_en="A rule.\nA rule.\nA law.\nA law.\n")
    first, second = read_items(path, "en", "fr")
    assert (first.context, first.labels, second) == (["A rule."], {"pronoun": "elle", "distance": ">3"}, ITEM)
    write_files(tmp_path, contrapro_context_fr="Une règle.\nUne règle.\nUne loi.\nUne loi.\n")
    assert read_items(path, "en", "fr_ca")[1] == TRANSLATED


def test_contrapros_json_takes_context_from_the_lines_beside_it(tmp_path):
    assert read_items(saved(separated(tmp_path) / "subset.json", [CONTRAPRO]), "en", "fr") == [TRANSLATED]


def test_both_sets_of_discevalmt(tmp_path):
    source, right, wrong = ["A law.", "It failed."], *(["Une loi.", text] for text in ITEM.translations)
    anaphora = {
        "src": source,
        "trg": [
            {"correct": right, "incorrect": wrong, "type": "f.sg"},
            {"semi-correct": ["Une pomme.", right[1]], "incorrect": ["Une pomme.", wrong[1]], "type": "f.sg"},
        ],
    }
    lexical = {"examples": [{"src": source, "trg": {"correct": right, "incorrect": wrong}}]}
    items = read_items(saved(tmp_path / "set.json", {"1": anaphora, "2": lexical}), "en", "fr")
    given = replace(TRANSLATED, is_context_given=True)
    assert items == [
        replace(given, labels={"type": "f.sg", "antecedent": "correct"}),
        replace(given, labels={"type": "f.sg", "antecedent": "semi-correct"}, target_context=["Une pomme."]),
        given,
    ]


def test_a_sample_is_spread_over_the_set(tmp_path):
    path = saved(tmp_path / "set.json", [{**CONTRAPRO, "src segment": str(number)} for number in range(10)])
    assert [item.source for item in read_items(path, "en", "fr", sample=3)] == ["0", "3", "6"]
    assert len(read_items(path, "en", "fr", sample=11)) == 10


@pytest.mark.parametrize(
    ("files", "name", "cause"),
    [
        ({"set_json": "[{"}, "set.json", "line 1"),
        ({"set_json": "[{}]"}, "set.json", "ref segment"),
        ({"set_json": "[]"}, "set.json", "no items"),
        ({"S_current_src": "a\na\n", "S_current_trg": "b\n"}, "", "has 1 lines where the set needs 2"),
        ({"S_current_src": "a\n", "S_current_trg": "b\n"}, "", "make pairs"),
        ({}, "", "not a contrastive set"),
        ({"S_current_src": "a\nb\n", "S_current_trg": "c\nd\n"}, "", "line 2: it differs from line 1"),
        ({"S_current_src": "a\na\n", "S_current_trg": "\nb\n"}, "", "item 1: it needs"),
        ({"S_current_src": "", "T_current_src": ""}, "", "several sets"),
        ({"set_json": json.dumps([{**CONTRAPRO, "src segment": "\ud800"}])}, "set.json", "entry 1"),
        ({"set_json": json.dumps({"1": {"src": "It.", "trg": [{}]}})}, "set.json", "not a list of sentences"),
        ({"set_json": '{"1": {}, "1": []}'}, "set.json", "'1' comes twice"),
        ({"set_json": "[" * 10**5}, "set.json", "too deep"),
    ],
)
def test_a_bad_set_is_refused_with_its_cause(tmp_path, files, name, cause):
    with pytest.raises(InputError, match=cause):
        read_items(write_files(tmp_path, **files) / name, "en", "fr")


def test_offsets_that_count_from_one_are_refused(tmp_path):
    (separated(tmp_path) / "sentence_groups.txt").write_text("1\n")
    with pytest.raises(InputError, match="line 1: '1' is not a line number that rises from 0"):
        read_items(tmp_path, "en", "fr")


def test_a_context_file_is_used_or_refused_and_never_ignored(tmp_path):
    write_files(tmp_path, S_current_src="It failed.\n" * 2, S_current_trg="\n".join(ITEM.translations))
    write_files(tmp_path, S_c1_context_src="A rule.\n" * 2, other="A law.\n" * 2)
    assert read_items(tmp_path, "en", "fr", tmp_path / "other") == [ITEM]
    with pytest.raises(OptionError, match="its own context"):
        read_items(separated(tmp_path), "en", "fr", tmp_path / "other")


def test_the_real_sets_are_read_whole(real_data):
    items = read_items(real_data("contrapro-enfr"), "en", "fr")
    assert len(items) == 3128 and all(len(item.target_context) == len(item.context) for item in items)
    assert len(read_items(real_data("contrapro-ende"), "en", "de")) == 12_000
    items = read_items(real_data("contrapro-ende") / "contrapro_subset.json", "en", "de")
    assert len(items) == 1372 and sum(bool(item.context) for item in items) > 1300
