"""Strategies for text that only looks special, and for the ways in which one text can be saved."""

from unicodedata import normalize

from hypothesis import strategies as st

ODD = ["|", "<2de>", "<b_crf>", "<unk>", "</s>", "#fairseq:overwrite", "&", "@", '"', "\\", "[", "]", " ; "]
ODD += ["\t", "\r", "\f", "\x85", "\u2028", "\xa0", "\u200b", "😀", "é", "が", "ﬁ", "²", " ", "word"]
ODD_TEXT = st.lists(st.sampled_from(ODD), max_size=5).map("".join)


@st.composite
def savings(draw, endings=("", "\n", "\n\n\n")):
    """A function from text that ends in a line feed to the bytes of a file."""
    start, end = draw(st.sampled_from(["", "\ufeff"])), draw(st.sampled_from(endings))
    newline, form = draw(st.sampled_from(["\n", "\r\n"])), draw(st.sampled_from(["NFC", "NFD"]))
    return lambda text: normalize(form, f"{start}{text[:-1]}{end}".replace("\n", newline)).encode()
