from file_translators import Scripted, Shouting, seen, translated

LETTER = """Annual report
=============

The committee met three times in the year
2020. It wrote a well-known and long trans-
lation, which is a translation for
Parliament.
    Then it went to see the very old and well-
known schools.

  - The first has two hundred pupils and just
    five teachers.
  - The second is closed.

> We thank all of the people who have helped
> Us.

Best regards,
The committee
"""


def test_lines_are_joined_only_where_they_were_wrapped():
    assert seen(LETTER, "wrapped") == [
        "Annual report",
        "The committee met three times in the year 2020. It wrote a well-known and long translation, "
        "which is a translation for Parliament.",
        "Then it went to see the very old and well-known schools.",
        "The first has two hundred pupils and just five teachers.",
        "The second is closed.",
        "We thank all of the people who have helped Us.",
        "Best regards,",
        "The committee",
    ]


def test_a_translation_is_wrapped_to_the_files_width_and_margins():
    source = "> - It has two hundred pupils and\r\n>   five teachers.\r\n"
    after = translated(
        source, "wrapped", Scripted("Elle compte deux cents élèves et cinq enseignants, pas plus ?")
    )
    assert after == "> - Elle compte deux cents élèves\r\n>   et cinq enseignants, pas\r\n>   plus ?\r\n"


def test_plain_text_has_a_line_for_each_line_and_a_blank_one_ends_a_document():
    assert translated("a\nb\n\n\nc", "text", translator := Shouting()) == "A\nB\n\n\nC\n"
    assert translator.documents == 2
