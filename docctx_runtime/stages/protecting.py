"""Taking out what must be copied. The model reads a short stand-in in its place, or nothing."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import regex

from docctx.core.languages import script_of
from docctx.core.spans import rewritten
from docctx.document import Sentence, Span
from docctx_runtime.stages.alphabet import Alphabet
from docctx_runtime.stages.numbers import localised
from docctx_runtime.stages.segment import MARKERS, PROTECTED, Segment

DOMAINS = "com|org|net|edu|gov|int|info|io|eu|uk|de|fr|es|it|nl|ro|ch|ca|cn|jp|ru|au|br|dev|app|ai"
FILE_ENDINGS = "txt|pdf|docx?|xlsx?|csv|json|xml|html?|ya?ml|py|js|sh|exe|zip|png|jpe?g"
LATIN = "A-Za-z0-9_À-ɏ"
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
IN_WORD = rf"[^\W{UNSPACED}ー]"
"""In a script with spaces, code does not begin or end beside one of these."""
IN_URL = rf"(?:[^\s<>\"“”«»()\[\]，。、；：！？（）「」『』【】《》،؛؟।{UNSPACED}\p{{So}}]|(?<=[/=])[{UNSPACED}]++)"
URL_TAIL = rf"(?:{IN_URL}|\({IN_URL}{{0,200}}\)|\[{IN_URL}{{0,200}}\])*(?<![.,;:!?'’*…])"
NAME = r"[A-Za-z_][A-Za-z0-9_]{0,60}"
BRACES = r"\{(?:[^{}]|" * 3 + r"\{[^{}]{0,200}+\}" + r"){0,400}+\}" * 3
TELEPHONE_NUMBER = (
    r"(?<![\d.,'’])(?:\+\d{1,3}(?=[ \-(]{0,2}\d[\d \-)]{5})|(?<!\d\s)0\d\d)"
    r"\d{0,12}(?:[ \-]\(?\d{1,12}\)?){0,6}(?<=\d\d)"
)
KINDS = {
    "name": (
        rf"(?<!{IN_WORD}|`)(?P<ticks>`{{1,3}})(?!`).{{1,1000}}?(?<!`)(?P=ticks)(?!`)",
        rf"(?<![A-Za-z0-9])(?:[a-z][a-z0-9+]{{1,15}}://|(?i:https?://|www\.)|mailto:)(?=[\w/]){URL_TAIL}",
        rf"(?<![{LATIN}.+\-])[{LATIN}.+\-]{{1,64}}@[{LATIN}\-]{{1,63}}(?:\.[A-Za-z0-9\-]{{1,63}}){{1,8}}",
        rf"(?<![{LATIN}.\-])(?:[A-Za-z0-9_\-]{{1,63}}\.){{1,8}}(?:{DOMAINS}|{FILE_ENDINGS})(?![A-Za-z0-9])(?:/{URL_TAIL})?",
        rf"(?<!{IN_WORD}\.?|[/%\p{{Sc}}])(?:~|\.\.?)?(?:/(?:{IN_WORD}|[.\-]){{1,60}}){{2,20}}/?(?<!\.)",
        rf"(?<![{LATIN}])[A-Z]:\\{URL_TAIL}",
        rf"[$#%]?{BRACES}",  # Python, Jinja, ICU, Ruby, JavaScript.
        r"<%.{1,200}?%>|<\?.{1,200}?\?>|\[\[[^\[\]]{1,100}\]\]|\$\([\w.]{1,60}\)",
        rf"(?<![{LATIN}])(?:%{NAME}%|__{NAME}__|\${NAME}\$?)",
        rf"(?<!{IN_WORD})[@#](?=[\p{{L}}_]){IN_WORD}{{1,61}}",
        r"(?<![\d%])%(?:\d{1,2}\$|\(\w{1,60}\))?[\-+0#]?\d{0,3}(?:\.\d{1,2})?(?:ll?|hh?|z)?[sSdiufFxXegc@](?![a-z]{2})",
        rf"(?<![{LATIN}%])%[1-9](?!\d)",
        TELEPHONE_NUMBER,
        f"[{MARKERS}]",
    ),
    "decoration": (
        r"</?[A-Za-z0-9][\w:\-]{0,40}(?:\s[^<>]{0,1000}=[^<>]{1,1000})?\s?/?>|\\[nrt]",
        r"\x1b\[[\d;]{0,30}m",  # A terminal's colours.
        r"&(?:[A-Za-z]{2,10}|#\d{1,7}|#x[0-9A-Fa-f]{1,6});",
        r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}]|[0-9#*]\ufe0f?\u20e3)(?![©®™](?!\ufe0f))\X",
    ),
}
"""A name takes part in its sentence, so it gets a stand-in. A decoration does not."""
VERBATIM = regex.compile("|".join(f"(?P<{kind}>{'|'.join(patterns)})" for kind, patterns in KINDS.items()))
MAY_BE_VERBATIM = re.compile(
    rf"[`@{{%$<&#_/\\\[\u203c-\u3299\ufe0f\U0001f000-\U0001ffff{MARKERS}]|\.[A-Za-z]|\+\d|\b0\d"
)
"""Ordinary sentences need no closer look."""
COUNTS = re.compile(r"[^\w{%]?\d|%\S*[diuf]$|.*(?:count|num|total|amount|\bn\b)", re.IGNORECASE)
LARGE_AMOUNT = regex.compile(r"([A-Z]{0,2}\p{Sc}|)(\d{1,3}[.,]\d{3}[\d.,]*)(\p{Sc}?[a-z]{0,2})")
SUPERSCRIPT_AFTER_DIGIT = regex.compile(r"(?<=\d)\p{No}")
LETTER = re.compile(r"[^\W\d_]")
OTHER_DIGIT = re.compile(r"[^\D0-9]")
TOKEN_START = regex.compile(r"(?r)(?:[A-Za-z0-9]|(?<=\d)[.,](?=\d)){0,40}")
TOKEN_END = re.compile(r"(?:[A-Za-z0-9]|(?<=\d)[.,](?=\d)){0,40}")
BETWEEN_WORDS = re.compile(r"[\w.,!?:][A-Za-zÀ-ӿ]")
BETWEEN_FOREIGN_WORDS = re.compile(r"[\s,.'’\-·\u200c\u200d]{0,3}")
MARKS = regex.compile(r"\p{M}*")

ZEROS = "0٠۰०০੦૦୦௦౦೦൦๐໐༠၀០０"
NUMBER_STAND_INS = "27 25 15 12 30 40 50 20 60 80 70 90 18 16 14 17".split()  # noqa: SIM905
YEAR_STAND_INS = "2009 2007 2013 2010 2008 2006 2005 2004".split()  # noqa: SIM905
NAME_STAND_INS = "Frontex Schengen OLAF Martin Google Linux Microsoft Facebook Twitter Amazon".split()  # noqa: SIM905
"""Even a weak model copies what is one subword and the same in both languages. Single letters it drops."""


def verbatim_spans(text: str) -> Iterator[Span]:
    """Addresses, placeholders, code, tags and emoji, each with its kind as the value."""
    if MAY_BE_VERBATIM.search(text):
        for found in VERBATIM.finditer(text):
            yield Span(found.start(), found.end(), "name" if found["name"] else "decoration")


class Protector:
    def __init__(
        self, alphabet: Alphabet, count_subwords: Callable[[str], int], direction: tuple[str, str]
    ) -> None:
        self._alphabet, self._direction = alphabet, direction
        is_copied = script_of(direction[1]) == "Latn"  # Into another script, a name is transliterated.
        self._names = [name for name in NAME_STAND_INS if is_copied and count_subwords(name) == 1]

    def __call__(self, segment: Segment) -> None:
        text = segment.sentence.text
        verbatim = list(verbatim_spans(text))
        spans = _merged(text, sorted(chain(verbatim, _unknown_spans(text, verbatim, self._alphabet))))
        edges = [0, *(edge for span in spans for edge in span[:2]), len(text)]
        gaps = zip(edges[::2], edges[1::2], strict=True)
        if not any(LETTER.search(text, start, end) for start, end in gaps) or (
            len(text) == 1 and text.isascii()
        ):
            segment.is_copied = True
        elif spans:
            segment.sentence = with_stand_ins(segment.sentence, spans, self._names)
            segment.sentence.layers[PROTECTED] = list(map(self._with_target_separators, segment.protected))

    def _with_target_separators(self, span: Span) -> Span:
        """English `£1,500` would be one and a half pounds in French."""
        if amount := LARGE_AMOUNT.fullmatch(span.value):
            return span._replace(value=amount[1] + localised(amount[2], *self._direction) + amount[3])
        return span


def with_stand_ins(
    sentence: Sentence, spans: Sequence[Span], for_names: Sequence[str] = (), for_all: Sequence[str] = ()
) -> Sentence:
    """`spans` are in order, and one that is a stand-in already gets another. Numbers follow the given stand-ins."""
    text = sentence.text
    earlier = sentence.layers.get(PROTECTED, [])
    stood_for = {span[:2]: span.value for span in earlier}
    plain = OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text.lower())
    numbers, names = (
        (each for each in stand_ins if each.lower() not in plain)
        for stand_ins in ([*for_all, *NUMBER_STAND_INS], for_names)
    )
    edits, protected = [], []
    for start, end, kind in spans:
        original = stood_for.get((start, end), text[start:end])
        stand_in = (
            ""
            if kind == "decoration"
            else next(numbers if COUNTS.match(original) else chain(names, numbers), "")
        )
        before, after = text[max(0, start - 1) : start], text[end : end + 1]
        if not stand_in:  # It keeps its spaces, so that it can be put back between any two words.
            original = " " * before.isspace() + original + " " * after.isspace()
        edits.append(Span(start, end, stand_in or " " * bool(BETWEEN_WORDS.fullmatch(before + after))))
        protected.append((len(stand_in), original))
    replaced = {span[:2] for span in spans}
    layers = {**sentence.layers, PROTECTED: [span for span in earlier if span[:2] not in replaced]}
    changed, places = rewritten(Sentence(text, sentence.words, layers), edits)
    for (start, _), (length, original) in zip(places, protected, strict=True):
        changed.layers[PROTECTED].append(Span(start, start + length, original))
    changed.layers[PROTECTED].sort(key=lambda span: span[:2])
    return changed


def stand_in_pattern(stand_in: str) -> re.Pattern[str]:
    """Where a text has the stand-in, and not as a part of another word or number."""
    if stand_in.isdigit():
        digits = "".join(f"[{_in_any_script(digit)}]" for digit in stand_in)
        return re.compile(rf"(?<!\d)(?<!\d[.,]){digits}(?![.,]?\d)")
    return re.compile(rf"(?<![{LATIN}]){stand_in}(?=s?(?![{LATIN}]))")


def _in_any_script(digit: str) -> str:
    """A model may write 27 as `٢٧` or `२७`."""
    return "".join(chr(ord(zero) + int(digit)) for zero in ZEROS)


def _unknown_spans(text: str, verbatim: Sequence[Span], alphabet: Alphabet) -> Iterator[Span]:
    """Letters of an unknown script and unknown symbols. `£5` and `10²` are taken whole."""
    taken = iter(verbatim)
    nearest = next(taken, None)
    for found in alphabet.unusual.finditer(text):
        while nearest and nearest.end <= found.start():
            nearest = next(taken, None)
        if nearest and nearest.start <= found.start():
            continue
        if alphabet.plain(found[0]) is None or SUPERSCRIPT_AFTER_DIGIT.match(text, found.start()):
            before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
            joins = before.isdigit() or after.isdigit() or (before.isalnum() and after.isalnum())
            is_between_words = before == after == " " and not regex.match(r"\p{So}", found[0])
            is_name = regex.match(r"[\p{L}\p{M}\p{N}]", found[0]) or joins or is_between_words
            yield Span(*found.span(), "name" if is_name else "decoration")


def _merged(text: str, spans: Iterable[Span]) -> list[Span]:
    """A stand-in must be a word of its own, and one serves a whole phrase in an unknown script."""
    merged: list[Span] = []
    for start, end, kind in spans:
        last = merged[-1] if merged else Span(0, 0, "")
        if end <= last.end:
            continue
        end = MARKS.match(text, end).end()
        is_foreign = text[start].isalpha() and not text[start].isascii()
        if kind == "name":
            start = TOKEN_START.match(text, last.end, max(start, last.end)).start()
            end = TOKEN_END.match(text, end).end() if text[end - 1] not in " `" else end  # type: ignore[union-attr]
        continues = is_foreign and not text[last.end - 1].isascii()
        if kind == last.value and (
            start <= last.end or (continues and BETWEEN_FOREIGN_WORDS.fullmatch(text, last.end, start))
        ):
            merged[-1] = Span(last.start, end, kind)
        else:
            merged.append(Span(max(start, last.end), end, kind))
    return merged
