#!/usr/bin/env bash
# What synsets buy for source languages that training never saw, at a size for two processor cores.
# Usage: recipes/unseen.sh DATA FOLDER, where DATA holds bible and wordnets.
set -euo pipefail
if (($# < 2)); then sed -n '2,3s/^# //p' "$0" >&2; exit 2; fi
data=$1 out=$2 seen=de-en,it-en,nl-en,ro-en

export ARCH=tiny VOCAB_SIZE=${VOCAB_SIZE:-4000} UPDATES=${UPDATES:-3000} BATCH=32 TEST_PAIRS=$seen,fr-en,es-en
export TRAIN_OPTIONS="--encoder-embed-dim 128 --encoder-ffn-embed-dim 384 --lr 4e-3 --warmup-updates 200
  --valid-lines 25 --word-noise 0.3 --factor-dims 128"
export REPORT_OPTIONS="--metrics bleu,chrf ${REPORT_OPTIONS:-}"
"$(dirname "$0")/ablate.sh" "$data/bible" $seen "$out" "${SYSTEMS:-w wb}" "${SEEDS:-1}" --wordnet-dir "$data/wordnets" "${@:3}"
