"""The task docctx_translation: its data sets, training, validation and generation."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from sys import maxsize
from typing import Any

import torch
from fairseq.data.iterators import EpochBatchIterator
from fairseq.tasks import FairseqTask, register_task

from docctx.core.arrays import Ids
from docctx.errors import OptionError
from docctx.options import numbers_by_name, parse_labels
from docctx_runtime.stages.sequence import Stages
from fairseq_docctx.compat.commands import (
    end_commands_quietly,
    errors_in_one_line,
    patience_counts,
    replace_interactive_reader,
)
from fairseq_docctx.compat.distributed import on_first_rank
from fairseq_docctx.data.augmentation import AugmentedDataset
from fairseq_docctx.data.batches import (
    BatchLimits,
    document_batches,
    epoch_pairs,
    epoch_sizes,
    evaluation_batches,
)
from fairseq_docctx.data.collation import Sample, without_context
from fairseq_docctx.data.dictionary import Detokeniser, SubwordDictionary
from fairseq_docctx.data.parallel import Bitext, ParallelDataset
from fairseq_docctx.decoding.documents import can_revise, revised
from fairseq_docctx.decoding.generator import WholeLineGenerator
from fairseq_docctx.decoding.interactive import InteractiveTranslation, TypedBatch, TypedLines, read_buffers
from fairseq_docctx.decoding.scorer import SignedBleu
from fairseq_docctx.kernels import hardware
from fairseq_docctx.models.transformer import FactoredTransformer
from fairseq_docctx.tasks import defaults, finetuning, selection, validation
from fairseq_docctx.tasks.config import (
    TranslationConfig,
    autocast_type,
    bleu_arguments,
    check,
    explicit_options,
    sampling,
    updates_without_context,
)
from fairseq_docctx.tasks.provenance import Provenance

logger = logging.getLogger(__name__)

NAME = "docctx_translation"
LARGE_MODEL = 200_000_000
"""On a CPU, a model with more parameters than this gives up a little speed to save memory."""
LARGEST_KEPT_TENSOR = 2**27
"""For such a model, in bytes. Larger tensors leave holes in the heap that add up to gigabytes."""
DOCUMENT_BATCH = 1024
"""Lines that fairseq-generate translates together with a model that reads its own translations."""
FAIRSEQ_DEFAULT_MAX_LEN = (0, 200)
PATIENCE = "patience"
"""The key of the count for --patience in a checkpoint's `extra_state`."""


