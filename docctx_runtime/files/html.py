"""HTML pages and fragments. Translations are spliced into the source, so every other byte stays."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from itertools import accumulate, pairwise
from operator import itemgetter

import turbohtml
from turbohtml import Element, SourceSpan, Token, TokenType

from docctx.core.limits import ORDINARY_CHARACTERS
from docctx.core.xml import MAX_DEPTH
from docctx_runtime.files.document import Edit, File, edited
from docctx_runtime.files.paragraph import (
    ENDS_SENTENCE,
    LETTER,
    LINK,
    Code,
    Content,
    Kind,
    Paragraph,
    plain_text,
)

VERBATIM = {"code", "kbd", "samp", "var", "tt", "math", "rt", "rp"}
LEFT_ALONE = {
    "script",
    "style",
    "pre",
    "textarea",
    "xmp",
    "listing",
    "plaintext",
    "iframe",
    "noembed",
    "noframes",
}
INLINE = VERBATIM | {
    *(
        "a",
        "abbr",
        "acronym",
        "b",
        "bdi",
        "bdo",
        "big",
        "cite",
        "data",
        "del",
        "dfn",
        "em",
        "font",
        "i",
        "ins",
    ),
    *("mark", "nobr", "output", "q", "ruby", "s", "small", "span", "strike", "strong", "sub", "sup", "time"),
    *("tspan", "u", "picture", "o:p"),
}
EMPTY = {"br": Kind.LINE, "img": Kind.OBJECT, "wbr": Kind.POINT, "source": Kind.POINT}
CONTROLS = {"button", "label", "input", "svg"}
"""These, and a page's own elements such as `<my-link>`, are inline only where a sentence goes on round them."""
TEXT_ATTRIBUTES = {
    *("title", "alt", "placeholder", "label", "abbr", "summary", "aria-label", "aria-description"),
    *("aria-placeholder", "aria-roledescription", "aria-valuetext"),
}
TEXT_META = re.compile(r"(?:og:|twitter:)?(?:title|description|keywords|image:alt)", re.IGNORECASE)
BUTTONS = {"button", "submit", "reset"}

DECLARED_ENCODING = re.compile(r"(\A<\?xml[^>]*?encoding\s*=\s*[\"'])[^\"']*")
EMPTY_RAW_TEXT = re.compile(r"<(?=(?:script|style|title|textarea|iframe)\b[^<>]*/>).")
NOSCRIPT = re.compile(r"(?<=[</])noscript(?=[\s>])", re.IGNORECASE)
PARSED_NOSCRIPT = "n-script"


class HtmlPage:
    def __init__(self, file: File) -> None:
        self._text = file.detected_text()
        source = DECLARED_ENCODING.sub(r"\1UTF-8", self._text.text)
        self._markup = Markup(source, file, is_file=True)
        self.paragraphs = self._markup.paragraphs

    def write(self) -> bytes:
        return self._text.encoded(self._markup.write())


