"""XLIFF 1.2 and 2.x. Each segment that lacks a translation gets a target, marked as machine translation."""

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import NamedTuple

from lxml import etree

from docctx.core.languages import base_language, script_of
from docctx.core.xml import XML_LANG, XML_SPACE, Element, local_name, parse_xml
from docctx.corpus.memories import UNTRANSLATED, marked_segments
from docctx_runtime.files.document import File
from docctx_runtime.files.paragraph import Code, Content, Kind, Paragraph, plain_text

MARKS_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
MARKS_2 = {"state": "translated", "subState": "docctx:mt"}
OPENING, CLOSING = ("bx", "bpt", "sc", "sm"), ("ex", "ept", "ec", "em")
PAIRED = ("g", "pc", "mrk")
LINE_BREAKS = ("lb", "x-br", "xlf:lb")
MEANT_BREAK = re.compile(r"(\n[ \t]*\n\s*|\n(?![ \t]))")
"""A new line that is indented is taken for the layout of the XML."""
ANY_BREAK = re.compile(r"((?<!\s)[ ]*[\n\t]\s*)")


class Segment(NamedTuple):
    source: Element
    target: Element | None
    unit: Element
    """A `trans-unit` in 1.2, and a `segment` in 2.x."""
    content: Content
    is_locked: bool


class Xliff:
    def __init__(self, file: File) -> None:
        self._file, self._tree = file, parse_xml(file.data, file.name)
        root = self._tree.getroot()
        version = root.get("version", "")
        if local_name(root) != "xliff" or not version.startswith(("1.", "2.")):
            raise file.error(
                'does not begin with <xliff version="1.2"> or a version 2, so it is not XLIFF; check it'
            )
        self._namespace, self._is_first = root.tag.removesuffix("xliff"), version.startswith("1.")
        self._check_languages(root)
        segments = list(self._segments_1(root) if self._is_first else self._segments_2(root))
        given = [_text(segment.target) for segment in segments]
        # Some tools begin by copying each source. In a file that has translations too, a copy is a name.
        has_translations = any(
            text not in ("", _text(each.source)) for each, text in zip(segments, given, strict=True)
        )
        self.paragraphs: list[Paragraph] = []
        self._open: list[tuple[Segment, Paragraph]] = []
        for segment in segments:
            line = segment.source.sourceline
            if segment.is_locked or self._is_done(segment, has_translations):
                known = segment.content if segment.target is None else _Reader().content(segment.target)
                translation = plain_text(known).strip() or plain_text(segment.content)
                self.paragraphs.append(Paragraph(segment.content, line, translation))
            else:
                self.paragraphs.append(paragraph := Paragraph(segment.content, line))
                self._open.append((segment, paragraph))

    def write(self) -> bytes:
        for segment, paragraph in self._open:
            target = self._target(segment)
            _fill(target, paragraph.content)
            if not self._is_first:
                segment.unit.attrib.update(MARKS_2)
            elif (whole := segment.unit.find(self._tag("target"))) is not None:
                whole.attrib.update(MARKS_1)
        return etree.tostring(self._tree, encoding="UTF-8", xml_declaration=True) + b"\n"

    def _tag(self, name: str) -> str:
        return self._namespace + name

    def _check_languages(self, root: Element) -> None:
        names = ("source-language", "target-language") if self._is_first else ("srcLang", "trgLang")
        for element in root.iterchildren(self._tag("file")) if self._is_first else [root]:
            for name, ours, option in zip(names, (self._file.source, self._file.target), "st", strict=True):
                if (theirs := element.get(name)) and not _is_same(theirs, ours):
                    raise self._file.error(
                        f'has {name}="{theirs}", but the translation is from {self._file.source} into '
                        f"{self._file.target}; give -{option} or a model for that language, or correct the file",
                        element.sourceline,
                    )
            element.set(names[1], element.get(names[1]) or self._file.target_tag)

    def _segments_1(self, root: Element) -> Iterator[Segment]:
        for unit in root.iter(self._tag("trans-unit")):
            source, segmented, target = (
                unit.find(self._tag(name)) for name in ("source", "seg-source", "target")
            )
            if source is None:
                raise self._file.error("a trans-unit has no source; export the file again", unit.sourceline)
            is_locked = _inherited(unit, "translate", "yes") == "no" or unit.get("approved") == "yes"
            is_locked |= _has_lock(unit)
            pairs = [(source, target, is_locked)]
            if segmented is not None and (sources := marked_segments(segmented)):
                targets = marked_segments(target)
                if not is_locked and not _text(target) and sources.keys() != targets.keys():
                    _fill(target := self._target(Segment(segmented, target, unit, [], False)), [])
                    target.text = segmented.text
                    target.extend(map(deepcopy, segmented))
                    for sentence in (targets := marked_segments(target)).values():
                        _fill(sentence, [])
                locks = {each.get("id") for each in unit.iterfind(".//{*}seg") if _has_lock(each)}
                if sources.keys() == targets.keys():
                    pairs = [(sources[mid], targets[mid], is_locked or mid in locks) for mid in sources]
            for source, target, is_locked in pairs:
                yield Segment(source, target, unit, _Reader().content(source), is_locked)

    def _segments_2(self, root: Element) -> Iterator[Segment]:
        for unit in root.iter(self._tag("unit")):
            is_translated = _inherited(unit, "translate", "yes") == "yes"
            reader = _Reader(is_translated)
            for part in unit.iterchildren(self._tag("segment"), self._tag("ignorable")):
                source, target = (part.find(self._tag(name)) for name in ("source", "target"))
                if source is None:
                    raise self._file.error("a segment has no source; export the file again", part.sourceline)
                content = reader.content(source)
                if local_name(part) == "segment":
                    has_text = any(isinstance(item, str) and item.strip() for item in content)
                    is_locked = not (is_translated or has_text) or _has_lock(part) or _has_lock(unit)
                    if is_locked:
                        content = _Reader().content(source)
                    yield Segment(source, target, part, content, is_locked)

    def _is_done(self, segment: Segment, has_translations: bool) -> bool:
        stated = segment.unit.find(self._tag("target")) if self._is_first else segment.unit
        state = None if stated is None else stated.get("state")
        if segment.target is None or not (_text(segment.target) or len(segment.target)):
            return state in ("final", "signed-off")
        if _text(segment.target) == _text(segment.source):
            return state not in UNTRANSLATED if state else has_translations
        return bool(_text(segment.target)) and not (self._is_first and state in UNTRANSLATED)

    def _target(self, segment: Segment) -> Element:
        if segment.target is not None:
            return segment.target
        last = segment.unit.find(self._tag("seg-source"))
        last = segment.source if last is None else last
        last.addnext(target := segment.unit.makeelement(self._tag("target")))
        indent = segment.unit.text if (segment.unit.text or "").isspace() else None
        target.tail, last.tail = last.tail or target.tail, indent
        if space := segment.source.get(XML_SPACE):
            target.set(XML_SPACE, space)
        if segment.source.get(XML_LANG) and self._is_first:
            target.set(XML_LANG, _inherited(segment.unit, "target-language", ""))
        return target


