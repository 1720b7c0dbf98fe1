#!/usr/bin/env bash
# What synsets buy for source languages that training never saw, at a size for two processor cores.
# Usage: recipes/unseen.sh DATA FOLDER, where DATA holds bible and wordnets.
# With SIZE=gpu, the models are larger and train for longer.
set -euo pipefail
if (($# < 2)); then sed -n '2,4s/^# //p' "$0" >&2; exit 2; fi
data=$1 out=$2 seen=de-en,it-en,nl-en,ro-en

export UPDATES=${UPDATES:-3000} TEST_PAIRS=$seen,fr-en,es-en
export TRAIN_OPTIONS="--word-noise 0.3 --factor-dims 128"
if [[ ${SIZE:-cpu} == gpu ]]; then
  export ARCH=small BATCH=256
  TRAIN_OPTIONS+=" --lr 3e-3 --no-eval-bleu"
else
  export ARCH=tiny VOCAB_SIZE=${VOCAB_SIZE:-4000} BATCH=32
  TRAIN_OPTIONS+=" --encoder-embed-dim 128 --encoder-ffn-embed-dim 384 --lr 4e-3 --warmup-updates 200 --valid-lines 25"
fi
export REPORT_OPTIONS="--metrics bleu,chrf ${REPORT_OPTIONS:-}"
"$(dirname "$0")/ablate.sh" "$data/bible" $seen "$out" "${SYSTEMS:-w wb}" "${SEEDS:-1}" --wordnet-dir "$data/wordnets" "${@:3}"
