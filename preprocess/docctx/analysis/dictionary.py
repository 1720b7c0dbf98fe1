"""simplemma's word lists, which give one lemma for each form and no part of speech."""

from collections.abc import Mapping

Dictionary = Mapping[str, str]

# Much Romanian text has cedillas for the standard commas.
STANDARD_CHARACTERS = str.maketrans("’ʼ´şţŞŢ", "'''șțȘȚ", "\u00ad")


def standard_spelling(text: str) -> str:
    return text if text.isascii() else text.translate(STANDARD_CHARACTERS)


def load_dictionary(language: str) -> Dictionary:
    from simplemma.strategies import DefaultDictionaryFactory

    return DefaultDictionaryFactory().get_dictionary(language)
