"""Every work-around for fairseq, each with its reason."""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator, MutableSequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import fairseq
import numpy as np
import torch
from fairseq.data.data_utils_fast import batch_by_size_vec
from fairseq.distributed import utils as distributed
from fairseq.file_io import PathManager
from fairseq.registry import REGISTRIES
from omegaconf import OmegaConf

from docctx.encoding.sequences import Ids
from docctx.errors import DocctxError


def allow_checkpoints() -> None:
    """torch 2.6 and later load only allow-listed classes. The second is how rank 0 passes a checkpoint on."""
    torch.serialization.add_safe_globals([argparse.Namespace, distributed._TensorPlaceholder])
    split = distributed._split_tensors_from_obj

    def split_plain(value: Any, tensors: list[torch.Tensor]) -> Any:
        # By then the stored options are an OmegaConf tree, which no allow-list of data classes covers.
        return split(OmegaConf.to_container(value) if OmegaConf.is_config(value) else value, tensors)

    distributed._split_tensors_from_obj = split_plain


def copy_checkpoints_whole() -> None:
    """fairseq copies over checkpoint_last.pt and checkpoint_best.pt in place: a kill or a full disk ruins them."""
    copy = PathManager.copy

    def copy_whole(source: str, destination: str, overwrite: bool = False) -> bool:
        if not overwrite or not PathManager.supports_rename(destination):
            return copy(source, destination, overwrite)
        copied = copy(source, f"{destination}.tmp", overwrite)
        if copied:
            PathManager.rename(f"{destination}.tmp", destination)
        return copied

    PathManager.copy = staticmethod(copy_whole)


def accept_second_import(package_path: MutableSequence[str]) -> None:
    """fairseq finds an installed plugin as `fairseq/../NAME`, and compares that with `__path__` as text.

    Where the package is imported already, as in a spawned worker, it would call it "not globally unique".
    """
    ours = Path(package_path[0])
    for spelling in (Path(fairseq.__file__).parent / ".." / ours.name, Path(ours.name).absolute()):
        if spelling != ours and spelling.is_dir() and spelling.samefile(ours):
            package_path.append(str(spelling))


def set_defaults(**choices: str) -> None:
    """A task cannot choose its criterion or optimiser, but the parser reads its defaults from here."""
    for registry, choice in choices.items():
        REGISTRIES[registry]["default"] = choice


def was_typed(*flags: str) -> bool:
    """fairseq fills in its own defaults before a plugin sees the options, and keeps no trace of which."""
    return any(argument.partition("=")[0] in flags for argument in sys.argv[1:])


def batch_by_size(sizes: Ids, max_tokens: int | None, max_sentences: int | None, multiple: int) -> list[Ids]:
    """Positions in `sizes`. `data_utils.batch_by_size` drops a last batch that is not a multiple of 8."""
    sizes = np.minimum(sizes, max_tokens) if max_tokens else sizes  # A longer line gets a batch to itself.
    positions = np.arange(len(sizes), dtype=np.int64)
    return batch_by_size_vec(
        positions, sizes.astype(np.int64), max_tokens or -1, max_sentences or -1, multiple
    )


def replace_interactive_reader(reader: Callable[[str, int], Iterator[list[str]]]) -> None:
    """`buffered_read` ends a line at a stray carriage return, keeps a byte-order mark, and has no hook."""
    for name in ("fairseq_cli.interactive", "__main__"):
        module: Any = sys.modules.get(name)
        if hasattr(module, "buffered_read") and hasattr(module, "make_batches"):
            module.buffered_read = reader


def silence_warnings() -> None:
    """fairseq uses Hydra's old interface, and asks for pinned memory even with no GPU. Users can mend neither."""
    warnings.filterwarnings("ignore", module=r"hydra\.|fairseq\.dataclass\.utils")
    warnings.filterwarnings("ignore", message=r"(?s).*validated against ConfigStore schema")
    warnings.filterwarnings("ignore", message="'pin_memory' argument is set as true")


@contextmanager
def errors_in_one_line() -> Iterator[None]:
    """fairseq's commands print a traceback for any exception, and the trainer hides the message of some."""
    try:
        yield
    except DocctxError as error:
        raise SystemExit(f"error: {error}") from None
