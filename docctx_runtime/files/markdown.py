"""CommonMark, with GitHub's extensions. Translations are spliced into the source, so every other byte stays."""

import re
import string
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import pyromark
import turbohtml
from pyromark import Options

from docctx.core.xml import MAX_DEPTH
from docctx_runtime.files import html
from docctx_runtime.files.document import Edit, File, edited
from docctx_runtime.files.paragraph import LINK, Code, Content, Kind, Paragraph

OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_MATH
    | Options.ENABLE_GFM
)
STYLES = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
VERBATIM = ("Code", "InlineMath", "DisplayMath")
INLINE = {
    *STYLES,
    *VERBATIM,
    "Link",
    "Image",
    "Text",
    "InlineHtml",
    "SoftBreak",
    "HardBreak",
    "FootnoteReference",
}
FRONT_MATTER = re.compile(
    r"(---|\+\+\+) *\n(?=\s*[\w-]+:|[ \t]*(?:#|\[|[^\n:=]+[:=]))(?:.*\n)+?(?:\1|\.\.\.) *(?:\n|\Z)"
)
DIRECTIVE = re.compile(rb"(?::::|!!! |\?\?\?\+? |=== \"|\{[{%:].*\} *$|\[TOC\] *$|\[!\w+\]).*", re.MULTILINE)
"""A line that MkDocs, Docusaurus, Hugo, Jekyll or Obsidian reads, and that CommonMark takes for text."""
DEFINITION = re.compile(rb": +")
"""In Pandoc and MkDocs, such a line defines the term on the line before it."""
SPECIAL = re.compile(r"[\\`*\[\]<$~{]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|[!#]\Z")
OPENS_BLOCK = re.compile(r"\A(\d*)(?=(?<=\d)[.)](?: |\Z)|(?<!\d)(?:[-+#=]+(?: |\Z)|[>:]))")
HASHES = re.compile(rb"#{1,6}(?:\s|\Z)")
MARGIN = re.compile(r"\n[ \t>]*")
"""What the lines of a quotation or a list begin with."""
SURROUNDINGS = {"TableCell": ("| ", " |\n|-|"), "Heading": ("# ", ""), "UnderlinedHeading": ("", "\n=")}
"""What makes the parser read text as it does in such a block."""
PIPES = {"TableCell": r"\|", "UnderlinedHeading": "&#124;"}
"""Some parsers take an underlined heading for a table if it has one, even with a backslash."""
VOID = {*html.EMPTY, "hr", "input", "meta", "link", "col", "area", "embed"}
LONGEST_ELEMENT = 1000
"""In events. The end tag of a `<code>` is looked for only so far."""


class Event(NamedTuple):
    """One of the parser's. Its range counts bytes."""

    edge: str
    """`Start`, `End`, or empty for what has no content."""
    name: str
    value: Any
    start: int
    end: int


class Spelling(NamedTuple):
    """A way to write text so that it stays text, and emphasis so that it is seen wherever it has moved."""

    special: re.Pattern[str]
    """What gets a backslash."""
    marks: str


SPELLINGS = (
    Spelling(re.compile(r"\[(?=\^)"), "as they were"),
    Spelling(SPECIAL, "as they were"),
    Spelling(SPECIAL, "asterisks"),
    Spelling(SPECIAL, "html"),
    Spelling(re.compile(f"[{re.escape(string.punctuation.replace('|', ''))}]"), "html"),
)


