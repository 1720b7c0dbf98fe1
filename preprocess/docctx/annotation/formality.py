"""Whether a line addresses someone formally or informally (the T-V distinction), by rules that prefer precision."""

from functools import cache
from typing import NamedTuple

import regex

from docctx.core.languages import base_language
from docctx.document import Span

FORMAL, INFORMAL = "formal", "informal"


class Rules(NamedTuple):
    """Verbose patterns of whole words, in any case. Where several match at one place, the first field wins."""

    unrelated: str
    """What only looks like a marker."""
    informal: str
    formal: str
    plural: str
    """Signs that several people are addressed."""
    you: str = "(?!)"
    """Third-person words that are formal if they translate "you"."""
    your: str = "(?!)"
    """The same for "your"."""
    doubtful: str = "(?!)"
    """The markers that are no evidence if the source addresses nobody. It is matched against each marker."""
    plural_is_formal: bool = False
    """Whether several friends are addressed with the formal words too."""


OPENS = r"(?<=(?:^|[.!?…:;,«“\"]|\s[-–—])\W{0,4})"
INSIDE = r"(?<=[\w,]\s)"
"""Here a capital is not just the beginning of a sentence."""
CALLED = r"(?=\s?(?:[,.!?…]|$))"
"""With OPENS, this surrounds a form of address."""
ABBREVIATION = r"(?-i:\p{Lu}{2,3})"

FRENCH_OPENS = rf"(?:{OPENS}|(?<={OPENS}(?:et|mais|alors|puis|donc|maintenant|surtout)\s))"
FRENCH_NOT = r"(?:ne\s|n['’])(?:(?:me|le|la|les|lui|leur|nous|en|y)\s|[ml]['’]){0,2}"

