"""docctx-import, against small models that each family's own library trains and runs."""

import json
import math
import os
import re
import shutil
from argparse import Namespace
from functools import cache
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
import torch
from fairseq.logging.meters import AverageMeter
from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save_file

from commands import attempt, file_bytes, generate, interactive, prepare, run, write_files
from docctx.document import Sentence
from docctx.encoding.databin import DataBin
from docctx.encoding.origin import read_origin
from docctx.encoding.stream import SourceStream
from docctx.errors import DocctxError
from docctx_runtime.translator import Translator
from fairseq_docctx.checkpoints.files import read_checkpoint
from fairseq_docctx.checkpoints.importers.stock_fairseq import FairseqFiles
from fairseq_docctx.checkpoints.importing import import_model
from fairseq_docctx.data.augmentation import VARIATIONS, AugmentedDataset
from fairseq_docctx.data.parallel import Bitext, ParallelDataset
from parity import AWKWARD, Parity, differences
from reference_models import FAMILIES, Training, t5

PUNCTUATED = 'It\'s a well-known "rule" & more.'
"""Only such text shows in a dictionary that Moses escaped it and split it at dashes."""
each_family = pytest.mark.parametrize("family", FAMILIES)


def output_of(*argv, stdin=""):
    return run(*argv, stdin=stdin).out


@pytest.fixture(scope="module")
def text(toy_corpus):
    def lines(name):
        return list(filter(None, (toy_corpus / name).read_text(encoding="utf-8").split("\n")))

    return Namespace(
        train=[lines(f"train.{language}")[:600] + [PUNCTUATED] * 3 for language in ("en", "de")],
        en=lines("test.en")[:12],
        de=lines("test.de")[:12],
    )


@pytest.fixture(scope="module")
def corpus(text, tmp_path_factory):
    en, de = ("\n".join(lines[:40]) for lines in text.train)
    return write_files(tmp_path_factory.mktemp("corpus"), train_en=en, train_de=de, test_en=en, test_de=de)


@pytest.fixture(scope="module")
def reference(text, tmp_path_factory):
    return cache(
        lambda name: FAMILIES[name](tmp_path_factory.mktemp(name), Training(*text.train, 60, 200, run))
    )


@pytest.fixture(scope="module")
def imported(reference, tmp_path_factory):
    @cache
    def make(family):
        model, base = reference(family), tmp_path_factory.mktemp("imported") / "base"
        options = "--pairs", "en-de", "--quantization", "float32", *model.import_options
        run("docctx-import", model.source, *options, "--destdir", base)
        return Parity(model, base, output_of)

    return make


@pytest.fixture
def copy_of(reference, tmp_path):
    """A family's folder that a test may change."""

    def copy(family):
        source = Path(reference(family).source)
        return shutil.copytree(source if source.is_dir() else source.parent, tmp_path / family)

    return copy


def refusal(source, tmp_path, pairs="en-de", **options):
    with pytest.raises(DocctxError) as raised:
        import_model(source, pairs, tmp_path / "refused", **options)
    assert "\n" not in str(raised.value) and not list(tmp_path.glob("*refused*"))
    return str(raised.value)


def change_settings(folder, **settings):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def change_checkpoint(folder, change, **saving):
    state = torch.load(folder / "checkpoint_last.pt", weights_only=True)
    change(state)
    torch.save(state, folder / "checkpoint_last.pt", **saving)
    return folder / "checkpoint_last.pt"


def assert_imports_as(source, expected, tmp_path, **options):
    import_model(source, "en-de", tmp_path / "again", **options)
    ours, theirs = (read_checkpoint(base / "checkpoint.pt") for base in (tmp_path / "again", expected.base))
    assert ours["cfg"]["model"] == theirs["cfg"]["model"]
    torch.testing.assert_close(ours["model"], theirs["model"], rtol=0, atol=0)


@each_family
def test_ids_and_logits_are_those_of_the_models_own_library(family, imported, text):
    parity = imported(family)
    assert parity.lines_with_other_ids([*AWKWARD, *text.en, *text.de]) == []
    assert parity.logit_difference([*AWKWARD, *text.en], [*AWKWARD, *text.de]) < 1e-3


@each_family
def test_greedy_translations_are_those_of_the_models_own_library(family, imported, text):
    parity = imported(family)
    expected = parity.expected(text.en)
    assert len({line for line, _ in expected}) > 2
    assert differences(parity.interactive(text.en), expected) == []
    assert differences(parity.exported(text.en), expected) == []


