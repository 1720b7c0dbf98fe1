"""Language codes as users type them."""

import re
from collections.abc import Collection

from docctx.errors import OptionError

ANALYSED_LANGUAGES = ("de", "en", "es", "fr", "it", "nl", "ro")
"""The languages that get lemmas, parts of speech and synsets without any download."""
OFTEN_PAIRED = (*ANALYSED_LANGUAGES, "cs", "ja", "ko", "pl", "pt", "ru", "zh")
"""After a hyphen these are taken for a language, not a region: `-t en-zh` would be scored as English."""


def language_code(typed: str) -> str:
    """The one spelling that is stored and compared: `pt_br` for `PT_br` or `pt-BR`."""
    if not re.fullmatch(r"[A-Za-z][-A-Za-z0-9_]*", typed):
        raise OptionError(f"{typed!r} is not a language code; write it like en or pt_BR")
    first, _, second = typed.lower().partition("-")
    if second != first and second in OFTEN_PAIRED:
        raise OptionError(f"{typed!r} is a pair of languages; give one of them, or write a region like pt_BR")
    return typed.lower().replace("-", "_")


def base_language(code: str) -> str:
    """The code without its region or script, by which backends are chosen: `pt` for `pt_br`."""
    return code.partition("_")[0]


def closest(code: str, known: Collection[str]) -> str:
    """`code` if it is known, else a known variety of its language, such as `en` for `en_us`, else `code`."""
    varieties = sorted(other for other in known if base_language(other) == base_language(code))
    return code if code in known or not varieties else varieties[0]


def parse_pairs(typed: str) -> list[tuple[str, str]]:
    """The directions in `en-de,de-en`, in order and without repeats."""
    pairs = []
    for pair in typed.replace(",", " ").split() or [typed]:
        if pair.count("-") != 1:
            raise OptionError(f"{pair!r} is not a language pair; write it like en-de or en-pt_BR")
        source, target = pair.split("-")
        pairs.append((language_code(source), language_code(target)))
    return list(dict.fromkeys(pairs))
