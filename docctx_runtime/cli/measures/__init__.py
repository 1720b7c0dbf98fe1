"""The subcommands of docctx-evaluate. Each adds its arguments to a parser, and returns the function that measures."""

from argparse import Namespace
from collections.abc import Callable, Mapping
from typing import Any

Figures = Mapping[str, Any]
Measure = Callable[[Namespace], Figures]
