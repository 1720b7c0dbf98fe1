"""What an MRS must be like to become a graph."""

import re
from copy import copy
from graphlib import CycleError, TopologicalSorter

from delphin import mrs, variable

from docctx.transfer.graphs.faults import DISCONNECTED, ILL_FORMED, TOO_LARGE, UNHEADED, Unusable

MAX_NODES = 200
MAX_ARGUMENTS = 1000
MAX_ROLES = 10
"""Of one predication. Grammars use up to six, and a dense graph is slow to cut into subgraphs."""
MAX_SCOPAL_PATHS = 100_000
"""PyDelphin lists every path down the scopes, and shared scopes can double their number at each level."""
ROLE = re.compile(r"[\w-]+")


def well_formed(semantics: mrs.MRS) -> mrs.MRS:
    """The same with its top bound. Raises `Unusable` with the first fault."""
    if not semantics.rels:
        raise Unusable(ILL_FORMED, "it has no predications")
    if len(semantics.rels) > MAX_NODES or sum(len(p.args) for p in semantics.rels) > MAX_ARGUMENTS:
        raise Unusable(TOO_LARGE, f"over {MAX_NODES} predications or {MAX_ARGUMENTS:,} arguments")
    if any(len(predication.args) > MAX_ROLES for predication in semantics.rels):
        raise Unusable(TOO_LARGE, f"a predication has over {MAX_ROLES} arguments")
    if not all(predication.predicate for predication in semantics.rels):
        raise Unusable(ILL_FORMED, "a predicate is empty")
    for predication in semantics.rels:
        if (predication.type or "u") not in ("x", "e", "i", "p", "u") or not all(
            map(ROLE.fullmatch, predication.args)
        ):
            raise Unusable(ILL_FORMED, f"{predication.predicate!r} has an unknown kind of variable or role")
    if not mrs.has_intrinsic_variable_property(semantics):
        raise Unusable(ILL_FORMED, "a predication has no ARG0 of its own")
    if not mrs.is_connected(semantics):
        raise Unusable(DISCONNECTED, "its predications fall apart")
    semantics = _with_top(semantics, _outscoped(semantics))
    if not mrs.plausibly_scopes(semantics):
        raise Unusable(ILL_FORMED, "its handle constraints cannot be met")
    return semantics


def _outscoped(semantics: mrs.MRS) -> dict[str, set[str]]:
    """For each label, all those below it."""
    arguments = semantics.scopal_arguments()
    below: dict[str, list[str]] = {predication.label: [] for predication in semantics.rels}
    for predication in semantics.rels:
        below[predication.label] += [label for *_, label in arguments[predication.id] if label in below]
    paths: dict[str, int] = {}
    outscoped: dict[str, set[str]] = {}
    try:
        for label in TopologicalSorter(below).static_order():
            paths[label] = sum(1 + paths[lower] for lower in below[label])
            outscoped[label] = set(below[label]).union(*(outscoped[lower] for lower in below[label]))
    except CycleError:
        raise Unusable(ILL_FORMED, "a predication outscopes itself") from None
    if sum(paths.values()) > MAX_SCOPAL_PATHS:
        raise Unusable(TOO_LARGE, f"over {MAX_SCOPAL_PATHS:,} paths through its scopes")
    return outscoped


def _with_top(semantics: mrs.MRS, outscoped: dict[str, set[str]]) -> mrs.MRS:
    """Older grammars make LTOP a label, and Jacy leaves it unbound: there it is the widest scope over INDEX."""
    if any(constraint.hi == semantics.top for constraint in semantics.hcons):
        return semantics
    label = semantics.top
    if label not in outscoped:
        inner = set().union(*outscoped.values())
        plain = [predication for predication in semantics.rels if not predication.is_quantifier()]
        widest = list(dict.fromkeys(p.label for p in plain if p.label not in inner))
        indexed = {predication.label for predication in plain if predication.iv == semantics.index}
        over_index = [label for label in widest if indexed & {label, *outscoped[label]}]
        if not over_index and len(widest) != 1:
            raise Unusable(UNHEADED, "its top is unbound, and its INDEX does not lead to one")
        label = (over_index or widest)[-1]
    mended = copy(semantics)
    mended.top = f"h{max(map(variable.id, semantics.variables)) + 1}"
    mended.hcons = [mrs.HCons.qeq(mended.top, label), *semantics.hcons]
    return mended
