"""IWSLT and WMT files. They are scanned, not parsed: published SGML has bare `&` and `<` in its text."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from docctx.corpus.lines import read_lines
from docctx.errors import InputError

ELEMENT = re.compile(r"<(doc|src|ref|hyp|seg)(\s[^<>]*?)?(/?)>", re.IGNORECASE)
SEGMENT_END = re.compile(r"</seg\s*>", re.IGNORECASE)
# Only XML's own entities: `html.unescape` alone would turn the text "a&copy" into "a©".
ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
TALK_METADATA = re.compile(
    r"\s*</?(doc|url|keywords|speaker|talkid|title|description|reviewer|translator|transcript)[\s>/]"
)


def read_segments(path: Path, language: str) -> Iterator[tuple[str, str]]:
    """Each segment's document id and text. Of several versions in WMT's XML, the first in `language`."""
    document, wanted, found = "", True, False
    for name, attributes, text in _elements(path):
        if name == "doc":
            document, found = _attribute(attributes, "(?:doc)?id"), False
        elif name != "seg":
            wanted = not found and _version_language(name, attributes) == language
            found = found or wanted
        elif wanted:
            yield document or path.name, _unescape(text)


def languages_in(path: Path) -> set[str]:
    """The languages of the sources and references in a WMT XML file, which holds them all."""
    return {_version_language(name, attributes) for name, attributes, _ in _elements(path)} - {""}


def read_talks(path: Path) -> Iterator[tuple[str, str]]:
    """IWSLT's `train.tags.*`: bare lines of text, with lines of metadata around each talk."""
    talk, in_talk = 1, False
    for line in read_lines(path):
        if TALK_METADATA.match(line):
            talk, in_talk = talk + in_talk, False
        else:
            in_talk = True
            yield f"talk {talk}", _unescape(line)


def _elements(path: Path) -> Iterator[tuple[str, str, str]]:
    """The name and attributes of each opening tag that matters, and the text if it is a segment."""
    lines = enumerate(read_lines(path), 1)
    for number, line in lines:
        position = 0
        while tag := ELEMENT.search(line, position):
            name, position, text = tag[1].lower(), tag.end(), []
            if name == "seg" and not tag[3]:
                while not (end := SEGMENT_END.search(line, position)):
                    text.append(line[position:].strip())
                    position, (_, line) = 0, next(lines, (0, "<seg>"))
                    if "<seg" in line.partition("</seg")[0]:
                        raise InputError(f"{path}, line {number:,}: <seg> is never closed; add its </seg>")
                text.append(line[position : end.start()].strip())
                position = end.end()
            yield name, tag[2] or "", " ".join(text)


def _version_language(name: str, attributes: str) -> str:
    return _attribute(attributes, "lang").lower().replace("-", "_") if name in ("src", "ref") else ""


def _attribute(attributes: str, name: str) -> str:
    found = re.search(rf"""\s{name}\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""", attributes, re.IGNORECASE)
    return found[found.lastindex or 0] if found else ""


def _unescape(text: str) -> str:
    return ENTITY.sub(lambda entity: html.unescape(entity[0]).replace("\n", " "), text)
