"""Semantic transfer rules, extracted from parallel MRS as in Goodman (2018), and applied."""

import os
import shutil
from importlib.util import find_spec

from docctx.errors import BackendError


def require_extra() -> None:
    if not (find_spec("delphin") and find_spec("penman")):
        raise BackendError("MRS needs PyDelphin and Penman; install them with: pip install pydelphin penman")


def ace_program() -> str | None:
    return shutil.which(os.environ.get("DOCCTX_ACE") or "ace")
