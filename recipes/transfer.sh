#!/usr/bin/env bash
# Transfer rules by each method, and the table of their rule sets on the test pairs.
# Usage: recipes/transfer.sh DATA FOLDER, where DATA holds bisem. SETS chooses the rows, SPLIT=dev the other pairs.
set -euo pipefail
bisem=$1/bisem out=$2

row() { # method, label, options
  docctx-transfer evaluate "$out/$1.jsonl" "$bisem/tanaka.ja-en.${SPLIT:-test}.jsonl" --json \
    --predicates "$bisem/reference-predicates.tsv" "${@:3}" | tee "$out/$1-$2.json" | python -c '
import json, sys
first = json.load(sys.stdin)
scores = [of[name] for of in (first, first["oracle"]) for name in ("coverage", "predicate_f1", "link_f1")]
cells = [*sys.argv[1:], format(first["rules"], ","), *(f"{x:.1f}" for x in (*scores, first["well_formed"]))]
print("|", " | ".join(cells), "|")' "$1" "$2"
}

for method in baseline lpa sga; do
  docctx-transfer extract "$bisem/tanaka.ja-en.train.jsonl" --method $method --output "$out/$method.jsonl"
done
{
  echo "| Method | Set | Rules | Coverage | Predicate F1 | Link F1 | Oracle coverage | Oracle predicate F1 | Oracle link F1 | Well-formed |"
  echo "|---|---|---|---|---|---|---|---|---|---|"
  row baseline all
  for method in lpa sga; do
    for set in ${SETS:-S1 S6 M6 P2 P6 O2 O5}; do
      # The paper takes the single rules of M from Haugereid and Bond. Here they are the baseline's.
      if [[ $set == M* ]]; then others=(--others "$out/baseline.jsonl"); else others=(); fi
      row $method "$set" --rule-set "${set:0:1}" --max-order "${set:1}" ${others[@]+"${others[@]}"}
    done
  done
} | tee "$out/table.md"
