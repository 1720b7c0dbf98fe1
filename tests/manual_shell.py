"""Running a page's shell blocks in bash, with their pipes, redirections and variables.

Bash hands each of the project's commands back to this module, which runs it in a process that has torch and
fairseq imported already. What cannot run in a test is run only until its own parser has accepted the arguments.
"""

import os
import re
import runpy
import shlex
import subprocess
import sys
from argparse import ArgumentParser
from importlib.metadata import distribution, entry_points
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from commands import FORKS, ROOT, shell_environment

OUR_COMMANDS = sorted(distribution("fairseq-docctx").entry_points.select(group="console_scripts").names)
RECIPES = [f"recipes/{path.name}" for path in ROOT.glob("recipes/*.sh")]
HANDED_BACK = [*OUR_COMMANDS, *RECIPES, "fairseq-train", "fairseq-generate", "fairseq-interactive"]
HANDED_BACK += ["python", "pip", "make"]
PRELUDE = r"""set -eo pipefail
hand_back() {
  local job status
  job=$(mktemp -d -p "$JOBS_FOLDER")
  cat > "$job/in"; printf '%s\0' "$@" > "$job/argv"; env -0 > "$job/env"; mkfifo "$job/status"
  echo "$job" >&"$JOBS_PIPE"
  read -r status < "$job/status"
  cat "$job/out"; cat "$job/err" >&2
  return "$status"
}
""" + "".join(f'{name}() {{ hand_back {name} "$@"; }}\n' for name in HANDED_BACK)

PARSING = "parse_args", "parse_intermixed_args"
ONLY_PARSED = {
    "installs, or takes long": r"^(make|recipes/|python (benchmarks|recipes|training)/|pip (?!install \./(?!light)))",
    "needs the public data sets": r" DATA\b",
    "needs a model from elsewhere": r"--(analyser|resolver) (spacy|stanza)|--cascade|--scorer pretrained",
    "needs a pretrained model": r"^docctx-(import|adapt) | (base|adapted)/",
    "runs until it is stopped": r"^docctx-serve ",
    "needs a service, ACE or a GPU": r"--dask|babelnet|--(source|target)-grammar|--distributed|cuda|--fp16",
}
ADDED = {
    r"^fairseq-train ": "--arch docctx_transformer_tiny --max-update 40 --validate-interval 40 --save-interval 40",
    r"^pip install \./": "--no-deps --no-build-isolation --target site",
    # In place of downloads:
    r"^(?!.*--(lexicon|like)).*--synsets": "--lexicon talks/lexicon.tsv",
    r"^docctx-filter (score|select) (?!.*--(model|scores))": "--model sample-scorer",
}


class Shell:
    def __init__(self, folder: Path, runs: bool = True) -> None:
        """Unless it `runs`, every command is only parsed."""
        self._folder, self._runs = folder, runs
        self.as_written = True
        """Whether the last script ran whole, with nothing added."""

    def __call__(self, script: str) -> str:
        self.as_written = self._runs
        prelude = PRELUDE + "cd() { :; }\n" * (not self._runs)
        reading, writing = os.pipe()
        with TemporaryDirectory() as jobs, os.fdopen(reading) as requests:
            out, err = Path(jobs, "out"), Path(jobs, "err")
            variables = {"JOBS_FOLDER": jobs, "JOBS_PIPE": str(writing), "HF_HUB_OFFLINE": "1"}
            with out.open("wb") as stdout, err.open("wb") as stderr:
                bash = subprocess.Popen(
                    ["bash", "-c", prelude + script],
                    cwd=self._folder,
                    env=shell_environment(**variables),
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    pass_fds=[writing],
                )
            os.close(writing)
            for line in requests:
                job = Path(line.rstrip("\n"))
                (job / "status").write_text(f"{self._serve(job)}\n")
            assert bash.wait() == 0, f"{script}\n{err.read_text(encoding='utf-8')[-3000:]}"
            return out.read_text(encoding="utf-8")

    def _serve(self, job: Path) -> int:
        argv = _words(job / "argv")
        line = " ".join(argv)
        runs = self._runs and not any(re.search(pattern, line) for pattern in ONLY_PARSED.values())
        added = [words for pattern, words in ADDED.items() if runs and re.search(pattern, line)]
        self.as_written &= runs and not added
        arguments = (job, self._folder, _run if runs else _parse, argv + " ".join(added).split())
        process = FORKS.Process(target=_as_the_shells_child, args=arguments)
        process.start()
        process.join(600)
        process.kill()
        return int(process.exitcode != 0)


