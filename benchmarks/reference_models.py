"""Small models of each family that docctx-import reads, trained and run by that family's own library."""

import json
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from random import Random

import sentencepiece
import torch

WIDTH, HEADS, LAYERS, BATCH = 64, 4, 2, 32
BART_SIZES = {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {
        "layers": LAYERS,
        "attention_heads": HEADS,
        "ffn_dim": 2 * WIDTH,
        "layerdrop": 0,
    }.items()
} | {"d_model": WIDTH, "dropout": 0, "attention_dropout": 0, "scale_embedding": True, "init_std": 0.05}


@dataclass(frozen=True)
class Training:
    """English and German lines. A multilingual model learns both directions, so that its prompts matter."""

    en: Sequence[str]
    de: Sequence[str]
    updates: int
    subwords: int
    run: Callable[..., object]
    """Runs one of fairseq's commands."""


@dataclass
class TransformersModel:
    source: str
    prefix: str = ""
    """What precedes an English sentence to be translated into German."""
    languages: tuple[str, str] | None = None
    """For tokenizers that add a language token to both sides."""
    import_options: tuple = ()

    @cached_property
    def tokenizer(self):
        from transformers import AutoTokenizer

        languages = dict(zip(("src_lang", "tgt_lang"), self.languages or (), strict=False))
        return with_own_unknown_id(AutoTokenizer.from_pretrained(self.source, **languages))

    @cached_property
    def model(self):
        from transformers import AutoModelForSeq2SeqLM

        return AutoModelForSeq2SeqLM.from_pretrained(self.source, dtype=torch.float32).eval()

    def source_ids(self, text: str) -> list[int]:
        return self.tokenizer(self.prefix + text)["input_ids"]

    def target_ids(self, text: str) -> list[int]:
        return self.tokenizer(text_target=text)["input_ids"]

    @torch.no_grad()
    def logits(self, source: str, target: str) -> torch.Tensor:
        ids, labels = torch.tensor([self.source_ids(source)]), torch.tensor([self.target_ids(target)])
        return self.model(input_ids=ids, labels=labels).logits[0]

    def greedy(self, lines: Sequence[str], limit: int) -> list[list[int]]:
        """The ids after the prompt. They end in the end-of-sentence id, unless `limit` was reached."""
        tokenizer, outputs = self.tokenizer, {}
        forced = self.target_ids("")[0] if self.languages else None
        order = sorted(range(len(lines)), key=lambda number: len(lines[number]))
        for batch in (order[start : start + BATCH] for start in range(0, len(order), BATCH)):
            inputs = tokenizer([self.prefix + lines[n] for n in batch], padding=True, return_tensors="pt")
            found = self.model.generate(
                **inputs,
                num_beams=1,
                max_new_tokens=limit + bool(forced),
                min_new_tokens=1 + bool(forced),
                forced_bos_token_id=forced,
                forced_eos_token_id=None,
            )
            for number, ids in zip(batch, found[:, 1 + bool(forced) :].tolist(), strict=True):
                outputs[number] = [index for index in ids if index != tokenizer.pad_token_id]
        return [outputs[number] for number in range(len(lines))]

    def decode(self, ids: Sequence[int]) -> str:
        return self.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)


@dataclass
class FairseqModel:
    source: str
    import_options: tuple
    encoding: dict

    @cached_property
    def hub(self):
        from fairseq.models.transformer import TransformerModel

        torch.serialization.add_safe_globals([Namespace])
        path = Path(self.source)
        return TransformerModel.from_pretrained(
            str(path.parent), path.name, str(path.parent), **self.encoding
        ).eval()

    def source_ids(self, text: str) -> list[int]:
        return self.hub.encode(text).tolist()

    def target_ids(self, text: str) -> list[int]:
        if self.hub.tokenizer:  # fairseq's interface tokenises only the source language.
            from sacremoses import MosesTokenizer

            text = MosesTokenizer("de").tokenize(text, aggressive_dash_splits=True, return_str=True)
        return self.hub.tgt_dict.encode_line(self.hub.apply_bpe(text), add_if_not_exist=False).tolist()

    @torch.no_grad()
    def logits(self, source: str, target: str) -> torch.Tensor:
        ids, labels = torch.tensor([self.source_ids(source)]), torch.tensor([self.target_ids(target)])
        return self.hub.models[0](ids, torch.tensor([ids.shape[1]]), labels.roll(1, 1))[0][0]

    def greedy(self, lines: Sequence[str], limit: int) -> list[list[int]]:
        found = self.hub.generate([self.hub.encode(line) for line in lines], beam=1, max_len_b=limit)
        return [best["tokens"].tolist()[:limit] for best, *_ in found]

    def decode(self, ids: Sequence[int]) -> str:
        return self.hub.decode(torch.tensor([index for index in ids if index != self.hub.tgt_dict.unk()]))


