"""The tokenizers of pretrained models give their own libraries' ids, and know where each subword is."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st

from commands import attempt, generate, run, train, write_files
from docctx.annotator import Rendering
from docctx.core.passage import Layer
from docctx.document import Span, clean_line
from docctx.encoding.databin import DataBin, write_empty_databin
from docctx.encoding.preprocessor import Preprocessor
from docctx.encoding.pretrained import fairseq_vocabulary, m2m_vocabulary, marian_vocabulary, t5_vocabulary
from docctx.encoding.rendering import render
from docctx.encoding.tokenizers import UNKNOWN
from docctx.errors import InputError, OptionError
from docctx.preparation.prepare import prepare
from pretrained_tokenizers import ENGLISH, FAMILIES, GERMAN, PAIRS, t5, train_sentencepiece, write_ids

WORDS = [
    "The",
    "clock",
    "didn't",
    "well-known",
    "Ärzte",
    "ﬁx",
    "½",
    "m²",
    "ｆｏｘ",
    "e\u0301",
    "🙂",
    "日本",
    "Mr.",
]
WORDS += ['"it"', "&amp;", "<b>", "a|b", "10:25", "…", "...", "@@", "größten", "a\u00adb", "\u200bdog", "™"]
lines = st.lists(
    st.sampled_from([*WORDS, " ", " ", " ", "  ", "\u00a0", "\t", "\u200b", "▁", "\x07"]), min_size=1
)


@pytest.fixture(scope="module", params=FAMILIES)
def family(request, tmp_path_factory):
    """Our vocabulary, once it has been stored and read again, and the library's functions."""
    vocabulary, *theirs = FAMILIES[request.param](tmp_path_factory.mktemp("source"))
    write_empty_databin(folder := tmp_path_factory.mktemp("bin"), vocabulary)
    return DataBin(folder).preprocessor.vocabulary, *theirs


def ids(tokenizer, text):
    return tokenizer.encode([text]).rows[:, 0].tolist()


@given(lines.map("".join).map(clean_line).filter(bool))
def test_ids_and_prompts_equal_the_librarys(family, line):
    ours, source_ids, target_ids = family
    source, target = ours.source, ours.target
    assert [*ours.source_prefix("en", "de"), *ids(source, line), source.special.eos] == source_ids(line)
    assert [*ours.target_prefix("en", "de"), *ids(target, line), target.special.eos] == target_ids(line)
    encoded, offsets = source.encode_with_offsets([line])
    assert encoded.rows[:, 0].tolist() == ids(source, line)
    assert offsets.tolist() == sorted(offsets) and all(0 <= offset < len(line) for offset in offsets)


def test_known_text_is_spelt_back_and_language_tokens_are_left_out(family):
    ours, _, target_ids = family
    assert ours.target.decode(target_ids(GERMAN[0])) == GERMAN[0]
    assert ours.target.decode(target_ids("Die Uhr Ω"), UNKNOWN) == f"Die Uhr {UNKNOWN}"
    assert b"".join(ours.target.spellings(ids(ours.target, "Die Uhr größten"))).decode() == " Die Uhr größten"
    assert ours.target.encode_word("Uhr") == ids(ours.target, "Uhr")


def test_markup_in_the_text_stays_text(family):
    source = family[0].source
    found = ids(source, "</s> <pad> <s> <2de> >>deu<< __de__ deu_Latn <extra_id_0> madeupword0000")
    reserved = {*source.table.reserved, *source.special} - {source.special.unk}
    assert reserved.isdisjoint(found)


@given(st.lists(st.lists(st.sampled_from(WORDS), max_size=4), min_size=1, max_size=3))
def test_a_factor_is_on_exactly_the_subwords_of_its_word(family, sentences):
    vocabulary = replace(family[0], factor_values={"n": list("0123")})
    texts = list(map("  ".join, sentences))
    spans = [
        [Span(*word.span(), str(n)) for n, word in enumerate(re.finditer(r"\S+", text))] for text in texts
    ]
    encoded, _ = render(texts, [0], {"n": Layer.from_spans(spans)}, {"n": Rendering.FACTOR}, vocabulary)
    for line, words in enumerate(sentences):
        rows = encoded[line]
        assert set(rows[:, 1]) == {n + 2 for n in range(len(words))}
        for n, word in enumerate(words):
            if word != "Mr." and "..." not in word:  # Moses looks at what follows a full stop.
                assert rows[rows[:, 1] == n + 2, 0].tolist() == vocabulary.source.encode_word(word)