RULES = {
    "fr": Rules(
        unrelated=r"""
            rendez[-\s]vous(?!\scompte) | garde[-\s]à[-\s]vous | m['’]as-tu-vu | à\stu\set\sà\stoi
            | t['’](?:il|elle|on)s? | dis[-\s]donc | dites[-\s]donc | ta(?=-)
            | allez(?![-\s]\w) | allez(?=\s(?:quoi|on|(?-i:\p{Lu}\w+))\b)
            | chez | assez | nez | rez | suez | [a-z]*[áíóú]\w*ez
            | (?-i:Sanchez|Lopez|P[eé]rez|Gomez|Chavez|Rodriguez|(?:Fern|Hern)andez|Martinez|Gonzalez|Ramirez)
            | (?<=\b(?:est|a|ai|suis|été|être|avoir|était|avait|ont|soit|ait|fut|longtemps)\s)tu(?!\s\w+[sx]\b)
            | (?<=\b(?:le|un|ce|du|au|[mst]on|[nv]otre|leur|quel|bon|mauvais|même|autre|nouveau|chang\w+\sde)\s)ton
        """,
        informal=rf"""
            tu | te | toi | t(?=['’]\w) | ta | tes | (?<!-)ton(?=\s\w)
            | (?<=\b(?:le|la|les|du|des|aux?)\s)tien(?:ne)?s?
            | {FRENCH_OPENS}(?:
                (?:viens|reviens|fais|dis|prends|attends|sois|mets|ouvre|regarde|[ée]coute|arrête|essaie|vas-y)
                    (?!-(?:je|t-|il|on))
                | \w+[es](?<!ons|tes|mes)(?=-(?:moi|nous|lui|leur|les?|la|en|y)\b(?!-))
                | {FRENCH_NOT}(?:fais|dis|sois|aie|prends|pars|mets|oublie|bouge|touche|pleure|hésite)
                    (?=\s(?:pas|plus|rien|jamais)\b)
            )
        """,
        formal=rf"""
            vous | votre | vos | vôtres?
            | {FRENCH_OPENS}(?:{FRENCH_NOT})?(?<!\b(?:M|MM|Mme|Dr)\.\s)(?!(?<=,\s)(?-i:\p{{Lu}}))(?:\w+ez|faites|dites)
        """,
        plural=rf"""
            vous[-\s](?:tous|toutes|deux|trois|quatre|autres|mêmes) | (?:entre|parmi|chacune?\sde)\svous
            | (?:tous|toutes)\sles\s(?:deux|trois)(?!\s(?:ans|mois|jours|semaines|heures))
            | \w+ez(?:-\w+)?\s(?:tous|toutes)(?!\s(?:les|[cmst]es|[nv]os|leurs|ceux|celles)\b)
            | (?:êtes|étiez|serez|seriez|soyez)(?:-vous)?(?:\s(?:pas|très|si|trop|bien|déjà|vraiment))*
                \s(?:des|les|[mn][eo]s|\w+(?:és|ées|[^e]ts|tes|ls|les|nes|ds|des|us|ues|rs|res|ns)
                    (?<!\b(?:plus|sous|dans|sans|moins|vous|nous|toujours|alors|hors|dehors|vers|confus|certes)))
            | mesdames | messieurs | mesdemoiselles | ch(?:er|ère)s\s(?:collègues|amie?s)
            | {OPENS}(?:les|mes)\s(?:gars|amie?s|enfants|filles|garçons|mecs|frères){CALLED}
        """,
        plural_is_formal=True,
    ),
    "de": Rules(
        unrelated=r"(?:euer|eure[rn]?)\s(?:Ehren|Majestät|Hoheit|Gnaden|Exzellenz) | du\s(?:Soleil|Monde|Nord|jour)",
        informal=rf"""
            du | dich | dir | dein(?:e[mnrs]?|s)? | euch | euer | eure[mnrs]? | ihr\s(?:seid|habt) | (?:seid|habt)\sihr
            | {OPENS}(?:komm|schau|sieh|gib|nimm|lass|sag|geh|mach|hör|vergiss|hilf)(?!['’]|\sich\b)
        """,
        formal=rf"{INSIDE}(?-i:Sie|Ihnen|Ihr(?:e[mnrs]?)?)",
        plural=r"euch | euer | eure[mnrs]? | seid | habt | Damen\sund\sHerren | (?-i:Sie|Ihnen)\s(?:alle|beide)n?",
        you=r"(?-i:Sie|Ihnen)",
        your=r"(?-i:Ihr(?:e[mnrs]?)?)",
        # After the verb that opens a clause it is an imperative, for which English has no pronoun.
        doubtful=rf"(?<!{OPENS}(?:(?:und|aber|also|bitte)\s)?\w+(?:en|rn|ln)\s)(?:Sie|Ihnen|Ihr\w*)",
    ),
    "es": Rules(
        unrelated=r"dieciséis | veintiséis | vuestra\s(?:majestad|merced|excelencia|señoría|alteza)",
        informal=rf"""
            tú | ti | te | contigo | tus? | tuy[oa]s? | vosotr[oa]s | vuestr[oa]s? | os | sois | \w+[áé]is
            | eres | estás | tienes | puedes | quieres | sabes | has | vas | dices | crees | piensas | debes | necesitas
            | hiciste | dijiste | fuiste | tuviste | estabas | tenías | podrías | deberías
            | {OPENS}(?:dime|dame|déjame|perdóname|escúchame|haz|hazlo)
        """,
        formal=rf"""
            usted | [uv]d(?=\.)
            | {OPENS}(?:dígame|déjeme|permítame|discúlpeme|perdóneme|disculpe|perdone|oiga)
        """,
        plural=r"ustedes | [uv]ds | vosotr[oa]s | vuestr[oa]s? | os | señorías | señoras\sy\sseñores",
        your=r"sus? | suy[oa]s?",
    ),
    "it": Rules(
        unrelated=r"su[ae]\s(?:santità|maestà|eccellenza|altezza) | vuoi(?=\s(?:per|in|con|(?:su|da|ne)l\w*)\b)",
        informal=rf"""
            tu | ti | te | tu[oae] | tuoi | hai | puoi | vuoi | sai | devi | fai | stai | vai
            | {OPENS}(?:dimmi|dammi|fammi|scusami|lasciami|ascoltami|vieni)
        """,
        formal=rf"{INSIDE}(?-i:Lei|Su[oa]|Suoi) | {OPENS}(?:(?:mi\s)?scusi|mi\s(?:dica|permetta|consenta|perdoni))",
        plural=r"voi | vostr[oaie] | siete | avete | potete | signore\se\ssignori | onorevoli\scolleghi",
        you=r"lei | la(?=\s(?:ringrazio|prego)\b)",
        your=r"su[oae] | suoi",
        doubtful=r"Lei | Su\w+",
    ),
    "nl": Rules(
        unrelated=r"(?<=\d\s)u | u(?=[-.]\w) | (?<=\w\.)u",
        informal=r"jij | jouw? | je | jezelf | jijzelf | jullie | alsjeblieft | dankjewel",
        formal=r"u | uw | uzelf | alstublieft | dankuwel",
        plural=r"jullie | u\s(?:allen|allemaal|beiden) | dames\sen\sheren",
        doubtful=r"je | jezelf",  # They also mean "one".
    ),
    "ro": Rules(
        unrelated=r"ta(?=-d)",
        informal=r"""
            tu | te | [țţ]ie | î[țţ]i | (?<=\b(?:de|pe|la|cu|în|din|pentru|despre|ca|fără)\s)tine
            | [țţ]i(?=-\w) | t[ăa]u | ta | tale | tăi | e[șş]ti | po[țţ]i | vrei | [șş]tii | vezi | crezi | faci
        """,
        formal=r"""
            dumneavoastră | dvs | vă | v(?=-a) | a[țţ]i
            | (?:sunte|s[îâ]nte|ave|pute|vre|[șş]ti|dori|crede|vede|face|ve)[țţ]i
        """,
        plural=r"""
            vouă | vostru | voastr[ăe] | vo[șş]tri | voi\s\w+[țţ]i
            | (?<=\b(?:de|pe|la|cu|în|din|dintre|pentru)\s)voi
            | doamnelor | domnilor | fra[țţ]ilor | to[țţ]i | tuturor
        """,
        plural_is_formal=True,
    ),
}
LANGUAGES = tuple(RULES)

