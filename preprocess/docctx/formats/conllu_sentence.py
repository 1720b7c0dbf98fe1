"""From the rows of one CoNLL-U sentence to words and spans on its text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from docctx.document import Sentence, Word, composed, main_part
from docctx.errors import InputError
from docctx.formats.corefud import MentionReader
from docctx.formats.misc_layers import attribute_spans

_ID = re.compile(r"[0-9]{1,9}(?:([-.])([0-9]{1,9}))?")


class RowError(InputError):
    """Has the line, to which the reader adds the file."""

    def __init__(self, line: int, cause: object) -> None:
        super().__init__(f"line {line:,}: {cause}")


class Row(NamedTuple):
    line: int
    id: str
    form: str
    lemma: str
    upos: str
    misc: dict[str, str]

    @classmethod
    def parse(cls, number: int, line: str) -> "Row":
        columns = line.strip().split("\t")
        if len(columns) != 10:
            raise RowError(number, f"CoNLL-U has 10 columns, not {len(columns)}; separate them with tabs")
        id, form, lemma, upos = map(composed, columns[:4])
        if not _ID.fullmatch(id) or not form:
            raise RowError(
                number, f"{id[:20]!r} and {form[:20]!r} are not an ID and a word; write them like 1 The"
            )
        pairs = (attribute.partition("=") for attribute in composed(columns[9]).split("|"))
        misc = {key: value for key, _, value in pairs if value}
        return cls(number, id, form, form if lemma in ("_", "") else lemma, upos.strip("_") or "X", misc)


class _Token(NamedTuple):
    form: str
    rows: list[Row]
    """The syntactic words that it stands for."""
    misc: dict[str, str]
    shared: dict[str, str]
    """The attributes on the row of its multi-word token, where Stanza writes `ner`."""


def build_sentence(rows: Sequence[Row], text: str | None, entity_declaration: str) -> Sentence:
    tokens = list(_tokens(rows))
    if text is None:
        text = "".join(token.form + " " * (token.misc.get("SpaceAfter") != "No") for token in tokens)
    sentence = Sentence(composed(text))
    sentence.words = list(_locate(tokens, sentence.text))
    position_of = {row.line: position for position, token in enumerate(tokens) for row in token.rows}

    mentions, position = MentionReader(entity_declaration), -1
    for row in rows:
        try:
            if row.line in position_of:
                position = position_of[row.line]
                token = tokens[position]
                misc = token.shared | row.misc if row is token.rows[0] else row.misc
                for name, span in attribute_spans(misc, position, sentence.words):
                    sentence.layers.setdefault(name, []).append(span)
            if "Entity" in row.misc and "-" not in row.id:
                first = position + (row.line not in position_of)
                start = sentence.words[first].start if first < len(tokens) else len(sentence.text)
                mentions.read(row.misc["Entity"], start, sentence.words[position].end if position >= 0 else 0)
            if row is rows[-1] and (chains := mentions.finish()):
                sentence.layers["chains"] = chains
        except InputError as error:
            raise RowError(row.line, error) from None
    return sentence


def _tokens(rows: Sequence[Row]) -> Iterator[_Token]:
    """`zum` for `zu dem` is one token. `I'm` is two, as analysers have it, since its parts spell it."""
    remaining = (row for row in rows if "." not in row.id)
    expected = 1
    for row in remaining:
        first, _, last = row.id.partition("-")
        ids = range(expected, int(last or first) + 1)
        parts = [part for _, part in zip(ids, remaining, strict=False)] if last else [row]
        if int(first) != expected or [part.id for part in parts] != [str(id) for id in ids[: len(parts) + 1]]:
            raise RowError(row.line, f"ID {row.id} is out of sequence; leave a blank line between sentences")
        if not parts:
            raise RowError(row.line, f"the range {row.id} has no words; list them below it")
        expected = ids.stop
        shared = row.misc if last else {}
        if "".join(part.form for part in parts) == row.form:
            yield from (_Token(part.form, [part], {"SpaceAfter": "No"}, shared) for part in parts[:-1])
            yield _Token(parts[-1].form, parts[-1:], row.misc, shared)
        else:
            yield _Token(row.form, parts, row.misc, shared)


def _locate(tokens: Sequence[_Token], text: str) -> Iterator[Word]:
    end = 0
    for token in tokens:
        start = _skip_space(text, end)
        end = start + len(token.form)
        if text[start:end].split() != token.form.split():
            raise RowError(
                token.rows[0].line,
                f"{token.form[:40]!r} is not what `# text` has there, {text[start:end][:40]!r}; "
                "mend or remove that comment",
            )
        main = token.rows[main_part([row.upos for row in token.rows])]
        yield Word(start, end, text[start:end], main.lemma, main.upos)
    if tokens and end < len(text):
        raise RowError(
            tokens[-1].rows[-1].line, f"the words end before {text[end:][:40]!r} in `# text`; add them"
        )


def _skip_space(text: str, position: int) -> int:
    while text[position : position + 1].isspace():
        position += 1
    return position
