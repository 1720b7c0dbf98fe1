import re

import pytest

from docctx.errors import InputError
from docctx_runtime.files.translating import translate_bytes
from file_translators import Scripted, Shouting, seen, translated

NAMESPACE = "urn:oasis:names:tc:xliff:document"
MARKED = '<target state="needs-review-translation" state-qualifier="mt-suggestion">'


def first(body, languages='source-language="en-US"'):
    return f'<xliff xmlns="{NAMESPACE}:1.2" version="1.2"><file {languages}>{body}</file></xliff>'


def second(body):
    return f'<xliff xmlns="{NAMESPACE}:2.0" version="2.1" srcLang="en"><file>{body}</file></xliff>'


def unit(source, rest="", attributes=""):
    return f"<trans-unit{attributes}><source>{source}</source>{rest}</trans-unit>"


def targets(text):
    return re.findall("<target[^>]*>(.*?)</target>", text, re.DOTALL)


def test_a_target_follows_its_source_with_the_codes_on_their_words():
    source = 'A <g id="1">red</g> <bpt id="2">&lt;b></bpt>car<ept id="2">&lt;/b></ept> for <x id="3"/>.'
    answer = "Pour [2:{0}], une [1:voiture] [0:rouge] <b>\x01."
    after = translated(first(unit(source, "<note>n</note>")), "xliff", Scripted(answer))
    assert 'target-language="fr"' in after
    assert (
        f'</source>{MARKED}Pour <x id="3"/>, une <bpt id="2">&lt;b&gt;</bpt>voiture<ept id="2">&lt;/b&gt;</ept> '
        '<g id="1">rouge</g> &lt;b&gt;.</target><note>'
    ) in after


def test_finished_and_locked_units_stay_and_are_context():
    kept = (
        unit("a", "<target>fait</target>")
        + unit("b", "<target>b</target>")
        + unit("c", "", ' approved="yes"')
    )
    kept += f'<group translate="no">{unit("d")}</group>' + unit("e", "", ' xmlns:mq="q" mq:locked="locked"')
    opened = unit("f", '<target state="new">f</target>') + unit("g", "<target/>", ' id="g"')
    after = translated(first(kept + opened), "xliff", translator := Shouting())
    assert kept in after and targets(after)[2:] == ["F", "G"]
    assert [each.translation for each in translator.units] == ["fait", "b", "c", "d", "e", None, None]
    assert translator.documents == 1


def test_targets_that_are_all_copies_are_not_translations():
    assert targets(translated(first(unit("a", "<target>a</target>")), "xliff")) == ["A"]


@pytest.mark.parametrize(("given", "kept"), [("", "A"), ("<target>{}</target>", "fait")])
def test_each_sentence_of_a_segmented_source_is_filled_by_itself(given, kept):
    sentences = '<g id="1"><mrk mtype="seg" mid="1">{}</mrk> <mrk mtype="seg" mid="2">{}</mrk></g>'
    rest = f"<seg-source>{sentences.format('a', 'b')}</seg-source>" + given.format(
        sentences.format("fait", "")
    )
    after = translated(first(unit("a b", rest)), "xliff")
    assert f"</seg-source>{MARKED}{sentences.format(kept, 'B')}</target>" in after


def test_version_2_marks_the_segment_and_obeys_markers_across_segments():
    parts = ['a <sm id="m" translate="no"/>b', 'c<em startRef="m"/> d <mrk id="n" translate="no">e</mrk>']
    body = "<ignorable><source> </source></ignorable>".join(
        f"<segment><source>{p}</source></segment>" for p in parts
    )
    body = f'<unit>{body}</unit><unit translate="no"><segment><source>f</source></segment></unit>'
    after = translated(second(body), "xliff")
    assert targets(after) == [parts[0].replace("a ", "A ", 1), parts[1].replace(" d ", " D ")]
    assert after.count('<segment state="translated" subState="docctx:mt">') == 2 and 'trgLang="fr"' in after


def test_line_breaks_that_are_meant_stay():
    assert seen(first(unit("In the\n    United States.\nNext")), "xliff") == ["In the United States.", "Next"]
    after = translated(first(unit(" One\n  Two ", "", ' xml:space="preserve"')), "xliff")
    assert targets(after) == [" ONE\n  TWO "]


def test_utf16_is_read_and_an_entity_is_not_expanded(tmp_path):
    (tmp_path / "secret").write_text("secret")
    text = f'<!DOCTYPE xliff [<!ENTITY e SYSTEM "{tmp_path / "secret"}">]>' + first(unit("é &e; b"))
    assert targets(translate_bytes(Shouting(), text.encode("utf-16"), "xliff").decode()) == ["É &e; B"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (first("", 'source-language="de"'), 'source-language="de", but the translation is from en'),
        (first("", 'source-language="en" target-language="it"'), "give -t"),
        (first("<trans-unit/>"), "has no source"),
        ("<tmx/>", "not XLIFF"),
        (first(unit("a"))[:-3], "not well-formed"),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        translated(text, "xliff")