@pytest.mark.parametrize("family", ["marian", "nllb", "madlad", "fairseq-moses"])
def test_new_factors_change_no_translation_and_the_origin_follows_the_model(
    family, imported, text, corpus, tmp_path
):
    parity = imported(family)
    factored = parity.with_factors(text.en, corpus, tmp_path, ["--factors", "upos"])
    assert differences(factored, parity.expected(text.en)) == []
    run(
        "docctx-export",
        tmp_path / "run",
        "--path",
        tmp_path / "run/checkpoint_last.pt",
        "--destdir",
        tmp_path / "model",
    )
    assert read_origin(tmp_path / "model") == read_origin(parity.base / "bin") is not None


def test_t5_small_translates_as_in_transformers(tmp_path):
    name = "google-t5/t5-small"
    try:
        commit = Path(snapshot_download(name, allow_patterns=["config.json"])).name
    except OSError:
        pytest.skip(f"{name} (240 MB) cannot be downloaded")
    result = run(
        "docctx-import", name, "--pairs", "en-de", "--quantization", "float32", "--destdir", tmp_path / "base"
    )
    assert f"{name} (revision {commit}); licence: apache-2.0" in result.err
    parity, lines = (
        Parity(t5(), tmp_path / "base", output_of),
        ["The house is wonderful.", "Who paid the 12 bills?"],
    )
    assert parity.lines_with_other_ids(AWKWARD) == []
    assert parity.logit_difference(AWKWARD, AWKWARD[::-1]) < 1e-3
    expected = parity.expected(lines)
    assert expected[0] == ("Das Haus ist wunderbar.", True)
    assert (
        differences(parity.interactive(lines), expected)
        == differences(parity.exported(lines), expected)
        == []
    )
    assert "en-de, en-fr, en-ro, but not en-ja" in refusal(name, tmp_path, "en-ja")


def test_fairseq_generate_takes_the_checkpoint_with_data_prepared_like_it(imported, text, corpus, tmp_path):
    parity = imported("m2m100")
    prepare(corpus, "en-de", tmp_path / "bin", "--like", parity.base / "bin")
    result = generate(tmp_path / "bin", parity.base / "checkpoint.pt", "--beam", 1)
    assert differences(result.column("D"), parity.expected(text.train[0][:40])) == []


@pytest.mark.parametrize("family", ["nllb", "madlad"])
def test_every_search_begins_alike_and_scores_only_the_translation(family, imported, text):
    """NLLB has a forced language token, and MADLAD starts from the unknown token."""
    base, expected = imported(family).base, imported(family).expected(text.en)
    # Each search cuts a loop off at its own place.
    lines = [line for line, (_, has_ended) in zip(text.en, expected, strict=True) if has_ended][:4]
    assert len(lines) > 1

    def searched(*options):
        result = interactive(
            base / "bin", base / "checkpoint.pt", "\n".join(lines), "--bare", "--beam", 1, *options
        )
        scores = [float(line.split("\t")[1]) * math.log(2) for line in result.lines if line.startswith("D-")]
        return result.column("D"), scores

    texts, scores = searched()
    by_fairseq = searched("--sampling", "--sampling-topk", 1)
    assert by_fairseq == (texts, pytest.approx(scores, abs=1e-3))
    translator = Translator(base / "model", beam=1, bare=True, workers=1)
    assert [(each.text, each.score) for each in translator.results(lines)] == [
        (line, pytest.approx(score, abs=1e-3)) for line, score in zip(texts, scores, strict=True)
    ]
    sources = SourceStream(translator.preprocessor, "en", "de").encode([Sentence(lines[0])])
    ((free,),) = translator.engine.search(sources, 1, None)
    ((prefixed,),) = translator.engine.search(sources, 1, None, prefixes=[free.subwords[:2]])
    (each,) = translator.engine.subword_scores(sources, [np.array(free.subwords)[:, None]])
    assert prefixed.subwords == free.subwords and np.mean(each) == pytest.approx(scores[0], abs=1e-3)


