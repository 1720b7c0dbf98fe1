"""The task docctx_translation."""

import logging
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from fairseq.data.iterators import EpochBatchIterator
from fairseq.tasks import FairseqTask, register_task

from docctx.corpus.sides import parse_factored
from docctx.document import Sentence, clean_line
from docctx.encoding.databin import DataBin
from docctx.encoding.parts import Splitter
from docctx.encoding.sequences import Ids
from docctx.encoding.stream import SourceStream
from docctx.errors import OptionError
from fairseq_docctx import hardware
from fairseq_docctx.compat.commands import errors_in_one_line, replace_interactive_reader, was_typed
from fairseq_docctx.data.batches import BatchLimits, evaluation_batches, training_batches
from fairseq_docctx.data.collation import Sample
from fairseq_docctx.data.dictionary import Detokeniser, PieceDictionary
from fairseq_docctx.data.interactive import LengthsAndFactors, TypedLines, read_buffers
from fairseq_docctx.data.parallel import Bitext, ParallelDataset
from fairseq_docctx.data.sampling import epoch_sizes
from fairseq_docctx.decoding.generator import WholeLineGenerator
from fairseq_docctx.decoding.scorer import SignedBleu
from fairseq_docctx.models.transformer import FactoredTransformer
from fairseq_docctx.settings import numbers_by_name
from fairseq_docctx.tasks import selection, validation
from fairseq_docctx.tasks.config import TranslationConfig, bleu_arguments, check

logger = logging.getLogger(__name__)

NAME = "docctx_translation"
FAIRSEQ_DEFAULT_MAX_LEN = (0, 200)


