import gc
import random
import string
import sys

import pytest

from docctx.core import word_cache
from docctx.errors import InputError, OptionError
from docctx_runtime.conversation import Conversation
from docctx_runtime.translator import Translator
from serving import SAMPLES

AGENDA, PLAN, REVISED = "The agenda was adopted.", "The plan was rejected.", "It was later revised."


@pytest.fixture(scope="module")
def translator():
    return Translator(SAMPLES / "model", workers=1)


def test_each_conversation_follows_its_own_turns(translator):
    first, second = Conversation(translator), Conversation(translator)
    first.translate(AGENDA)
    second.add(PLAN, "Der Plan wurde abgelehnt.")
    assert first.translate(" ") == " "
    assert first.translate(REVISED) == translator.translate([AGENDA, REVISED])[1]
    assert (
        second.translate(REVISED) == translator.translate([PLAN, REVISED])[1] != first.context[-1].translation
    )


def test_it_remembers_its_last_turns_by_sentence_but_none_that_failed(translator):
    conversation = Conversation(translator, memory=2)
    with pytest.raises(InputError, match="no turn to correct"):
        conversation.correct("Nein.")
    _, both, _ = map(conversation.translate, (AGENDA, f"{PLAN}\n{REVISED}", AGENDA))
    conversation.correct("Angenommen.")
    with pytest.raises(OptionError, match="has not learnt speaker"):
        conversation.add(PLAN, "Abgelehnt.", labels={"speaker": "f"})
    assert [(each.text, each.translation) for each in conversation.context] == [
        (PLAN, both[: both.index(".") + 1]),
        (REVISED, both[both.index(".") + 2 :]),
        (AGENDA, "Angenommen."),
    ]
    conversation.clear()
    assert not conversation.context


def test_new_words_do_not_make_a_translator_grow(translator, monkeypatch):
    monkeypatch.setattr(word_cache, "TRIMMED_ENTRIES", 100)
    chance = random.Random(1)

    def blocks_after(count):
        for _ in range(count // 60):
            words = ["".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(60)]
            list(translator.segments([f"It was {' '.join(words[:50])}.", " ".join(words[50:]).title()]))
        gc.collect()
        return sys.getallocatedblocks()

    at_first = blocks_after(600)
    assert blocks_after(6000) - at_first < 2000
