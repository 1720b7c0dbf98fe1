from itertools import pairwise

import pytest

from docctx.errors import InputError
from docctx_runtime.files.translating import translate_bytes
from docctx_runtime.files.wrapping import matching_cuts
from docctx_runtime.stages.segment import SentenceAlignment
from file_translators import Scripted, Shouting, seen, translated


def srt(*cues, seconds=2):
    return "".join(
        f"{number}\n00:00:{seconds * number:02},000 --> 00:00:{seconds * number + 1:02},900\n{text}\n\n"
        for number, text in enumerate(cues, 1)
    )


@pytest.mark.parametrize(
    ("cues", "units"),
    [
        (
            ["When he came\nhome, he", "bought a house.", "It fell."],
            ["When he came home, he bought a house.", "It fell."],
        ),
        (["We met Mr.", "Brown in the", "United States."], ["We met Mr. Brown in the United States."]),
        (["I thought...", "...you had left."], ["I thought you had left."]),
        (["Wait...", "Who is it?"], ["Wait...", "Who is it?"]),
        (["- Is it you\n- Yes, and", "- my dog.\n- Hello"], ["Is it you", "Yes, and my dog.", "Hello"]),
        (["-Who? -Me."], ["Who?", "Me."]),
        (["It is\n-5 degrees."], ["It is -5 degrees."]),
        (["Where to?\nHome."], ["Where to?", "Home."]),
        (["[door slams]", "and he left"], ["door slams", "and he left"]),
        (["(laughs) I know.\nMAN: Do you"], ["laughs", "I know.", "MAN", "Do you"]),
        (["♪ Night is young ♪", "♪ Stars are out ♪"], ["Night is young", "Stars are out"]),
        (["Chapter seven", "The cat saw the dog."], ["Chapter seven", "The cat saw the dog."]),
        (["<i>We are</i>\n<i>far from</i>", "the <b>old</b> town."], ["We are far from the [old] town."]),
        ([r"{\an8}It is {\i1}very{\i0} late."], ["It is [very] late."]),
        (["He read the Sunday", "Times many times."], ["He read the Sunday Times many times."]),
        (["Meet at 10:30 -> room 5"], ["Meet at 10:30 -> room 5"]),
        (["WE WENT TO", "THE SHOP."], ["WE WENT TO THE SHOP."]),
        (["1 < 2, and <sighs> he & I"], ["1 < 2, and <sighs> he & I"]),
    ],
)
def test_the_translator_gets_whole_sentences_of_one_speaker(cues, units):
    assert seen(srt(*cues), "srt") == units


def test_a_long_pause_ends_a_sentence():
    assert seen(srt("We left", "and ran", seconds=20), "srt") == ["We left", "and ran"]


def test_captions_without_full_stops_are_not_one_sentence():
    units = seen(srt(*["and so we went on and on along the road"] * 28), "srt")
    assert len(units) == 3 and max(map(len, units)) < 550


def test_a_sentence_is_spread_over_its_cues_and_wrapped():
    source = srt(r"{\an8}<i>When he came home,</i>", "he bought a <b>house</b>.")
    answer = "Quand il est enfin rentré chez lui ce soir-là, il a acheté une [0:maison] ?"
    assert translated(source, "srt", Scripted(answer)) == srt(
        "{\\an8}<i>Quand il est enfin rentré\nchez lui ce soir-là,</i>", "il a acheté une <b>maison</b> ?"
    )


def test_a_style_that_comes_to_span_two_cues_is_closed_in_each():
    after = translated(srt("a <i>b</i>", "c d"), "srt", Scripted("un [0:deux tres] sept"))
    assert after == srt("un <i>deux</i>", "<i>tres</i> sept")


def test_no_cue_is_left_empty():
    assert translated(srt("Thank you", "very much"), "srt", Scripted("Merci")) == srt("Merci", "Merci")


def test_a_script_without_spaces_is_cut_between_characters_and_counts_double():
    after = translated(srt("It is long."), "srt", Scripted("長" * 29 + "。", target="ja"))
    assert after == srt("長" * 15 + "\n" + "長" * 14 + "。")


