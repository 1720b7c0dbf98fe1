"""Semantic operations: DMRS graphs, their tests, notations and simplifications."""
