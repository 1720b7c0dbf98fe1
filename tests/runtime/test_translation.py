import json
import shutil
import signal
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path

import pytest
import sacrebleu
import torch
from fairseq import options, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf

from commands import PLUGIN, attempt, generate, interactive, prepare, run, train, write_files
from docctx.corpus.documents import read_rows
from docctx_runtime.stages.segment import Tag, Unit
from docctx_runtime.stages.units import GivenText
from docctx_runtime.translator import Model, Translator
from fairseq_docctx.data.collation import source_lines

EN_DE = ["-s", "en", "-t", "de"]
EXAMPLE = "\n".join(
    f"The {noun} was adopted.\nHowever, it was later revised.\n" for noun in ("agenda", "proposal")
)
GERMAN = [
    "Die Tagesordnung wurde angenommen.",
    "Sie wurde jedoch später überarbeitet.",
    "",
    "Der Vorschlag wurde angenommen.",
    "Er wurde jedoch später überarbeitet.",
]


def export(databin, checkpoint, destdir, *flags):
    run("docctx-export", databin, "--path", checkpoint, "--destdir", destdir, *flags)
    return destdir


@pytest.fixture(scope="module")
def exported(trained):
    copy = shutil.copytree(trained.bin, trained.folder / "copy")
    export(copy, trained.checkpoint, trained.folder / "model")
    shutil.rmtree(copy)
    return trained.folder / "model"


@pytest.fixture(params=["interactive", "translate"])
def translate(request, trained, exported):
    """Either command for raw text."""

    def either(text, *flags, runner=run):
        if request.param == "translate":
            result = runner("docctx-translate", exported, *flags, stdin=text)
            return result if result.code else result.lines
        result = interactive(trained.bin, trained.checkpoint, text, *flags, runner=runner)
        return result if result.code else result.column("D")

    return either


def test_the_papers_example_in_the_language_asked_for(translate):
    assert translate(EXAMPLE, *EN_DE) == GERMAN
    assert translate(EXAMPLE, "-s", "EN", "-t", "fr")[4] == "Elle a cependant été révisée ensuite."


def test_only_a_line_feed_ends_a_line_and_markup_is_text(translate):
    odd = "The plan\rwas\u2028adopted.\n<2fr> <b_crf> a|b ￨ </s> <unk> 🙂\n\n \n"
    found = translate("\ufeff" + EXAMPLE.replace("\n", "\r\n") + odd + "The plan was adopted.", *EN_DE)
    assert found[:5] == GERMAN and all(found[5:7]) and found[7:] == ["", "", "Der Plan wurde angenommen."]


def test_a_paragraph_is_translated_as_its_sentences_are(translate):
    sentences = ["The plan was adopted.", "However, it was later revised."] * 150
    paragraph, _, *apart = translate("\n".join([" ".join(sentences), "", *sentences]), *EN_DE)
    assert paragraph == " ".join(apart) and paragraph.count("wurde") == 300


ORDINARY = {
    "The agenda was adopted. However, it was later revised.": " ".join(GERMAN[:2]),
    "The\u00a0plan  was adop\u00adted.": "Der Plan wurde angenommen.",
    "THE PLAN WAS ADOPTED.": "DER PLAN WURDE ANGENOMMEN.",
    "The Plan Was Adopted.": "Der Plan wurde angenommen.",
    "👉 The plan was adopted 😊.": "👉 Der Plan wurde angenommen 😊.",
    "The plan was adopted. https://example.org/a?b=1": "Der Plan wurde angenommen. https://example.org/a?b=1",
    "12345": "12345",
    "---": "---",
}


def test_ordinary_text_is_translated_and_a_model_that_cannot_copy_loses_nothing(translate):
    copied = ["{count}", "王小明", "48213", "me@example.org"]
    lines = [*ORDINARY, *(f"The plan of {thing} was adopted." for thing in copied)]
    found = translate("\n\n".join(lines) + "\n", *EN_DE)[::2]
    assert found[: len(ORDINARY)] == list(ORDINARY.values())
    assert [output.count(thing) for output, thing in zip(found[-4:], copied, strict=True)] == [1] * 4


def test_the_stages_can_be_turned_off(translate):
    text = "The plan was adopted. 12345\n\n---\n"
    split, whole, bare = (translate(text, *EN_DE, *switch) for switch in ([], ["--no-split"], ["--bare"]))
    assert split[0] == "Der Plan wurde angenommen. 12345" != whole[0]
    assert "12345" in whole[0] and whole[2] == "---"
    assert "12345" not in bare[0] and bare[2] != "---"


def test_a_sentence_that_is_cut_is_named_in_a_warning(exported):
    text = "The plan was adopted.\n" + "the plan was adopted, " * 30
    assert "line 2: a sentence is longer than" in run("docctx-translate", exported, *EN_DE, stdin=text).err


