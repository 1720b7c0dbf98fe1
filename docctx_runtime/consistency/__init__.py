"""Translating a document's terms consistently, after Martínez García et al. (2017)."""