def with_own_unknown_id(tokenizer):
    """transformers 5 gives an unknown character the id 2 in any T5. In MADLAD-400, that ends the sentence."""
    from tokenizers.models import Unigram
    from transformers import T5Tokenizer

    if isinstance(tokenizer, T5Tokenizer):
        subwords = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["vocab"]
        tokenizer.backend_tokenizer.model = Unigram(list(map(tuple, subwords)), tokenizer.unk_token_id)
    return tokenizer


def marian(folder: Path, training: Training, is_separate: bool = False) -> TransformersModel:
    """Laid out as OPUS-MT's are: `</s>` first, `<pad>` last with an embedding of zeros, and tags like `>>deu<<`."""
    from transformers import MarianConfig, MarianMTModel, MarianTokenizer

    both = [*training.en, *training.de]
    source = _sentencepiece(folder / "source.spm", training.en if is_separate else both, training.subwords)
    target = _sentencepiece(
        folder / "target.spm", training.de if is_separate else both, training.subwords - 20
    )
    symbols = [source, target] if is_separate else [[*source, *target, ">>deu<<", ">>eng<<"]]
    vocabularies = [
        _write_vocabulary(folder / name, ["</s>", "<unk>", "<pad>"][: 2 + is_separate], own, ["<pad>"])
        for name, own in zip(("vocab.json", "target_vocab.json"), symbols, strict=False)
    ]
    tokenizer = MarianTokenizer(
        *(str(folder / name) for name in ("source.spm", "target.spm", "vocab.json")),
        target_vocab_file=str(folder / "target_vocab.json") if is_separate else None,
        separate_vocabs=is_separate,
        source_lang="en" if is_separate else "gmw",
        target_lang="de" if is_separate else "gmw",
    )
    pad = tokenizer.pad_token_id
    config = MarianConfig(
        vocab_size=len(vocabularies[0]),
        decoder_vocab_size=len(vocabularies[-1]),
        share_encoder_decoder_embeddings=not is_separate,
        activation_function="swish",
        max_position_embeddings=512,
        pad_token_id=pad,
        decoder_start_token_id=pad,
        **BART_SIZES,
    )
    torch.manual_seed(0)
    model = MarianMTModel(config)
    model.final_logits_bias.normal_(0, 0.3)
    model.generation_config.bad_words_ids = [[pad]]
    model.lm_head.weight.register_hook(lambda gradient: gradient.index_fill(0, torch.tensor(pad), 0))
    model.lm_head.weight.data[pad] = 0
    prefixes = {"de": ""} if is_separate else {"de": ">>deu<< ", "en": ">>eng<< "}
    _train(folder, model, tokenizer, training, prefixes=prefixes)
    return TransformersModel(str(folder), prefixes["de"])


def m2m100(folder: Path, training: Training) -> TransformersModel:
    from transformers import M2M100Tokenizer

    subwords = _sentencepiece(
        folder / "sentencepiece.bpe.model", [*training.en, *training.de], training.subwords, "bpe"
    )
    _write_vocabulary(folder / "vocab.json", ["<s>", "<pad>", "</s>", "<unk>"], sorted(subwords))
    tokenizer = M2M100Tokenizer(str(folder / "vocab.json"), str(folder / "sentencepiece.bpe.model"))
    size = max(tokenizer.lang_code_to_id.values()) + 1 + tokenizer.num_madeup_words
    return _m2m100_model(folder, tokenizer, size, training, {"en": "en", "de": "de"})