def test_a_cut_stays_in_its_own_sentence():
    source, target = "A b. C d e f g h i j", "Un deux trois quatre cinq six. Sept huit"
    sentences = [SentenceAlignment((0, 4), (0, 30)), SentenceAlignment((5, 20), (31, 40))]
    assert matching_cuts(source, [13], target, sentences) == [target.index("huit")]


def test_what_the_model_writes_is_no_markup_of_srt():
    after = translated(srt("Hi."), "srt", Scripted(r"<i>a {\an8} 1 --> 2 < 3"))
    assert after == srt("<\u2060i>a {\u2060\\an8} 1 --\u2060> 2 < 3")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_any_usual_encoding_and_line_end_gives_utf8_with_those_line_ends(encoding, end):
    text = srt("It’s a café,", "naïve señor…").replace("\n", end)
    after = translate_bytes(Shouting(), text.encode(encoding), "srt")
    written = "utf-8-sig" if encoding in ("utf-8-sig", "utf-16") else "utf-8"
    assert after == text.upper().replace("\r\r", "\r" if end == "\r\r\n" else "\r\r").encode(written)


@pytest.mark.parametrize(
    ("line", "encoding", "language"),
    [
        *(
            (line, "cp1252", "en")
            for line in ["Café.", "It costs £5.", "Où est-il ?", "¿Qué?", "Schön.", "Più tardi."]
        ),
        ("Я не знаю, где он сейчас живёт.", "cp1251", "ru"),
        ("Nevím, kde teď bydlí, ale přijde.", "cp1250", "cs"),
    ],
)
def test_old_code_pages_are_read(line, encoding, language):
    translate_bytes(translator := Shouting(language), srt(line).encode(encoding), "srt")
    assert translator.seen == [line]


def test_sloppy_srt_keeps_its_numbers_and_times():
    source = "7\n0:00:01,5 --> 0:00:02 X1:4\nOne.\n8\n00:00:03.000-->00:00:04.000\n\nTwo.\n \n\n"
    source += "9\n00:00:05,000 --> 00:00:06,000\n\n10\n00:00:07,000 --> 00:00:08,000\n42"
    assert translated(source, "srt") == source.upper()


def test_webvtt_keeps_all_but_the_words():
    source = """WEBVTT - a talk

STYLE
::cue { color: red }

first cue
00:01.000 --> 00:02.000 line:0
<v Ann>{}

NOTE a note

00:02.000 --> 00:09.000
<v Bob>{}</v>
<v Ann>{} <00:03.000><c.loud>{}</c></v>
""".replace("{ color: red }", "{{ color: red }}")
    texts = ["tea &amp; milk", "no", "very", "well"]
    assert seen(source.format(*texts), "vtt") == ["tea & milk", "no", "very [well]"]
    assert translated(source.format(*texts), "vtt") == source.format("TEA &amp; MILK", "NO", "VERY", "WELL")


@pytest.mark.parametrize(
    ("data", "format", "message"),
    [
        (b"Just text.\n", "srt", "is not SRT"),
        (srt("A.").encode(), "vtt", "--format srt"),
        (srt("A.", "B.").replace("04,000 -->", "04,000 ->").encode(), "srt", "line 6: cannot read the times"),
        (srt("A.").encode("utf-16-le"), "srt", "save it as UTF-8"),
        (srt("a" * 5001).encode(), "srt", "line 3: a cue has over 5,000"),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_is_refused(data, format, message):
    with pytest.raises(InputError, match=message):
        translate_bytes(Shouting(), data, format)


@pytest.mark.parametrize("pauses", [False, True])
def test_a_line_that_rolls_up_is_translated_once_and_stays_the_same(pauses):
    def rolling(*lines):
        cues = [lines[0]]
        for before, line in pairwise(lines):
            cues += [*[before] * pauses, f"{before}\n{line}"]
        return srt(*cues)

    source = rolling("hello to all and", "welcome back to", "our show")
    assert seen(source, "srt") == ["hello to all and welcome back to our show"]
    answer = Scripted("bonjour à tous et bienvenue dans notre série")
    assert translated(source, "srt", answer) == rolling("bonjour à tous et", "bienvenue dans", "notre série")
