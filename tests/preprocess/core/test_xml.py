import pytest
from lxml import etree

from docctx.core.xml import MAX_DEPTH, MAX_TEXT_BYTES, discard, parse_xml, stream_xml
from docctx.errors import InputError

LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.fixture(params=["whole", "streamed"])
def root_of(request):
    if request.param == "whole":
        return lambda data: parse_xml(data, "a.xml").getroot()
    return lambda data: list(stream_xml(data, "a.xml"))[-1][1]


def test_declared_entities_stay_as_written(root_of, tmp_path):
    (tmp_path / "other.txt").write_text("outside")
    (tmp_path / "other.dtd").write_text("<!not a DTD")
    root = root_of(
        f'<!DOCTYPE a SYSTEM "{tmp_path}/other.dtd" [<!ENTITY x SYSTEM "{tmp_path}/other.txt">'
        '<!ENTITY y "inside">]><a>&x; &y; &amp; &#233;</a>'.encode()
    )
    assert "".join(root.itertext()) == "&x; &y; & é"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "windows-1252"])
def test_the_declared_encoding_is_used(root_of, encoding):
    assert root_of(f'<?xml version="1.0" encoding="{encoding}"?><a>œ€</a>'.encode(encoding)).text == "œ€"


def test_nesting_up_to_the_limit_is_read(root_of):
    assert len(list(root_of(b"<a>" * MAX_DEPTH + b"</a>" * MAX_DEPTH).iter())) == MAX_DEPTH


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "a.xml.*not well-formed"),
        (b"<a>\n<b></a>", "a.xml, line 2: not well-formed XML .*mismatch"),
        (b"<a>\n\n&nbsp;</a>", "a.xml, line 3: .*'nbsp' not defined"),
        (b"<a>\n<b>cut", "a.xml, line 2: not well-formed"),
        (b"<a>caf\xe9 noir</a>", "not in the encoding that it declares"),
        (b"<a>" * (MAX_DEPTH + 1) + b"</a>" * (MAX_DEPTH + 1), "nested over 256 deep"),
        (b"<a>" + b"x" * (MAX_TEXT_BYTES + 1) + b"</a>", "over 10,000,000 bytes"),
        (f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><a b="&e9;"/>'.encode(), "remove their declarations"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_xml_gets_one_line(root_of, data, message):
    with pytest.raises(InputError, match=message) as refusal:
        root_of(data)
    assert "\n" not in str(refusal.value)


def test_discarded_elements_leave_the_tree():
    for _, element in stream_xml(b"<a>" + b"<b>text</b>" * 100 + b"</a>", "a.xml", ["b"]):
        discard(element)
    assert etree.tostring(element.getparent()) == b"<a><b/></a>"
