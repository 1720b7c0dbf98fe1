"""MODEL TOKENS BEAM: CTranslate2 with its default threads and precision. Without a limit, a file is one batch."""

import sys
from pathlib import Path

from ctranslate2 import Translator

translator = Translator(sys.argv[1])
print("ready")
sources = [[*line.split(), "</s>"] for line in Path(sys.argv[2]).read_text().splitlines()]
for result in translator.translate_batch(sources, beam_size=int(sys.argv[3]), max_batch_size=32):
    print(" ".join(result.hypotheses[0]))
