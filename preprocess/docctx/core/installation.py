"""The two distributions of this code. They have the same files, but the light one requires fewer libraries."""

from importlib.metadata import distributions

FULL, LIGHT = "fairseq-docctx", "fairseq-docctx-light"


def installed_version() -> str:
    return next(found.version for name in (FULL, LIGHT) for found in distributions(name=name))


def is_light() -> bool:
    return any(distributions(name=LIGHT)) and not any(distributions(name=FULL))


def left_out(library: str) -> str:
    """The cause and the cure, where a light install lacks a library."""
    return f"needs {library}, which the light install leaves out; run: pip install '{LIGHT}[full]'"
