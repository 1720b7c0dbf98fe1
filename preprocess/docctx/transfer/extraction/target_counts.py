"""Learning the target model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from docctx.transfer.extraction.examples import Example
from docctx.transfer.graphs.graph import INSTANCE, Graph, Properties
from docctx.transfer.rules.target_model import TargetModel

NEARLY_ALWAYS = 0.9


def learn_target_model(targets: Sequence[Graph], examples: Iterable[Example]) -> TargetModel:
    """`targets` still have their quantifiers."""
    links: Counter[tuple[str, str, str, str, str]] = Counter()
    cues: Counter[tuple[str, str, str]] = Counter()
    for nodes, own, *_ in targets:
        quantifiers = {link.end: nodes[link.start].predicate for link in own if link.role == "RSTR"}
        for start, role, post, end in own:
            links[nodes[start].predicate, role, post, nodes[end].type, nodes[end].predicate] += 1
            if role != "RSTR" and end in quantifiers:
                cues[nodes[start].predicate, role, quantifiers[end]] += 1

    carried: dict[tuple[str, Properties], Counter[Properties]] = defaultdict(Counter)
    supplied: dict[str, Counter[Properties]] = defaultdict(Counter)
    fillers: Counter[str] = Counter()
    for example in examples:
        source, target = example.graphs
        origins = {end: source.nodes[start] for start, end in example.links}
        for position, node in enumerate(target.nodes):
            origin = origins.get(position)
            if origin and origin.type == node.type:
                carried[node.type, origin.properties][node.properties] += 1
            elif node.properties:
                supplied[node.predicate][node.properties] += 1
            if not origin and node.type == INSTANCE and "PRONTYPE" in dict(node.properties):
                fillers[node.predicate] += 1
    return TargetModel(
        predicates=dict(Counter(node.predicate for target in targets for node in target.nodes)),
        links=dict(links),
        cues=dict(cues),
        filler=max(fillers, key=fillers.__getitem__, default=""),
        carried={key: _predictable(key[1], bundles) for key, bundles in carried.items()},
        supplied={predicate: bundles.most_common(1)[0][0] for predicate, bundles in supplied.items()},
    )


def _predictable(given: Properties, bundles: Counter[Properties]) -> Properties:
    """What the source does not say, such as the number of a Japanese noun, is left to the generator."""
    values: Counter[tuple[str, str]] = Counter()
    for bundle, count in bundles.items():
        values.update(dict.fromkeys(bundle, count))
    chosen: dict[str, str] = {}
    for (name, value), count in values.most_common():
        # A value that the target grammar also uses is kept, though translators may often change it.
        if (name, value) in given:
            chosen[name] = value
        elif count >= (0.5 if name in dict(given) else NEARLY_ALWAYS) * bundles.total():
            chosen.setdefault(name, value)
    return tuple(sorted(chosen.items()))
