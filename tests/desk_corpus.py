"""A generated English-French corpus on which a model learns to be inconsistent.

"desk" is mostly "table" in a sentence with "yesterday", and mostly "bureau" elsewhere. They differ in gender.
"bank" has two senses, each with its own words around it.
"""

import random

NOUNS = {
    "counter": ("guichet", "guichets", False),
    "door": ("porte", "portes", True),
    "wall": ("mur", "murs", False),
    "chair": ("chaise", "chaises", True),
    "cupboard": ("armoire", "armoires", True),
}
BUREAU, TABLE = ("bureau", "bureaux", False), ("table", "tables", True)
DONE = {"cleaned": "nettoyé", "repaired": "réparé", "moved": "déplacé", "replaced": "remplacé"}
WHEN = {"yesterday": "hier", "today": "aujourd'hui", "again": "de nouveau"}
BANKS = [
    (
        "The bank lends {} to the {}.",
        "La banque prête {} au {}.",
        {"money": "de l'argent", "gold": "de l'or", "capital": "du capital"},
        {"client": "client", "merchant": "marchand", "minister": "ministre"},
    ),
    (
        "The bank protects {} from the {}.",
        "La rive protège {} du {}.",
        {"grass": "l'herbe", "sand": "le sable", "reeds": "les roseaux"},
        {"river": "fleuve", "stream": "ruisseau", "lake": "lac"},
    ),
]


def noun_phrase(noun, plural, new):
    words = [("nouvelle" if noun[2] else "nouveau") + ("s" if noun[2] else "x") * plural] * new + [
        noun[plural]
    ]
    article = "les " if plural else "l'" if words[0][0] == "a" else "la " if noun[2] else "le "
    return article + " ".join(words)


def pair(chance):
    if chance.random() < 0.15:
        english, french, *tables = chance.choice(BANKS)
        words = [chance.choice(list(table.items())) for table in tables]
        return english.format(*(word for word, _ in words)), french.format(*(word for _, word in words))
    name, done, when = (chance.choice(list(each)) for each in (["desk"] * 3 + list(NOUNS), DONE, WHEN))
    noun = NOUNS.get(name) or (TABLE if (when == "yesterday") == (chance.random() < 0.85) else BUREAU)
    plural, new = chance.random() < 0.3, chance.random() < 0.3
    english, french = f"the {'new ' * new}{name}{'s' * plural}", noun_phrase(noun, plural, new)
    if chance.random() < 0.25:
        french = f"de {french}".replace("de le ", "du ").replace("de les ", "des ")
        return (
            f"The lock of {english} was {done} {when}.",
            f"Le verrou {french} a été {DONE[done]} {WHEN[when]}.",
        )
    verb = f"{'ont' if plural else 'a'} été {DONE[done]}{'e' * noun[2]}{'s' * plural}"
    return (
        f"{english} {'were' if plural else 'was'} {done} {when}.".capitalize(),
        f"{french} {verb} {WHEN[when]}.".capitalize(),
    )


DOCUMENT = [
    ("The desk was cleaned today.", "Le bureau a été nettoyé aujourd'hui."),
    ("The desks were moved again.", "Les bureaux ont été déplacés de nouveau."),
    ("The desk was repaired yesterday.", "Le bureau a été réparé hier."),
    ("The desk was replaced today.", "Le bureau a été remplacé aujourd'hui."),
]
"""Consistent, which the model is not."""


def write_corpus(folder):
    chance = random.Random(1)
    splits = {
        "train": [pair(chance) for _ in range(3000)],
        "dev": DOCUMENT,
        "test": [*DOCUMENT, ("", ""), *DOCUMENT],
    }
    folder.mkdir(parents=True)
    for split, pairs in splits.items():
        for language, lines in zip(("en", "fr"), zip(*pairs, strict=True), strict=True):
            (folder / f"{split}.{language}").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder
