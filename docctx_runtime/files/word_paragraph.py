"""A paragraph of WordprocessingML as text with inline codes, and back.

Word cuts text into runs wherever it was typed, checked or laid out at different times. So runs count only for
their formatting: the commonest is the paragraph's own, and each stretch of another is a pair of codes.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from copy import deepcopy
from typing import NamedTuple

from lxml import etree

from docctx.core.xml import XML_SPACE, Element, local_name
from docctx_runtime.files.paragraph import LINK, SUPERSCRIPT, Code, Content, Kind, Paragraph

CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "sdt", "sdtContent", "dir", "bdo"}
PROPERTIES = {"pPr", "rPr", "sdtPr", "sdtEndPr", "smartTagPr", "customXmlPr"}
STALE = {"proofErr", "lastRenderedPageBreak", "softHyphen"}
"""What Word noted about the source's spelling and layout."""
UNSEEN = {"lang", "noProof"}
"""Properties of a run that are no formatting."""
KINDS = {
    **dict.fromkeys(["tab", "ptab"], Kind.BREAK),
    **dict.fromkeys(["br", "cr"], Kind.LINE),
    **dict.fromkeys(["drawing", "pict", "object", "sym"], Kind.OBJECT),
    **dict.fromkeys(["fldSimple", "oMath", "oMathPara", "ruby"], Kind.VERBATIM),
}
FIELDS_OF_PROSE = re.compile(r"\s*(?:HYPERLINK|REF|TOC|FORMTEXT)\b", re.IGNORECASE)
"""The result of any other field, such as a page number or a citation, is Word's to write."""
CODE_STYLE = re.compile(
    r"(?:html|source|inline)?code(?:char|block)?$|verbatim|.*preformatted|sourcetext", re.I
)


class Child(NamedTuple):
    """An element that is written back as it is."""

    element: Element
    run: Element | None = None
    """The run that it was in, if any."""


class Format(NamedTuple):
    """From here on, text is written in runs like this one; with None, like those of the enclosing text."""

    run: Element | None


class Container(NamedTuple):
    """The start of an element that holds runs, or with None its end."""

    element: Element | None
    run: Element | None = None
    """One with its commonest formatting."""


class Text(NamedTuple):
    text: str
    run: Element


Item = Text | Code


