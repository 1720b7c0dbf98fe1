"""Whole files in, whole files out. A new format is one module with a `Document`, and one line in `FORMATS`."""
