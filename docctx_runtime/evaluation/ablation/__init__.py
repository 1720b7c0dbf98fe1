"""Comparing the systems of an ablation, and reporting on them."""
