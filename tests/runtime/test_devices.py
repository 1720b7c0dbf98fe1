"""Choosing devices. The number of GPUs is pretended here; tests/gpu has the real thing."""

import sys
from pathlib import Path

import ctranslate2
import pytest

from docctx.errors import BackendError
from docctx_runtime.engine import decoding, devices
from docctx_runtime.translator import Translator
from serving import SAMPLES


@pytest.fixture
def eight_gpus(monkeypatch):
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 8)


def test_every_gpu_gets_the_model_and_several_batches_of_a_buffer(eight_gpus, monkeypatch):
    asked = []
    monkeypatch.setattr(devices, "load_cublas", lambda: None)
    monkeypatch.setattr(ctranslate2, "Translator", lambda _, *device, **more: asked.append((device, more)))
    translator = Translator(SAMPLES / "model", workers=2)
    ((device, settings),) = asked
    assert (device, settings["device_index"], settings["inter_threads"]) == (("cuda",), list(range(8)), 2)
    assert translator.engine.capacity == (16, decoding.GPU_BATCH)
    assert translator.buffer_size >= 4 * 16 * decoding.GPU_BATCH


def test_a_gpu_without_cublas_is_passed_over_with_the_cure_unless_it_was_asked_for(
    eight_gpus, monkeypatch, caplog
):
    monkeypatch.setattr(devices, "CUBLAS", "libabsent.so.12")
    assert devices.choose_devices("cpu") == ("cpu", [0]) and not caplog.text
    assert devices.choose_devices("auto") == ("cpu", [0])
    assert "on the CPU" in caplog.text and "pip install nvidia-cublas-cu12" in caplog.text
    with pytest.raises(BackendError, match="pip install nvidia-cublas-cu12"):
        devices.choose_devices("cuda")


@pytest.mark.skipif(sys.platform != "linux", reason="reads a Linux wheel")
def test_the_installed_ctranslate2_asks_for_this_cublas_and_no_cudnn():
    (library,) = Path(ctranslate2.__file__).parents[1].glob("ctranslate2.libs/libctranslate2*")
    content = library.read_bytes()
    assert devices.CUBLAS.encode() in content and b"libcudnn" not in content
