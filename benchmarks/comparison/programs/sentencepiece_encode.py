"""MODEL TEXT IDS [TEXT IDS ...]: what spm_encode does, on every core. The wheel has no such command."""

import os
import sys
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

from sentencepiece import SentencePieceProcessor

CHUNK_LINES = 2000
model, *files = sys.argv[1:]
processor = SentencePieceProcessor(model_file=model)
names = list(map(str, range(len(processor))))


def encode(lines: list[str]) -> str:
    # Our piece model adds no space of its own before a line.
    encoded = processor.encode([f" {line[:-1]}" for line in lines], num_threads=1)
    return "".join(" ".join(map(names.__getitem__, ids)) + "\n" for ids in encoded)


with get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
    for text, ids in zip(files[::2], files[1::2], strict=True):
        with Path(text).open(encoding="utf-8", newline="\n") as source, Path(ids).open("w") as output:
            output.writelines(
                pool.imap(encode, iter(lambda file=source: list(islice(file, CHUNK_LINES)), []))
            )
