"""Reading and averaging checkpoints."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from docctx.errors import InputError
from docctx.storage import atomic_path


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except FileNotFoundError:
        raise InputError(f"{path}: no such checkpoint; check the path") from None
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError):
        raise InputError(
            f"{path} is damaged or is not a checkpoint; use one that fairseq-train wrote"
        ) from None
    if not isinstance(state, dict) or not {"cfg", "model"} <= state.keys():
        raise InputError(f"{path} is not a fairseq checkpoint; use one that fairseq-train wrote")
    return state


def average(paths: Sequence[Path], output: Path) -> None:
    """One checkpoint is in memory at a time. The result has no optimiser state."""
    state = read_checkpoint(paths[0])
    state.pop("last_optimizer_state", None)
    first = state["model"]
    sums = {name: tensor.double() for name, tensor in first.items() if tensor.is_floating_point()}
    for path in paths[1:]:
        weights = read_checkpoint(path)["model"]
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
    with atomic_path(output) as partial, partial.open("wb") as file:
        torch.save(state, file)
