import pytest

from docctx.errors import InputError
from file_translators import Scripted, seen, translated

KEPT = """---
title: Stays
---
{}
========

## 1. {} {{#anchor}}

> [!NOTE]
> - [x] {} `code` <kbd>Esc</kbd> $x$ <http://a.b> [{}](target "Title")[^n]\\
>   ![{}](a.png)

| {} | `a\\|b` |
|---|--:|

!!! tip "Stays"
    {}

:::note
{}
:::

    indented code

```sh
fenced code
```

> <p align=center>
>   <img alt="{}" src=a> {}
> </p>

<div translate="no"><div>

Stays

</div>

Stays

</div>

[^n]: {}
"""


def test_only_prose_changes():
    assert translated(KEPT.format(*["Some words"] * 11), "markdown") == KEPT.format(*["SOME WORDS"] * 11)


def test_a_wrapped_sentence_is_translated_whole():
    assert seen("> A *very\n> old* `tool`  \n> runs &amp; \\*stops.", "markdown") == [
        "A [very old] «tool»| runs & *stops."
    ]


def test_a_rule_at_the_top_is_not_front_matter():
    assert seen("---\nOne\n\n---\nTwo", "markdown") == ["One", "Two"]


def test_a_link_whose_text_was_its_label_keeps_its_target():
    after = translated(
        "A [cat] or [dog][].\n\n[cat]: a\n[dog]: b", "markdown", Scripted("Un [1:chien] ou [0:chat].")
    )
    assert after == "Un [chien][dog] ou [chat][cat].\n\n[cat]: a\n[dog]: b"


@pytest.mark.parametrize(
    ("source", "answer", "written"),
    [
        ("a", "2 * 3 < a_b & {{ c }}", "2 * 3 < a_b & {{ c }}"),
        ("a", "*b* <i> `c`", r"\*b\* \<i> \`c\`"),
        ("a", "1. b", r"1\. b"),
        ("- a", "[x] b", r"- \[x\] b"),
        ("# a", "b #", r"# b \#"),
        ("|a|\n|-|", "b | c", "|b \\| c|\n|-|"),
        ("the _water_", "leau[0:x]", "leau*x*"),
        ("the **water**", "l[0:«eau»]x", "l<strong>«eau»</strong>x"),
        ("the **water**", "eau[0:]", "eau"),
        ("a [b](c)", "Oui![0:là]", r"Oui\![là](c)"),
    ],
)
def test_text_stays_text_and_markup_stays_markup(source, answer, written):
    assert translated(source, "markdown", Scripted(answer)) == written


def test_line_ends_and_the_byte_order_mark_stay():
    assert translated("\ufeff# é\r\n\r\nb\r\n", "markdown") == "\ufeff# É\r\n\r\nB\r\n"


def test_pictures_within_pictures_are_each_written_once():
    assert translated("![a " * 40 + "b" + "](C)" * 40, "markdown") == "![A " * 40 + "B" + "](C)" * 40


def test_deep_nesting_is_refused():
    with pytest.raises(InputError, match="line 3: is nested over 256"):
        translated("a\n\n" + ">" * 300 + " b", "markdown")


def test_a_definition_stays_on_its_own_line():
    text = "Apple\n: A fruit\n  of a tree\n:   *A firm*\n\nNot\n\\: one\n"
    assert seen(text, "markdown") == ["Apple", "A fruit of a tree", "A firm", "Not : one"]
    assert translated(text, "markdown").startswith("APPLE\n: A FRUIT OF A TREE\n:   *A FIRM*\n")
