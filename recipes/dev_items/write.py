"""Writes anaphora.json and lexical-choice.json, English-French dev sets in DiscEvalMT's format, into FOLDER.

A language model wrote the items. A row of each TSV file is a block: its type, two English sentences, and their
translations. `{a|b}` gives the wording of each example. Either last sentence is right after one context and wrong
after the other, so a model that reads no context scores 50%. An antecedent has four wordings: its usual masculine and
feminine translations, then two mistranslations, which DiscEvalMT calls semi-correct.
"""

import json
import re
import sys
from pathlib import Path

CHOICE = re.compile(r"\{(.*?)}")


def worded(text, example):
    return CHOICE.sub(lambda found: (choices := found[1].split("|"))[example % len(choices)], text)


def translations(before, current, example, kind="correct"):
    context = worded(before, example)
    return {kind: [context, worded(current, example)], "incorrect": [context, worded(current, example + 1)]}


def anaphora(number, source_before, source, before, current):
    pairs = [
        translations(before, current, example, "correct" if example < 2 else "semi-correct")
        | {"type": f"{'mf'[example % 2]}.{number}"}
        for example in range(4)
    ]
    return {"src": [source_before, source], "trg": pairs}


def lexical_choice(kind, source_before, source, before, current):
    examples = [
        {"src": [worded(source_before, example), source], "trg": translations(before, current, example)}
        for example in range(2)
    ]
    return {"type": kind, "examples": examples}


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(f"usage: {sys.argv[0]} FOLDER\n\n{__doc__}")
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, block in (("anaphora", anaphora), ("lexical-choice", lexical_choice)):
        rows = Path(__file__).with_name(f"{name}.tsv").read_text(encoding="utf-8").splitlines()
        blocks = {number: block(*row.split("\t")) for number, row in enumerate(rows, 1)}
        (folder / f"{name}.json").write_text(
            json.dumps(blocks, ensure_ascii=False, indent=1), encoding="utf-8"
        )