@register_task(NAME, dataclass=TranslationConfig)
class DocctxTranslationTask(FairseqTask):
    cfg: TranslationConfig

    @errors_in_one_line()
    def __init__(self, cfg: TranslationConfig, from_checkpoint: bool = False) -> None:
        """With `from_checkpoint`, as in fairseq-validate, the options are those of the training run."""
        end_commands_quietly()
        check(cfg)
        super().__init__(cfg)
        self.shards = selection.Shards(cfg.data)
        self.databin, self.preprocessor = self.shards.bins[0], self.shards.fullest.preprocessor
        vocabulary = self.preprocessor.vocabulary
        self._source_dictionary = SubwordDictionary(vocabulary.source, vocabulary.tags)
        self._target_dictionary = SubwordDictionary(vocabulary.target)
        self._longest_source = 0
        hardware.keep_freed_memory()
        hardware.avoid_planned_attention()
        replace_interactive_reader(partial(read_buffers, is_fixed="buffer_size" in explicit_options(cfg)))
        self._from_checkpoint = from_checkpoint
        self._reads_translations = self.preprocessor.pipeline.options.target_context > 0
        self._training: ParallelDataset | None = None
        self._in_documents: ParallelDataset | None = None
        self._epoch_sizes: list[int] = []
        self._valid_directions: list[str] = []
        self._valid_generator: Any = None

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        end_commands_quietly()
        super().add_args(parser)
        defaults.add_to_parser(parser)

    @property
    def source_dictionary(self) -> SubwordDictionary:
        return self._source_dictionary

    @property
    def target_dictionary(self) -> SubwordDictionary:
        return self._target_dictionary

    @cached_property
    def direction(self) -> tuple[str, str]:
        return self.preprocessor.direction(self.cfg.source_lang, self.cfg.target_lang)

    @property
    def starts_finetuning(self) -> bool:
        """Once it has saved a checkpoint, fairseq resumes from that and ignores --finetune-from-model."""
        cfg = self.cfg
        if self._from_checkpoint or not cfg.finetune_from_model:
            return False
        return not on_first_rank(lambda: any(Path(cfg.save_dir).glob("checkpoint_last*.pt")))

    @errors_in_one_line()
    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> FactoredTransformer:
        if not str(cfg._name).startswith("docctx_transformer"):
            raise OptionError(
                f"the architecture {cfg._name} cannot read factors; use --arch docctx_transformer_*"
            )
        model = super().build_model(cfg, from_checkpoint)
        if not (from_checkpoint or self._from_checkpoint):
            finetuning.choose_trained_weights(model, self.cfg)
        finetuning.merge_when_loading(model)
        Provenance(self.preprocessor, model.cfg).attach(model, self.cfg.data, self.starts_finetuning)
        return model

    def has_sharded_data(self, split: str) -> bool:
        return len(self.shards.bins) > 1

    @errors_in_one_line()
    def load_dataset(
        self, split: str, combine: bool = False, task_cfg: Any = None, epoch: int = 1, **kwargs: Any
    ) -> None:
        cfg, stored_split = self.cfg, "valid" if split == "dev" else split
        if task_cfg is not None and not self._from_checkpoint:  # fairseq-generate, which gets every line.
            if cfg.formality or cfg.label:
                raise OptionError(
                    "fairseq-generate reads labels from the data-bin; "
                    "give --formality and --label to fairseq-interactive or docctx-translate"
                )
            found = self.databin.find(stored_split, *self.direction)
            bitexts = [Bitext.load(self.databin, stored, *self.direction) for stored in found]
            self.datasets[split] = ParallelDataset(bitexts, self.preprocessor.vocabulary, by_source_only=True)
            if self._reads_translations and cfg.score_reference is not True:
                self.datasets[split] = self._in_documents = self.datasets[split].without_context()
            SignedBleu.target_language = self.direction[1]
        elif split == cfg.train_subset and not self._from_checkpoint:
            bitexts = selection.training_bitexts(self.shards, stored_split, cfg, epoch)
            self.datasets[split] = self._training = ParallelDataset(bitexts, self.preprocessor.vocabulary)
            corpora = selection.trained_corpora(self.shards, stored_split, cfg)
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
            bitexts = selection.validation_bitexts(self.shards, stored_split, cfg)
            self.datasets[split] = ParallelDataset(bitexts, self.preprocessor.vocabulary)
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
            # Given no limit, fairseq-interactive asks for one line at a time.
            is_given = max_tokens or max_sentences != 1 or "batch_size" in explicit_options(self.cfg)
            return replace(dataset, limits=limits) if is_given else dataset
        if dataset is self._training:
            dataset, batches = self._epoch(dataset, limits, seed, epoch)
        elif dataset is self._in_documents:
            batches = document_batches(dataset, DOCUMENT_BATCH)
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

    def _epoch(
        self, dataset: ParallelDataset, limits: BatchLimits, seed: int, epoch: int
    ) -> tuple[Any, list[Ids]]:
        cfg = self.cfg
        dataset = dataset.of_epoch(sampling(cfg, self._reads_translations), seed, epoch)
        pairs = epoch_pairs(dataset, self._epoch_sizes, seed, self.shards.turn(epoch), cfg.prefer_dependent)
        if cfg.no_augmentation:
            return dataset, limits.batches(pairs, dataset.sizes[pairs])
        longest = min(cfg.max_source_positions, cfg.max_target_positions, limits.max_tokens or maxsize)
        augmented = AugmentedDataset(dataset, longest, seed, epoch)
        return augmented, limits.batches(*augmented.choose(pairs))

    def get_checkpoint_dict(self) -> dict[str, Any]:
        return {PATIENCE: next((dict(counts) for counts in patience_counts() if counts), {})}

    def begin_epoch(self, epoch: int, model: FactoredTransformer) -> None:
        assert self._training
        model.provenance.note_training(self._training.trained_lengths())
        if _is_large(model):
            hardware.keep_freed_memory(LARGEST_KEPT_TENSOR)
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
        device, vocabulary = sample["target"].device, self.preprocessor.vocabulary
        if update_num < updates_without_context(self.cfg, vocabulary.context_layout):
            sample = {
                **sample,
                "net_input": without_context(sample["net_input"], vocabulary.source.special.pad),
            }
        with errors_in_one_line():
            dtype = autocast_type(self.cfg, device)
        with torch.autocast(device.type, dtype, enabled=dtype is not None):
            loss, size, logged = criterion(model, sample)
        optimizer.backward(loss * 0 if ignore_grad else loss)
        return loss, size, logged

    def begin_valid_epoch(self, epoch: int, model: FactoredTransformer) -> None:
        if _is_large(model):
            model.zero_grad()
            hardware.return_freed_memory()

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
            decode = self.preprocessor.vocabulary.target.decode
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
        is_default = (a, b) == FAIRSEQ_DEFAULT_MAX_LEN and not {"max_len_a", "max_len_b"} & explicit_options(
            self.cfg
        )
        limit = None if is_default else lambda length: int(a * (length + 1) + b)
        generator = WholeLineGenerator(
            stock, models, self.preprocessor.vocabulary, limit, getattr(args, "nbest", 1)
        )
        self._longest_source = generator.lengths.source
        return generator

    @errors_in_one_line()
    def inference_step(self, generator: Any, models: Sequence[Any], sample: Sample, **steering: Any) -> Any:
        net_input = sample["net_input"]
        if not isinstance(generator, WholeLineGenerator) and sample.get("target") is None:
            raise OptionError("--score-reference needs references, and this input has none; leave it out")
        if isinstance(batch := net_input["src_lengths"], TypedBatch):
            device = net_input["src_tokens"].device
            return self._interactive.translate(batch.lines, generator, device, steering.get("constraints"))
        found = super().inference_step(generator, models, sample, **steering)
        if self._in_documents and steering.get("prefix_tokens") is None and can_revise(generator):
            return revised(found, sample, generator, self.preprocessor, self._stages)
        return found

    @errors_in_one_line()
    def build_bpe(self, args: Any) -> Detokeniser:
        _ = self.direction  # A wrong language is refused before anybody types a line.
        return Detokeniser(self.preprocessor.vocabulary.target)

    def build_tokenizer(self, args: Any) -> None:
        """Text stays raw, whatever --tokenizer says."""

    def get_interactive_tokens_and_lengths(
        self, lines: Sequence[str], encode_fn: Any
    ) -> tuple[Sequence[str], None]:
        """The lines stay text until their constraints are known."""
        return lines, None

    @errors_in_one_line()
    def build_dataset_for_inference(
        self, src_tokens: Sequence[str], src_lengths: None, constraints: torch.Tensor | None = None
    ) -> TypedLines:
        return TypedLines(
            self._interactive.before_decoding(src_tokens, constraints),
            constraints,
            self.preprocessor.vocabulary.source.special,
            in_order=self._interactive.reviser is not None,
        )

    @cached_property
    def _stages(self) -> Stages:
        cfg = self.cfg
        labels = parse_labels(cfg.label.split(","), cfg.formality or None)
        return Stages(
            self.preprocessor, self.direction, self._longest_source, not cfg.no_split, cfg.bare, labels
        )

    @cached_property
    def _interactive(self) -> InteractiveTranslation:
        return InteractiveTranslation(
            self.preprocessor, self._stages, self.direction, str(self.cfg.input_format) == "factored"
        )


def _is_large(model: FactoredTransformer) -> bool:
    return sum(parameter.numel() for parameter in model.parameters() if parameter.is_cpu) > LARGE_MODEL