class WordParagraph:
    def __init__(self, element: Element, namespace: str) -> None:
        self._element, self._w = element, namespace
        self._formats: dict[Element, frozenset[Hashable]] = {}
        self._run: Element | None = None
        content: Content = []
        if not self._is_code(element.find(f"{namespace}pPr/{namespace}pStyle")):
            self._run, content = self._content(element)
        self.paragraph = Paragraph(content)

    def _is_code(self, style: Element | None) -> bool:
        return style is not None and bool(CODE_STYLE.match(style.get(self._w + "val", "")))

    def _format(self, run: Element) -> frozenset[Hashable]:
        if run not in self._formats:
            properties = run.find(self._w + "rPr")
            self._formats[run] = frozenset(map(_appearance, () if properties is None else properties)) - {
                None
            }
        return self._formats[run]

    def _content(self, parent: Element) -> tuple[Element | None, Content]:
        """A run with the commonest formatting, and the content in which other formatting is paired codes."""
        items = list(self._with_fields_joined(list(self._items(parent))))
        texts = [item for item in items if isinstance(item, Text)]
        lengths: Counter[frozenset[Hashable]] = Counter()
        for text in texts:
            lengths[self._format(text.run)] += len(text.text.strip())
        # Formatting that most words have is still theirs alone, if the others have only a part of it.
        plainest = [
            one for one, length in lengths.items() if length and all(one <= other for other in lengths)
        ]
        usual = plainest[0] if plainest else max(lengths, key=lengths.__getitem__, default=frozenset())
        content: Content = []
        current, key = usual, None
        for item in [*items, Code(Kind.BREAK, [])]:
            if isinstance(item, Text):
                wanted = self._format(item.run)
            else:
                wanted = current if item.kind in (Kind.POINT, Kind.LINE) else usual
            if wanted != current and current != usual:
                content.append(Code(Kind.CLOSE, [Format(None)], key))
            if wanted != current and wanted != usual and isinstance(item, Text):
                is_raised = (
                    item.run.find(f"{self._w}rPr/{self._w}vertAlign[@{self._w}val='superscript']") is not None
                )
                content.append(
                    Code(Kind.OPEN, [Format(item.run)], key := SUPERSCRIPT if is_raised else wanted)
                )
            current = wanted
            content += (
                [item.text] if isinstance(item, Text) else item.markup if item.key is Container else [item]
            )
        return next((text.run for text in texts if self._format(text.run) == usual), None), content[:-1]

    def _items(self, parent: Element) -> Iterator[Item]:
        for child in parent:
            name = local_name(child)
            if name == "r" and child.tag == self._w + "r":
                yield from self._run_items(child)
            elif name in CONTAINERS and not self._is_generated(child):
                run, inside = self._content(child)
                key = LINK if name == "hyperlink" else child
                pair = Code(Kind.OPEN, [Container(child, run)], key), Code(Kind.CLOSE, [Container(None)], key)
                yield Code(Kind.OPEN, [pair[0], *inside, pair[1]], Container)
            elif name in ("commentRangeStart", "commentRangeEnd"):
                kind = Kind.OPEN if name.endswith("Start") else Kind.CLOSE
                yield Code(kind, [Child(child)], ("comment", child.get(self._w + "id")))
            elif name not in PROPERTIES and name not in STALE:
                kind = Kind.VERBATIM if name in CONTAINERS else KINDS.get(name, Kind.POINT)
                text = "".join(child.itertext("{*}t")) if kind is Kind.VERBATIM else ""
                yield Code(kind, [Child(child)], text=text, keeps_order=name.endswith(("Start", "End")))

    def _is_generated(self, container: Element) -> bool:
        """Word fills such a content control itself, from a list, a date or the document's data."""
        kinds = map(local_name, container.iterfind(f"{self._w}sdtPr/*"))
        return not {"dataBinding", "citation", "date", "dropDownList", "checkbox"}.isdisjoint(kinds)

    def _run_items(self, run: Element) -> Iterator[Item]:
        is_code = self._is_code(run.find(f"{self._w}rPr/{self._w}rStyle"))
        for child in run:
            name = local_name(child)
            if name == "t" and is_code:
                yield Code(Kind.VERBATIM, [Child(child, run)], text=child.text or "")
            elif name == "t" and len(child):  # It has an entity.
                yield Code(Kind.VARIABLE, [Child(child, run)])
            elif name in ("t", "noBreakHyphen"):
                if text := child.text if name == "t" else "\u2011":
                    yield Text(text, run)
            elif name not in PROPERTIES and name not in STALE:
                kind = KINDS.get(name, Kind.POINT)
                if name == "br" and child.get(self._w + "type") in ("page", "column"):
                    kind = Kind.BREAK
                elif name == "drawing" and child.find("{*}anchor") is not None:  # It floats beside the text.
                    kind = Kind.POINT
                role = child.get(self._w + "fldCharType") if name == "fldChar" else None
                text = child.text or "" if name == "instrText" else ""
                yield Code(
                    kind, [Child(child, run)], role, text, keeps_order=name in ("fldChar", "instrText")
                )

    def _with_fields_joined(self, items: list[Item]) -> Iterator[Item]:
        """A field is a row of runs: begin, instruction, separate, result, end. It may also span paragraphs."""
        fields: dict[int, list[int]] = {}
        opened: list[int] = []
        for index, item in enumerate(items):
            if isinstance(item, Code) and item.key == "begin":
                opened.append(index)
                fields[index] = []
            elif isinstance(item, Code) and item.key in ("separate", "end") and opened:
                fields[opened.pop() if item.key == "end" else opened[-1]].append(index)
        index, ends = 0, set()
        while index < len(items):
            item, last = items[index], index
            if marks := fields.get(index):
                instruction = "".join(each.text for each in items[index : marks[0]])
                if index in opened or (len(marks) > 1 and FIELDS_OF_PROSE.match(instruction)):
                    last = marks[0]
                    item = Code(Kind.OPEN, _as_markup(items[index : last + 1]), LINK)
                    ends |= set(marks[1:])
                else:
                    last = marks[-1]
                    result = "".join(each.text for each in items[marks[0] : last] if isinstance(each, Text))
                    kind = Kind.VERBATIM if result.strip() else Kind.POINT
                    item = Code(kind, _as_markup(items[index : last + 1]), text=result)
            elif index in ends and isinstance(item, Code):
                item = Code(Kind.CLOSE, item.markup, LINK)
            yield item
            index = last + 1

    def write(self) -> None:
        if not self.paragraph.units:
            return
        writer = _Writer(self._element, self._run, self._w)
        steps, last_run = _as_markup(self.paragraph.content), None
        for before, step, after in zip([None, *steps], steps, [*steps[1:], None], strict=False):
            runs = (
                [last_run, after.run] if isinstance(before, Format) and isinstance(after, Format) else [None]
            )
            if isinstance(step, str) and step.isspace() and None not in runs:
                # An underline goes on under the space between its words, though one of them is bold too.
                one, other = sorted(runs, key=lambda run: len(self._format(run)))
                writer.write_text(step, one if self._format(one) <= self._format(other) else None)
            else:
                writer.write(step)
            if isinstance(step, Format) and step.run is not None:
                last_run = step.run


