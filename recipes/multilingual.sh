#!/usr/bin/env bash
# One small model for all 42 directions between seven languages, and whether it answers in the language asked for.
# Usage: recipes/multilingual.sh DATA FOLDER [options of docctx-prepare]; DATA holds bible, europarl-6way and wordnets.
# With SIZE=gpu, the models are larger and train for longer.
set -euo pipefail
if (($# < 2)); then sed -n '2,4s/^# //p' "$0" >&2; exit 2; fi
data=$1 out=$2 recipes=$(dirname "$0")
languages=(de en es fr it nl ro) pairs=

mkdir -p "$out/test"
for source in "${languages[@]}"; do
  head -n 60 "$data/bible/test.$source" > "$out/test/test.$source"
  for target in "${languages[@]}"; do [[ $source == "$target" ]] || pairs+=$source-$target,; done
done

if [[ ${SIZE:-cpu} == gpu ]]; then
  arch=small updates=4000 pieces=8000 options="--lr 3e-3 --max-tokens 16384"
else
  arch=tiny updates=2400 pieces=4000
  options="--encoder-embed-dim 128 --encoder-ffn-embed-dim 384 --lr 4e-3 --warmup-updates 200 --max-tokens 1280"
fi
ARCH=$arch UPDATES=${UPDATES:-$updates} TEST=$out/test \
  TRAIN_OPTIONS="$options --factor-dims 128 --corpus-weights europarl-6way=0.3 --valid-lines 2 --no-eval-bleu
    ${TRAIN_OPTIONS:-}" \
  "$recipes/train.sh" "$data/bible" "${pairs%,}" "$out" --corpus "$data/europarl-6way" --vocab-size $pieces \
  --synsets factor --wordnet-dir "$data/wordnets" "${@:3}"
python "$recipes/output_language.py" "$out"
