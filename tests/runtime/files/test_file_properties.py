"""What holds for any file: it survives a translator that changes nothing, and one that changes all it may."""

import html
import os
import re
import zipfile
from collections import Counter
from io import BytesIO

import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from markdown_it import MarkdownIt

from docctx_runtime.files.translating import translate_bytes
from file_translators import Shuffling, translated
from round_trips import (
    WORD,
    Unchanged,
    html_outline,
    is_same_xliff,
    markdown_outline,
    round_trips,
    subtitle_outline,
    word_document,
)

EXAMPLES = int(os.environ.get("DOCCTX_EXAMPLES", 25))
SEEDS = st.integers(0, 1000)
WORDS = st.lists(
    st.sampled_from(["the", "Old house", "café", "is red.", "a &amp; b", "x,"]), min_size=1, max_size=3
)


def for_any(*strategies):
    return lambda test: settings(max_examples=EXAMPLES)(given(*strategies)(test))


def inline(pairs, points=(), joints=(" ",)):
    """Words with nested pairs of markup, each a pattern with one `{}`, and markup that stands alone."""

    def row(parts):
        return st.builds(str.join, st.sampled_from(joints), st.lists(parts, min_size=1, max_size=4))

    leaves = WORDS.map(" ".join) | (st.sampled_from(points) if points else st.nothing())
    nested = st.recursive(
        leaves, lambda inner: st.builds(str.format, st.sampled_from(pairs), row(inner)), max_leaves=6
    )
    return st.builds("Go {} on".format, row(nested))


def blocks(patterns, text, joint):
    return st.lists(st.builds(str.format, st.sampled_from(patterns), text), min_size=1, max_size=3).map(
        joint.join
    )


def numbered(text):
    numbers = iter(range(10_000))
    return re.sub("#", lambda _: str(next(numbers)), text)


PAGES = blocks(
    ["<p>{}</p>", "<ul><li>{}</ul>", "<table><tr><td>{}</table>", "<div translate=no>{}</div>"],
    inline(
        ["<b>{}</b>", "<span class='a b'>{}</span>", "<em> {} </em>", "<code>{}</code>", "<sup>{}</sup>"],
        ["<br>", "<img src=a>", "<!-- note -->", "<i></i>", "<sup>1</sup>"],
        [" ", "", "\n"],
    ),
    "\n",
)
MARKDOWN = blocks(
    ["{}", "## {}", "> {}", "1. {}", "| {} |\n|-|", "{}\n---", "> - {}  \n>   and more"],
    inline(
        ["*a {} z*", "__a {} z__", "~~a {} z~~", "<u>{}</u>"],
        ["`co*de`", "[link](u)", "[ref]", "<http://a.b>", r"\*"],
    ),
    "\n\n<hr>\n\n",
).map("{}\n\n[ref]: /target\n".format)
CUES = blocks(
    [
        "00:01.000 --> 00:02.000 line:0\n{}",
        "00:02.000 --> 00:03.000\n- {0}\n- {0}",
        "00:03.000 --> 00:04.000\n{0}\n{0}",
    ],
    inline(["<i>{}</i>", "<c.red>{}</c>"]),
    "\n\n",
).map("WEBVTT\n\n{}\n".format)
XLIFF = blocks(
    ['<unit id="#"><segment><source>{}</source></segment></unit>'],
    inline(
        ['<pc id="#">{}</pc>', '<mrk id="#" translate="no">{}</mrk>', '<sc id="s"/>{}<ec startRef="s"/>'],
        ['<ph id="#"/>', '<sc id="#" isolated="yes"/>', '<ph id="#" canReorder="firstNo"/>'],
        [" ", ""],
    ),
    "\n",
).map(
    lambda units: numbered(
        f'<xliff xmlns="urn:x" version="2.0" srcLang="en"><file>{units}</file></xliff>'
    ).encode()
)
RUNS = st.builds(
    '<w:r><w:rPr>{}</w:rPr><w:t xml:space="preserve">{} </w:t>{}</w:r>'.format,
    st.sampled_from(["", "<w:b/>", "<w:b/><w:i/>", '<w:lang w:val="en-GB"/>']),
    WORDS.map(" ".join),
    st.sampled_from(["", "", "<w:br/>", "<w:tab/>", "<w:footnoteReference/>", "<w:drawing/>"]),
)
BODIES = blocks(
    ["<w:p><w:pPr/>{}</w:p>"],
    st.recursive(
        RUNS | st.sampled_from(["<w:bookmarkStart/>", "<w:commentRangeStart/>", "<w:commentRangeEnd/>"]),
        lambda inner: blocks(["{}", "<w:hyperlink>{}</w:hyperlink>", "<w:ins>{}</w:ins>"], inner, ""),
        max_leaves=8,
    ),
    "",
)


def test_every_public_file_and_commonmark_example_comes_back_equivalent(real_data):
    results = list(round_trips(real_data("formats")))
    assert len(results) > 690 and not [name for _, name, is_same in results if not is_same]


def letters_and_tags(page):
    """Each letter with the elements that it is in, and the elements and comments themselves."""
    root = lxml.html.document_fromstring(page)
    letters = []
    for text in root.xpath("//text()"):
        parent = text.getparent().getparent() if text.is_tail else text.getparent()
        letters += [(letter, root.getroottree().getpath(parent)) for letter in text if not letter.isspace()]
    return letters, [(each.tag, dict(each.attrib)) for each in root.iter()]


