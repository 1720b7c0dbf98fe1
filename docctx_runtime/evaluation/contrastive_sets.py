"""Reading the published forms of contrastive test sets."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from docctx.corpus.lines import read_lines
from docctx.document import clean_line
from docctx.errors import InputError

logger = logging.getLogger(__name__)

GROUPS, SEPARATOR = "sentence_groups.txt", "<SEP>"
FARTHEST_LISTED = 3


@dataclass(frozen=True)
class Item:
    context: Sequence[str]
    """The source lines before it, oldest first."""
    source: str
    translations: Sequence[str]
    """The reference, then the wrong ones."""
    labels: dict[str, str] = field(default_factory=dict)


def read_items(path: Path, source: str, target: str, context: Path | None = None) -> list[Item]:
    """`path` is a JSON file, or a folder or one file of a set in lines. `context` is for ContraPro's JSON."""
    folder = path if path.is_dir() else path.parent
    if ".json" in path.name.lower() and not path.is_dir():
        items = _json_items(path, source, target, context)
    elif path.exists() and (folder / GROUPS).exists():
        items = list(_separated_items(folder, source, target))
    elif path.exists() and (found := sorted(folder.glob("*.current.src"))):
        items = list(_paired_items(next((f for f in found if path.name.startswith(f.name[:-4])), found[0])))
    else:
        raise InputError(
            f"{path} is not a contrastive set; give the JSON of ContraPro or DiscEvalMT, "
            f"or a folder with NAME.current.src or {GROUPS}"
        )
    if not items:
        raise InputError(f"{path} has no items; check the path")
    for number, item in enumerate(items, 1):
        if not item.source or len(item.translations) < 2:
            raise InputError(
                f"{path}, item {number:,}: it needs a source and two translations; mend or remove it"
            )
    return items


def _lines(path: Path, count: int | None = None) -> list[str]:
    """Without `count`, blank lines at the end are dropped; with it, there must be so many."""
    lines = list(map(clean_line, read_lines(path)))
    while len(lines) > (count or 0) and not lines[-1]:
        lines.pop()
    if count is not None and len(lines) != count:
        raise InputError(f"{path} has {len(lines):,} lines where the set needs {count:,}; align the files")
    return lines


