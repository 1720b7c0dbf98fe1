"""The vocabulary of a pretrained model, from the files of its family: its tokenizers and each direction's prompt."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from docctx.core.languages import base_language, closest, script_of
from docctx.encoding.tokenizers import SpecialIds, Tokenizer
from docctx.encoding.tokenizers.hugging_face import HuggingFaceTokenizer
from docctx.encoding.tokenizers.lossy import SymbolTable
from docctx.encoding.tokenizers.sentence_piece import SentencePieceTokenizer
from docctx.encoding.vocabulary import Prompt, Vocabulary
from docctx.errors import InputError, OptionError

Pairs = Sequence[tuple[str, str]]
MADLAD_TAG, MARIAN_TAG = re.compile(r"<2([a-z][A-Za-z_-]+)>"), re.compile(r">>(\w+)<<")
"""MADLAD-400 also has tags for regions, such as `<2RU>` beside `<2ru>`."""
OPUS_CODES = {"pob": "pt_br"}
M2M_TAG, NLLB_TAG = re.compile(r"__([a-z]+)__"), re.compile(r"([a-z]{3}_[A-Z][a-z]{3})")
FAIRSEQ_SPECIAL = SpecialIds(pad=1, eos=2, unk=3, start=2)
FAIRSEQ_FILLER = re.compile(r"<s>|madeupword\d+")
LISTED_LANGUAGES = 30


def t5_vocabulary(folder: Path, pairs: Pairs, size: int) -> Vocabulary:
    """MADLAD-400 is told its target language by a tag, and other T5 models by a sentence."""
    theirs = _load_with_transformers("T5Tokenizer", folder, "spiece.model")
    tags = _language_tags(MADLAD_TAG, theirs.get_vocab())
    tokenizer = _from_transformers(theirs, folder, size, tags)

    def prompt(source: str, target: str) -> Prompt:
        text = _tag(target, tags) if tags else _task_prefix(folder, source, target)
        return Prompt(theirs(text, add_special_tokens=False)["input_ids"], [])

    return _vocabulary(tokenizer, tokenizer, {pair: prompt(*pair) for pair in pairs})


def marian_vocabulary(folder: Path, pairs: Pairs, sizes: tuple[int, int]) -> Vocabulary:
    """Each side has its own SentencePiece model. A model with several target languages has a tag for each."""
    source_ids = target_ids = _read_ids(folder / "vocab.json")
    settings = _settings(folder / "tokenizer_config.json")
    if settings.get("separate_vocabs"):
        target_ids = _read_ids(folder / "target_vocab.json")
    source, target = (
        SentencePieceTokenizer.from_file(
            folder / name, _table(ids, size, folder, _language_tags(MARIAN_TAG, ids).values())
        )
        for name, ids, size in zip(("source.spm", "target.spm"), (source_ids, target_ids), sizes, strict=True)
    )
    tags = _language_tags(MARIAN_TAG, source_ids)
    if not tags:
        _check_one_target(pairs)
    check_direction(pairs, settings.get("source_lang"), None if tags else settings.get("target_lang"))
    prompts = {pair: Prompt([source_ids[_tag(pair[1], tags)]] if tags else [], []) for pair in pairs}
    return _vocabulary(source, target, prompts)


def m2m_vocabulary(folder: Path, pairs: Pairs, size: int) -> Vocabulary:
    """In M2M-100 and NLLB, each side begins with the token of its language."""
    tokenizer: Tokenizer
    if (folder / "vocab.json").exists():
        ids = _read_ids(folder / "vocab.json")
        theirs = _load_with_transformers("M2M100Tokenizer", folder, "sentencepiece.bpe.model")
        ids |= theirs.lang_token_to_id
        tags = _language_tags(M2M_TAG, theirs.lang_token_to_id)
        table = _table(ids, size, folder, ["<s>", *tags.values()])
        tokenizer = SentencePieceTokenizer.from_file(folder / "sentencepiece.bpe.model", table)
    else:
        theirs = _load_with_transformers("NllbTokenizer", folder, "sentencepiece.bpe.model")
        if theirs.legacy_behaviour:
            raise InputError(
                f"{folder} puts the language token after the sentence (legacy_behaviour), which is not "
                "supported; import a model that was trained with it in front"
            )
        ids, tags = theirs.get_vocab(), _language_tags(NLLB_TAG, theirs.get_added_vocab())
        tokenizer = _from_transformers(theirs, folder, size, tags)
    prompts = {pair: Prompt(*([ids[_tag(language, tags)]] for language in pair)) for pair in pairs}
    return _vocabulary(tokenizer, tokenizer, prompts)


def fairseq_vocabulary(
    symbols: tuple[Sequence[str], Sequence[str]],
    pairs: Pairs,
    bpe: str,
    files: tuple[Path, Path],
    moses: bool = False,
) -> Vocabulary:
    """`bpe` is fairseq's name for the kind of `files`. `symbols` and `files` are the source's and the target's."""
    _check_one_target(pairs)
    if moses and bpe == "sentencepiece":
        raise OptionError("Moses tokenisation is supported with BPE codes, but not with SentencePiece")
    if moses and len(pairs) > 1:
        raise OptionError("Moses tokenises each language differently; give one direction in --pairs")

    def tokenizer(names: Sequence[str], path: Path, language: str) -> Tokenizer:
        reserved = [index for index, name in enumerate(names) if FAIRSEQ_FILLER.fullmatch(name)]
        table = SymbolTable(list(names), reserved, FAIRSEQ_SPECIAL)
        if bpe == "sentencepiece":
            return SentencePieceTokenizer.from_file(path, table)
        from docctx.encoding.tokenizers.moses_bpe import MosesBpeTokenizer

        return MosesBpeTokenizer.from_file(path, table, language if moses else None)

    source, target = map(tokenizer, symbols, files, pairs[0])
    return _vocabulary(source, target, {pair: Prompt([], []) for pair in pairs})