@pytest.mark.parametrize("family", ["m2m100", "fairseq-moses"])
def test_varied_training_pairs_keep_their_prompts_and_have_no_unknown_token(
    family, imported, corpus, tmp_path
):
    prepare(corpus, "en-de", tmp_path / "bin", "--like", imported(family).base / "bin")
    databin = DataBin(tmp_path / "bin")
    vocabulary = databin.preprocessor.vocabulary
    plain = ParallelDataset(
        [Bitext.load(databin, *databin.find("train", "en", "de"), "en", "de")], vocabulary
    )
    sample = AugmentedDataset(plain, 200, 1, 1).collater(list(range((len(VARIATIONS) + 1) * len(plain))))
    sides = (
        (vocabulary.source, vocabulary.source_prefix("en", "de"), sample["net_input"]["src_tokens"]),
        (vocabulary.target, vocabulary.target_prefix("en", "de"), sample["target"]),
    )
    for (tokenizer, prefix, tokens), unvaried in zip(sides, plain.read(np.arange(len(plain))), strict=True):
        assert all(line[: len(prefix)] == prefix for line in tokens.tolist())
        assert tokenizer.special.unk not in tokens
        assert len(tokens.unique(dim=0)) > len({tuple(unvaried[n][:, 0]) for n in range(len(plain))})


def test_the_licence_and_a_checksum_are_printed_and_recorded(copy_of, tmp_path):
    folder = copy_of("nllb")
    (folder / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n# A model\n")
    result = run("docctx-import", folder, "--pairs", "en-de", "--destdir", tmp_path / "base")
    assert "cc-by-nc-4.0, which forbids commercial use" in result.err
    origin = read_origin(tmp_path / "base/model")
    assert origin.revision == "sha256:" + sha256((folder / "model.safetensors").read_bytes()).hexdigest()
    assert (origin.source, origin.licence) == ("nllb", "cc-by-nc-4.0")
    (folder / "README.md").unlink()
    assert "not stated" in import_model(folder, "en-de", tmp_path / "base").describe()
    assert import_model(folder, "en-de", tmp_path / "base", licence="MIT").licence == "MIT"


def test_a_failed_import_leaves_the_earlier_one_and_a_repeated_one_gives_the_same_bytes(copy_of, tmp_path):
    folder, base = copy_of("marian"), tmp_path / "base"
    import_model(folder, "en-de", base)
    before = file_bytes(base)
    import_model(folder, "en-de", base)
    change_settings(folder, encoder_ffn_dim=96)
    result = attempt("docctx-import", folder, "--pairs", "en-de", "--destdir", base)
    assert "do not fit its settings" in result.refusal()
    assert file_bytes(base) == before and set(tmp_path.iterdir()) == {base, folder}


def test_sharded_pickles_with_the_embeddings_under_another_name_give_the_same_model(
    imported, copy_of, tmp_path
):
    """MADLAD-400's files have no `shared.weight`, and older models have no safetensors."""
    folder = copy_of("madlad")
    tensors = load_file(folder / "model.safetensors")
    tensors["decoder.embed_tokens.weight"] = tensors.pop("shared.weight")
    for shard in (0, 1):
        torch.save(
            dict(list(tensors.items())[shard::2]), folder / f"pytorch_model-0000{shard + 1}-of-00002.bin"
        )
    (folder / "model.safetensors").unlink()
    assert_imports_as(folder, imported("madlad"), tmp_path)
    (folder / "pytorch_model-00002-of-00002.bin").unlink()
    assert "lacks the weights" in refusal(folder, tmp_path)


def test_a_checkpoint_in_the_form_of_early_fairseq_gives_the_same_model(imported, copy_of, tmp_path):
    def as_early(state):
        state["args"], state["extra_state"] = (
            state.pop("cfg")["model"],
            {"train_meters": {"loss": AverageMeter()}},
        )
        state["extra_state"]["metrics"] = [np.arange(4), np.float64(1)]  # As --eval-bleu leaves them.
        weights = state["model"]
        weights["decoder.embed_out"] = weights.pop("decoder.output_projection.weight")
        for name in list(weights):
            if ".q_proj." in name:
                thirds = [weights.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
                weights[name.replace("q_proj.", "in_proj_")] = torch.cat(thirds)
            for number, norm in enumerate(("self_attn_layer_norm", "final_layer_norm")):
                if name.startswith("encoder") and norm in name:
                    weights[name.replace(norm, f"layer_norms.{number}")] = weights.pop(name)

    folder = copy_of("fairseq-moses")
    change_checkpoint(folder, as_early, _use_new_zipfile_serialization=False)
    assert_imports_as(folder, imported("fairseq-moses"), tmp_path)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_no_code_of_a_model_is_run(copy_of, tmp_path):
    folder, sprung = copy_of("marian"), tmp_path / "sprung"
    (folder / "custom.py").write_text(f"open({str(sprung)!r}, 'w')")
    change_settings(folder, auto_map={"AutoConfig": "custom.Config", "AutoModelForSeq2SeqLM": "custom.Model"})
    import_model(folder, "en-de", tmp_path / "base")
    (folder / "model.safetensors").unlink()
    torch.save({"weight": Trap(sprung)}, folder / "pytorch_model.bin")
    checkpoint = change_checkpoint(copy_of("fairseq-moses"), lambda state: state.update(more=Trap(sprung)))
    for source in (folder, checkpoint):
        assert "without running code" in refusal(source, tmp_path)
    assert not sprung.exists()


def test_another_architecture_is_refused_by_name_with_the_supported_ones(copy_of, tmp_path):
    change_settings(folder := copy_of("marian"), model_type="mbart")
    checkpoint = change_checkpoint(
        copy_of("fairseq-moses"), lambda state: setattr(state["cfg"]["model"], "arch", "lstm")
    )
    for source, name in ((folder, "mbart"), (checkpoint, "lstm")):
        message = refusal(source, tmp_path)
        assert f"architecture {name}" in message and all(each in message for each in ("Marian", "NLLB", "T5"))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda state: state["model"].update({"decoder.layers.0.attn_ln.weight": torch.ones(64)}), "attn_ln"),
        (
            lambda state: vars(state["cfg"]["model"]).update(cross_self_attention=True),
            "--cross-self-attention",
        ),
        (lambda state: vars(state["cfg"]["model"]).update(activation_fn="relu_squared"), "relu_squared"),
        (
            lambda state: state["cfg"]["task"].update(_name="translation_multi_simple_epoch"),
            "multi_simple_epoch",
        ),
    ],
)
def test_a_fairseq_variant_that_would_compute_something_else_is_refused(change, named, copy_of, tmp_path):
    assert named in refusal(change_checkpoint(copy_of("fairseq-sentencepiece"), change), tmp_path)


