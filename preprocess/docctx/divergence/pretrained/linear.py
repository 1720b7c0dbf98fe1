"""Linear layers for inference, in 8-bit integers where the CPU has kernels for them."""

import logging
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

logger = logging.getLogger(__name__)

Linear = Callable[[Tensor], Tensor]
# Without VNNI, two products are added in 16 bits, which holds 2 * 255 * 63 and not much more.
LARGEST_WEIGHT, LARGEST_INPUT = 63, 255


class IntegerLinear:
    """Each token has its own scale. PyTorch's dynamic quantisation has one a batch, so scores would depend on it."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._scales = weight.abs().amax(1).clamp(min=1e-12) / LARGEST_WEIGHT
        rounded = (weight / self._scales[:, None]).round_()
        self._packed = torch.ops.onednn.qlinear_prepack(rounded.to(torch.int8), None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._sums, self._bias = rounded.sum(1) * self._scales, bias

    def __call__(self, rows: Tensor) -> Tensor:
        low = rows.amin(1, keepdim=True)
        step = (rows.amax(1, keepdim=True) - low).clamp_(min=1e-12) / LARGEST_INPUT
        # By way of 32 bits, since only that conversion is vectorised.
        levels = torch.addcmul(0.5 - low / step, rows, 1 / step).int().to(torch.uint8)
        products = torch.ops.onednn.qlinear_pointwise(
            levels,
            1.0,
            0,
            self._packed,
            self._scales,
            self._zeros,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return torch.addcmul(self._bias, products, step, out=products).addcmul_(low, self._sums)


def linear(weight: Tensor, bias: Tensor) -> Linear:
    if weight.is_cpu and _integers_work():
        return IntegerLinear(weight, bias)
    return lambda rows: functional.linear(rows, weight, bias)


@cache
def _integers_work() -> bool:
    """The kernels are those of PyTorch's compiler, which not every build has."""
    weight, rows = torch.ones(16, 64), torch.arange(128.0).view(2, 64)
    try:
        if torch.allclose(IntegerLinear(weight, weight[:, 0])(rows), rows @ weight.T + 1, rtol=0.01):
            return True
    except (AttributeError, RuntimeError):
        pass
    logger.warning("this build of PyTorch lacks 8-bit kernels, so the encoder runs at about half its speed")
    return False
