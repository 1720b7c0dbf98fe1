"""Translation memories: TMX, and XLIFF with targets. Their inline codes are left out of the text."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from docctx.core.lines import opened
from docctx.core.xml import XML_LANG, Element, discard, local_name, stream_xml
from docctx.corpus.text_files import Reader, TextFile, Unit
from docctx.corpus.units import (
    DOCUMENT_FIELD,
    field_name,
    labels_among,
    lacks_languages,
    match_languages,
    mention,
    unit_reader,
)
from docctx.document import clean_line
from docctx.errors import InputError

PAIRED_CODES, PLACEHOLDERS = {"bpt", "ept", "it", "ut"}, {"ph", "x"}
"""What these hold is markup of the original file. Other inline elements, such as `hi`, `g` and `pc`, hold text."""
GAP = "\0"
# A placeholder between two words is most often a line break. Scripts from U+2E80 on need no space for it.
GAP_BETWEEN_WORDS = re.compile(r"(?<=[\w.,:;!?])\0+(?=[^\W\u2e80-\U0010ffff])")
WHITE_SPACE = re.compile(r"[ \t\r\n]+")
UNTRANSLATED = ("new", "needs-translation", "initial")


class Entry(NamedTuple):
    """A translation unit in all its languages."""

    line: int
    codes: tuple[str, ...]
    segments: Sequence[Element]
    fields: Mapping[str, str]
    """By `field_name`."""


Entries = Callable[[Path | None], Iterator[Entry]]


def text_of(segment: Element) -> str:
    text = segment.text or ""
    if len(segment):
        text = GAP_BETWEEN_WORDS.sub(" ", "".join(_runs(segment))).replace(GAP, "")
    if "\n" in text or "  " in text or "\t" in text or "\r" in text:
        text = WHITE_SPACE.sub(" ", text)
    return clean_line(text)


def _runs(element: Element) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        name = local_name(child)
        if name in PLACEHOLDERS or name == "cp":  # The latter is a character that XML forbids.
            yield GAP
        elif name not in PAIRED_CODES and child.get("mtype") != "x-sdl-deleted":
            yield from _runs(child)
        yield child.tail or ""


def _elements(path: Path | None, root: str, *names: str) -> Iterator[Element]:
    """Each is freed when the next is asked for."""
    name, has_root = str(path or "standard input"), False
    with opened(path) as stream:
        for _, element in stream_xml(stream, name, [f"{{*}}{each}" for each in (root, *names)]):
            if local_name(element) == root:
                has_root = True
            else:
                yield element
                discard(element)
    if not has_root:
        raise InputError(f"{name} has no <{root}> element, so it is not {root.upper()}; correct its ending")


def _tmx_entries(path: Path | None) -> Iterator[Entry]:
    for unit in _elements(path, "tmx", "tu"):
        codes, segments, fields = [], [], {}
        for child in unit:
            name = local_name(child)
            if name == "prop":
                fields[field_name(child.get("type", ""))] = text_of(child)
            elif name == "tuv":
                for segment in child:
                    if local_name(segment) == "seg":
                        codes.append(child.get(XML_LANG) or child.get("lang", ""))  # The latter is TMX 1.1.
                        segments.append(segment)
        yield Entry(unit.sourceline, tuple(codes), segments, fields)


def _xliff_entries(path: Path | None) -> Iterator[Entry]:
    files = 1
    for unit in _elements(path, "xliff", "trans-unit", "unit", "group", "file"):
        name = local_name(unit)
        files += name == "file"
        if name in ("group", "file"):
            continue
        inherited: dict[str, str] = {}
        for element in (unit, *unit.iterancestors()):
            inherited = {**element.attrib, **inherited}
        if inherited.get("translate") == "no":
            continue
        source_code = inherited.get("source-language") or inherited.get("srcLang", "")
        target_code = inherited.get("target-language") or inherited.get("trgLang", "")
        fields = {"file": inherited.get("original") or f"file {files}"}
        for source, target, state in _xliff_segments(unit):
            # Tools fill a target that awaits translation with a copy of its source.
            if target is None or (state in UNTRANSLATED and text_of(target) == text_of(source)):
                yield Entry(source.sourceline, (source_code,), (source,), fields)
            elif code := target.get(XML_LANG) or target_code:
                yield Entry(source.sourceline, (source_code, code), (source, target), fields)
            else:
                raise InputError(
                    f"{path or 'standard input'}, line {target.sourceline:,}: the target's language is not "
                    "given; add target-language to <file>, or trgLang to <xliff>"
                )


def _xliff_segments(unit: Element) -> Iterator[tuple[Element, Element | None, str | None]]:
    """Each source with its target and state. Proposals, such as `alt-trans`, lie deeper and are not found."""
    for holder in unit.iterchildren("{*}segment") if local_name(unit) == "unit" else (unit,):
        source, target = holder.find("{*}source"), holder.find("{*}target")
        state = holder.get("state") or (None if target is None else target.get("state"))
        sentences, translations = marked_segments(holder.find("{*}seg-source")), marked_segments(target)
        if sentences and translations:
            yield from ((sentence, translations.get(mid), state) for mid, sentence in sentences.items())
        elif source is not None:
            yield source, target, state


def marked_segments(element: Element | None) -> dict[str, Element]:
    """The sentences into which XLIFF 1.2 divides a paragraph."""
    marks = () if element is None else element.iter("{*}mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def _units(entries: Entries, file: TextFile) -> Iterator[Unit]:
    """The entries that have every language that is read, and a translation."""
    wanted, written = file.languages_read, set[str]()
    kept = left_out = 0
    for line, codes, segments, fields in entries(file.path):
        written.update(codes)
        found = [index for index in match_languages(wanted, codes) if index is not None]
        texts = [text_of(segments[index]) for index in found]
        is_translated = len(texts) > 1 or sum(bool(text_of(segment)) for segment in segments) > 1
        if len(texts) < len(wanted) or "" in texts or not is_translated:
            left_out += 1
            continue
        kept += 1
        document = next((value for name, value in fields.items() if DOCUMENT_FIELD.fullmatch(name)), None)
        yield Unit(line, document or None, texts, labels_among(fields, file.labels))
    if not kept:
        has = sorted(written)
        if len(has) == 1:
            raise InputError(f"{file.name} has text in {has[0]}, but no translations; give a translated file")
        raise lacks_languages(file.name, has, wanted)
    if left_out:
        mention(
            f"{file.name}: {left_out:,} of {kept + left_out:,} units are left out, since they lack "
            + " or ".join((*wanted, "a translation")[: max(2, len(wanted))])
        )


def _languages_in(entries: Entries, path: Path, wanted: Sequence[str]) -> set[str]:
    found: set[str] = set()
    for entry in entries(path):
        spelt = dict(zip(match_languages(tuple(wanted), entry.codes), wanted, strict=True))
        found.update(
            spelt.get(index, code.lower().replace("-", "_")) for index, code in enumerate(entry.codes)
        )
        if found.issuperset(wanted):
            break
    return found


def _reader(entries: Entries, *endings: str) -> Reader:
    return unit_reader(partial(_units, entries), endings, partial(_languages_in, entries), is_memory=True)


TMX = _reader(_tmx_entries, ".tmx")
XLIFF = _reader(_xliff_entries, ".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff")