class Markdown:
    def __init__(self, file: File) -> None:
        self._file, self._text = file, file.utf8_text()
        text = self._text.text
        self._front_matter = found[0] if (found := FRONT_MATTER.match(text)) else ""
        body = text[len(self._front_matter) :]
        self._source = body.encode()
        self._line_starts = [found.end() for found in re.finditer(b"\n", self._source)]
        self._end_tags = set(re.findall(rb"</\w+", self._source.lower()))
        self._labels = {_label(label) for label in pyromark.reference_definitions(body, options=OPTIONS)}
        self.paragraphs: list[Paragraph] = []
        self._edits: list[Edit] = []
        self._left_open: list[str] = []
        """A `<div translate="no">` may hold Markdown. This has its name, once for each such element that is open."""
        self._read(_events(pyromark.events_with_range(body, options=OPTIONS)))

    def write(self) -> bytes:
        # Offsets count bytes, so each byte stands for one character while the edits are made.
        edits = [(start, end, partial(_bytewise, written)) for start, end, written in self._edits]
        body = edited(self._source.decode("latin-1"), edits).encode("latin-1").decode()
        return self._text.encoded(self._front_matter + body)

    def _raw(self, start: int, end: int) -> str:
        return self._source[start:end].decode()

    def _line(self, offset: int) -> int:
        return self._front_matter.count("\n") + bisect_right(self._line_starts, offset) + 1

    def _read(self, events: Iterator[Event]) -> None:
        blocks: list[str] = []
        held: list[Event] = []
        depth = 0
        for event in events:
            depth += (event.edge == "Start") - (event.edge == "End")
            if depth > MAX_DEPTH:
                raise self._file.error(
                    f"is nested over {MAX_DEPTH} deep; flatten it", self._line(event.start)
                )
            if event.name in INLINE or event.name == "Html":
                held.append(event)
                continue
            if held and blocks[-1] == "HtmlBlock":
                self._add_html([each for each in held if each.name == "Html"])
            elif held and blocks[-1] != "CodeBlock" and not self._left_open:
                for prose in self._without_directives(held):
                    self._add_prose(prose, blocks[-1])
            held = []
            if event.edge == "Start":
                is_underlined = event.name == "Heading" and not HASHES.match(self._source, event.start)
                blocks.append("UnderlinedHeading" if is_underlined else event.name)
            elif event.edge == "End":
                blocks.pop()

    def _add_html(self, lines: list[Event]) -> None:
        text, is_left = "".join(line.value for line in lines), bool(self._left_open)
        for token in turbohtml.tokenize(text):
            is_same = self._left_open[:1] == [token.tag]
            if is_same and token.type is turbohtml.TokenType.END_TAG:
                self._left_open.pop()
            elif is_same or (not self._left_open and _leaves_content(token)):
                self._left_open.append(token.tag or "")
        if not any(f"</{name}".encode() in self._end_tags for name in self._left_open[:1]):
            self._left_open.clear()
        markup = html.Markup(text, self._file, self._line(lines[0].start))
        if markup.paragraphs and not is_left:
            self.paragraphs += markup.paragraphs
            margin = self._raw(lines[0].end, lines[1].start) if len(lines) > 1 else ""
            self._edits.append(
                (lines[0].start, lines[-1].end, lambda: re.sub("\n(?!\\Z)", "\n" + margin, markup.write()))
            )

    def _without_directives(self, events: list[Event]) -> Iterator[list[Event]]:
        prose: list[Event] = []
        depth, skipped_to, begins_line = 0, -1, True
        for event in events:
            if begins_line and not depth and (directive := DIRECTIVE.match(self._source, event.start)):
                yield prose[:-1]
                prose, skipped_to = [], directive.end()
            elif begins_line and not depth and (mark := self._definition_mark(event)):
                yield prose[:-1]
                prose, event = [], event._replace(value=event.value[mark:], start=event.start + mark)
            if not depth and event.start > skipped_to:
                skipped_to = -1
            if skipped_to < 0:
                prose.append(event)
            depth += (event.edge == "Start") - (event.edge == "End")
            begins_line = event.name in ("SoftBreak", "HardBreak")
        yield prose

    def _definition_mark(self, event: Event) -> int:
        """The length of the colon and the spaces with which a text begins."""
        found = event.name == "Text" and DEFINITION.match(self._source, self._start(event), event.end)
        return len(found[0]) if found else 0

    def _add_prose(self, events: list[Event], block: str) -> None:
        if not events:
            return
        start = self._start(events[0])
        place = len(self.paragraphs)
        paragraph = Paragraph(html.with_links_apart(self._content(events, block)), self._line(start))
        self.paragraphs.insert(place, paragraph)
        if any(each.units for each in self.paragraphs[place:]):
            end = self._end(events[-1])
            self._edits.append((start, end, partial(self._written, paragraph, block)))

    def _start(self, event: Event) -> int:
        """The parser leaves the backslash out of an escaped character."""
        is_escaped = event.name == "Text" and self._source[event.start - 1 : event.start] == b"\\"
        return event.start - is_escaped

    def _end(self, event: Event) -> int:
        """The parser leaves the brackets out of `[label][]`."""
        is_collapsed = event.name in ("Link", "Image") and event.value["link_type"] == "Collapsed"
        return event.end + 2 * (is_collapsed and self._source.startswith(b"[]", event.end))

    def _content(self, events: list[Event], block: str) -> Content:
        content: Content = []
        index = 0
        while index < len(events):
            event, last = events[index], _last_of(events, index)
            raw = self._raw(event.start, self._end(events[last]))
            if event.name == "Text":
                content.append(event.value)
            elif event.name == "SoftBreak":
                content.append(" ")
            elif event.name == "HardBreak":
                following = self._start(events[index + 1]) if index + 1 < len(events) else event.end
                content.append(Code(Kind.LINE, self._raw(event.start, following), event.name))
            elif event.name == "FootnoteReference":
                content.append(Code(Kind.POINT, raw))
            elif event.name == "InlineHtml":
                content.append(self._inline_html(event, raw, events[index : last + 1]))
            elif event.name in VERBATIM:
                content.append(Code(Kind.VERBATIM, raw, text=event.value))
            else:
                content += self._span(event, events[index + 1 : last], block)
            index = last + 1
        return content

    def _inline_html(self, event: Event, raw: str, events: list[Event]) -> Code:
        if len(events) > 1:
            text = "".join(each.value for each in events if each.name == "Text")
            return Code(Kind.VERBATIM, raw, text=text)
        markup = html.Markup(event.value, self._file, self._line(event.start))
        self.paragraphs += markup.paragraphs
        return html.code_of(next(turbohtml.tokenize(event.value)), markup.write if markup.paragraphs else raw)

    def _span(self, event: Event, inside: list[Event], block: str) -> Content:
        raw = self._raw(event.start, self._end(event))
        if event.name in STYLES:
            mark = raw[: {"Emphasis": 1, "Strong": 2}.get(event.name) or 1 + raw.startswith("~~")]
            opening, closing = (Code(kind, mark, event.name) for kind in (Kind.OPEN, Kind.CLOSE))
            return [opening, *self._content(inside, block), closing]
        kind = event.value["link_type"]
        if not inside or kind in ("Autolink", "Email"):
            text = "".join(each.value for each in inside)
            return [Code(Kind.VERBATIM if text else Kind.OBJECT, raw, text=text)]
        tail = self._raw(self._source.index(b"]", self._end(inside[-1])), event.end)
        if kind in ("Shortcut", "Collapsed"):  # Its text was its label, and is about to change.
            tail = f"][{event.value['id']}]"
        if event.name == "Link":
            opening, closing = Code(Kind.OPEN, "[", LINK), Code(Kind.CLOSE, tail, LINK)
            return [opening, *self._content(inside, block), closing]
        description = Paragraph(self._content(inside, block), self._line(event.start))
        self.paragraphs.append(description)
        return [
            Code(Kind.OBJECT, cache(lambda: f"![{self._written(description, block, SPELLINGS[1:])}{tail}"))
        ]

    def _written(self, paragraph: Paragraph, block: str, spellings: Sequence[Spelling] = SPELLINGS) -> str:
        """In the plainest spelling that the parser reads as it reads the safest one."""
        content = _without_empty_styles(paragraph.content)
        if _has_doubtful_tildes(content):
            spellings = [each for each in spellings if each.marks == "html"]

        def rendered(spelling: Spelling) -> str:
            before, after = SURROUNDINGS.get(block, ("- ", ""))
            text = before + _spelt(content, block, spelling, with_margins=False) + after
            return pyromark.html(text, options=OPTIONS, broken_link_callback=self._defined)

        meant = rendered(spellings[-1])
        return _spelt(content, block, next(each for each in spellings if rendered(each) == meant))

    def _defined(self, link: Any) -> tuple[str, str] | None:
        return ("", "") if _label(link["reference"]) in self._labels else None