class Markup:
    """Any run of HTML. The tokenizer says where text is, and the tree says which of it is to be translated."""

    def __init__(self, text: str, file: File, first_line: int = 1, is_file: bool = False) -> None:
        self._text, self._file, self._lines_before = text, file, first_line - 1
        parsed = _as_parsed(text)
        tokens = list(turbohtml.tokenize(parsed, capture_attributes=False))
        lines = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        starts = [lines[token.line - 1] + token.col for token in tokens]
        is_page = any(t.type is TokenType.DOCTYPE or t.tag in ("html", "head", "body") for t in tokens)
        root = (
            turbohtml.parse(parsed, source_locations=True, allow_declarative_shadow_roots=False).root
            if is_page
            else turbohtml.parse_fragment(
                parsed, "template", source_locations=True
            )  # It may hold table rows.
        )
        self._states = [(0, True)]
        """Offsets, each with whether the text from there on is translated."""
        self._attributes: list[Edit] = []
        self._runs: list[Edit] = []
        self._placed: list[tuple[int, Paragraph]] = []
        self._controls: dict[int, Code] = {}
        """By offset, the codes of the `CONTROLS` that are inline."""
        if root is not None:
            self._read_tree(root)
            if is_page and is_file:
                self._declare(root, tokens, [*starts, len(text)])
        self._states.sort(key=itemgetter(0))
        self._attributes.sort(key=itemgetter(0))
        self._read_text(tokens, [*starts, len(text)])
        self.paragraphs = [paragraph for _, paragraph in sorted(self._placed, key=itemgetter(0))]

    def write(self) -> str:
        parts, copied = [], 0
        for start, end, translated in self._runs:
            parts += [self._source(copied, start), translated()]
            copied = end
        return "".join(parts) + self._source(copied, len(self._text))

    def _source(self, start: int, end: int) -> str:
        """With its attributes translated. What is inserted at its end belongs to it."""
        first = bisect_right(self._attributes, start, key=itemgetter(0))
        last = bisect_right(self._attributes, end, key=itemgetter(0))
        return edited(self._text, self._attributes[first:last], start, end)

    def _read_tree(self, root: Element) -> None:
        page_language = _attribute(root, "lang")
        waiting = [(root, True, True, 0)]
        while waiting:
            element, is_allowed, is_prose, depth = waiting.pop()
            outside = is_allowed and is_prose
            is_allowed = self._is_allowed(element, is_allowed, page_language)
            is_prose = is_prose and element.tag not in VERBATIM and element.tag not in LEFT_ALONE
            if place := element.source_location:
                if depth > MAX_DEPTH:
                    raise self._file.error(
                        f"elements are nested over {MAX_DEPTH} deep; close or flatten them",
                        self._lines_before + place.start_tag.start_line,
                    )
                self._states.append((place.start_tag.start_offset, is_allowed and is_prose))
                if place.end_tag or not len(element):
                    self._states.append(((place.end_tag or place.start_tag).end_offset, outside))
                if (element.tag in CONTROLS or "-" in element.tag) and _is_within_a_sentence(element):
                    self._add_control(element, place.start_tag, place.end_tag)
                for name, span in place.attrs.items():
                    if value := self._new_value(element, name, span, is_allowed, page_language):
                        self._set(span.start_offset, span.end_offset, name, value)
            children = [each for child in element.children for each in _elements(child)]
            waiting += [(child, is_allowed, is_prose, depth + 1) for child in reversed(children)]

    def _add_control(self, element: Element, start: SourceSpan, end: SourceSpan | None) -> None:
        """One without words, such as an icon, is like a picture."""
        if not LETTER.search(element.text) and (end or not len(element)):
            whole = start.start_offset, (end or start).end_offset
            self._controls[start.start_offset] = Code(Kind.OBJECT, whole)
        elif end and element.tag != "svg":
            for kind, tag in ((Kind.OPEN, start), (Kind.CLOSE, end)):
                self._controls[tag.start_offset] = Code(kind, (tag.start_offset, tag.end_offset), element.tag)

    def _is_allowed(self, element: Element, inherited: bool, page_language: str) -> bool:
        """A passage that is marked as being in another language than its page is left in that language."""
        translate, language = element.attrs.get("translate", False), _attribute(element, "lang")
        if translate is not False:
            return {"no": False, "yes": True, "": True}.get(str(translate or "").lower(), inherited)
        is_foreign = language and language != page_language and not self._file.is_source(language)
        return inherited and not is_foreign and "notranslate" not in (element.attrs.get("class") or ())

    def _new_value(
        self, element: Element, name: str, span: SourceSpan, is_allowed: bool, page_language: str
    ) -> Callable[[], str] | None:
        value = _attribute(element, name)
        if name in ("lang", "xml:lang") and is_allowed:
            changes = element.tag == "html" or value == page_language or self._file.is_source(value)
            return partial(str, self._file.target_tag) if changes else None
        if element.tag == "meta":
            if name == "charset" and value.lower() != "utf-8":
                return lambda: "utf-8"
            header = _attribute(element, "http-equiv").lower() if name == "content" else ""
            if header == "content-type":
                return lambda: re.sub(r"(?i)(;\s*charset.*)?$", "; charset=utf-8", value, count=1)
            if header == "content-language":
                return lambda: self._file.target_tag
        if is_allowed and _is_text(element, name) and LETTER.search(value):
            paragraph = Paragraph([value], self._lines_before + span.start_line)
            self._placed.append((span.start_offset, paragraph))
            return lambda: plain_text(paragraph.content)
        return None

    def _set(self, start: int, end: int, name: str, value: Callable[[], str]) -> None:
        spelt = self._text[start : start + len(name)]
        self._attributes.append(
            (start, end, lambda: f'{spelt}="{escaped(value()).replace(chr(34), "&quot;")}"')
        )

    def _declare(self, root: Element, tokens: list[Token], offsets: list[int]) -> None:
        """Give a page the language, the direction and the encoding that it now has."""
        ends = {
            token.tag or "doctype": end
            for token, end in reversed(list(zip(tokens, offsets[1:], strict=True)))
            if token.type in (TokenType.START_TAG, TokenType.DOCTYPE)
        }
        place, added = root.source_location, {}
        if self._is_allowed(root, True, _attribute(root, "lang")):
            added = {} if "lang" in root.attrs else {"lang": self._file.target_tag}
            direction = "rtl" if self._file.is_target_right_to_left else "ltr"
            if place and "dir" in place.attrs:
                self._set(
                    place.attrs["dir"].start_offset, place.attrs["dir"].end_offset, "dir", lambda: direction
                )
            elif direction == "rtl":
                added["dir"] = direction
        attributes = "".join(f' {name}="{value}"' for name, value in added.items())
        insertions = []
        if place:
            insertions.append((place.start_tag.start_offset + len("<html"), attributes))
        elif "doctype" in ends and attributes:
            insertions.append((ends["doctype"], f"\n<html{attributes}>"))
        head = ends.get("head") or ends.get("html") or ends.get("doctype")
        if head and not root.select_one("meta[charset], meta[http-equiv=content-type i]"):
            insertions.append((head, f'<meta charset="utf-8"{" /" * ("xmlns" in root.attrs)}>'))
        self._attributes += [(offset, offset, partial(str, text)) for offset, text in insertions]

    def _read_text(self, tokens: list[Token], offsets: list[int]) -> None:
        run: Content = []
        run_start, line, read = 0, 1, 0
        for token, (start, end) in zip(tokens, pairwise(offsets), strict=True):
            if start < read:
                continue
            if control := self._controls.get(start):
                read = end = control.markup[1]
            is_translated = self._states[bisect_left(self._states, (start + 1,)) - 1][1]
            previous = run[-1] if run else None
            verbatim = previous if isinstance(previous, Code) and previous.kind is Kind.VERBATIM else None
            item = control or (
                token.data or "" if token.type is TokenType.TEXT else code_of(token, (start, end))
            )
            is_break = isinstance(item, Code) and item.kind is Kind.BREAK
            if is_break and (is_translated or not verbatim or not self._is_within_math(verbatim)):
                self._add_run(run, run_start, start, line)
                run = []
                continue
            if not run:
                run_start, line = start, token.line
            if is_translated:
                run.append(item)
            elif verbatim:
                verbatim.markup = verbatim.markup[0], end
                verbatim.text = (verbatim.text + plain_text([item]))[:ORDINARY_CHARACTERS]
            else:
                run.append(Code(Kind.VERBATIM, (start, end), text=plain_text([item])))
        self._add_run(run, run_start, offsets[-1], line)

    def _is_within_math(self, verbatim: Code) -> bool:
        start, end = verbatim.markup
        return self._text.startswith("<math", start) and not self._text.endswith("</math>", start, end)

    def _add_run(self, run: Content, start: int, end: int, line: int) -> None:
        if not run or not (paragraph := Paragraph(with_links_apart(run), self._lines_before + line)).units:
            return
        self._placed.append((start, paragraph))
        self._runs.append((start, end, lambda: "".join(map(self._written, paragraph.content))))

    def _written(self, item: str | Code) -> str:
        return escaped(item) if isinstance(item, str) else self._source(*item.markup) if item.markup else ""