def words_of(page):
    return html.unescape(re.sub("<[^>]*>", "", page.replace("<br>", " "))).split()


@for_any(PAGES)
def test_html_comes_back_equivalent(page):
    after = translated(page, "html", Unchanged())
    assert letters_and_tags(after) == letters_and_tags(page) and words_of(after) == words_of(page)


@for_any(MARKDOWN)
def test_markdown_comes_back_equivalent(text):
    assert markdown_outline(translated(text, "markdown", Unchanged()).encode()) == markdown_outline(
        text.encode()
    )


@for_any(CUES)
def test_subtitles_come_back_equivalent(text):
    def flat(data):
        return [
            (each[0], set(each[1])) if isinstance(each, tuple) else each for each in subtitle_outline(data)
        ]

    assert flat(translated(text, "vtt", Unchanged()).encode()) == flat(text.encode())


@for_any(XLIFF)
def test_xliff_comes_back_equivalent(data):
    assert is_same_xliff(data, translate_bytes(Unchanged(), data, "xliff"))


def body_of(document):
    return etree.fromstring(zipfile.ZipFile(BytesIO(document)).read("word/document.xml"))


def word_outline(document):
    """Each letter with its formatting and its containers, and every other element, in order."""
    outline = []
    for element in body_of(document).iter():
        name = etree.QName(element).localname
        if name == "t":
            formatting = {each.tag for each in element.iterfind("../{*}rPr/*")} - {f"{{{WORD}}}lang"}
            around = [each.tag for each in element.iterancestors()]
            outline += [(letter, formatting, around) for letter in element.text if not letter.isspace()]
        elif name not in ("r", "rPr", "b", "i", "lang"):
            outline.append(name)
    return outline


@for_any(BODIES)
def test_docx_comes_back_equivalent(body):
    document = word_document(body)
    assert word_outline(translate_bytes(Unchanged(), document, "docx")) == word_outline(document)


def elements(page):
    return Counter((each[1], *each[2].items()) for each in html_outline(page) if each[0] == "start")


def assert_has_texts(page, texts):
    shown = "".join(lxml.html.document_fromstring(page).text_content().split())
    for text in texts:
        assert all(part in shown for part in re.split(r"\s|\{0\}|1", text)), text


@for_any(PAGES, SEEDS)
def test_what_the_model_writes_makes_no_html(page, seed):
    after = translated(page, "html", translator := Shuffling(seed))
    assert elements(after) == elements(page)
    assert Counter(re.findall("<[^>]*>", after)) == Counter(re.findall("<[^>]*>", page))
    assert_has_texts(after, [] if "<sup>1" in page else translator.texts)


@for_any(MARKDOWN, SEEDS)
def test_what_the_model_writes_makes_no_markdown(text, seed):
    after = translated(text, "markdown", translator := Shuffling(seed))
    render = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render
    assert elements(render(after).replace("del>", "s>")) == elements(render(text)), after
    assert_has_texts(render(after), translator.texts)


@for_any(CUES, SEEDS)
def test_what_the_model_writes_makes_no_cue_and_no_style(text, seed):
    after = translated(text, "vtt", Shuffling(seed))
    assert re.findall(".*-->.*", after) == re.findall(".*-->.*", text)
    for cue in after.split("\n\n")[1:]:
        root = etree.fromstring(f"<cue>{cue.replace('c.red', 'c')}</cue>")
        assert {each.tag for each in root.iter()} <= {"cue", "i", "c"} and r"{\an8" not in cue
        assert "".join(root.itertext()).split("\n")[1].strip()


@for_any(XLIFF, SEEDS)
def test_a_target_has_the_codes_of_its_source_and_fixed_ones_in_their_order(data, seed):
    for segment in etree.fromstring(translate_bytes(Shuffling(seed), data, "xliff")).iter("{*}segment"):
        source, target = ([(each.tag, *each.items()) for each in side.iterdescendants()] for side in segment)
        assert Counter(source) == Counter(target)
        assert source == target or "firstNo" not in str(source)
        assert [code for code in source if "isolated" in str(code)] == [
            c for c in target if "isolated" in str(c)
        ]


@for_any(BODIES, SEEDS)
def test_a_word_document_keeps_all_that_is_not_text(body, seed):
    before = word_document(body)
    after = translate_bytes(Shuffling(seed), before, "docx")
    others = [
        Counter(each for each in word_outline(side) if isinstance(each, str)) for side in (before, after)
    ]
    assert others[0] == others[1]
    assert all(each.getparent().index(each) == 0 for each in body_of(after).iter("{*}pPr", "{*}rPr"))


@pytest.mark.parametrize("format", ["srt", "vtt", "html", "markdown", "wrapped"])
@for_any(
    st.lists(
        st.sampled_from([*"<>[]()*_`\\&{}|#-:!\n\n  \xa0♪…", "a", "B c.", "<i>", "</i>", "<a>", "MAN:", "1"])
    )
)
def test_no_jumble_of_markup_is_a_crash(format, parts):
    head = "WEBVTT\n\n00:01.000 --> 00:02.000\nso\n\n00:02.000 --> 00:03.000\n"
    assert "00:02.000" in translated(head + "".join(parts), format, Unchanged())
    assert translated(head + "".join(parts), format, Shuffling(1))
