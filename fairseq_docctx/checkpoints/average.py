"""Averaging the checkpoints of one run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from docctx.core.storage import check_replaceable
from docctx.errors import InputError, OptionError
from fairseq_docctx.checkpoints.files import model_options, read_checkpoint, write_checkpoint
from fairseq_docctx.models.config import check_same_function
from fairseq_docctx.tasks.finetuning import merge_updates
from fairseq_docctx.tasks.provenance import TAGS, VERSION


def average(paths: Sequence[Path], output: Path, towards: Path | None = None, share: float = 0.0) -> None:
    """One checkpoint is in memory at a time. The result has no optimiser state, and low-rank updates are merged.

    It then goes a `share` of the way back `towards` the checkpoint that the run fine-tuned (Wortsman et al., 2022).
    """
    _check_output(output, [*paths, *filter(None, [towards])])
    state = read_checkpoint(paths[0])
    state.pop("last_optimizer_state", None)
    first = state["model"]
    if first.get("provenance.version", 0) > VERSION:
        raise InputError(f"{paths[0]} was written by a newer release; upgrade fairseq-docctx")
    merge_updates(first)
    sums = {name: tensor.double() for name, tensor in first.items() if tensor.is_floating_point()}
    for path in paths[1:]:
        other = read_checkpoint(path)
        check_same_function(str(path), model_options(other["cfg"]), model_options(state["cfg"]))
        weights = other["model"]
        merge_updates(weights)
        for name in sorted(first.keys() | weights.keys()):
            fits = name in first and name in weights and weights[name].shape == first[name].shape
            if fits and name in sums:
                sums[name] += weights[name]
            elif fits and name == "provenance.lengths":
                first[name] = first[name].maximum(weights[name])
            elif not (fits and weights[name].equal(first[name])):
                raise InputError(
                    f"{path} has another architecture or vocabulary than {paths[0]} ({name} differs); "
                    "average checkpoints of one run"
                )
    first.update({name: (total / len(paths)).to(first[name].dtype) for name, total in sums.items()})
    del sums
    if towards:
        _move_back(state, towards, share)
    write_checkpoint(state, output)


def _move_back(state: dict[str, Any], towards: Path, share: float) -> None:
    """Tags and factors stay as they were trained, since the first model may have had others, or none."""
    base = read_checkpoint(towards)
    check_same_function(str(towards), model_options(base["cfg"]), model_options(state["cfg"]), may_untie=True)
    ours, theirs = state["model"], base["model"]
    if not ours["provenance.pieces"].equal(theirs["provenance.pieces"]):
        raise InputError(
            f"{towards} has other subwords; give the checkpoint that the run was fine-tuned from"
        )
    merge_updates(theirs)
    for name in ours.keys() & theirs.keys():
        if ours[name].is_floating_point() and name != TAGS and ".factors." not in name:
            ours[name] = ours[name].lerp(theirs[name].to(ours[name].dtype), share)


def _check_output(output: Path, paths: Sequence[Path]) -> None:
    """Only an earlier average is replaced. `--output run/*.pt` must not overwrite the first checkpoint."""
    if output.is_dir():
        raise OptionError(f"--output {output} is a folder; name a file in it")
    if output.resolve() in [path.resolve() for path in paths]:
        raise OptionError(f"--output {output} is also one of the checkpoints to average; name another file")
    check_replaceable(output, "a checkpoint", "^PK")
    if output.is_file() and output.stat().st_size:
        try:
            is_average = not read_checkpoint(output).get("last_optimizer_state")
        except InputError:
            is_average = False
        if not is_average:
            raise OptionError(
                f"--output {output} is not an earlier average, so it is not replaced; move it, or name another file"
            )
