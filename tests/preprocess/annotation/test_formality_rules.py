"""Which words show that a line is formal or informal, and which only look so."""

import pytest

from docctx.annotation.formality import FORMAL, INFORMAL, markers, register
from docctx.document import Span


@pytest.mark.parametrize(
    ("language", "text", "source", "expected"),
    [
        ("fr", "Vous avez l'heure ?", "Do you have the time?", FORMAL),
        ("fr_ca", "Je t’attends.", "", INFORMAL),
        ("fr", "Bon, fermez la porte.", "Well, shut the door.", FORMAL),
        ("fr", "Ne le dites à personne.", "", FORMAL),
        ("fr", "Passe-moi le sel.", "", INFORMAL),
        ("fr", "Allez, viens !", "", INFORMAL),
        ("fr", "Le sel, s'il te plaît.", "", INFORMAL),
        ("fr", "Où est ton frère ?", "", INFORMAL),
        ("fr", "Vous êtes très gentil.", "", FORMAL),
        ("fr", "Vous allez bien ?", "Are you all right?", FORMAL),
        ("fr", "Tu sais, vous deux, ça suffit.", "", INFORMAL),
        ("fr", "Tu viens, ou vous restez ?", "", None),
        ("fr", "Vous venez ?", "Are you guys coming?", None),
        ("fr", "Je vous remercie.", "Thank you, ladies and gentlemen.", None),
        ("fr", "Merci à vous tous.", "", None),
        ("fr", "Vous êtes prêts ?", "Are you ready?", None),
        ("fr", "J'ai un rendez-vous.", "", None),
        ("fr", "Le ton monte, et il s'est tu.", "", None),
        ("fr", "Assez ! Chez moi, M. Martinez se tait.", "", None),
        ("fr", "Sommes-nous prêts ? Allons-y.", "", None),
        ("de", "Das wissen Sie doch.", "You know that.", FORMAL),
        ("de", "Warten Sie hier.", "Wait here.", FORMAL),
        ("de", "Sie haben recht.", "You are right.", FORMAL),
        ("de", "Sie haben recht.", "They are right.", None),
        ("de", "Sie kennen es.", "You know, they know it.", None),
        ("de", "Sie haben recht.", "", None),
        ("de", "Dann kamen Sie zurück.", "Then they came back.", None),
        ("de", "Ich sehe sie.", "I see them, you know.", None),
        ("de", "Ich rufe euch an.", "I'll call you guys.", INFORMAL),
        ("es", "¿Tienes hambre?", "", INFORMAL),
        ("es", "Gracias a usted.", "", FORMAL),
        ("es", "Aquí está su llave.", "Here is your key.", FORMAL),
        ("es", "Aquí está su llave.", "Here is her key.", None),
        ("es", "Ustedes tienen dieciséis tazas de té.", "", None),
        ("it", "Ti chiamo domani.", "", INFORMAL),
        ("it", "Lei ha ragione.", "You are right.", FORMAL),
        ("it", "Lei ha ragione.", "She is right.", None),
        ("it", "Siamo in sei.", "", None),
        ("nl", "Kan ik u helpen?", "", FORMAL),
        ("nl", "Heb je honger?", "Are you hungry?", INFORMAL),
        ("nl", "Dat doe je niet.", "That is not done.", None),
        ("nl", "Om 10 u in de U-bocht.", "", None),
        ("ro", "Îți mulțumesc.", "", INFORMAL),
        ("ro", "Vă mulţumesc.", "", FORMAL),
        ("ro", "Vă mulțumesc tuturor.", "", None),
        ("en", "Thank you, tu.", "", None),
    ],
)
def test_the_register_of_a_translation_from_english(language, text, source, expected):
    assert register(text, language, source, "en") == expected


@pytest.mark.parametrize(
    ("text", "language", "source", "source_language", "expected"),
    [
        ("Je vous appelle.", "fr", "Ich rufe euch an.", "de", None),
        ("Je vous appelle.", "fr", "Ich rufe Sie an.", "de", FORMAL),
        ("Sie haben recht.", "de", "Vous avez raison.", "fr", FORMAL),
        ("Sie haben recht.", "de", "Ils ont raison.", "fr", None),
        ("Das wissen Sie doch.", "de", "Přece to víte.", "cs", FORMAL),
    ],
)
def test_other_source_languages(text, language, source, source_language, expected):
    assert register(text, language, source, source_language) == expected


def test_markers_are_the_words_themselves():
    assert markers("Votre rendez-vous t'attend.", "fr") == [Span(0, 5, FORMAL), Span(18, 19, INFORMAL)]