def _bytewise(written: Callable[[], str]) -> str:
    return written().encode().decode("latin-1")


def _label(label: str) -> str:
    return " ".join(label.split()).casefold()


def _events(parsed: Iterator[tuple[Any, Any]]) -> Iterator[Event]:
    opened = []
    for event, place in parsed:
        name, value = _named(event)
        edge = name if name in ("Start", "End") else ""
        if edge == "Start":
            opened.append(_named(value))
        if edge:
            name, value = opened[-1] if edge == "Start" else opened.pop()
        yield Event(edge, name, value, place["start"], place["end"])


def _named(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


def _leaves_content(token: turbohtml.Token) -> bool:
    """Whether it opens an element whose content is not translated."""
    if token.type is not turbohtml.TokenType.START_TAG or token.self_closing or token.tag in VOID:
        return False
    is_marked = token.attr("translate") == "no" or "notranslate" in (token.attr("class") or "").split()
    return is_marked or token.tag in html.VERBATIM or token.tag in html.LEFT_ALONE


def _last_of(events: list[Event], first: int) -> int:
    """Where the span, or the element that is not translated, ends that begins at this event."""
    event, closing = events[first], ""
    if event.name == "InlineHtml" and _leaves_content(token := next(turbohtml.tokenize(event.value))):
        closing = f"</{token.tag}>"
    depth = 0
    for index in range(first, min(len(events), first + LONGEST_ELEMENT) if closing else len(events)):
        depth += (events[index].edge == "Start") - (events[index].edge == "End")
        is_closing = events[index].name == "InlineHtml" and events[index].value.lower() == closing
        if not depth and (is_closing or not closing):
            return index
    return first


def _without_empty_styles(content: Content) -> Content:
    kept: Content = []
    for item in content:
        match kept[-1:], item:
            case [Code(Kind.OPEN, key=opened)], Code(Kind.CLOSE, key=key) if key == opened and key in STYLES:
                kept.pop()
            case _:
                kept.append(item)
    return kept


def _has_doubtful_tildes(content: Content) -> bool:
    """Parsers disagree about `~~` that has a letter outside it and punctuation inside it."""
    for before, item, after in zip(content, content[1:], content[2:], strict=False):
        if isinstance(item, Code) and item.key == "Strikethrough":
            left, right = (
                before[-1] if isinstance(before, str) else "",
                after[0] if isinstance(after, str) else "",
            )
            outside, inside = (left, right) if item.kind is Kind.OPEN else (right, left)
            if outside.isalnum() and not inside.isalnum():
                return True
    return False


def _spelt(content: Content, block: str, spelling: Spelling, with_margins: bool = True) -> str:
    parts: list[str] = []
    begins_line = block not in ("Heading", "TableCell")
    for item in content:
        if isinstance(item, str):
            text = spelling.special.sub(r"\\\g<0>", item).replace("\xa0", "&nbsp;")
            if begins_line and spelling is not SPELLINGS[0]:
                text = OPENS_BLOCK.sub(r"\1\\", text)
            if begins_line:  # An indented line would be code.
                text = re.sub(r"\A\s", lambda space: f"&#{ord(space[0])};", text)
            parts.append(text.replace("|", PIPES.get(block, "|")))
        elif item.key in STYLES and spelling.marks == "html":
            parts.append(f"<{'/' * (item.kind is Kind.CLOSE)}{STYLES[item.key]}>")
        elif item.key in STYLES and spelling.marks == "asterisks":
            parts.append(item.markup.replace("_", "*"))
        else:
            markup = item.markup if isinstance(item.markup, str) else item.markup()
            if begins_line and markup.startswith(("<!", "<?")):  # There it would begin a block of HTML.
                markup = "&#32;" + markup
            parts.append(markup if with_margins else MARGIN.sub("\n", markup))
        begins_line = isinstance(item, Code) and item.key == "HardBreak"
    return "".join(parts)
