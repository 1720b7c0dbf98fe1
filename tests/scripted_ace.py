"""A stand-in for ACE that speaks its plain protocol. Its grammar is a JSON object from sentence to MRS."""

import json
import re
import sys
from pathlib import Path

if "-V" in sys.argv:
    print("ACE version 0.9.34")
    sys.exit()
try:
    parses = json.loads(Path(sys.argv[sys.argv.index("-g") + 1]).read_text())
except ValueError:
    sys.exit("version mismatch: this is not a grammar image")
for line in map(str.strip, sys.stdin):
    if line == "crash":
        sys.exit("out of memory")
    if "-e" in sys.argv:
        print(
            " ".join(sorted(re.findall(r"\[ _([a-z]+)_", line))),
            "\nNOTE: tsdb parse: (:total . 1)",
            flush=True,
        )
    elif line in parses:
        print(f"SENT: {line}\n{parses[line]} ; (1 root 0 0 1)\n\n", flush=True)
    else:
        print(f"SKIP: {line}\n\n", flush=True)