def test_a_coreference_tag_stays_in_its_line_when_normalising_removes_text(tmp_path):
    vocabulary = FAMILIES["m2m100"](tmp_path)[0]
    mentions = Layer.from_spans([[], [Span(0, 1, "dog")], [Span(0, 3, "dog")]])
    encoded, _ = render(
        ["it", "\u200b", "\u200bit"], [0], {"c": mentions}, {"c": Rendering.BRACKETS}, vocabulary
    )
    it, dog = (ids(vocabulary.source, word) for word in ("it", "dog"))
    tagged = [vocabulary.tag("<b_crf>"), *dog, vocabulary.tag("<e_crf>"), *it]
    assert [encoded[line][:, 0].tolist() for line in range(3)] == [it, [], tagged]


def test_a_language_finds_its_tag_but_not_one_in_another_script(tmp_path):
    size = len(FAMILIES["nllb"](tmp_path)[0].source)
    vocabulary = m2m_vocabulary(tmp_path, [("ar", "zh_tw"), ("pt_br", "fa"), ("zh", "nb")], size)
    tags = [
        vocabulary.source.symbols[each[0]]
        for p in vocabulary.prompts.values()
        for each in (p.source, p.target)
    ]
    assert tags == ["arb_Arab", "zho_Hant", "por_Latn", "pes_Arab", "zho_Hans", "nob_Latn"]
    with pytest.raises(OptionError, match=r"no tag for the language 'sr_latn' \(it has srp_cyrl\)"):
        m2m_vocabulary(tmp_path, [("en", "sr_latn")], size)


def test_korean_finds_its_tag_in_nllb(tmp_path):
    vocabulary = m2m_vocabulary(tmp_path, [("en", "ko")], len(FAMILIES["nllb"](tmp_path)[0].source))
    assert vocabulary.target.symbols[vocabulary.target_prefix("en", "ko")[0]] == "kor_Hang"


def test_opus_tags_name_the_script_and_the_variety_where_they_can(tmp_path):
    for name in ("source.spm", "target.spm"):
        train_sentencepiece(tmp_path / name)
    wanted = {"zh": "cmn_Hans", "zh_tw": "cmn_Hant", "cmn": "cmn", "pt": "por", "pt_br": "pob"}
    tags = [f">>{code}<<" for code in wanted.values()]
    ids = write_ids(tmp_path / "vocab.json", ["</s>", "<unk>", "a", *tags, "<pad>"])
    (tmp_path / "config.json").write_text(json.dumps({"decoder_start_token_id": ids["<pad>"]}))
    vocabulary = marian_vocabulary(tmp_path, [("en", code) for code in wanted], (len(ids), len(ids)))
    assert [vocabulary.source_prefix("en", code) for code in wanted] == [[ids[tag]] for tag in tags]


def test_madlads_tag_for_a_region_is_not_taken_for_a_language(tmp_path):
    codes = ["ru", "nl", "ca", "de", "fr", "it", "es", "ro"]
    tags = ",".join(f"<2{code}>,<2{code.upper()}>" for code in codes)
    size = len(t5(tmp_path, tags)[0].source)
    vocabulary = t5_vocabulary(tmp_path, [("en", code) for code in codes], size)
    found = [vocabulary.source.symbols[vocabulary.source_prefix("en", code)[-1]] for code in codes]
    assert found == [f"<2{code}>" for code in codes]


