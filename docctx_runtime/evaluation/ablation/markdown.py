"""report.md"""

import re
from collections.abc import Mapping
from typing import Any

from docctx_runtime.evaluation.ablation.layout import legend, signatures, tables

MARKUP = re.compile(r"[|<\[\\`*&~#$]|(?<![^\W_])_|_(?![^\W_])")
"""An underscore inside a word means nothing."""


def as_markdown(figures: Mapping[str, Any]) -> str:
    blocks = ["# Ablation", legend(figures)]
    for table in tables(figures):
        heading, *rows = ("| " + " | ".join(map(_escaped, row)) + " |" for row in table.rows)
        blocks += [f"## {_escaped(table.title)}", _escaped(table.note)]
        blocks.append("\n".join([heading, "|---" * len(table.rows[0]) + "|", *rows]))
    return "\n\n".join([*blocks, "## Signatures", "\n".join(f"    {line}" for line in signatures(figures))])


def _escaped(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
