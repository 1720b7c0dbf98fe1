"""The one way in which XML is parsed: nothing is fetched, and no entity that a file declares is expanded.

A reference to such an entity in text stays in the tree, as a node whose tag is `etree.Entity`.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Any, BinaryIO, TypeAlias

from lxml import etree

from docctx.errors import InputError

Element: TypeAlias = etree._Element

XML_SPACE, XML_LANG = (f"{{http://www.w3.org/XML/1998/namespace}}{name}" for name in ("space", "lang"))
MAX_DEPTH, MAX_TEXT_BYTES = 256, 10_000_000
"""Of nested elements, and of one run of text. libxml2 enforces both while `huge_tree` is off."""
# Not `collect_ids=False`: with that, libxml2 reads an external DTD in spite of `load_dtd`.
SETTINGS: dict[str, Any] = {
    "resolve_entities": False,
    "load_dtd": False,
    "no_network": True,
    "huge_tree": False,
}


def parse_xml(source: BinaryIO | bytes, name: str) -> etree._ElementTree:
    """A whole document, with its comments and CDATA sections. `name` is the place in messages."""
    parser = etree.XMLParser(strip_cdata=False, **SETTINGS)
    with _explained(name):
        return etree.fromstring(source if isinstance(source, bytes) else source.read(), parser).getroottree()


def stream_xml(
    source: BinaryIO | bytes, name: str, tags: Sequence[str] | None = None, events: Sequence[str] = ("end",)
) -> Iterator[tuple[str, Element]]:
    """The events of the elements named in `tags`, such as `{*}tu`, without comments.

    Memory stays bounded if the caller gives `discard` each element that it has done with.
    """
    stream = BytesIO(source) if isinstance(source, bytes) else source
    parser = etree.XMLPullParser(events, tag=tags, remove_comments=True, remove_pis=True, **SETTINGS)
    with _explained(name):
        while chunk := stream.read(1 << 16):
            parser.feed(chunk)
            # At an undefined entity lxml raises nothing, and takes the next chunk for a new document.
            for entry in parser.feed_error_log.filter_from_fatals():
                raise etree.XMLSyntaxError(entry.message, entry.type, entry.line, entry.column)
            yield from parser.read_events()
        parser.close()
        yield from parser.read_events()


def discard(element: Element) -> None:
    """Free an element that has ended, and its earlier siblings."""
    element.clear(keep_tail=True)
    parent = element.getparent()
    while parent is not None and element.getprevious() is not None:
        del parent[0]


def local_name(element: Element) -> str:
    """The tag without its namespace. It is empty for a comment or an entity reference."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        cause = " ".join(re.sub(r", line \d+, column \d+$", "", error.msg).split()).rstrip(".")
        place = f"{name}, line {error.lineno:,}" if error.lineno else name
        raise InputError(f"{place}: {_in_plain_words(error.code, cause)}") from None


def _in_plain_words(code: int, cause: str) -> str:
    if code == etree.ErrorTypes.ERR_INVALID_ENCODING:
        return (
            "its bytes are not in the encoding that it declares; correct the declaration, or convert the file"
        )
    if "depth in document" in cause:
        return f"elements are nested over {MAX_DEPTH} deep; flatten them"
    if "entity" in cause.lower() and code in (
        etree.ErrorTypes.ERR_RESOURCE_LIMIT,
        etree.ErrorTypes.ERR_ENTITY_LOOP,
    ):
        return "its entities stand for far more text than it holds; remove their declarations"
    if code == etree.ErrorTypes.ERR_RESOURCE_LIMIT:
        return f"a run of text or a tag has over {MAX_TEXT_BYTES:,} bytes; split it"
    return f"not well-formed XML ({cause}); correct it, or export the file again"
