"""A reversible escape for characters that a format gives a meaning: `|` becomes `&#124;`, as in Moses."""

import re

_REFERENCE = re.compile(r"&#([1-9][0-9]{0,4});")
_MARKUP = frozenset("&|￨<,-")


class Escape:
    def __init__(self, *special: str) -> None:
        """Each pattern matches one character to escape. Any other text, `AT&T` too, stays as it is."""
        self._special = re.compile("|".join((*special, r"&(?=#[0-9]+;)")))

    def __call__(self, text: str) -> str:
        return self._special.sub(lambda match: f"&#{ord(match[0])};", text)


def unescape(text: str) -> str:
    """Undo any `Escape`. Other references are a user's own text, and none can become a line end."""
    return _REFERENCE.sub(_character, text) if "&#" in text else text


def _character(reference: re.Match[str]) -> str:
    character = chr(int(reference[1]))
    return character if character in _MARKUP or (character.isspace() and character != "\n") else reference[0]
