"""The way in to extraction."""

from collections.abc import Sequence

from docctx.transfer.extraction.baseline import baseline_rules
from docctx.transfer.extraction.lpa import align_phrases
from docctx.transfer.extraction.rule_making import general_rules, subgraph_rules
from docctx.transfer.extraction.sga import align_subgraphs
from docctx.transfer.extraction.target_counts import learn_target_model
from docctx.transfer.graphs.simplification import drop_default_quantifiers
from docctx.transfer.options import ExtractionOptions
from docctx.transfer.reading.screening import Pair
from docctx.transfer.rules.rule import Grammar


def extract(pairs: Sequence[Pair], options: ExtractionOptions | None = None) -> Grammar:
    """All the rules up to the options' order: the set P, from which `Grammar.select` takes the others."""
    options = options or ExtractionOptions()
    if options.method == "baseline":
        return Grammar(options.method, baseline_rules(pairs))
    defaults = options.default_quantifiers
    simplified = [
        (drop_default_quantifiers(source, defaults), drop_default_quantifiers(target, defaults))
        for source, target in pairs
    ]
    examples, candidates = (align_subgraphs if options.method == "sga" else align_phrases)(
        simplified, options
    )
    rules = subgraph_rules(examples, candidates, options.max_translations) + general_rules(examples)
    return Grammar(options.method, rules, defaults, learn_target_model([pair[1] for pair in pairs], examples))
