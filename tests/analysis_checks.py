"""What holds for the words of any analyser."""

from hypothesis import strategies

AWKWARD_LINES = [
    "",
    " \t\u00a0",
    "\u200b",
    "a\u2028b\rc\x0bd\x1ce\x85f \x97 \x7f",
    "👩‍👩‍👧 ́x \ufeff <UNK> <PAD> _ | ￨",
    "zum  Fluss\u00a0.",
    "x" * 700,
    "Der Hund lief zum Fluss. " * 120,
]
any_line = strategies.text() | strategies.text("abtsnlI'’-.,@/ 1")


def assert_words_cover(line, words):
    """In order, at their offsets, with a lemma and a tag, and only white space left over."""
    end = 0
    for word in words:
        assert word.start >= end and not line[end : word.start].strip()
        assert line[word.start : word.end] == word.text and word.text.strip()
        assert word.lemma and word.upos
        end = word.end
    assert not line[end:].strip()


def assert_batch_does_not_matter(analyser):
    for line, words in zip(AWKWARD_LINES, analyser.analyse("de", AWKWARD_LINES), strict=True):
        assert_words_cover(line, words)
        assert [words] == analyser.analyse("de", [line])


def described(words):
    return " ".join(f"{word.text}/{word.lemma}/{word.upos}" for word in words)
