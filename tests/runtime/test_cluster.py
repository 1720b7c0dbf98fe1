"""docctx-translate --dask, on a real cluster of local processes."""

import random
import shutil
import socket
import subprocess
import sys
from argparse import Namespace

import pytest

from commands import Result, shell, shell_environment, write_files
from docctx.core import workers
from docctx.corpus.documents import read_rows
from docctx.corpus.text_files import GivenLines
from docctx.errors import BackendError, InputError
from docctx_runtime import cluster as cluster_module
from docctx_runtime.chunks import in_chunks
from docctx_runtime.cli import jobs
from docctx_runtime.translator import Translator
from serving import SAMPLES

distributed = pytest.importorskip("distributed")

MODEL = SAMPLES / "full-model"
"""It has context, coreference and topics. With its shortlist, a line's score depends on its batch."""
WORDS = (SAMPLES / "corpus/train.en").read_text().replace(".", "").split()


def documents(*lengths):
    chance = random.Random(1)
    return "\n".join(
        "".join(" ".join(chance.choices(WORDS, k=chance.randint(1, 7))) + ".\n" for _ in range(length))
        for length in lengths
    )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 2, "threads_per_worker": 2}
    with distributed.LocalCluster(
        local_directory=str(tmp_path_factory.mktemp("dask")), **settings
    ) as started:
        yield started


def translate(*arguments):
    command = list(map(str, ("docctx-translate", MODEL, "--workers", 1, "--beam", 2, *arguments)))
    done = subprocess.run(command, capture_output=True, text=True, env=shell_environment(), timeout=300)
    return Result(done.returncode, done.stdout, done.stderr)


def test_results_warnings_and_changes_are_those_of_one_machine(cluster, tmp_path):
    write_files(tmp_path, text_en=documents(5, 20, 3, 9, 16, 4), terms_tsv="plan\tZebra\n")
    options = tmp_path / "text.en", "--nbest", 2, "--glossary", tmp_path / "terms.tsv", "--changes"
    here = translate(*options, tmp_path / "here.tsv")
    with distributed.Client(cluster, set_as_default=False) as client:
        before = client.run(lambda: cluster_module._loaded.cache_info().misses)
        there = translate(*options, tmp_path / "there.tsv", "--dask", cluster.scheduler_address)
        after = client.run(lambda: cluster_module._loaded.cache_info().misses)
    assert there == here and here.code == 0 and len(here.lines) == 62 and "line 29: " in here.err
    changes = (tmp_path / "here.tsv").read_text()
    assert (tmp_path / "there.tsv").read_text() == changes and changes.count("\n") > 10
    assert cluster.scheduler.task_prefixes["translate"].state_counts["memory"] > 1
    assert max(after[worker] - before[worker] for worker in after) == 1


def test_files_of_any_format_are_spread_and_a_bad_one_costs_only_itself(cluster, tmp_path):
    texts = {
        "a_html": "<p>The <b>plan</b> was adopted.</p>",
        "b_xlf": "<xliff",
        "c_txt": "",
        "d_txt": documents(14, 4).encode() + b"\xff\n",
        "e_txt": documents(14, 2),
    }
    inputs = sorted(write_files(tmp_path / "in", **texts).iterdir())
    outcomes = []
    for more in ([], ["--dask", cluster.scheduler_address]):
        result = translate(*inputs, "--output", tmp_path / "out", *more)
        outcomes.append((result, {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}))
        shutil.rmtree(tmp_path / "out")
    assert outcomes[0] == outcomes[1]
    assert "2 of the 5 files" in result.refusal() and set(outcomes[0][1]) == {"a.html", "c.txt", "e.txt"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_worker_that_lacks_the_model_is_named(cluster):
    """The path leads to the model only in the command's own process."""
    command = (
        "docctx-translate",
        "/proc/self/cwd/model",
        "corpus/test.en",
        "--dask",
        cluster.scheduler_address,
    )
    (line,) = shell(*command, cwd=SAMPLES, fails=True).splitlines()
    assert line.startswith(f"error: the Dask worker on {socket.gethostname()} needs the model")


def test_a_scheduler_that_does_not_answer_is_one_line(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with (
            pytest.raises(BackendError, match=f"^no Dask scheduler answers at {address}; check the address$"),
            cluster_module.connect(address, MODEL, {}),
        ):
            pass


@pytest.mark.parametrize("by_document", [True, False])
def test_chunks_keep_every_line_and_cut_a_document_only_if_they_may(by_document):
    lines = documents(3, 50, 2, 2, 9, 40, 1).splitlines()
    rows = read_rows([GivenLines("en", lines=lines)])
    chunks = [list(chunk) for chunk in in_chunks(rows, 4, 16, by_document)]
    buffers = [buffer for chunk in chunks for buffer in chunk]
    assert [number for buffer in buffers for number, _ in buffer] == list(range(1, len(lines) + 1))
    assert max(map(len, buffers)) == 16 and len(chunks) > 3
    firsts = [chunk[0][0][1] for chunk in chunks]
    assert all(row.is_blank or row.new_document is not None for row in firsts) == by_document


def test_a_document_too_long_for_one_worker_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_DOCUMENT_LINES", 40)
    job = jobs.Job(write_files(tmp_path, text_en=documents(40, 41)) / "text.en", "text", None)
    options = Namespace(input_format=None, format=None, docids=None, json=False, nbest=0)
    with pytest.raises(InputError, match=r"text.en, line 42: .* mark the documents"):
        list(jobs.tasks(Translator(MODEL, workers=1), job, options, 16))
