"""SimpleMRS text and PyDelphin's MRS, with the work-arounds for the codec of PyDelphin 1.11."""

import re
from copy import copy
from functools import lru_cache
from io import StringIO
from unicodedata import normalize

from delphin import mrs, variable
from delphin.codecs import simplemrs
from delphin.exceptions import PyDelphinException

from docctx.transfer.graphs.faults import TOO_LARGE, UNREADABLE, Unusable
from docctx.transfer.graphs.graph import Properties

MAX_CHARACTERS = 200_000
STRING = r'(?<![^\s\[>:])"(?:[^"\\]|\\.)*+"?'
UNWRITABLE = re.compile(r"[\0\n\ud800-\udfff]")
"""JSON can hold these, but a line of UTF-8 text cannot."""


def read_mrs(text: str) -> mrs.MRS:
    if len(text) > MAX_CHARACTERS:
        raise Unusable(TOO_LARGE, f"over {MAX_CHARACTERS:,} characters")
    line = normalize("NFC", text).replace("\n", " ")
    if "\t" in line or "\r" in line:  # The codec would take them for parts of a symbol.
        line = re.sub(rf"({STRING})|[\t\r]", lambda found: found[1] or " ", line)
    try:
        if UNWRITABLE.search(line):
            raise ValueError
        # `loads` would end a line, and so a string, at U+2028 or a form feed.
        (found,) = simplemrs.load(StringIO(line))
        for name in found.variables:
            variable.split(name)
    except (PyDelphinException, ValueError, StopIteration, TypeError):
        raise Unusable(UNREADABLE, "not one SimpleMRS") from None
    return found


def write_mrs(semantics: mrs.MRS) -> str:
    """PyDelphin cannot read back an irregular predicate such as `_te_adjunct` unless it is quoted."""
    plain = copy(semantics)
    plain.predications = list(map(copy, semantics.rels))
    for predication in plain.rels:
        if not _reads_unquoted(predication.predicate):
            predication.predicate += "\0 "  # The writer quotes whatever has a space.
    return simplemrs.encode(plain).replace("\0 ", "")


@lru_cache(maxsize=1 << 14)
def _reads_unquoted(predicate: str) -> bool:
    try:
        return read_mrs(f"[ RELS: < [ {predicate} LBL: h1 ] > ]").rels[0].predicate == predicate
    except (Unusable, IndexError):
        return False


@lru_cache(maxsize=1 << 14)
def can_write(properties: Properties) -> bool:
    """Whether a variable with these reads back. SimpleMRS has no way to quote them."""
    written = " ".join(f"{name}: {value}" for name, value in properties)
    try:
        return read_mrs(f"[ INDEX: e1 [ e {written} ] ]").variables["e1"] == dict(properties)
    except Unusable:
        return False