def _contexts(path: Path, scored: int) -> list[list[str]]:
    """The same number of lines for each scored sentence. An empty one only fills its place."""
    size = max(1, -(-len(_lines(path)) // scored))
    lines = _lines(path, size * scored)
    return [list(filter(None, lines[first : first + size])) for first in range(0, len(lines), size)]


def _paired_items(sources_file: Path) -> Iterator[Item]:
    """Lopes et al. (2020): a reference line, then a wrong one."""
    sources = _lines(sources_file)
    targets = _lines(sources_file.with_suffix(".trg"), len(sources))
    if len(sources) % 2:
        raise InputError(
            f"{sources_file} has {len(sources):,} lines; a reference and a wrong line make pairs"
        )
    stem = sources_file.name.removesuffix("current.src")
    found = [path for path in sorted(sources_file.parent.glob("*.context.src")) if path.name.startswith(stem)]
    if not found:
        logger.warning("%s has no %s*context.src beside it, so its items have no context", sources_file, stem)
    contexts = _contexts(found[-1], len(sources)) if found and sources else [[]] * len(sources)
    for line in range(0, len(sources), 2):
        yield Item(contexts[line], sources[line], targets[line : line + 2])


def _separated_items(folder: Path, source: str, target: str) -> Iterator[Item]:
    """Stojanovski et al. (2020): `previous <SEP> current`, and the line at which each group begins."""
    sources = _lines(folder / f"{source}.txt")
    targets = _lines(folder / f"{target}.txt", len(sources))
    starts = [-1]
    for number, line in enumerate(_lines(folder / GROUPS), 1):
        if not line.isdecimal() or not starts[-1] < int(line) <= len(sources):
            raise InputError(
                f"{folder / GROUPS}, line {number:,}: {line!r} is not a rising line number up to {len(sources):,}; "
                "give the offset of each group, from 0"
            )
        starts.append(int(line))
    for first, last in pairwise(sorted({*starts[1:], len(sources)})):
        *context, current = map(_sentence_cased, sources[first].split(SEPARATOR))
        wanted = [_sentence_cased(line.rpartition(SEPARATOR)[2]) for line in targets[first:last]]
        yield Item(list(filter(None, context)), current, wanted)


def _sentence_cased(text: str) -> str:
    """That form is truecased, which raw text never is."""
    text = text.strip()
    return text[:1].upper() + text[1:]


def _json_items(path: Path, source: str, target: str, context: Path | None) -> list[Item]:
    try:
        content = json.loads("\n".join(read_lines(path)))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno:,}: {error.msg}; mend the JSON or fetch it again"
        ) from None
    try:
        if isinstance(content, dict):
            return [item for block in content.values() for item in _discevalmt_items(block)]
        items = list(map(_contrapro_item, content))
    except (KeyError, TypeError, IndexError, AttributeError, ValueError) as error:
        raise InputError(
            f"{path} is not the JSON of ContraPro or DiscEvalMT ({type(error).__name__}: {error}); check the path"
        ) from None
    beside = path.with_name(f"contrapro.context.{source}")
    if items and (context or beside.exists()):
        *firsts, scored = accumulate((len(item.translations) for item in items), initial=0)
        contexts = _contexts(context or beside, scored)
        return [replace(item, context=contexts[first]) for item, first in zip(items, firsts, strict=True)]
    if (path.parent / GROUPS).exists():
        return _with_contexts_of(list(_separated_items(path.parent, source, target)), items)
    logger.warning(
        "%s holds no context, so its items have none; give --context contrapro.context.%s", path, source
    )
    return items


def _contrapro_item(entry: dict[str, Any]) -> Item:
    labels = {}
    if pronoun := entry.get("ref pronoun"):
        labels["pronoun"] = pronoun.lower()
    if (distance := entry.get("ante distance")) is not None:
        labels["distance"] = str(distance) if int(distance) <= FARTHEST_LISTED else f">{FARTHEST_LISTED}"
    wanted = [entry["ref segment"], *(error["contrastive"] for error in entry["errors"])]
    return Item([], clean_line(entry["src segment"]), list(map(clean_line, wanted)), labels)


def _with_contexts_of(others: Sequence[Item], items: Sequence[Item]) -> list[Item]:
    """The same sentences in another form, spaced and cased differently."""

    def key(item: Item) -> str:
        return "".join(filter(str.isalnum, (item.source + item.translations[0]).lower()))

    contexts: dict[str, list[Sequence[str]]] = defaultdict(list)
    for other in others:
        contexts[key(other)].append(other.context)
    # A short line recurs in other films, after other lines.
    known = {text: found[0] for text, found in contexts.items() if all(each == found[0] for each in found)}
    logger.info(
        "%s of %s items have a line of context", f"{sum(key(i) in known for i in items):,}", f"{len(items):,}"
    )
    return [replace(item, context=known.get(key(item), [])) for item in items]


def _discevalmt_items(block: dict[str, Any]) -> Iterator[Item]:
    """Bawden et al. (2018): a block of the anaphora set, or of the lexical choice set."""
    if "examples" in block:
        cases = [(example["src"], example["trg"], block.get("type")) for example in block["examples"]]
    else:
        cases = [(block["src"], pair, pair.get("type")) for pair in block["trg"]]
    for (*context, current), pair, kind in cases:
        wanted = [(pair.get("correct") or pair["semi-correct"])[-1], pair["incorrect"][-1]]
        labels = {"type": kind} if kind else {}
        yield Item(list(filter(None, map(clean_line, context))), clean_line(current), wanted, labels)