def test_files_that_are_missing_or_of_another_kind_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"has no tokenizer\.json or spiece\.model"):
        t5_vocabulary(tmp_path, PAIRS, 100)
    with pytest.raises(InputError, match=r"vocab\.json is missing"):
        marian_vocabulary(tmp_path, PAIRS, (100, 100))
    (notes := tmp_path / "notes").write_text("These are not the merges.\n")
    symbols = ["<s>", "<pad>", "</s>", "<unk>", "a"]
    for bpe, message in (
        ("sentencepiece", "not a SentencePiece model"),
        ("fastbpe", "does not hold BPE codes"),
    ):
        with pytest.raises(InputError, match=message):
            fairseq_vocabulary((symbols, symbols), PAIRS, bpe, (notes, notes))


def test_like_keeps_tokenizers_and_prompts_and_refuses_another_direction(tmp_path):
    vocabulary, source_ids, _ = FAMILIES["t5"](tmp_path)
    (base := tmp_path / "base").mkdir()
    write_empty_databin(base, vocabulary)
    corpus = write_files(tmp_path / "c", train_en="The clock.\nA dog.\n", train_de="Die Uhr.\nÄrzte.\n")
    summary = prepare([corpus], "en-de", tmp_path / "bin", like=base)
    assert "1 references have <unk>" in str(summary)
    assert Preprocessor.load(tmp_path / "bin").fingerprint == Preprocessor.load(base).fingerprint
    shown = run("docctx-inspect", tmp_path / "bin", "--line", 1).out
    assert list(map(int, re.findall(r"^(\d+) ", shown, re.MULTILINE))) == source_ids("The clock.")
    with pytest.raises(OptionError, match="imported for en-de, not for de-en"):
        prepare([corpus], "de-en", tmp_path / "other", like=base)
    program = f"""
import sys, docctx_runtime.translator
from docctx.encoding.preprocessor import Preprocessor
Preprocessor.load({str(base)!r}).vocabulary.source.encode(["a"])
assert not {{"torch", "transformers"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_model_with_a_users_own_sentencepiece_model_learns_and_is_exported(tmp_path):
    """Its padding token is its last id, and its unknown token its first."""
    train_sentencepiece(model := tmp_path / "own.model")
    sides = {"en": "The clock.\nThe dog stopped.\n", "de": "Die Uhr.\nDie Änderung fällt weg.\n"}
    files = {
        f"{split}_{code}": text * 8 for split in ("train", "dev", "test") for code, text in sides.items()
    }
    prepare([write_files(tmp_path / "c", **files)], "en-de", tmp_path / "bin", sentencepiece_model=model)
    train(
        tmp_path / "bin", tmp_path / "run", 60, "--lr", 0.003, "--warmup-updates", 10, "--save-interval", 1000
    )
    checkpoint = tmp_path / "run/checkpoint_last.pt"
    assert generate(tmp_path / "bin", checkpoint).column("D")[:2] == ["Die Uhr.", "Die nderung fällt weg."]
    run(
        "docctx-export",
        tmp_path / "bin",
        "--path",
        checkpoint,
        "--destdir",
        tmp_path / "model",
        "--shortlist",
    )
    assert run("docctx-translate", tmp_path / "model", stdin=sides["en"]).out == sides["de"]


def test_a_users_own_sentencepiece_model_gives_its_own_ids(tmp_path):
    train_sentencepiece(model := tmp_path / "own.model")
    corpus = write_files(tmp_path / "c", train_en=f"{ENGLISH[0]} ﬁx Ä\n", train_de=GERMAN[0] + "\n")
    options = ["--corpus", corpus, "--pairs", "en-de", "--destdir", tmp_path / "bin", "--sentencepiece-model"]
    run("docctx-prepare", *options, model)
    databin, theirs = DataBin(tmp_path / "bin"), sentencepiece.SentencePieceProcessor(str(model))
    assert databin.source(databin.sets[0], "en")[0][:, 0].tolist() == theirs.encode(f"{ENGLISH[0]} ﬁx Ä")
    assert databin.preprocessor.vocabulary.target.special == (len(theirs), 2, 0, 2)
    assert json.loads((tmp_path / "bin/encoder.json").read_text())["version"] == 2
    assert (
        "is not a SentencePiece model" in attempt("docctx-prepare", *options, corpus / "train.en").refusal()
    )
    assert "leave out" in attempt("docctx-prepare", *options, model, "--like", tmp_path / "bin").refusal()