def _appearance(setting: Element) -> Hashable:
    """A hint says only which font Word is to choose for a character that two have."""
    name = local_name(setting)
    values = tuple(sorted(item for item in setting.items() if not item[0].endswith("}hint")))
    if name in UNSEEN or (name == "rFonts" and not values):
        return None
    return setting.tag, values, tuple(map(_appearance, setting))


def _as_markup(items: "list[Item] | Content") -> list["str | Child | Format | Container"]:
    steps: list[str | Child | Format | Container] = []
    for item in items:
        if isinstance(item, Text):
            steps += [Format(item.run), item.text, Format(None)]
        elif isinstance(item, str):
            steps.append(item)
        else:
            steps += _as_markup(item.markup) if item.key is Container else item.markup
    return steps


class _Writer:
    """Fills a paragraph anew. Elements are moved and not copied, so paragraphs in its text boxes stay in the tree."""

    def __init__(self, paragraph: Element, run: Element | None, namespace: str) -> None:
        self._w = namespace
        self._parents, self._runs = [_emptied(paragraph)], [run]

    def write(self, step: str | Child | Format | Container) -> None:
        match step:
            case str():
                self.write_text(step)
            case Child(element, run):
                (self._parents[-1] if run is None else self._new_run(run)).append(element)
            case Format(None):
                self._runs.pop()
            case Format(run):
                self._runs.append(run)
            case Container(None):
                del self._parents[-1], self._runs[-1]
            case Container(element, run):
                self._parents[-1].append(_emptied(element))
                self._parents.append(element)
                self._runs.append(self._runs[-1] if run is None else run)

    def write_text(self, text: str, like: Element | None = None) -> None:
        run = self._new_run(self._runs[-1] if like is None else like)
        for number, part in enumerate(text.split("\u2011")):
            if number:
                etree.SubElement(run, self._w + "noBreakHyphen")
            etree.SubElement(run, self._w + "t", {XML_SPACE: "preserve"}).text = part

    def _new_run(self, like: Element | None) -> Element:
        run = etree.SubElement(self._parents[-1], self._w + "r")
        if like is not None and (properties := like.find(self._w + "rPr")) is not None:
            run.append(deepcopy(properties))
        return run


def _emptied(element: Element) -> Element:
    element[:] = [child for child in element if local_name(child) in PROPERTIES]
    return element
