"""generate|interactive OPTIONS: a stock command, allowed to load its checkpoint under torch 2.6 and later."""

import sys
from argparse import Namespace
from importlib import import_module

import torch

torch.serialization.add_safe_globals([Namespace])
import_module(f"fairseq_cli.{sys.argv.pop(1)}").cli_main()