def check_direction(pairs: Pairs, source: object, target: object) -> None:
    """Refuse other languages than a model's own. Only two-letter codes are compared: `ROMANCE` or `tgt` is none."""
    for pair in pairs:
        for role, ours, theirs in zip(("from", "into"), pair, (source, target), strict=True):
            if (
                isinstance(theirs, str)
                and len(own := base_language(theirs)) == 2
                and own != base_language(ours)
            ):
                raise OptionError(f"the model translates {role} {theirs}, not {role} {ours}; change --pairs")


def _vocabulary(
    source: Tokenizer, target: Tokenizer, prompts: Mapping[tuple[str, str], Prompt]
) -> Vocabulary:
    targets = list(dict.fromkeys(language for _, language in prompts))
    return Vocabulary(
        source, target, targets, {}, {}, {"-".join(pair): each for pair, each in prompts.items()}
    )


def _check_one_target(pairs: Pairs) -> None:
    first, *others = dict.fromkeys(target for _, target in pairs)
    if others:
        raise OptionError(
            f"the model has no language tags, so it cannot be told whether to write {first} or {others[0]}; "
            "give one target language in --pairs"
        )


def _language_tags(pattern: re.Pattern[str], symbols: Iterable[str]) -> dict[str, str]:
    """By language code, the symbols that match."""
    matches = filter(None, map(pattern.fullmatch, symbols))
    codes = ((found[1].lower().replace("-", "_"), found[0]) for found in matches)
    return {OPUS_CODES.get(code, code): symbol for code, symbol in codes}


def _tag(language: str, tags: Mapping[str, str]) -> str:
    """`fr` finds `>>fra<<` and `fra_Latn`. It does not find a tag for another script."""
    alike = [other for other in sorted(tags) if base_language(other) == base_language(language)]
    fitting = [other for other in alike if _script(other) == _script(language)]
    # OPUS-MT's `>>cmn<<` is for text in either script, and `>>cmn_Hans<<` for one.
    explicit = [other for other in fitting if other.endswith(f"_{script_of(language).lower()}")]
    code = language if language in tags else closest(language, explicit or fitting)
    if code not in tags:
        listed = alike or sorted(tags)
        known = ", ".join(listed[:LISTED_LANGUAGES]) + ", ..." * (len(listed) > LISTED_LANGUAGES)
        raise OptionError(
            f"the model has no tag for the language {language!r} (it has {known}); change --pairs"
        )
    return tags[code]


def _script(code: str) -> str:
    """NLLB writes `kor_Hang` for Korean as it is usually written, which Unicode calls `Kore`."""
    return script_of(code).replace("Hang", "Kore")


