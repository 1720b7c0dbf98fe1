"""Word alignment and inline tags, with a scripted model whose attention is known."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from commands import write_files
from docctx.corpus.documents import read_rows
from docctx.encoding.preprocessor import Preprocessor
from docctx.errors import InputError
from docctx.preparation.prepare import prepare
from docctx_runtime.stages.segment import Attention, Hypothesis, Tag, Unit
from docctx_runtime.stages.sequence import Stages
from docctx_runtime.stages.tags import markup_order, parents
from docctx_runtime.stages.units import GivenText

FRENCH = {"the": "la", "red": "rouge", "house": "maison", "is": "est", "here": "ici", "car": "voiture"}
FRENCH |= {"The": "La", "and": "et", "old": "vieille", "1st": "1re"}
ENGLISH = "The red house is here , and the old car is 27 or H2O in the café . (1, 3, 4, 5, 6, 8, 9) Martin!\n"


@pytest.fixture(scope="module")
def preprocessor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tags")
    write_files(folder / "corpus", train_en=ENGLISH * 40, train_fr=(" ".join(FRENCH.values()) + "\n") * 40)
    prepare([folder / "corpus"], "en-fr", folder / "bin")
    return Preprocessor.load(folder / "bin")


def scripted(preprocessor, segment):
    """Word for word, with `red` after its noun. Each subword attends to the source word that it came from."""
    text = segment.sentence.text
    words = list(re.finditer(r"\w+|\S", text))
    for at in [at for at, word in enumerate(words[:-1]) if word[0] == "red"]:
        words[at : at + 2] = words[at + 1], words[at]
    output, came_from = "", []
    for word in words:
        written = " " * (bool(output) and word[0] not in ".,") + FRENCH.get(word[0], word[0])
        output, came_from = output + written, came_from + [word.start()] * len(written)
    subwords, offsets = preprocessor.vocabulary.target.encode_with_offsets([output])
    _, anchors = preprocessor.encode_alone(segment.sentence)
    columns = np.searchsorted(anchors, np.array(came_from)[offsets], "right") - 1
    weights = np.eye(len(segment.rows) + 1)[columns + len(segment.rows) - len(anchors)]
    return Hypothesis(
        output, -1, len(offsets) + 1, attention=Attention(subwords.rows[:, 0].tolist(), weights)
    )


@pytest.fixture(scope="module")
def results(preprocessor):
    def through(lines, bare=False, longest=100, word_alignment=False):
        stages = Stages(preprocessor, ("en", "fr"), longest, split=True, bare=bare)

        def decode(segments, retry=None):
            for segment in segments:
                segment.hypotheses = [scripted(preprocessor, segment)]

        rows = enumerate(read_rows([GivenText("en", lines=lines, aligns_words=word_alignment)]), 1)
        through.segments = stages.decoded(stages.before_decoding(rows, stages.new_stream(), True), decode)
        return list(stages.after_decoding(through.segments))

    return through


def parsed(marked):
    """`<code>` is opaque, and `<x/>` a point."""
    text, tags, unclosed = "", [], []
    for closes, name, is_point, words in re.findall(r"<(/?)(\w+)(/?)>|([^<]+)", marked):
        text += words
        if closes:
            tags[unclosed[-1]] = tags[unclosed[-1]]._replace(end=len(text))
            unclosed.pop()
        elif name:
            unclosed += [] if is_point else [len(tags)]
            tags.append(Tag(len(text), len(text), name, name == "code"))
    return Unit(text, tags)


def written(result):
    text, copied = "", 0
    for offset, tag, opens in markup_order(result.tags):
        markup = f"<{tag.id}/>" * opens if tag.start == tag.end else f"<{'' if opens else '/'}{tag.id}>"
        text, copied = text + result.text[copied:offset] + markup, offset
    return text + result.text[copied:]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("The <b>red</b> <i>house</i> is here.", "La <i>maison</i> <b>rouge</b> est ici."),
        ("<a>The <b>red</b> house</a> is here.", "<a>La maison <b>rouge</b></a> est ici."),
        ("<a><b>The red house is here.</b></a>", "<a><b>La maison rouge est ici.</b></a>"),
        ("<x/>The red house<y/> is <z/>here.<w/>", "<x/>La maison rouge<y/> est <z/>ici.<w/>"),
        ("The car is <b>here. The house</b> is old.", "La voiture est <b>ici. La maison</b> est vieille."),
        ("The car is here. <x/>The house is old.", "La voiture est ici. <x/>La maison est vieille."),
        ("The car and the <b>car</b> and the car.", "La voiture et la <b>voiture</b> et la voiture."),
        ("The H<sub>2</sub>O is here.", "La H<sub>2</sub>O est ici."),
        ("The 1<sup>st</sup> car is here.", "La 1<sup>re</sup> voiture est ici."),
        ("The <b>hou</b><i>se</i> is here.", "La <b>maison</b><i/> est ici."),
        ("THE <b>RED</b> HOUSE IS HERE.", "LA MAISON <b>ROUGE</b> EST ICI."),
        ("  The  cafe\u0301 is <b>old </b>", "La café est <b>vieille</b>"),
        ("The red <a>www.example.org</a> is here.", "La <a>www.example.org</a> rouge est ici."),
        ("The car <b>😀</b> is <i>here</i>.", "La voiture <b>😀</b> est <i>ici</i>."),
        (
            "The red <code>the car.\n The e\u0301 </code> is here.",
            "La <code>the car.\n The e\u0301 </code> rouge est ici.",
        ),
        ("The <b><code>a</code></b> and <code>a</code>.", "La <b><code>a</code></b> et <code>a</code>."),
        ("<a><code>the car</code></a>", "<a><code>the car</code></a>"),
        ("12 <b>34</b> 56", "12 <b>34</b> 56"),
        (" <x/> ", " <x/> "),
        ("<x/><y/>", "<x/><y/>"),
    ],
)
def test_tags_move_with_their_words(results, source, expected):
    (result,) = results([parsed(source)])
    assert written(result) == expected


def test_tags_keep_their_words_in_a_sentence_that_is_cut(results):
    (result,) = results([parsed("the car is here , and " * 5 + "the <b>red</b> house")], longest=12)
    assert len(results.segments) > 2
    assert written(result) == "la voiture est ici, et " * 5 + "la maison <b>rouge</b>"


def test_a_bare_translation_keeps_opaque_text(results):
    (result,) = results([parsed("The <code>red car</code> is here.")], bare=True)
    assert written(result) == "La <code>red car</code> est ici."


def test_offsets_are_those_of_the_line_as_it_was_given(results):
    line = "\ufeff  The cafe\u0301 is here. The red house."
    (result,) = results([line], word_alignment=True)
    pairs = [(line[slice(*source)], result.text[slice(*target)]) for source, target in result.word_alignment]
    assert pairs[1] == ("cafe\u0301", "café")
    assert pairs[-3:] == [("house", "maison"), ("red", "rouge"), (".", ".")]
    (plain,) = results([line])
    assert not plain.word_alignment
    assert [line[slice(*each.source)] for each in plain.alignment] == [
        "The cafe\u0301 is here.",
        "The red house.",
    ]


def test_units_are_one_document_and_a_given_translation_is_not_decoded(results):
    units = [Unit("The car. The house.", translation=" Une  auto"), Unit(""), Unit("The car.")]
    assert [each.text for each in results(units)] == [" Une  auto", "", "La voiture."]
    known, _, last = results.segments
    assert len(known.rows) and known.translation == " Une  auto"
    assert not last.opens_document and all(each.sentence.text for each in results.segments)


@pytest.mark.parametrize(
    "tags",
    [
        [Tag(0, 5, 1), Tag(4, 7, 2)],
        [Tag(4, 7, 1), Tag(0, 3, 2)],
        [Tag(4, 9, 1)],
        [Tag(0, 7, 1, True), Tag(0, 3, 2)],
    ],
)
def test_tags_that_do_not_nest_are_refused(results, tags):
    with pytest.raises(InputError, match=r"line 2: the tag \d at \d:\d does not nest"):
        results(["The car", Unit("The car", tags)])


TEXTS = st.lists(st.sampled_from([*"  .,\n\u0301😀中\U00100000", "red ", "car", "The ", ". The ", "1"])).map(
    "".join
)
MARKED = st.recursive(
    TEXTS | st.just("<x/>") | TEXTS.map("<code>{}</code>".format),
    lambda inner: st.lists(inner | inner.map("<b>{}</b>".format)).map("".join),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(marked=MARKED)
def test_every_tag_comes_back_once_and_nested(results, marked):
    unit = parsed(marked)
    unit = Unit(unit.text, [tag._replace(id=number) for number, tag in enumerate(unit.tags)])
    (result,) = results([unit], longest=20)
    assert sorted(tag.id for tag in result.tags) == list(range(len(unit.tags)))
    parents(result.tags, len(result.text))
    for tag in (tag for tag in result.tags if tag.is_opaque):
        assert result.text[tag.start : tag.end] == unit.text[slice(*unit.tags[tag.id][:2])]
