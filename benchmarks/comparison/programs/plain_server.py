"""MODEL WORKERS: a server that calls CTranslate2 once a request. With 0 workers, its threads are the default.

It reads the same export with the same beam as docctx-serve, but does not split, annotate or check.
"""

import socket
import sys
from pathlib import Path

import ctranslate2
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

from docctx.encoding.preprocessor import Preprocessor
from docctx_runtime.engine.exported import ENGINE, SPECIAL_NAMES, read_description, token_name

model, workers = Path(sys.argv[1]), int(sys.argv[2])
vocabulary, lengths = Preprocessor.load(model).vocabulary, read_description(model).lengths
if vocabulary.factor_values:
    sys.exit("a plain server cannot give a model its factors; use a model without any")
threads = {"inter_threads": workers, "intra_threads": 1} if workers else {}
engine, app = ctranslate2.Translator(str(model / ENGINE), **threads), FastAPI()


class Fields(BaseModel):
    q: str
    source: str
    target: str


@app.post("/translate")
def translate(fields: Fields) -> dict[str, str]:
    ids = vocabulary.source_prefix(fields.source, fields.target)
    ids = [*ids, *vocabulary.source.encode([fields.q]).rows[:, 0].tolist(), vocabulary.source.special.eos]
    forced = list(map(token_name, vocabulary.target_prefix(fields.source, fields.target)))
    (result,) = engine.translate_batch(
        [list(map(token_name, ids))],
        [forced] if forced else None,
        beam_size=5,
        max_decoding_length=lengths.output_limit(len(ids)),
    )
    names = result.hypotheses[0][len(forced) :]
    subwords = [SPECIAL_NAMES.index(name) if name in SPECIAL_NAMES else int(name) for name in names]
    return {"translatedText": vocabulary.target.decode(subwords)}


listener = socket.create_server(("127.0.0.1", 0))
print(f"serving on http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
uvicorn.Server(uvicorn.Config(app, access_log=False, log_config=None)).run([listener])
