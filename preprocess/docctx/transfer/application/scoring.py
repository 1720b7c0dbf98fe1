"""The log-linear score by which outputs are ranked. Its weights were tuned on the dev set of bisem."""

from math import log
from operator import mul
from typing import NamedTuple

from docctx.transfer.rules.rule import Rule


class RuleFeatures(NamedTuple):
    reliability: float = 0
    """The log of the share of the source side's occurrences that have this translation."""
    forward: float = 0
    backward: float = 0
    rarity: float = 0
    rules: float = 0
    target_nodes: float = 0
    unanchored_sources: float = 0
    unanchored_targets: float = 0
    drops: float = 0
    drop_reliability: float = 0
    uncovered: float = 0


class JoinFeatures(NamedTuple):
    affinity: float = 0
    unattested_links: float = 0
    lost_links: float = 0
    missing_arguments: float = 0
    supplied_nodes: float = 0
    scope_clashes: float = 0
    unheaded: float = 0


RULE_WEIGHTS = RuleFeatures(
    reliability=1.57,
    forward=2.37,
    backward=-0.93,
    rarity=-0.45,
    rules=-0.85,
    target_nodes=1.1,
    unanchored_sources=1.07,
    unanchored_targets=1.38,
    drops=-0.79,
    drop_reliability=0.52,
    uncovered=-20,
)
JOIN_WEIGHTS = JoinFeatures(
    affinity=2.9,
    unattested_links=-0.56,
    lost_links=-0.35,
    missing_arguments=-1.92,
    supplied_nodes=0.91,
    scope_clashes=-8,
    unheaded=-2,
)


def rule_features(rule: Rule | None) -> RuleFeatures:
    """None stands for a node that is left uncovered."""
    if rule is None:
        return RuleFeatures(uncovered=1)
    reliability = log(rule.occurrences / (rule.source_occurrences + 1))
    if rule.target is None:
        return RuleFeatures(drops=1, drop_reliability=reliability)
    sources, targets = rule.orders
    return RuleFeatures(
        reliability,
        log(rule.forward),
        log(rule.backward),
        rarity=1 / rule.occurrences,
        rules=1,
        target_nodes=targets,
        unanchored_sources=sources - len({source for source, _ in rule.anchors}),
        unanchored_targets=targets - len({target for _, target in rule.anchors}),
    )


def rule_score(rule: Rule | None) -> float:
    return sum(map(mul, rule_features(rule), RULE_WEIGHTS))


def join_score(features: JoinFeatures) -> float:
    return sum(map(mul, features, JOIN_WEIGHTS))
