"""Running the real commands, each in a fresh process, without importing torch and fairseq anew for each."""

import json
import multiprocessing
import os
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parent.parent
PLUGIN = ["--user-dir", ROOT / "fairseq_docctx", "--task", "docctx_translation", "--cpu"]
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["fairseq", "fairseq.trainer", "torch._dynamo", "sacrebleu", "sklearn.metrics"])


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return self.out.split("\n")[:-1]

    def column(self, kind, index=-1):
        """One field of fairseq's `D-`, `S-`, ... lines, in input order."""
        rows = [line.split("\t", 2) for line in self.lines if line.startswith(f"{kind}-")]
        return [row[index] for row in sorted(rows, key=lambda row: int(row[0][2:]))]

    def logged(self, tag):
        """The JSON records that fairseq-train logs as `train`, `train_inner` or `valid`."""
        lines = (self.out + self.err).splitlines()
        return [
            json.loads(line[line.index("{") :])
            for line in lines
            if f"{tag} | {{" in line or f":{tag}:{{" in line
        ]

    def refusal(self):
        """The one line with which the command failed."""
        assert self.code != 0
        assert "Traceback" not in self.err, self.err
        last = self.err.splitlines()[-1]
        assert last.startswith("error: "), self.err
        return last


def _main(argv, folder, environment):
    os.environ.update(
        environment, CUDA_VISIBLE_DEVICES=""
    )  # Beside a GPU, fairseq's own clipping fails on a CPU.
    for descriptor, name in enumerate(("in", "out", "err")):
        os.dup2(os.open(Path(folder, name), os.O_RDWR | os.O_CREAT), descriptor)
    sys.stdin, sys.argv = os.fdopen(0), argv
    multiprocessing.set_start_method(None, force=True)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)
    (script,) = entry_points(group="console_scripts", name=argv[0])
    script.load()()


def attempt(*argv, stdin=b""):
    with TemporaryDirectory() as folder:
        Path(folder, "in").write_bytes(stdin.encode() if isinstance(stdin, str) else stdin)
        process = FORKS.Process(target=_main, args=(list(map(str, argv)), folder, dict(os.environ)))
        process.start()
        process.join(600)
        process.kill()
        return Result(
            process.exitcode, *(Path(folder, name).read_bytes().decode() for name in ("out", "err"))
        )


def run(*argv, stdin=b""):
    result = attempt(*argv, stdin=stdin)
    assert result.code == 0, result.err[-3000:]
    return result


def prepare(corpus, pairs, destdir, *options, runner=run):
    return runner(
        "docctx-prepare", "--corpus", corpus, "--pairs", pairs, "--destdir", destdir, "--workers", 1, *options
    )


def training_arguments(databin, save_dir, updates, *options):
    arguments = [
        "fairseq-train",
        databin,
        *PLUGIN,
        "--arch",
        "docctx_transformer_tiny",
        "--save-dir",
        save_dir,
    ]
    arguments += ["--max-update", updates, "--log-format", "json", "--no-epoch-checkpoints"]
    return [*arguments, "--validate-interval", 1000, "--precision", "fp32", *options]


def train(databin, save_dir, updates, *options, runner=run):
    return runner(*training_arguments(databin, save_dir, updates, *options))


def generate(databin, checkpoint, *options, runner=run):
    return runner("fairseq-generate", databin, *PLUGIN, "--path", checkpoint, *options)


def interactive(databin, checkpoint, text, *options, runner=run):
    return runner("fairseq-interactive", databin, *PLUGIN, "--path", checkpoint, *options, stdin=text)


def write_files(folder, **contents):
    """`train_en="text"` writes `train.en`."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (folder / name.replace("_", ".")).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
    return folder


def file_bytes(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def shell_environment(**variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {**os.environ, "PATH": path, "OMP_NUM_THREADS": "1", **variables}


def shell(*command, cwd=ROOT, fails=False, **variables):
    """What a script prints: its results, or if it `fails`, its errors."""
    environment = shell_environment(**variables)
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=900)
    assert bool(done.returncode) == fails, done.stderr[-3000:]
    return done.stderr if fails else done.stdout
