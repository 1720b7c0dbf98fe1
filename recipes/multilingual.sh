#!/usr/bin/env bash
# One small model for all 42 directions between seven languages, and whether it answers in the language asked for.
# Usage: recipes/multilingual.sh DATA FOLDER [options of docctx-prepare]; DATA holds bible, europarl-6way and wordnets.
set -euo pipefail
if (($# < 2)); then sed -n '2,3s/^# //p' "$0" >&2; exit 2; fi
data=$1 out=$2 recipes=$(dirname "$0")
languages=(de en es fr it nl ro) pairs=

mkdir -p "$out/test"
for source in "${languages[@]}"; do
  head -n 60 "$data/bible/test.$source" > "$out/test/test.$source"
  for target in "${languages[@]}"; do [[ $source == "$target" ]] || pairs+=$source-$target,; done
done

ARCH=tiny UPDATES=${UPDATES:-2400} TEST=$out/test \
  TRAIN_OPTIONS="--encoder-embed-dim 128 --encoder-ffn-embed-dim 384 --lr 4e-3 --warmup-updates 200 --factor-dims 128
    --max-tokens 1280 --corpus-weights europarl-6way=0.3 --valid-lines 2 --no-eval-bleu ${TRAIN_OPTIONS:-}" \
  "$recipes/train.sh" "$data/bible" "${pairs%,}" "$out" --corpus "$data/europarl-6way" --vocab-size 4000 \
  --synsets factor --wordnet-dir "$data/wordnets" "${@:3}"
python "$recipes/output_language.py" "$out"
