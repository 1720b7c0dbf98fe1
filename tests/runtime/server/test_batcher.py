import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from starlette.exceptions import HTTPException

from docctx_runtime.server import downloads
from docctx_runtime.server.batching import Batcher
from docctx_runtime.server.bodies import Upload
from docctx_runtime.translator import Translator
from serving import SAMPLES, wait_until


def batches_of(*jobs):
    """The first batch is held back until every job, a kind and its items, is queued."""
    batcher, batches, queued = Batcher(workers=1, size=4), [], Event()

    def work(items):
        batches.append(items)
        queued.wait()
        return [str(int(item)) for item in items]

    with ThreadPoolExecutor(len(jobs)) as threads:
        futures = []
        for kind, items in jobs:
            futures.append(threads.submit(batcher.map, work, items, kind, len, Event()))
            wait_until(lambda: batches and batcher._unfinished == len(futures))
        queued.set()
    return batches, [future.exception() or future.result() for future in futures]


def test_a_short_job_gets_into_the_next_batch_of_its_kind():
    long = [str(number) for number in range(100, 140)]
    batches, results = batches_of(("a", long), ("a", ["1"]), ("b", ["2"]), ("a", ["3", "44"]))
    assert results == [long, ["1"], ["2"], ["3", "44"]]
    assert {"1", "44"} < set(batches[1]) and batches[2] == ["2"] and "3" in batches[3]
    assert max(map(len, batches)) == 4


def test_a_document_of_long_sentences_gets_smaller_batches():
    batches, _ = batches_of(("a", ["1" * 50] * 6))
    assert list(map(len, batches)) == [2, 2, 2]


def test_a_job_that_fails_takes_no_other_with_it():
    batches, results = batches_of(("a", ["0"]), ("a", ["1"]), ("a", ["x"] * 9), ("a", ["2"]))
    assert {"1", "x", "2"} == set(batches[1])
    assert isinstance(results.pop(2), ValueError) and results == [["0"], ["1"], ["2"]]


def test_downloads_are_bounded_and_expire(monkeypatch):
    monkeypatch.setattr(downloads, "DOWNLOAD_MEGABYTES", 1)
    monkeypatch.setattr(downloads, "DOWNLOAD_SECONDS", 0.01)
    store, file = downloads.Downloads(), Upload("a.txt", bytes(400_000))

    async def use():
        first, second = store.add(file), store.add(file)
        with pytest.raises(HTTPException, match="429"):
            store.add(file)
        assert store.fetch(second) == file
        store.add(file)
        with pytest.raises(HTTPException, match="404"):
            store.fetch(second)
        assert store.fetch(first) == file
        await asyncio.sleep(0.05)
        with pytest.raises(HTTPException, match="404"):
            store.fetch(first)

    asyncio.run(use())


def test_a_sentences_attention_does_not_depend_on_its_batch():
    translator = Translator(SAMPLES / "model", workers=1)
    lines = ["It was later revised, however.", "The plan was rejected.", "The agenda was adopted.", "It was."]
    sources = [next(translator.segments([line])).rows for line in lines]
    together = translator.engine.search(sources, 5, 16, attends=range(4))
    for rows, (found,) in zip(sources, together, strict=True):
        ((alone,),) = translator.engine.search([rows], 5, 16, attends=[0])
        assert found.attention.weights == pytest.approx(alone.attention.weights, abs=0.02)
