"""An exported model on every GPU. It needs the `gpu` extra, or cuBLAS 12 on the library path."""

import ctranslate2
import pytest

from commands import shell
from serving import SAMPLES

pytestmark = pytest.mark.skipif(not ctranslate2.get_cuda_device_count(), reason="needs a CUDA GPU")

PROGRAM = """
import sys
from docctx_runtime.translator import Translator

translator = Translator(sys.argv[1])
print(translator.engine.capacity[0], translator.engine._translator.device, translator.engine._translator.device_index)
print(*translator.translate(open(sys.argv[2]).read().splitlines()), sep="\\n")
"""


def test_by_default_every_gpu_is_used_and_translates_as_the_cpu_does():
    """In a new process, since CUDA does not survive a fork."""
    printed = shell("python", "-c", PROGRAM, SAMPLES / "model", SAMPLES / "corpus/test.en")
    count, (devices, *lines) = ctranslate2.get_cuda_device_count(), printed.splitlines()
    assert devices == f"{count} cuda {list(range(count))}"
    assert lines == (SAMPLES / "outputs/model.de").read_text().splitlines()
