import re
import zipfile
from io import BytesIO

import pytest
from lxml import etree

from docctx.errors import InputError
from docctx_runtime.files import docx
from docctx_runtime.files.translating import translate_bytes
from file_translators import Scripted, Shouting
from round_trips import word_document

BOLD = "<w:b/>"


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*children):
    return f"<w:p>{''.join(children)}</w:p>"


def mark(role):
    return f'<w:r><w:fldChar w:fldCharType="{role}"/></w:r>'


def field(instruction, result):
    return f"{mark('begin')}<w:r><w:instrText>{instruction}</w:instrText></w:r>{mark('separate')}{result}{mark('end')}"


def part(data, name="document"):
    return zipfile.ZipFile(BytesIO(data)).read(f"word/{name}.xml").decode()


def runs(data):
    """The text of each run, with the names of its properties and of its parent."""
    return [
        ("".join(each.itertext()), *(etree.QName(other).localname for other in each.xpath("*[1]/* | ..")))
        for each in etree.fromstring(part(data).encode()).iter("{*}r")
    ]


@pytest.mark.parametrize(
    ("children", "units"),
    [
        (
            [
                run("The gov"),
                "<w:proofErr/>",
                run("ernment ", '<w:lang w:val="en"/>'),
                run("ac", BOLD),
                run("ts", BOLD),
            ],
            ["The government [acts]"],
        ),
        ([run("So "), run("most of it is bold", BOLD)], ["So [most of it is bold]"]),
        ([run("All of it", BOLD)], ["All of it"]),
        (
            [run("See "), f"<w:hyperlink>{run('our ', '<w:u/>')}{run('site', '<w:u/>')}</w:hyperlink>"],
            ["See [our site]"],
        ),
        (
            [run("Page "), field("PAGE", run("3")), run(" of "), field("HYPERLINK a", run("it"))],
            ["Page «3» of [it]"],
        ),
        (
            [mark("begin"), mark("separate"), run("Start"), "<w:r><w:tab/></w:r>", run("End")],
            ["Start", "End"],
        ),
        (
            [
                run("He "),
                "<w:del><w:r><w:delText>ran</w:delText></w:r></w:del>",
                f"<w:ins>{run('sat')}</w:ins>",
            ],
            ["He |[sat]"],
        ),
        ([run("Yes."), "<w:r><w:footnoteReference/></w:r>", run(" No.")], ["Yes.| No."]),
        ([run("Yes"), run("12", '<w:vertAlign w:val="superscript"/>'), run(" or no")], ["Yes| or no"]),
        ([run("Run "), run("make", '<w:rStyle w:val="VerbatimChar"/>')], ["Run «make»"]),
        (['<w:pPr><w:pStyle w:val="SourceCode"/></w:pPr>', run("make all")], []),
        (
            [run("I am "), f"<w:sdt><w:sdtPr/><w:sdtContent>{run('here')}</w:sdtContent></w:sdt>"],
            ["I am [[here]]"],
        ),
    ],
)
def test_the_translator_gets_sentences_however_word_cut_them(children, units):
    translate_bytes(translator := Shouting(), word_document(paragraph(*children)), "docx")
    assert translator.seen == units


def test_formatting_and_links_move_with_their_words():
    body = paragraph(run("A "), run("red ", BOLD), f"<w:hyperlink>{run('car', '<w:u/>')}</w:hyperlink>")
    after = translate_bytes(Scripted("Une [1:voiture] [0:rouge] <b>"), word_document(body), "docx")
    assert runs(after) == [
        ("Une ", "p"),
        ("voiture", "hyperlink", "u"),
        (" ", "p"),
        ("rouge", "p", "b"),
        (" <b>", "p"),
    ]


def test_an_underline_goes_on_under_a_space():
    body = paragraph(run("a "), run("b ", "<w:u/>"), run("c", "<w:b/><w:u/>"))
    assert runs(translate_bytes(Shouting(), word_document(body), "docx"))[2] == (" ", "p", "u")


def test_a_field_is_written_back_whole():
    after = translate_bytes(
        Scripted("[0:3] pages"), word_document(paragraph(run("Of "), field("X", run("3")))), "docx"
    )
    found = re.findall('"(begin|separate|end)"|>([^<]+)<', part(after).partition("<w:p>")[2])
    assert list(map("".join, found)) == ["begin", "X", "separate", "3", "end", " pages"]


def test_tables_text_boxes_notes_headers_and_descriptions_are_one_document():
    box = f"<docPr descr='photo'/><w:txbxContent>{paragraph(run('box'))}</w:txbxContent>"
    box = f"<w:r><w:drawing>{box}</w:drawing></w:r>"
    body = f"<w:tbl><w:tr><w:tc>{paragraph(run('cell'))}</w:tc></w:tr></w:tbl>{paragraph(run('text'), box)}"
    others = {name: paragraph(run(name)) for name in ("header", "footer", "footnotes")}
    styles = '<w:lang w:val="en-US"/><w:lang w:val="de-DE"/>'
    after = translate_bytes(translator := Shouting(), word_document(body, **others, styles=styles), "docx")
    assert translator.seen == ["cell", "text", "box", "footnotes", "header", "footer", "photo"]
    assert translator.documents == 1 and re.findall("[A-Z]{3,}", part(after))[1:] == [
        "CELL",
        "TEXT",
        "PHOTO",
        "BOX",
    ]
    assert all(name.upper() in part(after, name) for name in others)
    assert re.findall('val="(.*?)"', part(after, "styles")) == ["fr-FR", "de-DE"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"plain text", "cannot be opened as DOCX"),
        (word_document("")[:-40], "cannot be opened as DOCX"),
        (docx.COMPOUND_FILE + bytes(100), "has a password"),
        (word_document("").replace(b"Content_Types", b"Other_Content"), "without a Word document"),
        (word_document("<w:p>"), "word/document.xml, line 1: not well-formed"),
        (word_document(" " * 10_000), "bytes of XML, but a document may have 5,000"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_refused(data, message, monkeypatch):
    monkeypatch.setattr(docx, "MAX_XML_BYTES", 5000)
    with pytest.raises(InputError, match=message):
        translate_bytes(Shouting(), data, "docx")


def test_a_body_whose_type_is_given_by_its_ending_is_found():
    main = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    with zipfile.ZipFile(packed := BytesIO(), "w") as archive:
        archive.writestr(
            "[Content_Types].xml", f'<Types><Default Extension="xml" ContentType="{main}"/></Types>'
        )
        archive.writestr("word/document.xml", part(word_document(paragraph(run("Hello")))))
    assert ">HELLO<" in part(translate_bytes(Shouting(), packed.getvalue(), "docx"))
