import pytest

from docctx.errors import InputError
from docctx_runtime.files.translating import translate_bytes
from file_translators import Scripted, Shouting, seen, translated


@pytest.mark.parametrize(
    ("page", "units"),
    [
        (
            "<p>A <b>red </b><a href=x>old <i>car</i></a>\n  is here<p>Next",
            ["A [red] [old [car]] is here", "Next"],
        ),
        ("Run <code>a <b>b</b></code> and <a href=x><kbd>c</kbd></a> now", ["Run «a b» and «c» now"]),
        ("<div translate=no><p>Stay<p translate=yes>Go</div>On", ["Go", "On"]),
        ("<p translate=no>Stay<p>Go <img translate=no alt=x>on", ["Go «{0}»on"]),
        ("<td class='a notranslate'>Stay<td title=Tip>Go", ["Tip", "Go"]),
        ("<p>Say <q lang=de>ja</q> or <i lang=en-GB>no</i>", ["Say «ja» or [no]"]),
        ("<style>a{}</style><script>'<p>x'</script><pre>a <b>b</b></pre><textarea>c</textarea>", []),
        (
            "Click the <img src=a> icon.<sup><a href=#n>1</a></sup> Then go",
            ["Click the «{0}» icon.| Then go"],
        ),
        ("<img src=a> Home", ["Home"]),
        (
            "Press <button>Save</button> or see <my-link>the docs</my-link>.",
            ["Press [Save] or see [the docs]."],
        ),
        (
            "Click the <svg><path d=M0 /></svg> icon every <input> days",
            ["Click the «{0}» icon every «{0}» days"],
        ),
        ("Name: <input> <button>Save</button> <label>Town</label> Next", ["Name:", "Save", "Town", "Next"]),
        ("Main Street<br>London is<br>very big", ["Main Street", "London is| very big"]),
        ("<a href=a>Home</a> | <a href=b>News</a>", ["Home", "News"]),
        ("See <a href=a>Ann</a>, <a href=b>Bob</a>", ["See [Ann], [Bob]"]),
        ("<span>Price</span><span>Total</span>", ["Price", "Total"]),
        ("So <math><mi>x</mi></math> is <!-- c -->odd", ["So «x» is |odd"]),
        (
            "<noscript><p>Turn it on</p></noscript><template><p title=Tip>Row</p></template>",
            ["Turn it on", "Tip", "Row"],
        ),
        ("<?xml version='1.0'?><html><script src='a'/><p>After</p></html>", ["After"]),
        ("<input type=submit value=Send><input value=kept placeholder=Name>", ["Send", "Name"]),
        ("<meta name=description content=Shop><meta name=viewport content=width>", ["Shop"]),
    ],
)
def test_the_translator_gets_sentences_and_no_code(page, units):
    assert seen(page, "html") == units


def test_tags_move_with_their_words_and_keep_their_spelling():
    page = "<P Class=x>A <B>red</B> <a href='?a&b' title=Big>car</a>"
    after = translated(page, "html", Scripted("Une [1:voiture] [0:rouge] <b> &", 'un "grand"'))
    assert after == (
        "<P Class=x>Une <a href='?a&b' title=\"un &quot;grand&quot;\">voiture</a> <B>rouge</B> &lt;b&gt; &amp;"
    )


def test_an_icon_at_the_edge_of_a_link_keeps_its_space():
    page = "See <a><i></i> this</a> or <a>that <i></i></a>."
    assert seen(page, "html") == ["See [this] or [that]."]
    assert translated(page, "html") == "SEE <a><i></i> THIS</a> OR <a>THAT <i></i></a>."


def test_overlapping_tags_never_close_before_they_open():
    after = translated("a <b>b <i>c</b> d</i> e", "html", Scripted("un[2:] deux [0:trois [1:]x] quatre"))
    assert after == "un<b> deux <i>trois </b>x</i> quatre"


@pytest.mark.parametrize(
    ("page", "target", "expected"),
    [
        ("<html lang=en><meta charset=utf-8>", "pt_br", '<html lang="pt-BR"><meta charset=utf-8>'),
        ("<HTML><head></head>", "ar", '<HTML lang="ar" dir="rtl"><head><meta charset="utf-8"></head>'),
        ("<html dir=rtl lang=en><head>", "fr", '<html dir="ltr" lang="fr"><head><meta charset="utf-8">'),
        ("<!doctype html><p>1", "fr", '<!doctype html>\n<html lang="fr"><meta charset="utf-8"><p>1'),
        ("<p lang=en>1</p><p lang=de>2</p>", "fr", '<p lang="fr">1</p><p lang=de>2</p>'),
    ],
)
def test_a_page_declares_its_new_language_and_a_fragment_stays_one(page, target, expected):
    assert translated(page, "html", Scripted(target=target)) == expected


@pytest.mark.parametrize(
    ("declared", "encoding", "written"),
    [
        ("<meta charset=latin1>", "cp1252", '<meta charset="utf-8">'),
        (
            "<meta http-equiv=Content-Type content='text/html;charset=koi8-r'>",
            "koi8-r",
            '<meta http-equiv=Content-Type content="text/html; charset=utf-8">',
        ),
        ("<?xml version='1.0' encoding='ISO-8859-1'?>", "cp1252", "<?xml version='1.0' encoding='UTF-8'?>"),
        ("", "cp1252", ""),
    ],
)
def test_the_output_is_utf8_and_says_so(declared, encoding, written):
    word = "мир" if encoding == "koi8-r" else "café"
    after = translate_bytes(Shouting(), f"{declared}\r\n<p>{word}</p>".encode(encoding), "html")
    assert after.decode() == f"{written}\r\n<p>{word.upper()}</p>"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"<meta charset=utf-8>caf\xe9", "not valid UTF-8"),
        (b"\n" + b"<div>" * 300, "line 2: elements are nested"),
    ],
    ids=range(2),
)
def test_what_cannot_be_read_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        translate_bytes(Shouting(), data, "html")


def test_a_control_within_a_sentence_is_written_back_whole():
    page = '<p>{} <svg viewBox="0 0 1 1"><g><path d="M0"/></g></svg> {} <x-key title="{}">{}</x-key>.</p>'
    words = "Click", "and then", "Tip", "this"
    assert translated(page.format(*words), "html") == page.format(*map(str.upper, words))