def nllb(folder: Path, training: Training) -> TransformersModel:
    from transformers import NllbTokenizer
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

    _sentencepiece(folder / "sentencepiece.bpe.model", [*training.en, *training.de], training.subwords, "bpe")
    tokenizer = NllbTokenizer.from_pretrained(folder)
    tokenizer.add_special_tokens({"extra_special_tokens": FAIRSEQ_LANGUAGE_CODES})
    return _m2m100_model(
        folder, tokenizer, len(tokenizer) + 2, training, {"en": "eng_Latn", "de": "deu_Latn"}
    )


def madlad(folder: Path, training: Training) -> TransformersModel:
    """A T5 with MADLAD-400's layout: gated, with an output layer of its own, and tags like `<2de>`.

    It has no `<pad>`: it pads with `<s>`, and its decoder starts from `<unk>`.
    """
    from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer

    lines = [*training.en, *training.de]
    _sentencepiece(folder / "spiece.model", lines, training.subwords, user_defined_symbols="<2de>,<2en>")
    tokenizer = T5Tokenizer.from_pretrained(folder, extra_ids=0, pad_token="<s>")
    config = T5Config(
        vocab_size=len(tokenizer),
        d_model=WIDTH,
        d_kv=24,
        d_ff=2 * WIDTH,
        num_layers=LAYERS,
        num_heads=HEADS,
        dropout_rate=0,
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
        decoder_start_token_id=0,
        pad_token_id=1,
        eos_token_id=2,
    )
    torch.manual_seed(0)
    model = T5ForConditionalGeneration(config)
    model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight) * 0.05)
    _train(folder, model, tokenizer, training, prefixes={"de": "<2de> ", "en": "<2en> "})
    settings = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**settings, "tie_word_embeddings": False}))
    return TransformersModel(str(folder), "<2de> ")


def fairseq_sentencepiece(folder: Path, training: Training) -> FairseqModel:
    """Pre-norm, with sinusoidal positions and one vocabulary."""
    path = folder / "sentencepiece.model"
    _sentencepiece(path, [*training.en, *training.de], training.subwords)
    processor = sentencepiece.SentencePieceProcessor(str(path))
    for language in ("en", "de"):
        subwords = processor.encode(list(getattr(training, language)), out_type=str)
        _write_lines(folder / f"text.{language}", map(" ".join, subwords))
    options = "--share-all-embeddings --encoder-normalize-before --decoder-normalize-before"
    checkpoint = _fairseq_train(folder, training, "--joined-dictionary", options)
    encoding = {"bpe": "sentencepiece", "sentencepiece_model": str(path)}
    return FairseqModel(checkpoint, ("--sentencepiece-model", path), encoding)


def fairseq_moses(folder: Path, training: Training) -> FairseqModel:
    """Post-norm, with learned positions and a vocabulary for each language."""
    from sacremoses import MosesTokenizer
    from subword_nmt.apply_bpe import BPE
    from subword_nmt.learn_bpe import learn_bpe

    path, tokenised = folder / "bpe.codes", {}
    for language in ("en", "de"):
        tokenise = partial(MosesTokenizer(language).tokenize, aggressive_dash_splits=True, return_str=True)
        tokenised[language] = list(map(tokenise, getattr(training, language)))
    with path.open("w", encoding="utf-8") as codes:
        learn_bpe([*tokenised["en"], *tokenised["de"]], codes, training.subwords)
    with path.open(encoding="utf-8") as codes:
        bpe = BPE(codes)
    for language, lines in tokenised.items():
        _write_lines(folder / f"text.{language}", map(bpe.process_line, lines))
    checkpoint = _fairseq_train(
        folder, training, "", "--encoder-learned-pos --decoder-learned-pos --activation-fn gelu"
    )
    encoding = {"bpe": "subword_nmt", "bpe_codes": str(path), "tokenizer": "moses"}
    return FairseqModel(
        checkpoint, ("--bpe-codes", path), {**encoding, "source_lang": "en", "target_lang": "de"}
    )


