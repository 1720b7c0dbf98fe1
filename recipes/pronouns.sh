#!/usr/bin/env bash
# What each annotation buys for English-French pronouns and BLEU, at a size for two processor cores.
# Usage: recipes/pronouns.sh DATA FOLDER, where DATA holds europarl-enfr, subtitles-enfr, contrapro-enfr and wordnets.
# With SIZE=gpu, the models are larger and train for longer.
set -euo pipefail
if (($# < 2)); then sed -n '2,4s/^# //p' "$0" >&2; exit 2; fi
data=$1 out=$2

if [[ ${SIZE:-cpu} == gpu ]]; then
  export ARCH=small UPDATES=${UPDATES:-3000} BATCH=400 SYSTEMS=${SYSTEMS:-baseline context1 coref gender}
  export TRAIN_OPTIONS="--lr 3e-3 --corpus-weights subtitles-enfr=4 --no-eval-bleu"
  export REPORT_OPTIONS="--items odd --metrics bleu,chrf,pronouns ${REPORT_OPTIONS:-}"
else
  export ARCH=tiny VOCAB_SIZE=${VOCAB_SIZE:-4000} START_UPDATES=${START_UPDATES:-4000} UPDATES=${UPDATES:-600} BATCH=40
  export TRAIN_OPTIONS="--encoder-embed-dim 128 --encoder-ffn-embed-dim 384 --lr 4e-3 --warmup-updates 200
    --corpus-weights subtitles-enfr=8 --valid-lines 100 --best-checkpoint-metric mean_loss"
  export TUNE_OPTIONS="--lr 2e-3 --warmup-updates 50"
  export REPORT_OPTIONS="--items odd --lines 1500 --metrics bleu,chrf,meteor,pronouns ${REPORT_OPTIONS:-}"
fi
export CONTRASTIVE=$data/contrapro-enfr
"$(dirname "$0")/ablate.sh" "$data/europarl-enfr" en-fr "$out" \
  "${SYSTEMS:-baseline context1 coref gender topic7 gender+topic7+wb}" "${SEEDS:-1 2}" \
  --corpus "$data/subtitles-enfr" --wordnet-dir "$data/wordnets" "${@:3}"
