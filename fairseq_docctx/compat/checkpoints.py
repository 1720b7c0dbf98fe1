"""Loading, saving and resuming."""

import argparse
import logging
import shutil
from pathlib import Path
from typing import Any

import torch
from fairseq import checkpoint_utils
from fairseq.criterions import CRITERION_REGISTRY
from fairseq.distributed import utils as distributed
from fairseq.file_io import PathManager
from omegaconf import OmegaConf

from docctx.errors import InputError
from docctx.storage import atomic_path
from fairseq_docctx.compat.commands import errors_in_one_line, names_task, running_command, was_typed
from fairseq_docctx.export.checkpoints import read_checkpoint, write_checkpoint

logger = logging.getLogger(__name__)


def allow_checkpoints() -> None:
    """torch 2.6 and later load only allow-listed classes. The second is how rank 0 passes a checkpoint on."""
    torch.serialization.add_safe_globals([argparse.Namespace, distributed._TensorPlaceholder])
    split = distributed._split_tensors_from_obj

    def split_plain(value: Any, tensors: list[torch.Tensor]) -> Any:
        # By then the stored options are an OmegaConf tree, which no allow-list of data classes covers.
        return split(OmegaConf.to_container(value) if OmegaConf.is_config(value) else value, tensors)

    distributed._split_tensors_from_obj = split_plain


def save_checkpoints_whole() -> None:
    """fairseq copies over checkpoint_last.pt in place, and after a failed write it appends a second attempt."""
    save, copy = checkpoint_utils.torch_persistent_save, PathManager.copy

    @errors_in_one_line()
    def save_whole(state: Any, filename: str, async_write: bool = False) -> None:
        if async_write or not PathManager.supports_rename(filename):
            save(state, filename, async_write)
        else:
            write_checkpoint(state, Path(filename))

    @errors_in_one_line()
    def copy_whole(source: str, destination: str, overwrite: bool = False) -> bool:
        if not overwrite or not PathManager.supports_rename(destination):
            return copy(source, destination, overwrite)
        with (
            PathManager.open(source, "rb") as original,
            atomic_path(Path(destination)) as partial,
            partial.open("wb") as file,
        ):
            shutil.copyfileobj(original, file)
        return True

    checkpoint_utils.torch_persistent_save = save_whole
    PathManager.copy = staticmethod(copy_whole)


def distrust_checkpoints(task: str) -> None:
    """fairseq takes a damaged checkpoint for whole, and fairseq-validate builds whatever one names.

    Some of fairseq's own tasks, models and criterions pass their stored options to `eval`.
    """
    load = checkpoint_utils.load_checkpoint_to_cpu
    harmless = ("cross_entropy", "label_smoothed_cross_entropy")

    @errors_in_one_line()
    def load_checked(path: str, *arguments: Any, **options: Any) -> Any:
        validates = running_command() == "validate"
        if names_task(task) or (validates and not was_typed("--task")):
            state = read_checkpoint(Path(PathManager.get_local_path(path)))
            stored, criterion = state["cfg"].get("task"), state["cfg"].get("criterion")
            is_ours = isinstance(stored, dict) and stored.get("_name") == task and "task" not in stored
            if not is_ours or state.get("args") is not None:
                raise InputError(f"{path} is not of a docctx_transformer; train one with --task {task}")
            name = str(criterion.get("_name")) if isinstance(criterion, dict) else ""
            module = getattr(CRITERION_REGISTRY.get(name), "__module__", "fairseq.")
            if validates and module.startswith("fairseq.") and name not in harmless:
                raise InputError(
                    f"{path} names a criterion that is not for translation; use fairseq-generate"
                )
        return load(path, *arguments, **options)

    checkpoint_utils.load_checkpoint_to_cpu = load_checked


def leave_finished_runs(task: str) -> None:
    """Resumed at --max-update, fairseq makes one more update. So each rerun would give other weights."""
    resume = checkpoint_utils.load_checkpoint

    def resume_unless_finished(cfg: Any, trainer: Any, **options: Any) -> Any:
        resumed = resume(cfg, trainer, **options)
        if names_task(task) and 0 < trainer.cfg.optimization.max_update <= trainer.get_num_updates():
            logger.info("the run has reached --max-update already; raise that to train on")
            raise SystemExit(0)
        return resumed

    checkpoint_utils.load_checkpoint = resume_unless_finished