FAMILIES = {
    "marian": marian,
    "marian-separate": partial(marian, is_separate=True),
    "m2m100": m2m100,
    "nllb": nllb,
    "madlad": madlad,
    "fairseq-sentencepiece": fairseq_sentencepiece,
    "fairseq-moses": fairseq_moses,
}


def t5(name: str = "google-t5/t5-small") -> TransformersModel:
    return TransformersModel(name, "translate English to German: ")


def _sentencepiece(
    path: Path, lines: Sequence[str], size: int, kind: str = "unigram", **options
) -> list[str]:
    """With SentencePiece's defaults, so with normalisation and without byte fallback. Returns its subwords."""
    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=file,
            vocab_size=size,
            hard_vocab_limit=False,
            model_type=kind,
            character_coverage=1.0,
            num_threads=1,
            minloglevel=2,
            **options,
        )
    processor = sentencepiece.SentencePieceProcessor(str(path))
    return processor.id_to_piece(list(range(3, len(processor))))


def _write_vocabulary(path: Path, *groups: Sequence[str]) -> list[str]:
    symbols = list(dict.fromkeys(symbol for group in groups for symbol in group))
    path.write_text(json.dumps({symbol: index for index, symbol in enumerate(symbols)}), encoding="utf-8")
    return symbols


def _write_lines(path: Path, lines) -> None:
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")


def _m2m100_model(folder, tokenizer, size, training, codes) -> TransformersModel:
    from transformers import M2M100Config, M2M100ForConditionalGeneration

    torch.manual_seed(0)
    model = M2M100ForConditionalGeneration(M2M100Config(vocab_size=size, **BART_SIZES))
    _train(folder, model, tokenizer, training, {"de": "", "en": ""}, codes)
    return TransformersModel(str(folder), languages=(codes["en"], codes["de"]))


def _train(folder, model, tokenizer, training, prefixes, codes=None) -> None:
    """Three batches in four go into German, and the fourth into English if `prefixes` has that target."""
    optimiser = torch.optim.AdamW(model.parameters(), 4e-3, betas=(0.9, 0.98))
    warm_up = torch.optim.lr_scheduler.LinearLR(optimiser, 0.1, total_iters=30)
    random, order = Random(0), sorted(range(len(training.en)), key=lambda n: len(training.en[n]))
    for update in range(training.updates):
        source, target = ("de", "en") if update % 4 == 3 and "en" in prefixes else ("en", "de")
        if codes:
            tokenizer.src_lang, tokenizer.tgt_lang = codes[source], codes[target]
        numbers = order[random.randrange(len(order) - BATCH) :][:BATCH]
        batch = tokenizer(
            [prefixes[target] + getattr(training, source)[n] for n in numbers],
            text_target=[getattr(training, target)[n] for n in numbers],
            padding=True,
            return_tensors="pt",
        )
        batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
        model(**batch).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
        warm_up.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _fairseq_train(folder: Path, training: Training, preprocessing: str, options: str) -> str:
    """The dictionaries and the checkpoint end up in one folder, as in the archives that fairseq publishes."""
    data = ["-s", "en", "-t", "de", "--trainpref", folder / "text", "--destdir", folder]
    training.run("fairseq-preprocess", *data, *preprocessing.split())
    sizes = f"--encoder-ffn-embed-dim {2 * WIDTH} --encoder-attention-heads {HEADS} --decoder-attention-heads {HEADS}"
    schedule = "--optimizer adam --lr 0.005 --lr-scheduler inverse_sqrt --warmup-updates 60 --clip-norm 1 --dropout 0"
    rest = "--arch transformer_tiny --max-tokens 600 --disable-validation --no-epoch-checkpoints --num-workers 0 --cpu"
    every = f"{options} {sizes} {schedule} {rest}".split()
    training.run("fairseq-train", folder, *every, "--max-update", training.updates, "--save-dir", folder)
    return str(folder / "checkpoint_last.pt")
