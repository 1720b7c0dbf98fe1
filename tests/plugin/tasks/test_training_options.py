"""The same defaults and checks on the command line, under Hydra and from Python; and none for stock tasks."""

import sys
from functools import partial

import pytest
import torch
from fairseq import checkpoint_utils, options, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from omegaconf import OmegaConf

from commands import PLUGIN, ROOT, attempt, generate, interactive, prepare, run, shell, train, write_files
from docctx.encoding.vocabulary import ContextLayout
from docctx.errors import OptionError
from fairseq_docctx.checkpoints.files import read_checkpoint
from fairseq_docctx.kernels.attention import ARGUMENTS
from fairseq_docctx.kernels.hardware import has_operator
from fairseq_docctx.tasks.config import TranslationConfig, autocast_type, updates_without_context

SAMPLE = ROOT / "tests/samples/0.2.0"
BIN, CHECKPOINT = SAMPLE / "bin", SAMPLE / "checkpoint_last.pt"
TINY = [BIN, *PLUGIN, "--arch", "docctx_transformer_tiny"]


def parsed(*arguments):
    return options.parse_args_and_arch(options.get_training_parser(), list(map(str, arguments)))


def stored(folder):
    return read_checkpoint(folder / "checkpoint_last.pt")


def assert_same_run(ours, expected):
    for section in ("model", "criterion", "optimizer", "lr_scheduler", "optimization", "dataset"):
        assert ours["cfg"][section] == expected["cfg"][section]
    assert ours["cfg"]["checkpoint"]["best_checkpoint_metric"] == "bleu"
    torch.testing.assert_close(ours["model"], expected["model"], rtol=0, atol=0)


@pytest.fixture(scope="module")
def typed_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typed")
    run("fairseq-train", *TINY, "--max-update", 2, "--disable-validation", "--save-dir", folder)
    return stored(folder)


def hydra_settings(folder):
    return {
        "common": {"user_dir": str(ROOT / "fairseq_docctx"), "cpu": True},
        "task": {"_name": "docctx_translation", "data": str(BIN)},
        "model": {"_name": "docctx_transformer_tiny"},
        "dataset": {"disable_validation": True},
        "optimization": {"max_update": 2},
        "checkpoint": {"save_dir": str(folder)},
    }


def hydra_train(folder, *overrides):
    OmegaConf.save(hydra_settings(folder), folder / "run.yaml")
    return run(
        "fairseq-hydra-train",
        "--config-dir",
        folder,
        "--config-name",
        "run",
        f"hydra.run.dir={folder}",
        *overrides,
    )


def test_hydra_with_a_file_trains_what_the_command_line_does(typed_run, tmp_path):
    hydra_train(tmp_path)
    assert_same_run(stored(tmp_path), typed_run)


def test_hydra_without_a_file_trains_what_the_command_line_does(typed_run, tmp_path):
    sections = hydra_settings(tmp_path).items()
    overrides = [f"++{section}.{name}={value}" for section, each in sections for name, value in each.items()]
    run("fairseq-hydra-train", f"hydra.run.dir={tmp_path}", *overrides)
    assert_same_run(stored(tmp_path), typed_run)


def test_what_hydra_is_given_overrides_the_architecture(tmp_path):
    given = [
        "+model.encoder_embed_dim=16",
        "+task.explicit_options=clip_norm",
        "+lr_scheduler.warmup_updates=7",
    ]
    hydra_train(tmp_path, *given, "+criterion._name=cross_entropy", "+optimizer._name=adam")
    cfg = stored(tmp_path)["cfg"]
    assert (cfg["model"]["decoder_embed_dim"], cfg["model"]["decoder_layers"]) == (16, 2)
    assert (cfg["optimization"]["clip_norm"], cfg["lr_scheduler"]["warmup_updates"]) == (0, 7)
    assert (cfg["criterion"]["_name"], cfg["optimizer"]["_name"]) == ("cross_entropy", "adam")


def test_a_program_trains_what_the_command_line_does_and_goes_on_after_a_finished_run(typed_run, tmp_path):
    """The plugin is imported only after the parser is made, and `sys.argv` has none of the options."""
    arguments = [*map(str, TINY), "--max-update", "2", "--disable-validation", "--save-dir", str(tmp_path)]
    program = f"""
from fairseq import options
from fairseq_cli.train import main
for _ in range(2):
    main(options.parse_args_and_arch(options.get_training_parser(), {arguments}))
print("went on")
"""
    assert shell(sys.executable, "-c", program, cwd=tmp_path, CUDA_VISIBLE_DEVICES="").endswith("went on\n")
    assert_same_run(stored(tmp_path), typed_run)


def test_a_programs_options_stand_even_where_they_equal_fairseqs_defaults():
    unset = parsed(*TINY)
    assert (unset.lr, unset.clip_norm, unset.best_checkpoint_metric, unset.warmup_updates) == (
        [5e-3],
        1,
        "bleu",
        100,
    )
    given = parsed(*TINY, "--lr=0.25", "--clip-norm=0", "--best-checkpoint-metric=loss", "--warmup-updates=0")
    assert (given.lr, given.clip_norm, given.best_checkpoint_metric, given.warmup_updates) == (
        [0.25],
        0,
        "loss",
        0,
    )
    stock = parsed(*TINY, "--criterion", "cross_entropy", "--lr-scheduler", "inverse_sqrt")
    assert (stock.criterion, stock.warmup_updates) == ("cross_entropy", 4000)


def test_an_option_of_a_schedule_that_is_not_in_use_is_refused(capsys):
    with pytest.raises(SystemExit):
        parsed(*TINY, "--force-anneal", 3)
    assert "--force-anneal is no option of --lr-scheduler docctx_inverse_sqrt" in capsys.readouterr().err