def _task_prefix(folder: Path, source: str, target: str) -> str:
    """A model that lists its translation tasks, as t5-small does, answers any other prefix in the wrong language."""
    tasks = _settings(folder / "config.json").get("task_specific_params")
    prefixes = {
        f"{found[1]}-{found[2]}": str(task.get("prefix", ""))
        for name, task in (tasks.items() if isinstance(tasks, dict) else ())
        if (found := re.fullmatch(r"translation_(\w+)_to_(\w+)", name)) and isinstance(task, dict)
    }
    if not prefixes:
        return f"translate {_english_name(source)} to {_english_name(target)}:"
    if (pair := f"{base_language(source)}-{base_language(target)}") not in prefixes:
        raise OptionError(
            f"the model translates {', '.join(prefixes)}, but not {pair}; change --pairs, or if it has "
            "learnt that direction, add its prefix to task_specific_params in config.json"
        )
    return prefixes[pair].strip()


def _english_name(language: str) -> str:
    from langcodes import Language, tag_is_valid

    if not tag_is_valid(code := base_language(language)):
        raise OptionError(f"T5's prompt names each language, and {language!r} is not one; change --pairs")
    return Language.get(code).display_name()


def _table(ids: Mapping[str, int], size: int, folder: Path, reserved: Iterable[str]) -> SymbolTable:
    """Embedding tables are often padded, so some of the `size` ids may have no symbol."""
    if (largest := max(ids.values(), default=0)) >= size:
        raise InputError(
            f"the tokenizer in {folder} has {largest + 1:,} ids, but the model only {size:,}; "
            "put the model's own tokenizer beside it"
        )
    if missing := [name for name in ("</s>", "<unk>") if name not in ids]:
        raise InputError(f"the vocabulary in {folder} has no {missing[0]}; copy the model again")
    names = {index: name for name, index in ids.items()}
    symbols = [names.get(index, f"<unused_{index}>") for index in range(size)]
    unused = [index for index in range(size) if index not in names]
    settings = _settings(folder / "config.json") | _settings(folder / "generation_config.json")

    def stated(name: str) -> int:
        if not isinstance(index := settings.get(name), int) or not 0 <= index < size:
            raise InputError(f"{folder / 'config.json'} has no valid {name}; add the model's")
        return index

    pad = ids["<pad>"] if "<pad>" in ids else stated("pad_token_id")  # MADLAD-400 pads with `<s>`.
    special = SpecialIds(pad=pad, eos=ids["</s>"], unk=ids["<unk>"], start=stated("decoder_start_token_id"))
    return SymbolTable(symbols, sorted({*unused, *(ids[name] for name in reserved if name in ids)}), special)


def _from_transformers(theirs: Any, folder: Path, size: int, tags: Mapping[str, str]) -> HuggingFaceTokenizer:
    special = [token.content for token in theirs.added_tokens_decoder.values() if token.special]
    table = _table(theirs.get_vocab(), size, folder, [*special, *tags.values()])
    return HuggingFaceTokenizer.from_json(theirs.backend_tokenizer.to_str(), table)


def _load_with_transformers(name: str, folder: Path, sentencepiece_model: str) -> Any:
    """The class is named here, so that no code from the folder runs. Without files it would be empty, not fail."""
    import transformers

    if not any((folder / each).is_file() for each in ("tokenizer.json", sentencepiece_model)):
        raise InputError(
            f"{folder} has no tokenizer.json or {sentencepiece_model}; put the model's tokenizer there"
        )
    try:
        return getattr(transformers, name).from_pretrained(folder, local_files_only=True)
    except Exception as error:  # Three libraries read these files, and each fails in its own ways.
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"the tokenizer in {folder} cannot be read ({cause}); copy it again") from None


def _read_ids(path: Path) -> dict[str, int]:
    ids = _settings(path)
    if not ids or not all(isinstance(index, int) and index >= 0 for index in ids.values()):
        raise InputError(f"{path} is missing or does not give each subword an id; copy the model again")
    return ids


def _settings(path: Path) -> dict[str, Any]:
    """Those that have a value, and none if there is no such file."""
    try:
        content = json.loads(path.read_bytes()) if path.is_file() else {}
        return {name: value for name, value in content.items() if value is not None}
    except (AttributeError, ValueError):
        raise InputError(f"{path} is not a JSON object; copy the model again") from None
