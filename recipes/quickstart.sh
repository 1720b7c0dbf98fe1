#!/usr/bin/env bash
# The main job on a generated corpus: annotate, prepare, train with and without coreference, translate.
# Usage: recipes/quickstart.sh [FOLDER]
set -euo pipefail
recipes=$(dirname "$0")
out=${1:-runs/quickstart}
plugin=(--user-dir "$recipes/../fairseq_docctx" --task docctx_translation --cpu)
export OMP_NUM_THREADS=1  # Small jobs side by side are faster than one on several threads.

translate() {  # SYSTEM LANGUAGE, from standard input
  fairseq-interactive "$out/$1/bin" "${plugin[@]}" --path "$out/$1/checkpoint_last.pt" -s en -t "$2" |
    grep '^D-' | cut -f3
}
train_and_test() {
  fairseq-train "$out/$1/bin" "${plugin[@]}" --arch docctx_transformer_tiny --max-update 700 --cooldown-updates 300 \
    --validate-interval 100 --no-epoch-checkpoints --save-dir "$out/$1" >&2
  for language in de fr; do translate "$1" $language < "$out/corpus/test.en" > "$out/$1/test.$language"; done
  [[ $1 == plain ]] || translate "$1" de < "$out/example.en" > "$out/$1/example.de"
}

echo "== Generating a toy corpus in $out/corpus (made from templates, not real text)"
python "$recipes/toy_corpus.py" write "$out/corpus"
printf 'The %s was adopted.\nHowever, it was later revised.\n\n' agenda proposal > "$out/example.en"
rm -f "$out"/{plain,gender,tags}/checkpoint_{best,last}.pt

echo "== Annotating and preparing: no annotation; antecedents' gender; the papers' tags, topics and synsets"
prepare=(docctx-prepare --corpus "$out/corpus" --pairs en-de,en-fr)
"${prepare[@]}" --destdir "$out/plain/bin" --vocab-size 1000 2>&1
"${prepare[@]}" --destdir "$out/gender/bin" --like "$out/plain/bin" --coref gender 2>&1
"${prepare[@]}" --destdir "$out/tags/bin" --like "$out/plain/bin" \
  --coref tags --topics 2 --synsets factor --lexicon "$out/corpus/lexicon.tsv" 2>&1

echo "== Training all three with fairseq-train (logs: $out/*.log)"
jobs=()
for system in plain gender tags; do
  train_and_test $system 2> "$out/$system.log" &
  jobs+=("$!:$system")
done
for job in "${jobs[@]}"; do
  wait "${job%:*}" || { tail -n 5 "$out/${job#*:}.log" >&2; wait; exit 1; }
done

echo "== The paper's example, annotated and then translated by fairseq-interactive"
beside() { paste - "$out/$1/example.de" | awk -F '\t' '{ printf "%-58s%s\n", $1, $2 }'; }
docctx-annotate --lang en --like "$out/gender/bin" "$out/example.en" | sed 's/|-//g' | beside gender
docctx-annotate --lang en --coref tags "$out/example.en" | beside tags

echo "== Pronoun accuracy (%) on 300 unseen generated documents"
accuracy() { python "$recipes/toy_corpus.py" score "$out/$1/test.$2" "$out/corpus/test.$2"; }
printf '%-14s%8s%8s\n' "" en-de en-fr \
  "without tags" "$(accuracy plain de)" "$(accuracy plain fr)" \
  "with tags" "$(accuracy tags de)" "$(accuracy tags fr)" \
  "with gender" "$(accuracy gender de)" "$(accuracy gender fr)" \
  chance 33.3 50.0
