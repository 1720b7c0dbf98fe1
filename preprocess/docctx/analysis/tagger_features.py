"""What the tagger knows about a word, as rows of its embedding table."""

from itertools import groupby, takewhile
from operator import eq
from zlib import crc32

from docctx.analysis.dictionary import Dictionary, standard_spelling

TABLE_ROWS = 1 << 14
NAMING_FEATURES = 3
"""The first features name the word or its lemma. For a word unseen in training they are noise."""


def shape(text: str) -> str:
    """`Aaa-00` for `Boeing-747`."""
    if len(text) > 2 and text.isalpha() and text[1:].islower():  # Most words, quickly.
        return "Aaa" if text[0].isupper() else "aa"
    kinds = ("A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in text[:24])
    return "".join(kind * min(len(list(run)), 2) for kind, run in groupby(kinds))[:6]


def feature_rows(text: str, dictionary: Dictionary) -> list[int]:
    """Equally many for every word. The empty word stands for the edge of a line."""
    word = standard_spelling(text).lower()
    # The dictionary has no tags, but how it changes a word says much, and it knows far more words.
    common, capitalised = dictionary.get(word), dictionary.get(word.capitalize())
    lemma = common or (capitalised or "").lower()
    stem = sum(takewhile(bool, map(eq, word, lemma)))
    form = shape(text)
    features = (
        word,
        word,  # Twice, so that two words rarely share both rows.
        lemma or word,
        form,
        word[:2],
        word[-1:],
        word[-2:],
        word[-3:],
        word[-4:],
        f"{word[stem:][-4:]} {lemma[stem:][-3:]}" if lemma else "",
        f"{lemma[-3:]} {lemma == word}",
        f"{form[:2]} {bool(common)} {bool(capitalised)} {(capitalised or '')[:1].isupper()}",
    )
    checksums = [crc32(feature.encode(errors="replace"), kind) for kind, feature in enumerate(features)]
    # A CRC is linear: without the product, words that collide in one kind would collide in all.
    return [(checksum * 0x9E3779B1 >> 18) % TABLE_ROWS for checksum in checksums]
