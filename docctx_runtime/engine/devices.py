"""Where CTranslate2 decodes: on every visible GPU, or on the CPU."""

import ctypes
import logging
import sys
from importlib.metadata import distributions
from typing import NamedTuple

import ctranslate2

from docctx.errors import BackendError

logger = logging.getLogger(__name__)

CUBLAS = "cublas64_12.dll" if sys.platform == "win32" else "libcublas.so.12"
CUBLAS_PACKAGE = "nvidia-cublas-cu12"
"""What the `gpu` extra installs. PyTorch brings cuBLAS 13, which CTranslate2's wheels cannot use."""


class Devices(NamedTuple):
    kind: str
    indices: list[int]
    """Each holds a copy of the model."""


def choose_devices(asked: str) -> Devices:
    """`asked` is `auto`, or a device of CTranslate2's. `CUDA_VISIBLE_DEVICES` chooses among GPUs."""
    gpus = ctranslate2.get_cuda_device_count() if asked in ("auto", "cuda") else 0
    if not gpus:
        return Devices("cpu" if asked == "auto" else asked, [0])
    try:
        load_cublas()
    except OSError as error:
        problem = f"the GPU needs cuBLAS 12 ({error}); run: pip install {CUBLAS_PACKAGE}"
        if asked == "cuda":
            raise BackendError(f"--device cuda: {problem}") from None
        logger.warning("translating on the CPU, since %s", problem)
        return Devices("cpu", [0])
    return Devices("cuda", list(range(gpus)))


def load_cublas() -> None:
    """pip puts cuBLAS outside the library path. CTranslate2 asks for it by name, which finds a loaded copy."""
    files = (file for package in distributions(name=CUBLAS_PACKAGE) for file in package.files or ())
    ctypes.CDLL(next((str(file.locate()) for file in files if file.name == CUBLAS), CUBLAS))
