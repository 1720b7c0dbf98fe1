"""Each predicate becomes the one most associated with it, and the structure is copied."""

from collections import Counter
from collections.abc import Sequence

from docctx.alignment import WordAligner
from docctx.transfer.graphs.graph import QUANTIFIER, Graph, Node
from docctx.transfer.reading.screening import Pair
from docctx.transfer.rules.rule import Rule


def baseline_rules(pairs: Sequence[Pair]) -> list[Rule]:
    """The association is the word aligner's, which makes a stronger baseline than phi-squared or Dice."""
    sentences = [
        (list(map(_token, source.nodes)), list(map(_token, target.nodes))) for source, target in pairs
    ]
    aligner = WordAligner.learn(sentences, diagonal=0)
    counts = Counter(token for source, _ in sentences for token in source)
    with_constant = {node.predicate for _, target in pairs for node in target.nodes if node.constant}
    rules = []
    for token, count in counts.items():
        kind, predicate = token.split(" ", 1)
        for translation, probability in aligner.translations(token).items():
            its_kind, name = translation.split(" ", 1)
            if (kind == QUANTIFIER) == (its_kind == QUANTIFIER):
                sides = Graph((Node(predicate, kind),)), Graph((Node(name, kind),))
                seen = max(1, round(probability * count))
                rules.append(Rule(*sides, ((0, 0),), (), name in with_constant, seen, count, probability))
                break
    return rules


def _token(node: Node) -> str:
    return f"{node.type} {node.predicate}"
