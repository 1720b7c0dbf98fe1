"""PREFIX SIZE TEXT...: what spm_train does."""

import os
import sys

from sentencepiece import SentencePieceTrainer

prefix, size, *texts = sys.argv[1:]
SentencePieceTrainer.train(
    input=texts,
    model_prefix=prefix,
    model_type="bpe",
    vocab_size=int(size),
    hard_vocab_limit=False,
    byte_fallback=True,
    character_coverage=0.9999,
    normalization_rule_name="identity",
    num_threads=len(os.sched_getaffinity(0)),
    minloglevel=2,
)
