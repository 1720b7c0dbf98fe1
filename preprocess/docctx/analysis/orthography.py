"""German lemmas in the spelling of 1996. The dictionary mixes it with the older one and the Swiss one."""

import re

DIPHTHONGS = "ai ei ie äu eu strau au(?=ße[nr])(?!ßendend?$)"
"""After `au` the dictionary also has slips, such as `außehen`."""
LONG_STEMS = (
    "bl[oö] b[uü] fl[oö] fr[aä] f[uü] gefä gr[oöuü] kl[oö] m[aä] mu(?=ße) mü(?=ßig) ru(?!ßl) "
    "s[aäoü] (?<!ge)sch[oö] sp[aä] st[oö] str[aä]"
)
"""ß stays after a long vowel, and few stems have one there."""
SHARP_S = re.compile("((?:{})ß)|ß".format("|".join(f"{DIPHTHONGS} {LONG_STEMS}".split())), re.IGNORECASE)
SWISS_VERB = re.compile(r"(?<=ie|ei)ssen$")


def reformed(lemma: str) -> str:
    """`Fluss` for `Fluß` and `fließen` for `fliessen`; `Fuß` stays."""
    return SHARP_S.sub(lambda match: match[1] or "ss", SWISS_VERB.sub("ßen", lemma))