ENGLISH = {
    "you": r"you | yourself | yourselves | ya | thou | thee | ye",
    "your": r"yours? | thy | thine",
    "third person": r"she | hers? | he | him | his | its? | they | them | theirs?",
    "plural": rf"""
        you\s(?:guys|two|three|four|both|people|lot|folks|boys|girls|kids|ladies|men|fellas)
        | yourselves | ye | y['’]all
        | you(?:['’](?:re|ve|ll)|\s(?:are|were|have|will|can))?
            \s(?:all(?!\s(?:right|set|the|about|alone|day|night|over|along|that|this|my|of)\b)|both)
        | (?:all|both|some|many|each|any|none|one|most|those|few|two|three|several|either|neither|rest)\sof\syou
        | (?:among|amongst)\syou | gentlemen | (?:dear|fellow)\s(?:colleagues|friends|members)
        | {OPENS}(?:guys|folks|everyone|everybody|boys|girls|kids|children|ladies|friends|colleagues|brethren){CALLED}
    """,
}


def markers(text: str, language: str) -> list[Span]:
    """The words that show a register without the help of a source. A language without rules has none."""
    return _markers(text, base_language(language), _candidates(text, base_language(language)))


def register(text: str, language: str, source: str = "", source_language: str = "") -> str | None:
    """The register of a translation, or None if it shows neither or both. `source` is the line that it translates."""
    language = base_language(language)
    if not (candidates := _candidates(text, language)):
        return None
    rules, found = RULES[language], _markers(text, language, candidates)
    if (signs := _source_signs(source, source_language)) is not None:
        if signs.isdisjoint({"you", "your"}):
            found = [span for span in found if not _words(rules.doubtful).match(text, span.start)]
        if signs.isdisjoint({"third person", "plural"}):
            found += [span._replace(value=FORMAL) for span in candidates if span.value in signs]
        if "plural" in signs and rules.plural_is_formal:
            found = [span for span in found if span.value != FORMAL]
    registers = {span.value for span in found}
    return registers.pop() if len(registers) == 1 else None


def strays(text: str, language: str, wanted: str, source: str, source_language: str) -> int:
    """How many words of a translation are in another register than the wanted one. A plural may have to be."""
    found = sum(span.value != wanted for span in markers(text, language))
    if found and wanted == INFORMAL and RULES[base_language(language)].plural_is_formal:
        return 0 if "plural" in (_source_signs(source, source_language) or ()) else found
    return found


def _markers(text: str, language: str, candidates: list[Span]) -> list[Span]:
    found = [span for span in candidates if span.value in (FORMAL, INFORMAL)]
    if found and RULES[language].plural_is_formal and _words(RULES[language].plural).search(text):
        return [span for span in found if span.value == INFORMAL]
    return found


def _candidates(text: str, language: str) -> list[Span]:
    """Each has the name of the field of `Rules` that it matches."""
    found = _scanner(language).finditer(text) if language in RULES else ()
    return [Span(match.start(), match.end(), match.lastgroup) for match in found if match.lastgroup]


def _source_signs(source: str, language: str) -> set[str] | None:
    """Which of the keys of `ENGLISH` hold for the source. None if it cannot be read."""
    language = base_language(language) if source else ""
    if language == "en":
        return {name for name, pattern in ENGLISH.items() if _words(pattern).search(source)}
    if language not in RULES:
        return None
    kinds = {span.value for span in _candidates(source, language)}
    signs = {"you", "your"} if kinds else set()
    if kinds != {FORMAL}:  # Only a formal source can vouch for a word that may be in the third person.
        signs.add("third person")
    return signs | {"you", "plural"} if _words(RULES[language].plural).search(source) else signs


@cache
def _scanner(language: str) -> "regex.Pattern[str]":
    rules = RULES[language]
    named = (f"(?P<{name}>{getattr(rules, name)})" for name in (INFORMAL, FORMAL, "you", "your"))
    return _words("|".join([ABBREVIATION, rules.unrelated, *named]))


@cache
def _words(pattern: str) -> "regex.Pattern[str]":
    return regex.compile(rf"\m(?:{pattern})\M", regex.IGNORECASE | regex.VERBOSE)
