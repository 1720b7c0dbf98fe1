#!/usr/bin/env bash
# The selection experiment of Vyas et al. (2018): train on all pairs, a random half and the least divergent half,
# on a corpus as it is and with 40% of its pairs corrupted. Run it again to resume.
# Usage: recipes/divergence.sh CORPUS PAIR FOLDER [options of docctx-prepare]
# Settings: those of train.sh, TRAIN_LINES and TEST_LINES (default: all), SCORER (fast, paper, cascade or pretrained),
#   CONDITIONS (clean corrupted), MOST_WORDS (of a source line; short ones suit a small budget, but break documents).
set -euo pipefail
if (($# < 3)); then sed -n '2,6s/^# //p' "$0" >&2; exit 2; fi
corpus=$1 pair=$2 out=$3 recipes=$(dirname "$0") scorer=${SCORER:-fast}
shift 3
languages=(-s "${pair%-*}" -t "${pair#*-}")

for condition in ${CONDITIONS:-clean corrupted}; do
  here=$out/$condition
  python "$recipes/divergence_corpus.py" "$corpus" "$pair" "$here/corpora/all" "$condition" \
    --train-lines "${TRAIN_LINES:-0}" --test-lines "${TEST_LINES:-0}" --most-words "${MOST_WORDS:-0}"
  # Like a user's, the scorer learns from the corpus that it is to filter.
  scoring=(--model "$here/scorer")
  case $scorer in
    pretrained) scoring=(--device cpu) ;;
    cascade) scoring+=(--cascade) ;;
  esac
  [[ $scorer == pretrained ]] ||
    docctx-filter train "${languages[@]}" "$here/corpora/all" --scorer "${scorer/cascade/fast}" --destdir "$here/scorer"
  select=(docctx-filter select "${languages[@]}" "$here/corpora/all" --fraction 0.5)
  "${select[@]}" "${scoring[@]}" --destdir "$here/corpora/selected" > "$here/selection.txt"
  "${select[@]}" --scores "$here/corpora/all/random.scores" --destdir "$here/corpora/random" > /dev/null
  for data in all random selected; do
    "$recipes/train.sh" "$here/corpora/$data" "$pair" "$here/$data" "$@" >&2
  done
done
python "$recipes/divergence_table.py" "$out" | tee "$out/results.md"