@pytest.mark.parametrize(
    ("family", "pairs", "named"),
    [
        ("marian", "en-fr", "fr"),
        ("marian-separate", "de-en", "de"),
        ("m2m100", "en-tlh", "tlh"),
        ("nllb", "tlh-en", "tlh"),
        ("madlad", "en-fr", "fr"),
        ("fairseq-moses", "de-en", "from en, not from de"),
        ("fairseq-moses", "en-de,en-fr", "one direction"),
    ],
)
def test_a_direction_that_the_model_lacks_is_refused(family, pairs, named, reference, tmp_path):
    assert re.search(rf"\b{named}\b", refusal(reference(family).source, tmp_path, pairs))


def test_a_fairseq_checkpoint_is_refused_without_its_own_files(imported, copy_of, tmp_path):
    folder = copy_of("fairseq-moses")
    (tmp_path / "alone").mkdir()
    checkpoint = shutil.copy(folder / "checkpoint_last.pt", tmp_path / "alone")
    assert "--dictionaries" in refusal(checkpoint, tmp_path)
    saved_on_windows = (
        b"\xef\xbb\xbf" + (folder / "dict.de.txt").read_bytes().replace(b"\n", b"\r\n") + b" \r\n"
    )
    (folder / "dict.de.txt").write_bytes(saved_on_windows)
    assert_imports_as(checkpoint, imported("fairseq-moses"), tmp_path, fairseq_files=FairseqFiles(folder))
    wrong_kind = FairseqFiles(folder, sentencepiece_model=[folder / "bpe.codes"])
    assert "give --bpe-codes" in refusal(checkpoint, tmp_path, fairseq_files=wrong_kind)
    shutil.copy(folder / "dict.de.txt", folder / "dict.en.txt")
    with (folder / "dict.en.txt").open("a") as dictionary:
        dictionary.write("onemore 1\n")
    assert "symbols, but the model has" in refusal(folder, tmp_path)


def test_a_source_that_is_no_model_is_refused(imported, copy_of, tmp_path):
    folder = copy_of("marian")
    assert "no such" in refusal(tmp_path / "missing", tmp_path)
    assert "no such" in refusal("run/checkpoint_best.pt", tmp_path)
    assert "give its folder" in refusal(folder / "model.safetensors", tmp_path)
    assert "docctx model already" in refusal(imported("marian").base, tmp_path)
    tensors = load_file(folder / "model.safetensors")
    save_file({**tensors, "model.encoder.adapter.weight": torch.ones(2)}, folder / "changed")
    whole = (folder / "changed").replace(folder / "model.safetensors").read_bytes()
    assert "encoder.adapter.weight" in refusal(folder, tmp_path)
    (folder / "model.safetensors").write_bytes(whole[:-100])
    assert "damaged" in refusal(folder, tmp_path)
    change_settings(folder, d_model="wide")
    assert "d_model" in refusal(folder, tmp_path)
