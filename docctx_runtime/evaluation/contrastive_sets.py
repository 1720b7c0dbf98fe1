"""Reading contrastive test sets: the JSON of ContraPro and DiscEvalMT, and two forms with a translation a line."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any

from docctx.core.languages import base_language
from docctx.core.lines import read_lines
from docctx.document import clean_line
from docctx.errors import InputError, OptionError
from docctx_runtime.evaluation.testset import published_codes

logger = logging.getLogger(__name__)

HALVES = {"all": slice(None), "odd": slice(0, None, 2), "even": slice(1, None, 2)}
"""Blocks are numbered from 1."""
FARTHEST_LISTED = 3
CONTEXT = "contrapro.context.{source}"
GROUPS, SEPARATOR = "sentence_groups.txt", "<SEP>"


@dataclass(frozen=True)
class Item:
    context: Sequence[str]
    """The source lines before it, oldest first."""
    source: str
    translations: Sequence[str]
    """The reference, then the wrong ones."""
    labels: dict[str, str] = field(default_factory=dict)
    target_context: Sequence[str] = field(default_factory=list)
    """The reference translation of each line of `context` ("" where one is missing), or empty if there is none."""
    is_context_given: bool = False
    """Whether the reference is right only after `target_context`, so that a model may not translate that itself."""

    def after(self, context: Sequence[str], target_context: Sequence[str] = ()) -> "Item":
        """The item with this context. An empty source line only fills its place, and is left out."""
        if len(target_context) != len(context):
            target_context = [""] * len(context)
        translated = [text for line, text in zip(context, target_context, strict=True) if line]
        kept = list(filter(None, context))
        return replace(self, context=kept, target_context=translated if any(translated) else [])


def read_items(
    path: Path,
    source: str,
    target: str,
    context: Path | None = None,
    half: str = "all",
    sample: int | None = None,
) -> list[Item]:
    """`path` is a JSON file, or a folder or one file of a set in lines. `context` names a file of context.

    `half` and `sample` keep the blocks of DiscEvalMT whole, since only a whole block is balanced.
    """
    items = _items(path, source, target, context)
    if not items:
        raise InputError(f"{path} has no items; check the path")
    for number, item in enumerate(items, 1):
        if not item.source or len(item.translations) < 2 or not all(item.translations):
            raise InputError(
                f"{path}, item {number:,}: it needs a source and two translations; mend or remove it"
            )
    by_block = groupby(items, lambda item: item.source if item.is_context_given else id(item))
    if not (blocks := [list(block) for _, block in by_block][HALVES[half]]):
        raise OptionError(f"{path} has only one item or block; leave out --items")
    if sample and sample < (total := sum(map(len, blocks))):
        count = max(1, sample * len(blocks) // total)
        blocks = [blocks[number * len(blocks) // count] for number in range(count)]
    return [item for block in blocks for item in block]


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
    return list(paired_items(found[0], target, context))


def json_items(path: Path, source: str, target: str, context: Path | None) -> list[Item]:
    content = _load(path)
    if isinstance(content, dict):
        if context:
            raise OptionError(f"{path} has its own context; leave out --context")
        return list(_read_entries(path, content.values(), _discevalmt_items))
    entries = content if isinstance(content, list) else [content]
    if not (items := list(_read_entries(path, entries, _contrapro_items))):
        return []
    beside = path.with_name(CONTEXT.format(source=published_codes(path.parent, CONTEXT, source, target)[0]))
    if context or beside.exists():
        *firsts, scored = accumulate((len(item.translations) for item in items), initial=0)
        contexts = read_contexts(context or beside, target, scored)
        return [item.after(*contexts[first]) for item, first in zip(items, firsts, strict=True)]
    if (path.parent / GROUPS).exists():
        return _with_contexts_of(separated_items(path.parent, source, target), items)
    logger.warning("%s holds no context, so its items have none; give --context %s", path, beside.name)
    return items


def _load(path: Path) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for key, value in pairs:
            if key in record and record[key] != value:  # `json` would keep the last, and lose an item.
                raise InputError(f"{path}: the key {key[:40]!r} comes twice in one object; rename one")
            record[key] = value
        return record

    try:
        return json.loads("\n".join(read_lines(path)), object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        place = f"{path}, line {error.lineno:,}: {error.msg}"
    except (ValueError, RecursionError):
        place = f"{path}: a number is too long, or the nesting too deep"
    raise InputError(f"{place}; mend the JSON or fetch it again")


def _read_entries(
    path: Path, entries: Iterable[Any], read: Callable[[Any], Iterable[Item]]
) -> Iterator[Item]:
    for number, entry in enumerate(entries, 1):
        try:
            yield from read(entry)
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:80]
            raise InputError(
                f"{path}, entry {number:,}: not as in ContraPro or DiscEvalMT ({cause}); check the file"
            ) from None


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{json.dumps(value)[:20]} is not text")
    value.encode()  # JSON can spell half of a character.
    return clean_line(value.replace("\n", " "))


def _sentences(value: Any) -> list[str]:
    if not isinstance(value, list) or not value:
        raise TypeError(f"{json.dumps(value)[:20]} is not a list of sentences")
    return list(map(_text, value))


def _contrapro_items(entry: dict[str, Any]) -> Iterator[Item]:
    """Müller et al. (2018)."""
    labels = {}
    if pronoun := entry.get("ref pronoun"):
        labels["pronoun"] = _text(pronoun).lower()
    if (distance := entry.get("ante distance")) is not None:
        labels["distance"] = str(int(distance)) if int(distance) <= FARTHEST_LISTED else f">{FARTHEST_LISTED}"
    wanted = [entry["ref segment"], *(error["contrastive"] for error in entry["errors"])]
    yield Item([], _text(entry["src segment"]), _sentences(wanted), labels)


def _discevalmt_items(block: dict[str, Any]) -> Iterator[Item]:
    """Bawden et al. (2018): a block of the anaphora set, or of the lexical choice set."""
    if "examples" in block:
        cases = [(example["src"], example["trg"], block.get("type")) for example in block["examples"]]
    else:
        cases = [(block["src"], pair, pair.get("type")) for pair in block["trg"]]
    for sources, pair, kind in cases:
        *context, current = _sentences(sources)
        # A semi-correct pair has an odd translation of the antecedent, with which the pronoun must still agree.
        *translated, right = _sentences(pair.get("correct") or pair["semi-correct"])
        wanted = [right, _sentences(pair["incorrect"])[-1]]
        labels = {"type": _text(kind)} if kind else {}
        if any("semi-correct" in other for _, other, _ in cases):
            labels["antecedent"] = "correct" if pair.get("correct") else "semi-correct"
        yield Item([], current, wanted, labels, is_context_given=any(translated)).after(context, translated)


def _with_contexts_of(others: Iterable[Item], items: Sequence[Item]) -> list[Item]:
    """The same sentences in another form, spaced and cased differently."""

    def key(item: Item) -> str:
        return "".join(filter(str.isalnum, (item.source + item.translations[0]).lower()))

    alike: dict[str, list[Item]] = defaultdict(list)
    for other in others:
        alike[key(other)].append(other)
    # A short line recurs in other films, after other lines.
    known = {
        text: (first.context, first.target_context)
        for text, (first, *rest) in alike.items()
        if all(each.context == first.context for each in rest)
    }
    logger.info(
        "%s of %s items have a line of context", f"{sum(key(i) in known for i in items):,}", f"{len(items):,}"
    )
    return [item.after(*known.get(key(item), ([], []))) for item in items]


def paired_items(sources_file: Path, target: str, context: Path | None) -> Iterator[Item]:
    """Lopes et al. (2020): a reference line, then a wrong one."""
    sources = _lines(sources_file)
    targets = _lines(sources_file.with_suffix(".trg"), len(sources))
    if len(sources) % 2:
        raise InputError(
            f"{sources_file} has {len(sources):,} lines; a reference and a wrong line make pairs"
        )
    context = context or _context_beside(sources_file)
    contexts = (
        read_contexts(context, target, len(sources)) if context and sources else [([], [])] * len(sources)
    )
    for line in range(0, len(sources), 2):
        source = _shared_source(sources_file, sources, line, line + 2)
        yield Item([], source, targets[line : line + 2]).after(*contexts[line])


def separated_items(folder: Path, source: str, target: str) -> Iterator[Item]:
    """Stojanovski et al. (2020): `previous <SEP> current`, and the line at which each group begins."""
    source, _ = published_codes(folder, "{source}.txt", source, target)
    _, target = published_codes(folder, "{target}.txt", source, target)
    sources = _lines(sources_file := folder / f"{source}.txt")
    targets = _lines(folder / f"{target}.txt", len(sources))
    starts: list[int] = []
    for number, line in enumerate(_lines(folder / GROUPS), 1):
        allowed = range(starts[-1] + 1, len(sources) + 1) if starts else range(1)
        if not (re.fullmatch(r"\d{1,12}", line) and int(line) in allowed):
            raise InputError(
                f"{folder / GROUPS}, line {number:,}: {line[:20]!r} is not a line number that rises from 0 up to "
                f"{len(sources):,}; give the offset of each group"
            )
        starts.append(int(line))
    for first, last in pairwise(sorted({*starts, len(sources)})):
        parts = _shared_source(sources_file, sources, first, last).split(SEPARATOR)
        *context, current = map(_sentence_cased, parts)
        wanted = [_sentence_cased(line.rpartition(SEPARATOR)[2]) for line in targets[first:last]]
        *translated, _ = map(_sentence_cased, targets[first].split(SEPARATOR))
        yield Item([], current, wanted).after(context, translated)


def read_contexts(path: Path, target: str, scored: int) -> list[tuple[list[str], list[str]]]:
    """The same number of lines for each scored sentence, and their translations from the file beside `path`."""
    lines = list(map(clean_line, read_lines(path)))
    size = max(1, -(-_filled(lines) // scored))
    _require_count(path, lines, size * scored)
    beside = (path.with_suffix(f".{ending}") for ending in ("trg", target, base_language(target)))
    translated = next((_lines(each, size * scored) for each in beside if each != path and each.exists()), [])
    parts = (slice(first, first + size) for first in range(0, size * scored, size))
    return [(lines[part], translated[part]) for part in parts]


def _context_beside(sources_file: Path) -> Path | None:
    """Of `NAME.c1.context.src` and `NAME.c3.context.src`, the one with more lines."""
    stem = sources_file.name.removesuffix("current.src")
    found = [path for path in sources_file.parent.glob("*.context.src") if path.name.startswith(stem)]
    if not found:
        logger.warning("%s has no %s*context.src beside it, so its items have no context", sources_file, stem)
    return max(found, key=lambda path: (len(path.name), path.name), default=None)


def _shared_source(path: Path, sources: Sequence[str], first: int, last: int) -> str:
    """A lost line would otherwise set every later reference against another item's."""
    for line in range(first + 1, last):
        if sources[line].split() != sources[first].split():
            raise InputError(
                f"{path}, line {line + 1:,}: it differs from line {first + 1:,}, though they belong to one item; "
                "look for a missing line"
            )
    return sources[first]


def _lines(path: Path, count: int | None = None) -> list[str]:
    """Without `count`, blank lines at the end are dropped; with it, there must be so many."""
    lines = list(map(clean_line, read_lines(path)))
    count = _filled(lines) if count is None else count
    _require_count(path, lines, count)
    return lines[:count]


def _filled(lines: Sequence[str]) -> int:
    """The number of lines before the blank ones at the end."""
    return next((count for count in range(len(lines), 0, -1) if lines[count - 1]), 0)


def _require_count(path: Path, lines: Sequence[str], count: int) -> None:
    if not _filled(lines) <= count <= len(lines):
        raise InputError(f"{path} has {len(lines):,} lines where the set needs {count:,}; align the files")


def _sentence_cased(text: str) -> str:
    """That form is truecased, which raw text never is."""
    text = text.strip()
    return text[:1].upper() + text[1:]
