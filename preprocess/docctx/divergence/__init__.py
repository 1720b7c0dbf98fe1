"""Scoring sentence pairs for equivalence of meaning, and selecting the best of them."""
