"""Language codes as users type them."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from docctx.errors import OptionError

ANALYSED_LANGUAGES = ("de", "en", "es", "fr", "it", "nl", "ro")
"""The languages that get lemmas, parts of speech and synsets without any download."""
OFTEN_PAIRED = (*ANALYSED_LANGUAGES, "cs", "ja", "ko", "pl", "pt", "ru", "zh")
"""After a hyphen these are taken for a language, not a region: `-t en-zh` would be scored as English."""
UNSPACED_SCRIPTS = {
    *("Hanb", "Hani", "Hans", "Hant", "Hira", "Hrkt", "Jpan", "Kana", "Yiii"),
    *("Khmr", "Lana", "Laoo", "Mymr", "Tale", "Talu", "Tavt", "Thai", "Tibt"),
}
USUAL_CODES = {"fil": "tl"}
"""Unicode prefers `fil`, but corpora and taggers say `tl`."""


def language_code(typed: str) -> str:
    """The one spelling that is stored and compared: `pt_br` for `PT_br` or `pt-BR`."""
    if not re.fullmatch(r"[A-Za-z][-A-Za-z0-9_]*", typed):
        raise OptionError(f"{typed!r} is not a language code; write it like en or pt_BR")
    first, _, second = typed.lower().partition("-")
    if second.isalpha() and base_language(first) != base_language(second) in OFTEN_PAIRED:
        raise OptionError(f"{typed!r} is a pair of languages; give one of them, or write a region like pt_BR")
    return typed.lower().replace("-", "_")


def base_language(code: str) -> str:
    """The usual short code, by which backends are chosen: `pt` for `pt_br`, and `zh` for `zho_hans` or `cmn`.

    A file ending that names no language, such as `tgt`, stands for itself.
    """
    return _resolve(code).language


def script_of(code: str) -> str:
    """The ISO 15924 script that the code names or makes likely: `Hant` for `zh_tw`. `Latn` where it is unknown."""
    return _resolve(code).script


def is_unspaced(code: str) -> bool:
    """Whether the language is written without spaces between its words."""
    return script_of(code) in UNSPACED_SCRIPTS


def closest(code: str, known: Collection[str]) -> str:
    """`code` if it is known, else the likest known variety of its language, such as `en` for `en_us`, else `code`."""
    if code in known:
        return code
    ours = _resolve(code)
    varieties = {
        other: theirs for other in sorted(known) if (theirs := _resolve(other)).language == ours.language
    }
    return min(
        varieties,
        key=lambda other: (varieties[other].script != ours.script, varieties[other].region != ours.region),
        default=code,
    )


def as_spelt_in(code: str, known: Collection[str]) -> str:
    """The known code that means the very same, such as `de` for `deu_latn`, else `code`."""
    other = closest(code, known)
    return other if _resolve(other) == _resolve(code) else code


def varieties_of(code: str, known: Collection[str]) -> list[str]:
    """The known codes that can stand for `code`, best first: `fr_fr` and then `fr_ca` for `fr`.

    Another script or another region cannot: neither `zh_tw` for `zh`, nor `pt_pt` for `pt_br`.
    """
    ours = _resolve(code)
    fitting = [
        other
        for other in sorted(known)
        if (theirs := _resolve(other))[:2] == ours[:2] and len({ours.region, theirs.region} - {None}) < 2
    ]
    return sorted(
        fitting,
        key=lambda other: (_resolve(other) != ours, _resolve(other).region not in (None, _home(code))),
    )


def _home(code: str) -> str | None:
    from langcodes import Language

    with suppress(ValueError):
        return Language.get(base_language(code)).maximize().territory
    return None


def pair_in_name(name: str, wanted: Collection[str]) -> tuple[str, str] | None:
    """`("de", "en")` for `europarl-v10.de-en.tsv`. At least one must be wanted, or `my-tm` would be a pair."""
    from langcodes import tag_is_valid

    bases = set(map(base_language, wanted))
    code = r"[a-z]{2,3}(?:_[a-z]{2,4})?"
    patterns = rf"({code})-({code})", r"([a-z]{2,3})_([a-z]{2,3})"
    found = [pair for p in patterns for pair in re.findall(rf"(?<![a-z])(?={p}(?![a-z]))", name.lower())]
    fit = {
        pair: sum(base_language(code) in bases for code in pair)
        for pair in found
        if all(code in wanted or (tag_is_valid(code) and len(base_language(code)) == 2) for code in pair)
    }
    return max((pair for pair in fit if fit[pair]), key=fit.__getitem__, default=None)


@lru_cache(maxsize=64)
def identify(text: str) -> str:
    """The language that the text seems to be in."""
    from py3langid import classify

    return classify(text)[0]


def parse_pairs(typed: str) -> list[tuple[str, str]]:
    """The directions in `en-de,de-en`, in order and without repeats."""
    pairs = []
    for pair in typed.replace(",", " ").split() or [typed]:
        if pair.count("-") != 1:
            raise OptionError(f"{pair!r} is not a language pair; write it like en-de or en-pt_BR")
        source, target = pair.split("-")
        pairs.append((language_code(source), language_code(target)))
    return list(dict.fromkeys(pairs))


class _Variety(NamedTuple):
    language: str
    script: str
    region: str | None
    """Only if the code names one."""


@lru_cache(maxsize=1024)
def _resolve(code: str) -> _Variety:
    from langcodes import Language  # Late, so that --help does not wait for its tables.

    subtags = code.lower().replace("-", "_").split("_")
    # `src` is a retired code for Sardinian, and what follows a code may be the user's own, as in `en_us_tok`.
    for length in range(len(subtags), 0, -1) if subtags[0] != "src" else ():
        with suppress(ValueError):
            tag = Language.get("-".join(subtags[:length])).prefer_macrolanguage()
            if tag.language:
                language = USUAL_CODES.get(tag.language, tag.language)
                return _Variety(language, tag.maximize().script or "Latn", tag.territory)
    return _Variety(subtags[0], "Latn", None)
