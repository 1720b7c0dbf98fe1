"""Training the `small` model with Eole and with Sockeye."""

import json

from comparison.bench import Bench
from comparison.fairseq_training import SIZES, Update
from comparison.peer_data import PeerData, write_sockeye_vocabulary
from comparison.process import Run

SMALL = SIZES["small"]


def eole(bench: Bench, data: PeerData, **settings: object) -> tuple[Run, list[Update]]:
    source, target = map(str, data.files("train"))
    model = {
        "architecture": "transformer",
        "layers": SMALL.layers,
        "hidden_size": SMALL.width,
        "transformer_ff": SMALL.ffn,
        "heads": SMALL.heads,
        "share_embeddings": True,
        "share_decoder_embeddings": True,
        "embeddings": {"word_vec_size": SMALL.width, "position_encoding_type": "SinusoidalConcat"},
    }
    training = {
        "model_path": str(bench.folder / "eole"),
        "train_steps": bench.args.train_updates,
        "batch_type": "tokens",
        "batch_size": bench.args.train_tokens,
        "normalization": "tokens",
        "bucket_size": bench.args.train_lines,
        "num_workers": 0,  # A loader process would take a core from the matrix products.
        "optim": "adam",
        "adam_beta2": 0.98,
        "learning_rate": 0.0001,
        "max_grad_norm": 1,
        "param_init_method": "xavier_uniform",
        "dropout": [0.1],
        "attention_dropout": [0.0],
        "label_smoothing": 0.1,
        "self_attn_backend": "pytorch",
        "log_attention_entropy": False,
    }
    config = {
        "data": {"corpus": {"path_src": source, "path_tgt": target}},
        "src_vocab": str(data.dictionary),
        "share_vocab": True,
        "report_every": 1,
        "seed": 1,
        "model": model,
        "training": training | settings,
    }
    path = bench.folder / "eole.yaml"
    path.write_text(json.dumps(config))
    run = bench.run(bench.peers / "eole", "train", "--config", path)
    return run, [Update(at, int(match[1])) for at, match in run.find(r"Step .* bsz: +\d+/ *(\d+)/")]


def sockeye(bench: Bench, data: PeerData) -> tuple[Run, list[Update]]:
    (source, target), (dev_source, dev_target) = data.files("train"), data.files("valid")
    vocabulary = write_sockeye_vocabulary(bench.folder / "vocabulary.json", data.ordinary_names)
    prepared = bench.folder / "sockeye-data"
    bench.run(
        *(bench.peers / "sockeye-prepare-data", "-s", source, "-t", target, "-o", prepared, "--shared-vocab"),
        *("--source-vocab", vocabulary, "--target-vocab", vocabulary),
    )
    run = bench.program(
        *(
            "sockeye_train",
            "-d",
            prepared,
            "-vs",
            dev_source,
            "-vt",
            dev_target,
            "-o",
            bench.folder / "sockeye",
        ),
        *("--num-layers", SMALL.layers, "--transformer-model-size", SMALL.width, "--num-embed", SMALL.width),
        *("--transformer-feed-forward-num-hidden", SMALL.ffn, "--transformer-attention-heads", SMALL.heads),
        *("--transformer-dropout-attention", 0, "--transformer-dropout-act", 0, "--label-smoothing", 0.1),
        *(
            "--shared-vocab",
            "--weight-tying-type",
            "src_trg_softmax",
            "--use-cpu",
            "--decode-and-evaluate",
            0,
        ),
        *("--batch-type", "max-word", "--batch-size", bench.args.train_tokens),
        *("--max-updates", bench.args.train_updates),
        python=bench.peers / "python",
    )
    return run, [Update(at, int(match[1])) for at, match in run.find(r"^target tokens (\d+)")]
