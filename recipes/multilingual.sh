#!/usr/bin/env bash
# One small model for all 42 directions between seven languages, and whether it answers in the language asked for.
# Usage: recipes/multilingual.sh DATA FOLDER, where DATA holds europarl-6way, bible, wmt-news and ntrex.
set -euo pipefail
data=$1 out=$2 recipes=$(dirname "$0")
languages=(de en es fr it nl ro) pairs=

mkdir -p "$out/test"
for source in "${languages[@]}"; do
  head -n 200 "$data/ntrex/test.$source" > "$out/test/test.$source"
  for target in "${languages[@]}"; do [[ $source == "$target" ]] || pairs+=$source-$target,; done
done
head -n 200 "$data/ntrex/test.docids" > "$out/test/test.docids"

ARCH=${ARCH:-tiny} UPDATES=${UPDATES:-3000} TEST=$out/test \
  TRAIN_OPTIONS="--valid-lines 4 --sampling-temperature 2 --corpus-weights bible=0.5 ${TRAIN_OPTIONS:-}" \
  "$recipes/train.sh" "$data/bible" "${pairs%,}" "$out" \
  --corpus "$data/europarl-6way" --corpus "$data/wmt-news" --vocab-size 4000
python "$recipes/output_language.py" "$out"