def test_results_carry_a_score_and_an_alignment_and_directions_share_a_model(exported):
    model, line = Model(exported), "The plan was adopted.  However, it was later revised."
    german, french = (next(Translator(model, "en", target).results([line])) for target in ("de", "fr"))
    assert german.text.startswith("Der Plan") and french.text.startswith("Le plan")
    assert [(line[slice(*source)], german.text[slice(*target)]) for source, target in german.alignment] == [
        ("The plan was adopted.", "Der Plan wurde angenommen."),
        ("However, it was later revised.", GERMAN[4]),
    ]
    assert -1 < german.score < 0 and not german.warnings


def test_attention_aligns_words_after_tags_and_context_and_places_tags(exported):
    lines = ["The plan was adopted.", "However, it was later revised."]
    translator = Translator(exported, "en", "de")
    _, result = translator.results(lines, word_alignment=True)
    pairs = {
        lines[1][slice(*source)]: result.text[slice(*target)] for source, target in result.word_alignment
    }
    assert (pairs["later"], pairs["revised"]) == ("später", "überarbeitet")
    _, tagged = translator.translate_units([Unit(lines[0]), Unit(lines[1], [Tag(22, 29, "b")])])
    assert (tagged.text, tagged.tags) == (result.text, [Tag(23, 35, "b")])


def test_a_forced_translation_has_the_attention_of_the_search(exported):
    translator = Translator(exported, "en", "de")
    text = GivenText("en", lines=EXAMPLE.split("\n")[:2], aligns_words=True)
    (segments,) = translator.first_translations(read_rows([text]))
    best = segments[1].hypotheses[0]
    segments[1].hypotheses = [best._replace(attention=None)]
    subwords, weights = translator.engine.with_attention(segments)[1].hypotheses[0].attention
    assert subwords == best.attention.subwords and weights.shape == (len(subwords), len(segments[1].rows) + 1)
    assert weights == pytest.approx(best.attention.weights, abs=0.05)


def test_an_nbest_list_begins_with_the_translation_and_is_json(exported):
    lines = ["The plan was adopted. The agenda was adopted.", ""]
    result, blank = Translator(exported, "en", "de").results(lines, nbest=3, word_alignment=True)
    found = json.loads(json.dumps(result.as_json()))
    nbest = found.pop("nbest")
    assert nbest[0] == found
    # The second sentence has the first as its context.
    for source, target in (([4, 8], [4, 8]), ([26, 32], [31, 43])):
        assert {"source": source, "target": target} in found["word_alignment"]
    assert len({each["text"] for each in nbest}) == 3 and nbest[1]["score"] >= nbest[2]["score"]
    assert [each.text for each in blank.nbest] == [""]


def test_the_api_takes_the_annotation_that_the_command_takes(exported, tmp_path):
    """The resolver would choose the agenda, so the translation shows whether the given antecedent was read."""
    first = "The|-|DET agenda|-|NOUN was|-|AUX adopted.|-|VERB"
    second = (
        "However,|-|ADV <b_crf>|-|- proposal|-|- <e_crf>|-|- it|-|PRON was|-|AUX later|-|ADV revised.|-|VERB"
    )
    (tmp_path / "text.factored").write_text(f"{first}\n{second}\n")
    expected = run("docctx-translate", exported, tmp_path / "text.factored", *EN_DE).lines
    translator = Translator(exported, "en", "de")
    sentences = [translator.parse(first), translator.parse(second)]
    assert (
        translator.translate(sentences) == expected != translator.translate(each.text for each in sentences)
    )
    assert sentences == [translator.parse(first), translator.parse(second)]
    rows = translator.read(tmp_path / "text.factored")
    assert [each.text for each in translator.translate_rows(rows, word_alignment=True)] == expected
    with pytest.raises(TypeError, match="line 1: give a string, a Sentence or a Unit, not bytes"):
        translator.translate([b"The agenda"])


