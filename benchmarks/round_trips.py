"""A translator that changes nothing, and what it means for a file to come back equivalent.

Each file is read here by other means than docctx_runtime.files uses.
"""

import html
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import lxml.html
from lxml import etree
from markdown_it import MarkdownIt

from docctx_runtime.files.translating import translate_bytes
from docctx_runtime.stages.segment import Translation

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
OFFICE = "application/vnd.openxmlformats-officedocument.wordprocessingml"
EXAMPLE = re.compile(r"^`{32} example\n(.*?)^\.\n", re.MULTILINE | re.DOTALL)
INVALID = "broken-1-in.vtt"


@dataclass
class Unchanged:
    source: str = "en"
    target: str = "fr"

    def translate_units(self, units):
        return (Translation(unit.text, 0.0, [], [], tags=unit.tags) for unit in units)


def html_outline(text: str) -> list:
    """Elements, attributes and words. White space counts only as what parts words, except in preformatted text."""
    outline = []
    root = lxml.html.document_fromstring(f"<body>{text}")
    for event, element in etree.iterwalk(root, ("start", "end", "comment")):
        outline.append((event, str(element.tag), dict(element.attrib)))
        is_exact = event == "start" and element.xpath("ancestor-or-self::pre | self::script | self::style")
        words = (element.text if event == "start" else element.tail) or ""
        outline += [words] if is_exact else words.split()
    return [*outline, root.text_content().split()]


def markdown_outline(data: bytes) -> list:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return html_outline(parser.render(data.decode("utf-8-sig")))


def subtitle_outline(data: bytes) -> list:
    """The words of each line, and the styles of each letter."""
    text = data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8-sig")
    outline, styles = [], []
    for line in text.splitlines():
        styles = styles if line else []
        for part in re.split(r"(</?[a-z][^<>]*>)", line):
            if part.startswith("</"):
                styles = styles[:-1]
            elif re.match("<[a-z]", part):
                styles = [*styles, part]
            else:
                outline += [(letter, styles) for letter in html.unescape(part) if not letter.isspace()]
        outline.append(html.unescape(re.sub(r"</?[a-z][^<>]*>", "", line)).split())
    return outline


def xml_outline(element) -> list:
    outline = [" ".join("".join(element.itertext()).split())]
    for event, each in etree.iterwalk(element, ("start", "end")):
        if each is not element:
            outline.append((event, each.tag, dict(each.attrib)))
        if each is not element or event == "start":
            outline += ((each.text if event == "start" else each.tail) or "").split()
    return outline


def is_same_xliff(before: bytes, after: bytes) -> bool:
    """Each target that is marked as ours is its source, and without those and the marks nothing has changed."""
    old, new = etree.fromstring(before), etree.fromstring(after)
    for old_segment, segment in zip(old.iter("{*}segment"), new.iter("{*}segment"), strict=True):
        if segment.get("subState") == "docctx:mt":
            if xml_outline(segment.find("{*}target")) != xml_outline(segment.find("{*}source")):
                return False
            for each in (old_segment, segment):
                etree.strip_elements(each, "{*}target")
                etree.strip_attributes(each, "state", "subState")
    return {"trgLang": "fr", **old.attrib} == new.attrib and xml_outline(old) == xml_outline(new)


def word_document(body: str, **parts: str) -> bytes:
    """`footnotes="<w:footnote>..."` adds that part."""
    roots = {"document": "document", "header": "hdr", "footer": "ftr"}
    contents = {"document": f"<w:body>{body}</w:body>", **parts}
    relation = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    package = "http://schemas.openxmlformats.org/package/2006"
    with zipfile.ZipFile(packed := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        kinds = "".join(
            f'<Override PartName="/word/{name}.xml" ContentType="{OFFICE}.{name}{".main" * (name == "document")}+xml"/>'
            for name in contents
        )
        archive.writestr("[Content_Types].xml", f'<Types xmlns="{package}/content-types">{kinds}</Types>')
        archive.writestr(
            "_rels/.rels",
            f'<Relationships xmlns="{package}/relationships">'
            f'<Relationship Id="r" Type="{relation}/officeDocument" Target="word/document.xml"/></Relationships>',
        )
        for name, content in contents.items():
            root = roots.get(name, name)
            archive.writestr(
                f"word/{name}.xml", f'<w:{root} xmlns:w="{WORD}" xmlns:r="{relation}">{content}</w:{root}>'
            )
    return packed.getvalue()


def round_trips(formats: Path) -> Iterator[tuple[str, str, bool]]:
    """For each valid file of the `formats` set and each CommonMark example: its kind, its name and the verdict."""
    for path in sorted(formats.glob("subtitles/*.[sv][rt]t")):
        if path.name != INVALID:
            after = translate_bytes(Unchanged(), data := path.read_bytes(), path.suffix[1:])
            yield "SRT and WebVTT", path.name, subtitle_outline(after) == subtitle_outline(data)
    for path in sorted(formats.glob("xliff2/*.xlf")):
        root = etree.fromstring(data := path.read_bytes())
        translator = Unchanged(root.get("srcLang"), root.get("trgLang", "fr"))
        yield "XLIFF 2.1", path.name, is_same_xliff(data, translate_bytes(translator, data, "xliff"))
    specification = (formats / "markdown/spec.txt").read_text(encoding="utf-8")
    examples = [example.replace("→", "\t") for example in EXAMPLE.findall(specification)]
    for number, text in enumerate([specification, *examples]):
        after = translate_bytes(Unchanged(), text.encode(), "markdown")
        kind = "CommonMark's examples" if number else "CommonMark's specification"
        yield kind, f"example {number}", markdown_outline(after) == markdown_outline(text.encode())