def test_a_program_gets_the_checks(tmp_path):
    with pytest.raises(SystemExit, match="--store-ema"):
        tasks.setup_task(convert_namespace_to_omegaconf(parsed(*TINY, "--store-ema")).task)
    with pytest.raises(SystemExit, match="needs --task docctx_translation"):
        parsed(BIN, "--arch", "docctx_transformer_tiny")
    task = tasks.setup_task(convert_namespace_to_omegaconf(parsed(*TINY)).task)
    (tmp_path / "cut.pt").write_bytes(CHECKPOINT.read_bytes()[:-99])
    with pytest.raises(SystemExit, match="is damaged"):
        checkpoint_utils.load_model_ensemble([str(tmp_path / "cut.pt")], task=task)
    with pytest.raises(SystemExit, match="--encoder-attention-heads 4, not 2"):
        checkpoint_utils.load_model_ensemble([str(CHECKPOINT)], {"encoder_attention_heads": 2}, task)


def test_a_stock_task_trains_and_scores_as_it_does_without_the_plugin(tmp_path):
    text = "".join(f"a b {number}\n" for number in range(8))
    write_files(
        tmp_path, **{f"{split}_en-de_{side}": text for split in ("train", "valid") for side in ("en", "de")}
    )
    write_files(tmp_path, dict_en_txt="a 1\nb 1\n", dict_de_txt="a 1\nb 1\n")
    data = [
        tmp_path,
        "--dataset-impl",
        "raw",
        "-s",
        "en",
        "-t",
        "de",
        "--cpu",
        "--max-tokens",
        99,
        "--num-workers",
        0,
    ]
    model = [
        "--arch",
        "lstm",
        "--encoder-embed-dim",
        8,
        "--decoder-embed-dim",
        8,
        "--decoder-out-embed-dim",
        8,
    ]
    for name, plugin in (("stock", []), ("ours", PLUGIN[:2])):
        run(
            "fairseq-train",
            *data,
            *plugin,
            *model,
            "--optimizer=sgd",
            "--max-update=2",
            "--save-dir",
            tmp_path / name,
        )
    weights = (torch.load(tmp_path / name / "checkpoint_last.pt")["model"] for name in ("stock", "ours"))
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    path = tmp_path / "ours/checkpoint_last.pt"
    scored = run(
        "fairseq-generate", *data, *PLUGIN[:2], "--path", path, "--gen-subset", "valid", "--max-len-b", 4
    )
    assert "BLEU4 = " in scored.out


@pytest.mark.parametrize(
    "command", [generate, partial(interactive, text="a\n")], ids=["generate", "interactive"]
)
def test_replace_unk_is_refused_in_one_line(command):
    refused = command(
        BIN, CHECKPOINT, runner=lambda *words, **given: attempt(*words, "--replace-unk", **given)
    )
    assert "--replace-unk" in refused.refusal()


def test_a_gpu_without_bf16_refuses_it_and_trains_in_fp32_by_default(monkeypatch):
    monkeypatch.setattr("fairseq_docctx.kernels.hardware.has_fast_bf16", lambda device: False)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "Tesla T4")
    cfg = partial(TranslationConfig, amp=False, fp16=False)
    assert autocast_type(cfg(precision="auto"), torch.device("cuda")) is None
    assert autocast_type(cfg(precision="bf16"), torch.device("cpu")) == torch.bfloat16
    with pytest.raises(OptionError, match=r"Tesla T4.*--fp16"):
        autocast_type(cfg(precision="bf16"), torch.device("cuda"))


def test_a_private_operator_is_used_only_with_the_expected_arguments():
    assert has_operator("aten::_efficient_attention_forward", ARGUMENTS)
    assert not has_operator("aten::_efficient_attention_forward", "query key value cu_seqlens_q")
    assert not has_operator("aten::_no_such_operator", "")


def test_tensorboard_gets_the_curves_of_training_and_validation(toy_corpus, tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    logging = ["--log-interval", 1, "--tensorboard-logdir", tmp_path]
    prepare(toy_corpus, "en-de", tmp_path / "bin")
    result = train(tmp_path / "bin", tmp_path / "run", 2, "--valid-lines", 2, *logging)
    training, validation = (
        events.EventAccumulator(str(tmp_path / name)).Reload() for name in ("train_inner", "valid")
    )
    losses = [float(record["loss"]) for record in result.logged("train_inner")]
    assert [point.value for point in training.Scalars("loss")] == pytest.approx(losses, abs=1e-3)
    assert len(losses) == 2 and {"lr", "wps"} <= set(training.Tags()["scalars"])
    assert {"bleu", "mean_loss", "bleu_en-de", "loss_en-de"} <= set(validation.Tags()["scalars"])


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"max_update": 2500}, 1250),
        ({"max_update": 100_000}, 2000),
        ({"max_update": 700}, 0),
        ({"max_update": 100_000, "patience": 3}, 0),
        ({"max_update": 100_000, "stop_time_hours": 1.0}, 0),
        ({"max_update": 100_000, "finetune_from_model": "base.pt"}, 0),
        ({"max_epoch": 3, "updates_without_context": 500}, 500),
    ],
)
def test_only_a_run_that_is_sure_to_reach_its_context_begins_without_it(given, expected):
    unset = {
        "max_update": 0,
        "max_epoch": 0,
        "stop_time_hours": 0.0,
        "patience": -1,
        "finetune_from_model": None,
    }
    assert updates_without_context(TranslationConfig(**unset | given), ContextLayout.AFTER) == expected
