"""Reading the published forms of contrastive test sets."""

from pathlib import Path

from docctx.errors import InputError, OptionError
from docctx_runtime.evaluation.contrastive_sets.in_json import json_items
from docctx_runtime.evaluation.contrastive_sets.in_lines import GROUPS, paired_items, separated_items
from docctx_runtime.evaluation.contrastive_sets.item import Item

HALVES = {"all": slice(None), "odd": slice(0, None, 2), "even": slice(1, None, 2)}
"""Items are numbered from 1."""


def read_items(
    path: Path, source: str, target: str, context: Path | None = None, half: str = "all"
) -> list[Item]:
    """`path` is a JSON file, or a folder or one file of a set in lines. `context` names a file of context."""
    items = _items(path, source, target, context)
    if not items:
        raise InputError(f"{path} has no items; check the path")
    for number, item in enumerate(items, 1):
        if not item.source or len(item.translations) < 2 or not all(item.translations):
            raise InputError(
                f"{path}, item {number:,}: it needs a source and two translations; mend or remove it"
            )
    if not (chosen := items[HALVES[half]]):
        raise OptionError(f"{path} has only one item; leave out --items")
    return chosen


def _items(path: Path, source: str, target: str, context: Path | None) -> list[Item]:
    if ".json" in path.name.lower() and not path.is_dir():
        return json_items(path, source, target, context)
    folder = path if path.is_dir() else path.parent
    if path.exists() and (folder / GROUPS).exists():
        if context:
            raise OptionError(f"{path} has its own context; leave out --context")
        return list(separated_items(folder, source, target))
    if not (path.exists() and (found := sorted(folder.glob("*.current.src")))):
        raise InputError(
            f"{path} is not a contrastive set; give the JSON of ContraPro or DiscEvalMT, "
            f"or a folder with NAME.current.src or {GROUPS}"
        )
    found = [each for each in found if path.name.startswith(f"{each.stem}.")] or found
    if len(found) > 1:
        raise InputError(f"{folder} has several sets; name one, such as {found[0]}")
    return list(paired_items(found[0], context))