@register_task(NAME, dataclass=TranslationConfig)
class DocctxTranslationTask(FairseqTask):
    cfg: TranslationConfig

    @errors_in_one_line()
    def __init__(self, cfg: TranslationConfig, from_checkpoint: bool = False) -> None:
        """With `from_checkpoint`, as in fairseq-validate, the options are those of the training run."""
        super().__init__(cfg)
        check(cfg)
        self._from_checkpoint = from_checkpoint
        self.databin = DataBin(cfg.data)
        self.encoder = self.databin.encoder
        self._source_dictionary = PieceDictionary(self.encoder.vocabulary.source_symbols)
        self._target_dictionary = PieceDictionary(self.encoder.vocabulary.pieces.symbols)
        self._training: ParallelDataset | None = None
        self._epoch_sizes: list[int] = []
        self._valid_directions: list[str] = []
        self._valid_generator: Any = None
        self._typed_lines = 0
        hardware.keep_freed_memory()
        hardware.avoid_planned_attention()
        replace_interactive_reader(read_buffers)

    @property
    def source_dictionary(self) -> PieceDictionary:
        return self._source_dictionary

    @property
    def target_dictionary(self) -> PieceDictionary:
        return self._target_dictionary

    @property
    def starts_finetuning(self) -> bool:
        """Once it has saved a checkpoint, fairseq resumes from that and ignores --finetune-from-model."""
        cfg = self.cfg
        if self._from_checkpoint or not cfg.finetune_from_model:
            return False
        return not any(Path(cfg.save_dir).glob("checkpoint_last*.pt"))

    @cached_property
    def direction(self) -> tuple[str, str]:
        return self.encoder.direction(self.cfg.source_lang, self.cfg.target_lang)

    @errors_in_one_line()
    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> FactoredTransformer:
        if not str(cfg._name).startswith("docctx_transformer"):
            raise OptionError(
                f"the architecture {cfg._name} cannot read factors; use --arch docctx_transformer_*"
            )
        return super().build_model(cfg, from_checkpoint)

    def has_sharded_data(self, split: str) -> bool:
        return False

    @errors_in_one_line()
    def load_dataset(self, split: str, combine: bool = False, task_cfg: Any = None, **kwargs: Any) -> None:
        cfg, stored_split = self.cfg, "valid" if split == "dev" else split
        if task_cfg is not None and not self._from_checkpoint:  # fairseq-generate, which gets every line.
            found = self.databin.find(stored_split, *self.direction)
            bitexts = [Bitext.load(self.databin, stored, *self.direction) for stored in found]
            self.datasets[split] = ParallelDataset(bitexts, by_source_only=True)
            SignedBleu.target_language = self.direction[1]
        elif split == cfg.train_subset and not self._from_checkpoint:
            bitexts = selection.training_bitexts(self.databin, stored_split, cfg)
            self.datasets[split] = self._training = ParallelDataset(bitexts)
            corpora = list(dict.fromkeys(bitext.corpus for bitext in bitexts))
            weights = numbers_by_name("--corpus-weights", cfg.corpus_weights, corpora, float)
            self._epoch_sizes = epoch_sizes(bitexts, weights, cfg.sampling_temperature)
            for bitext, size in zip(bitexts, self._epoch_sizes, strict=True):
                logger.info(
                    f"{bitext.corpus} {bitext.direction}: {len(bitext.lines):,} pairs, {size:,} an epoch"
                )
            if not any(self._epoch_sizes):
                raise OptionError(
                    "--corpus-weights leaves nothing to train on; give a corpus a weight above 0"
                )
        else:
            bitexts = selection.validation_bitexts(self.databin, stored_split, cfg)
            self.datasets[split] = ParallelDataset(bitexts)
            self._valid_directions = sorted({*self._valid_directions, *(b.direction for b in bitexts)})

    def get_batch_iterator(
        self,
        dataset: ParallelDataset | TypedLines,
        max_tokens: int | None = None,
        max_sentences: int | None = None,
        required_batch_size_multiple: int = 1,
        seed: int = 1,
        num_shards: int = 1,
        shard_id: int = 0,
        epoch: int = 1,
        skip_remainder_batch: bool = False,
        **_: Any,
    ) -> EpochBatchIterator | TypedLines:
        """New batches for each epoch. Collating takes about a millisecond, so there are no loader processes."""
        limits = BatchLimits(max_tokens, max_sentences, required_batch_size_multiple)
        if isinstance(dataset, TypedLines):
            typed = was_typed("--max-tokens", "--batch-size", "--max-sentences")
            return replace(dataset, limits=limits) if typed else dataset
        if dataset is self._training:
            batches = training_batches(dataset, self._epoch_sizes, limits, seed, epoch)
        else:
            batches = evaluation_batches(dataset, limits)
        return EpochBatchIterator(
            dataset,
            dataset.collater,
            batches,
            seed,
            num_shards,
            shard_id,
            epoch=epoch,
            skip_remainder_batch=skip_remainder_batch,
        )

    def begin_epoch(self, epoch: int, model: FactoredTransformer) -> None:
        assert self._training
        model.provenance.note_training(self._training.trained_lengths())
        # Sharding moves the weights at every step.
        if not self.cfg.no_cuda_graphs and self.cfg.ddp_backend != "fully_sharded":
            model.replay_steps(self.cfg.max_tokens)

    def train_step(
        self,
        sample: Sample,
        model: Any,
        criterion: Any,
        optimizer: Any,
        update_num: int,
        ignore_grad: bool = False,
    ) -> tuple[torch.Tensor, int, dict[str, Any]]:
        device = sample["target"].device
        dtype = self._autocast_type(device)
        with torch.autocast(device.type, dtype, enabled=dtype is not None):
            loss, size, logged = criterion(model, sample)
        optimizer.backward(loss * 0 if ignore_grad else loss)
        return loss, size, logged

    def _autocast_type(self, device: torch.device) -> torch.dtype | None:
        cfg, precision = self.cfg, str(self.cfg.precision)
        if cfg.amp or cfg.fp16:
            return torch.float16 if cfg.amp and device.type == "cuda" else None
        return (
            torch.bfloat16
            if precision == "bf16" or (precision == "auto" and hardware.has_fast_bf16(device))
            else None
        )

    def valid_step(
        self, sample: Sample, model: Any, criterion: Any
    ) -> tuple[torch.Tensor, int, dict[str, Any]]:
        loss, size, logged = super().valid_step(sample, model, criterion)
        texts = None
        if not self.cfg.no_eval_bleu:
            if self._valid_generator is None:
                unwrapped = next(m for m in model.modules() if isinstance(m, FactoredTransformer))
                self._valid_generator = self.build_generator(
                    [unwrapped], Namespace(**bleu_arguments(self.cfg))
                )
            decode = self.encoder.vocabulary.pieces.decode
            outputs = self.inference_step(self._valid_generator, [model], sample)
            texts = (
                [decode(best["tokens"].tolist()) for best, *_ in outputs],
                list(map(decode, sample["target"].tolist())),
            )
        if self._valid_directions:
            logged |= validation.batch_counts(
                self._valid_directions, sample["direction"], loss.item(), size, texts
            )
        return loss, size, logged

    def reduce_metrics(self, logging_outputs: Sequence[dict[str, Any]], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        validation.log_scores(self._valid_directions, logging_outputs, not self.cfg.no_eval_bleu)

    @errors_in_one_line()
    def build_generator(self, models: Sequence[Any], args: Any, **kwargs: Any) -> Any:
        if getattr(args, "print_alignment", None):
            raise OptionError(
                "--print-alignment needs attention weights, which this model does not keep; leave it out"
            )
        stock = super().build_generator(models, args, **kwargs)
        if getattr(args, "score_reference", False):
            return stock
        a, b = stock.max_len_a, stock.max_len_b
        is_default = (a, b) == FAIRSEQ_DEFAULT_MAX_LEN and not was_typed("--max-len-a", "--max-len-b")
        limit = None if is_default else lambda length: int(a * (length + 1) + b)
        return WholeLineGenerator(stock, models, Splitter(self.encoder), limit)

    def inference_step(self, generator: Any, models: Sequence[Any], sample: Sample, **steering: Any) -> Any:
        net_input = sample["net_input"]
        with errors_in_one_line():
            if not isinstance(generator, WholeLineGenerator) and sample.get("target") is None:
                raise OptionError("--score-reference needs references, and this input has none; leave it out")
        if isinstance(carrier := net_input["src_lengths"], LengthsAndFactors):
            sample = {
                "net_input": {**net_input, "src_lengths": carrier.lengths, "src_factors": carrier.factors}
            }
        return super().inference_step(generator, models, sample, **steering)

    @errors_in_one_line()
    def build_bpe(self, args: Any) -> Detokeniser:
        _ = self.direction  # A wrong language is refused before anybody types a line.
        return Detokeniser(self.encoder.vocabulary)

    def build_tokenizer(self, args: Any) -> None:
        """Text stays raw, whatever --tokenizer says."""

    @errors_in_one_line()
    def get_interactive_tokens_and_lengths(
        self, lines: Sequence[str], encode_fn: Any
    ) -> tuple[list[Ids], list[int]]:
        sentences = []
        for line in lines:
            self._typed_lines += 1
            if str(self.cfg.input_format) == "factored":
                sentences.append(
                    parse_factored(line, self.encoder.factor_columns, f"line {self._typed_lines:,}")
                )
            else:
                sentences.append(Sentence(clean_line(line)))
        sources = self._document.encode(sentences, look_ahead=False)
        return sources, [len(source) + 1 for source in sources]

    def build_dataset_for_inference(
        self, src_tokens: Sequence[Ids], src_lengths: Sequence[int], constraints: torch.Tensor | None = None
    ) -> TypedLines:
        return TypedLines(src_tokens, constraints)

    @cached_property
    def _document(self) -> SourceStream:
        return SourceStream(self.encoder, *self.direction)
