"""Word documents: the parts of the archive that hold text. word_paragraph.py reads and writes each paragraph."""

import zipfile
import zlib
from io import BytesIO

from lxml import etree

from docctx.core.languages import script_of
from docctx.core.xml import Element, parse_xml
from docctx_runtime.files.document import File, likely_region
from docctx_runtime.files.paragraph import Paragraph, plain_text
from docctx_runtime.files.word_paragraph import WordParagraph

MAX_PARTS, MAX_UNPACKED_BYTES, MAX_XML_BYTES = 10_000, 1_000_000_000, 200_000_000
CONTENT_TYPES = "[Content_Types].xml"
KINDS = ("main", "footnotes", "endnotes", "header", "footer", "comments", "styles")
"""How the content types of the parts that are read end, in reading order."""
COMPOUND_FILE = bytes.fromhex("d0cf11e0")
EAST_ASIAN_SCRIPTS = ("Hans", "Hant", "Jpan", "Kore")
UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


class WordDocument:
    def __init__(self, file: File) -> None:
        self._file = file
        if file.data.startswith(COMPOUND_FILE):
            raise file.error(
                "has a password, or is in Word's old .doc format; save it as .docx without a password"
            )
        self._entries = self._unpacked()
        self._parts = {name: self._parsed(name) for name in self._text_parts()}
        self._written: list[WordParagraph] = []
        self._descriptions: list[tuple[Element, str, Paragraph]] = []
        copies: list[WordParagraph] = []
        for tree in self._parts.values():
            root = tree.getroot()
            namespace = root.tag[: root.tag.find("}") + 1]
            self._set_language(root, namespace)
            # A text box is stored twice, and the copy for old versions of Word must not interrupt the text.
            fallbacks = {each for old in root.iter("{*}Fallback") for each in old.iter(namespace + "p")}
            for element in root.iter(namespace + "p"):
                (copies if element in fallbacks else self._written).append(WordParagraph(element, namespace))
            for picture in root.iter("{*}docPr"):
                self._descriptions += [
                    (picture, name, Paragraph([text]))
                    for name in ("title", "descr")
                    if (text := picture.get(name))
                ]
        self._written += copies
        self.paragraphs = [each.paragraph for each in self._written] + [
            each[2] for each in self._descriptions
        ]

    def write(self) -> bytes:
        for each in self._written:
            each.write()
        for picture, name, paragraph in self._descriptions:
            picture.set(name, plain_text(paragraph.content))
        with zipfile.ZipFile(packed := BytesIO(), "w") as archive:
            for name, (entry, data) in self._entries.items():
                if name in self._parts:
                    data = etree.tostring(
                        self._parts[name], encoding="UTF-8", xml_declaration=True, standalone=True
                    )
                archive.writestr(zipfile.ZipInfo(name, entry.date_time), data, entry.compress_type)
        return packed.getvalue()

    def _unpacked(self) -> dict[str, tuple[zipfile.ZipInfo, bytes]]:
        try:
            with zipfile.ZipFile(BytesIO(self._file.data)) as archive:
                self._check_sizes(entries := archive.infolist())
                # Given a size, zipfile unpacks no more than that, whatever the data would come to.
                return {
                    each.filename: (each, archive.open(each).read(each.file_size + 1)) for each in entries
                }
        except UNREADABLE as error:
            raise self._file.error(f"cannot be opened as DOCX ({error}); save it from Word again") from None

    def _check_sizes(self, entries: list[zipfile.ZipInfo]) -> None:
        if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in entries):
            raise self._file.error("is packed in a way that Word does not use; save it from Word again")
        for size, limit, what in (
            (len(entries), MAX_PARTS, "parts"),
            (sum(each.file_size for each in entries), MAX_UNPACKED_BYTES, "bytes when unpacked"),
            (
                sum(each.file_size for each in entries if each.filename.endswith(".xml")),
                MAX_XML_BYTES,
                "bytes of XML",
            ),
        ):
            if size > limit:
                raise self._file.error(f"has {size:,} {what}, but a document may have {limit:,}; split it")

    def _parsed(self, name: str) -> etree._ElementTree:
        return parse_xml(self._entries[name][1], f"{self._file.name}, {name}")

    def _text_parts(self) -> list[str]:
        """A part that is not listed has the type of its ending. Microsoft's .NET library stores the body so."""
        listed = self._parsed(CONTENT_TYPES).iter("{*}*") if CONTENT_TYPES in self._entries else ()
        types = {
            each.get("PartName", each.get("Extension", "")).lstrip("/").lower(): each.get("ContentType", "")
            for each in listed
        }
        parts = {}
        for name in self._entries:
            kind = types.get(name.lower(), types.get("xml", ""))
            ending = kind.rpartition(".")[2].removesuffix("+xml")
            if name.endswith(".xml") and name != CONTENT_TYPES and "word" in kind and ending in KINDS:
                parts[name] = KINDS.index(ending)
        if KINDS.index("main") not in parts.values():
            raise self._file.error("is an archive without a Word document in it; save it from Word as .docx")
        return sorted(parts, key=parts.__getitem__)

    def _set_language(self, root: Element, namespace: str) -> None:
        """Otherwise Word would check the translation's spelling in the source language."""
        name = "bidi" if self._file.is_target_right_to_left else "val"
        name = "eastAsia" if script_of(self._file.target) in EAST_ASIAN_SCRIPTS else name
        tag = self._file.target_tag
        if "-" not in tag and (region := likely_region(tag)):
            tag += f"-{region}"
        for language in root.iter(namespace + "lang"):
            if any(map(self._file.is_source, language.values())):
                language.set(namespace + name, tag)