def code_of(token: Token, markup: object) -> Code:
    name = token.tag or ""
    if token.type is TokenType.PROCESSING_INSTRUCTION:
        return Code(Kind.OBJECT, markup, keeps_order=True)
    if token.type is TokenType.COMMENT:
        return Code(Kind.POINT, markup, keeps_order=True)
    if name in INLINE:
        return Code(Kind.OPEN if token.type is TokenType.START_TAG else Kind.CLOSE, markup, name)
    return Code(EMPTY.get(name, Kind.BREAK), markup)


def with_links_apart(content: Content) -> Content:
    """Links with no word between them are a menu, and so are spans that only a style sheet parts."""
    parted: Content = []
    closed, between, closed_at = None, "", 0
    for index, item in enumerate(content):
        if isinstance(item, str):
            between += item
            if closed and LETTER.search(item):
                closed = None
        elif item.kind is Kind.CLOSE:
            closed, between, closed_at = item.key, "", len(parted) + 1
        elif item.kind is Kind.OPEN and item.key == closed:
            following = plain_text(content[index + 1 : index + 6]).lstrip()[:2]
            is_menu = closed == LINK and "," not in between and not following[:1].islower()
            if is_menu or (closed == "span" and not between and following.istitle()):
                parted[closed_at:] = [Code(Kind.BREAK), *parted[closed_at:], Code(Kind.BREAK)]
            closed = None
        parted.append(item)
    return parted


def escaped(text: str) -> str:
    return escape(text, quote=False).replace("\xa0", "&#160;")


def _as_parsed(text: str) -> str:
    """Of the same length. The tokenizer would skip what is in `<noscript>`, and all after XHTML's `<script/>`."""
    if text.startswith("<?xml") or "http://www.w3.org/1999/xhtml" in text[:1000]:
        text = EMPTY_RAW_TEXT.sub("<!", text)
    return NOSCRIPT.sub(PARSED_NOSCRIPT, text)


def _is_within_a_sentence(element: Element) -> bool:
    before, after = (
        node.data.strip() if isinstance(node, turbohtml.Text) else ""
        for node in (element.previous_sibling, element.next_sibling)
    )
    has_begun = bool(LETTER.search(before)) and not ENDS_SENTENCE.search(before[-10:])
    goes_on = after[:1].islower() or (has_begun and after.startswith((".", ",", "!", "?")))
    return goes_on and element.tag != PARSED_NOSCRIPT


def _elements(node: turbohtml.Node) -> Iterator[Element]:
    """The node itself, or the content of a `<template>`."""
    if isinstance(node, Element):
        yield node
    elif isinstance(node, turbohtml.DocumentFragment):
        yield from (child for child in node.children if isinstance(child, Element))


def _attribute(element: Element, name: str) -> str:
    return str(element.attrs.get(name) or "")


def _is_text(element: Element, name: str) -> bool:
    if (element.tag, name) == ("meta", "content"):
        return bool(TEXT_META.fullmatch(_attribute(element, "name") or _attribute(element, "property")))
    if (element.tag, name) == ("input", "value"):
        return _attribute(element, "type").lower() in BUTTONS
    return name in TEXT_ATTRIBUTES and element.tag not in ("link", "style")