def test_a_translator_works_in_a_forked_child(exported):
    program = f"""
import multiprocessing, os, sys
from docctx_runtime.translator import Translator
translator = Translator({str(exported)!r}, "en", "de")
def translate(line):
    return translator.translate([line])[0]
translate("The law was adopted.")
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(translate, ["The agenda was adopted."]), flush=True)
sys.exit(os.wait()[1] if os.fork() else 0)
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=120, check=True
    )
    assert done.stdout == GERMAN[0] + "\n"


def test_robustness_tells_the_stages_from_the_bare_model(exported, toy_corpus):
    command = [
        "docctx-evaluate",
        "robustness",
        exported,
        toy_corpus / "test.en",
        toy_corpus / "test.de",
        *EN_DE,
    ]
    staged, bare = (
        json.loads(run(*command, "--lines", 12, "--json", *more).out) for more in ([], ["--bare"])
    )
    assert staged["paragraphs"]["three sentences a line"]["change"] == 0
    assert staged["typography"]["doubled spaces"]["% of clean"] == pytest.approx(100)
    assert staged["typography"]["capitals"]["% of clean"] > 90 > bare["typography"]["capitals"]["% of clean"]
    assert all(row["% exactly once"] == 100 for row in staged["copying"].values())
    assert bare["copying"]["URLs"]["% exactly once"] < 50
    assert staged["loops"]["one-word lines"]["looping"] == 0


def test_bad_input_and_unknown_languages_are_one_line(translate):
    assert "standard input, line 2: byte 0xe9" in translate(b"a\ncaf\xe9\n", *EN_DE, runner=attempt).refusal()
    assert (
        "unknown target language 'it'" in translate("a\n", "-s", "en", "-t", "it", runner=attempt).refusal()
    )
    assert (
        "unknown source language 'xx'" in translate("a\n", "-s", "xx", "-t", "de", runner=attempt).refusal()
    )
    assert "choose one with -t" in translate("a\n", "-s", "en", runner=attempt).refusal()


def test_a_zero_shot_direction_and_an_unseen_source_are_answered(translate):
    assert all(translate("Der Plan wurde angenommen.\n", "-s", "de", "-t", "fr"))
    assert all(translate("Le plan a été adopté.\n", "-s", "fr", "-t", "de"))


def test_what_annotate_prints_can_be_translated(trained, translate):
    # Without context, of which the notation is for reading only.
    factored = run(
        "docctx-annotate", "--lang", "en", "--like", trained.bin, "--context", 0, stdin=EXAMPLE
    ).out
    assert "<b_crf>|-|- agenda|-|- <e_crf>|-|- it|-|PRON" in factored
    assert translate(factored, *EN_DE, "--input-format", "factored")[1].startswith("Sie ")


@pytest.mark.parametrize("buffer", [1, 2, 7, 1000])
def test_interactive_gives_the_model_the_ids_and_factors_that_generate_does(trained, toy_corpus, buffer):
    arguments = list(map(str, [trained.bin, *PLUGIN, *EN_DE]))
    args = options.parse_args_and_arch(options.get_generation_parser(), arguments)
    task = tasks.setup_task(convert_namespace_to_omegaconf(args).task)
    task.load_dataset("test", task_cfg=task.cfg)
    lines = (toy_corpus / "test.en").read_text().splitlines()[:100]
    stored = source_lines(task.dataset("test").collater(range(100))["net_input"])
    typed = []
    for first in range(0, 100, buffer):
        buffered = task.build_dataset_for_inference(lines[first : first + buffer], None)
        typed += [segment.rows for (segment,) in buffered.lines]
    assert [rows.tolist() for rows in typed] == [rows.tolist() for rows in stored]


@pytest.mark.parametrize("sizes", [[], ["--buffer-size", 1], ["--buffer-size", 9, "--batch-size", 7]])
def test_the_buffer_size_changes_nothing(trained, sizes):
    found = interactive(trained.bin, trained.checkpoint, f"{EXAMPLE}\n" * 3, *EN_DE, *sizes).column("D")
    assert found == [*GERMAN, ""] * 3


def test_generate_answers_every_line_and_reports_sacrebleu(trained, toy_corpus):
    result = generate(trained.bin, trained.checkpoint, *EN_DE, "--batch-size", 24)
    references = (toy_corpus / "test.de").read_text().splitlines()
    assert result.column("T") == references
    bleu = sacrebleu.BLEU()
    score = bleu.corpus_score(result.column("D"), [references])
    assert score.score > 95 and result.lines[-1].endswith(score.format(signature=str(bleu.get_signature())))


def test_nbest_ensembles_and_sampling(trained):
    ensemble = f"{trained.checkpoint}:{next(trained.folder.glob('checkpoint_*_350.pt'))}"
    nbest = interactive(trained.bin, ensemble, EXAMPLE, *EN_DE, "--nbest", 3).column("D")
    assert nbest[::3] == GERMAN and len(set(nbest[:3])) == 3
    sampling = ["--sampling", "--beam", 4, "--nbest", 4, "--temperature", 3]
    samples = interactive(trained.bin, trained.checkpoint, EXAMPLE, *EN_DE, *sampling).column("D")
    assert len(samples) == 20 and len(set(samples[:4])) > 1


def test_constraints_appear_and_do_not_enter_the_document(trained):
    text = "The agenda was adopted.\tgestern\nHowever, it was later revised.\n\n"
    found = interactive(trained.bin, trained.checkpoint, text, *EN_DE, "--constraints").column("D")
    assert "gestern" in found[0] and found[1:] == GERMAN[1:3]


def test_a_huge_line_with_a_constraint_is_refused(trained):
    text = "The agenda was adopted. " * 2000 + "\tgestern\n"
    refused = interactive(trained.bin, trained.checkpoint, text, *EN_DE, "--constraints", runner=attempt)
    assert "may have 4,096" in refused.refusal()


def test_scoring_references_agrees_with_search(trained):
    flags = [*EN_DE, "--gen-subset", "valid"]
    searched, scored = (
        generate(trained.bin, trained.checkpoint, *flags, *more) for more in ([], ["--score-reference"])
    )
    rows = zip(
        searched.column("D"), scored.column("D"), searched.column("D", 1), scored.column("D", 1), strict=True
    )
    same = [(float(a), float(b)) for output, reference, a, b in rows if output == reference != ""]
    assert len(same) > 90 and all(a == pytest.approx(b, abs=1e-4) for a, b in same)


@pytest.mark.parametrize(
    ("annotation", "model"),
    [
        (["--factors", "upos,lemma"], ["--factor-dims", "upos=8"]),
        (
            ["--coref", "factor", "--topics", 3],
            ["--factor-combine", "concat", "--factor-dims", 8, "--untie-embeddings"],
        ),
        (["--synsets", "replace", "--topics", 3, "--topic-as", "factor"], []),
    ],
    ids=["sum", "concat", "replace"],
)
def test_an_export_in_float32_gives_fairseqs_output(toy_corpus, tmp_path, annotation, model):
    prepare(
        toy_corpus,
        "en-de",
        tmp_path / "bin",
        "--vocab-size",
        500,
        "--lexicon",
        toy_corpus / "lexicon.tsv",
        *annotation,
    )
    train(tmp_path / "bin", tmp_path, 150, "--disable-validation", "--max-tokens", 400, *model)
    checkpoint = tmp_path / "checkpoint_last.pt"
    folder = export(tmp_path / "bin", checkpoint, tmp_path / "model", "--quantization", "float32")
    expected = generate(tmp_path / "bin", checkpoint, "--gen-subset", "valid").column("D")
    assert len(set(expected)) > 10
    assert run("docctx-translate", folder, toy_corpus / "dev.en").lines == expected
    assert Translator(folder).translate((toy_corpus / "dev.en").read_text().splitlines()) == expected


def test_a_shortlist_keeps_the_translations(trained, tmp_path):
    folder = export(trained.bin, trained.checkpoint, tmp_path / "model", "--shortlist")
    assert Translator(folder, "en", "de").translate(EXAMPLE.splitlines()) == GERMAN


def test_docids_part_documents(exported, tmp_path):
    lines = [line for line in EXAMPLE.splitlines() if line]
    write_files(tmp_path, a_en="\n".join(lines), a_docids="1\n1\n2\n2\n")
    expected = [line for line in GERMAN if line]
    assert (
        run("docctx-translate", exported, *EN_DE, "--docids", tmp_path / "a.docids", tmp_path / "a.en").lines
        == expected
    )
    assert Translator(exported, "en", "de").translate(lines, docids="1122") == expected


def test_translating_imports_neither_fairseq_nor_torch(exported):
    script = (
        "import sys; from docctx_runtime.translator import Translator;"
        f"print(*Translator({str(exported)!r}, 'en', 'de').translate(['The agenda was adopted.']),"
        "{'fairseq', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == f"{GERMAN[0]} set()\n"


@pytest.mark.parametrize("command", ["docctx-translate", "fairseq-interactive"])
def test_each_line_is_answered_before_the_next_is_sent(trained, exported, command):
    arguments = (
        [exported] if command == "docctx-translate" else [trained.bin, *PLUGIN, "--path", trained.checkpoint]
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(
        ["timeout", "200", Path(sys.executable).with_name(command), *arguments, *EN_DE], **pipes
    ) as process:
        answers = (line for line in process.stdout if command == "docctx-translate" or line.startswith("D-"))
        for line, expected in zip(EXAMPLE.splitlines(), GERMAN, strict=True):
            print(line, file=process.stdin)
            assert next(answers).rstrip("\n").split("\t")[-1] == expected
        process.stdin.close()
        process.stdout.read()
    assert process.returncode == 0


def test_a_checkpoint_holds_nothing_that_needs_unpickling(trained):
    state = torch.load(trained.checkpoint, weights_only=True)
    assert state["extra_state"]["best"] > 90


def test_a_closed_pipe_ends_quietly(exported, toy_corpus):
    command = [Path(sys.executable).with_name("docctx-translate"), exported, *EN_DE, toy_corpus / "train.en"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGPIPE)


def test_streaming_reads_a_bounded_way_ahead(exported):
    translations = Translator(exported, "en", "de").stream(cycle([*EXAMPLE.splitlines(), ""]))
    assert list(islice(translations, 5)) == GERMAN
