#!/usr/bin/env bash
# The main job on a generated corpus: annotate, prepare, train with and without coreference tags, translate.
# Usage: recipes/quickstart.sh [FOLDER]
set -euo pipefail
recipes=$(dirname "$0")
out=${1:-runs/quickstart}
plugin=(--user-dir "$recipes/../fairseq_docctx" --task docctx_translation --cpu)
export OMP_NUM_THREADS=1  # Two small jobs at once are faster than one on two threads.

both() {  # Run a function for each of two arguments at once; on a failure, show the end of its log.
  "$1" "$2" 2> "$out/$2.log" & local first=$!
  "$1" "$3" 2> "$out/$3.log" || { tail -n 5 "$out/$3.log" >&2; kill "$first" 2> /dev/null; exit 1; }
  wait "$first" || { tail -n 5 "$out/$2.log" >&2; exit 1; }
}
translate() {  # SYSTEM LANGUAGE, from standard input
  fairseq-interactive "$out/$1/bin" "${plugin[@]}" --path "$out/$1/checkpoint_last.pt" -s en -t "$2" |
    grep '^D-' | cut -f3
}
train_and_test() {
  fairseq-train "$out/$1/bin" "${plugin[@]}" --arch docctx_transformer_tiny --max-update 700 --cooldown-updates 300 \
    --validate-interval 100 --no-epoch-checkpoints --save-dir "$out/$1" >&2 &&
    translate "$1" de < "$out/corpus/test.en" > "$out/$1/test.de" &&
    translate "$1" fr < "$out/corpus/test.en" > "$out/$1/test.fr"
}

echo "== Generating a toy corpus in $out/corpus (made from templates, not real text)"
python "$recipes/toy_corpus.py" write "$out/corpus"
rm -f "$out"/{plain,tagged}/checkpoint_{best,last}.pt

echo "== Annotating and preparing: one system without annotation, one with coreference tags, topics and synsets"
docctx-prepare --corpus "$out/corpus" --pairs en-de,en-fr --destdir "$out/plain/bin" --vocab-size 1000 2>&1
docctx-prepare --corpus "$out/corpus" --pairs en-de,en-fr --destdir "$out/tagged/bin" --like "$out/plain/bin" \
  --coref tags --topics 2 --synsets factor --lexicon "$out/corpus/lexicon.tsv" 2>&1

echo "== Training both with fairseq-train (logs: $out/plain.log, $out/tagged.log)"
both train_and_test plain tagged

echo "== The paper's example, annotated and then translated by fairseq-interactive"
printf 'The %s was adopted.\nHowever, it was later revised.\n\n' agenda proposal > "$out/example.en"
docctx-annotate --lang en --coref tags "$out/example.en" > "$out/example.tagged"
translate tagged de < "$out/example.en" > "$out/example.de" 2> "$out/example.log"
paste "$out/example.tagged" "$out/example.de" | awk -F '\t' '{ printf "%-58s%s\n", $1, $2 }'

echo "== Pronoun accuracy (%) on 300 unseen generated documents"
accuracy() { python "$recipes/toy_corpus.py" score "$out/$1/test.$2" "$out/corpus/test.$2"; }
printf '%-14s%8s%8s\n' "" en-de en-fr \
  "without tags" "$(accuracy plain de)" "$(accuracy plain fr)" \
  "with tags" "$(accuracy tagged de)" "$(accuracy tagged fr)" \
  chance 33.3 50.0