class _Reader:
    """Of the segments of one unit, in order, since a marker that forbids translation may span several."""

    def __init__(self, is_translated: bool = True) -> None:
        self._markers: dict[object, bool] = {None: is_translated}

    def content(self, element: Element) -> Content:
        breaks = ANY_BREAK if _inherited(element, XML_SPACE, "") == "preserve" else MEANT_BREAK
        content = list(self._items(element, breaks))
        if any(each.get("canReorder", "yes") != "yes" for each in element.iter(etree.Element)):
            for code in content:
                if isinstance(code, Code):
                    code.keeps_order = True
        return content

    def _items(self, element: Element, breaks: re.Pattern[str]) -> Iterator[str | Code]:
        yield from self._words(element.text, breaks)
        for child in element:
            name = local_name(child)
            if name and (said := "no" if child.get("mtype") == "protected" else child.get("translate")):
                self._markers[child.get("id") if name == "sm" else child] = said == "yes"
            if name in PAIRED:
                yield Code(Kind.OPEN, _Around(child), child)
                yield from self._items(child, breaks)
                yield Code(Kind.CLOSE, _Around(None), child)
            else:
                yield _code(child, name)
            self._markers.pop(child.get("startRef", "") if name == "em" else child, None)
            yield from self._words(child.tail, breaks)

    def _words(self, text: str | None, breaks: re.Pattern[str]) -> Iterator[str | Code]:
        if text and text.strip() and not next(reversed(self._markers.values())):
            before, words, after = text.partition(text.strip())
            yield from (before, Code(Kind.VERBATIM, words, text=words), after)
        elif text:
            for number, part in enumerate(breaks.split(text)):
                yield Code(Kind.LINE, part) if number % 2 else part


class _Around(NamedTuple):
    """The start of an element whose content is translated, or with None its end."""

    element: Element | None


def _code(element: Element, name: str) -> Code:
    if not name:
        return Code(Kind.VARIABLE if element.tag is etree.Entity else Kind.POINT, element)
    if name in OPENING + CLOSING:
        key = element.get("rid") or element.get("startRef") or element.get("id")
        return Code(Kind.OPEN if name in OPENING else Kind.CLOSE, element, key)
    if (element.get("ctype") or element.get("subType")) in LINE_BREAKS:
        return Code(Kind.LINE, element)
    if angular := re.fullmatch(r"(START|CLOSE)_(\w+?)(?:_\d+)?", element.get("id", "")):
        return Code(Kind.OPEN if angular[1] == "START" else Kind.CLOSE, element, angular[2])
    return Code(Kind.VARIABLE if name in ("x", "ph") else Kind.POINT, element, keeps_order=name == "it")


def _fill(target: Element, content: Content) -> None:
    target.text = None
    del target[:]
    parents: list[Element] = [target]
    last: Element | None = None
    for item in content:
        markup = item if isinstance(item, str) else item.markup
        if isinstance(markup, str) and last is None:
            parents[-1].text = (parents[-1].text or "") + markup
        elif isinstance(markup, str) and last is not None:
            last.tail = (last.tail or "") + markup
        elif not isinstance(markup, _Around):
            copy: Element = deepcopy(markup)
            copy.tail = None
            parents[-1].append(last := copy)
        elif markup.element is None:
            last = parents.pop()
        else:
            parents.append(etree.SubElement(parents[-1], markup.element.tag, markup.element.attrib))
            last = None


def _text(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(element.itertext()).split())


def _inherited(element: Element, name: str, default: str) -> str:
    return next(filter(None, (each.get(name) for each in (element, *element.iterancestors()))), default)


def _has_lock(element: Element) -> bool:
    """Trados, memoQ and Phrase each have a `locked` attribute of their own."""
    return any(
        name.rpartition("}")[2] == "locked" and value not in ("false", "no", "0")
        for name, value in element.items()
    )


def _is_same(one: str, other: str) -> bool:
    """`zh-TW` is not `zh`, which is written in another script, but `fr-CA` is `fr`."""
    return (base_language(one), script_of(one)) == (base_language(other), script_of(other))