def _words(path: Path) -> list[str]:
    return os.fsdecode(path.read_bytes()).split("\0")[:-1]


def _as_the_shells_child(job, folder, action, argv):
    os.chdir(folder)
    os.environ.update(variable.split("=", 1) for variable in _words(job / "env"))
    sys.path.append(str(folder / "site"))
    for descriptor, name in enumerate(("in", "out", "err")):
        os.dup2(os.open(job / name, os.O_RDWR | os.O_CREAT), descriptor)
    sys.stdin = os.fdopen(0)
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # So one worker: more take long to start.
    sys.modules["torch"].set_num_threads(1)
    action(argv)


def _run(argv):
    if argv[0] == "python":
        sys.argv = argv[1:]
        sys.path.insert(0, str(Path(argv[1]).resolve().parent))
        runpy.run_path(argv[1], run_name="__main__")
    elif argv[0] == "pip":
        subprocess.run([sys.executable, "-m", *argv], check=True)
    else:
        sys.argv = argv
        (script,) = entry_points(group="console_scripts", name=argv[0])
        sys.exit(script.load()())


class _Parsed(BaseException):
    pass


def _then_stop(parse):
    def parse_and_stop(*arguments):
        parse(*arguments)
        raise _Parsed

    return parse_and_stop


def _parse(argv):
    if argv[0] == "make":
        subprocess.run([*argv, "--dry-run"], cwd=ROOT, check=True)
    elif argv[0] == "pip":
        _parse_pip(*argv[1:])
    elif argv[0] in RECIPES:
        _parse_recipe(*argv)
    else:
        stops = {name: _then_stop(getattr(ArgumentParser, name)) for name in PARSING}
        with patch.multiple(ArgumentParser, **stops):
            try:
                _run([word.strip("[]") for word in argv])  # Brackets mark what may be left out.
            except _Parsed:
                return
        raise AssertionError(f"{argv[0]} ran without parsing its arguments")


def _parse_pip(command, *arguments):
    from pip._internal.commands import create_command

    # setuptools cannot be imported after pip.
    program = "import setup; print(*setup.EXTRAS, 'dev')"
    extras = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    for named in re.findall(r"\.\[(.+?)\]", " ".join(create_command(command).parse_args(list(arguments))[1])):
        assert set(named.split(",")) <= set(extras), named


def _parse_recipe(recipe, *arguments):
    """A recipe has positional arguments and variables, and passes its options on."""
    usage = re.search(rf"Usage: {recipe} (.*?)(?:, |$)", (ROOT / recipe).read_text(), re.MULTILINE)[1]
    needed = len(re.split(r"\[|--", usage)[0].split())
    assert len(arguments) >= needed and not any(word.startswith("--") for word in arguments[:needed]), usage
    if recipe == "recipes/consistency.sh":
        _parse(["python", "recipes/consistency_table.py", *arguments[1:]])
    elif "[options of docctx-prepare]" in usage:
        _parse(["docctx-prepare", "--pairs", "en-de", "--destdir", "bin", *arguments[needed:]])
    for variable in ("TRAIN_OPTIONS", "TUNE_OPTIONS"):
        if options := os.environ.get(variable):
            plugin = "--user-dir fairseq_docctx --task docctx_translation --arch docctx_transformer_small"
            _parse(["fairseq-train", "bin", *plugin.split(), *shlex.split(options)])
