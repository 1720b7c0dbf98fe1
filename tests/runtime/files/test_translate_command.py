"""docctx-translate and `translate_file` on files, with a real model."""

import gzip
import json
import logging
import sys

import pytest

from commands import ROOT, attempt, run, write_files
from docctx.errors import InputError, OptionError
from docctx_runtime.cli.translate import parse_arguments, planned
from docctx_runtime.files import translating
from docctx_runtime.files.translating import translate_bytes, translate_file
from docctx_runtime.translator import Translator
from file_translators import Shouting

MODEL = ROOT / "tests/samples/0.2.0/model"
LINE = "The plan was adopted."
FILM = "1\n00:00:01,000 --> 00:00:03,500\n{}\n"
OPTIONS = ["-s", "en", "-t", "de", "--workers", 1]


@pytest.fixture(scope="module")
def translator():
    return Translator(MODEL, "en", "de", workers=1)


def translate(*arguments, runner=run, stdin=""):
    return runner("docctx-translate", MODEL, *OPTIONS, *arguments, stdin=stdin)


def test_several_files_go_into_a_folder_and_a_bad_one_costs_only_itself(translator, tmp_path):
    texts = {"film_SRT": FILM.format(LINE), "page_html": f"<p>{LINE}</p>", "a_txt": LINE, "bad_xlf": "<xliff"}
    inputs = sorted(write_files(tmp_path / "in", **texts).iterdir())
    result = translate(*inputs, "--output", tmp_path / "out", runner=attempt)
    assert "bad.xlf, line 1: not well-formed" in result.err and "1 of the 4 files" in result.refusal()
    (german,) = translator.translate([LINE])
    written = {path.name: " ".join(path.read_text().split()) for path in (tmp_path / "out").iterdir()}
    film = " ".join(FILM.format(german).split())
    assert german != LINE and written == {"film.SRT": film, "page.html": f"<p>{german}</p>", "a.txt": german}


def test_subtitles_in_a_pipe_need_their_format_named():
    assert "give --format srt" in translate(stdin=FILM.format(LINE), runner=attempt).refusal()
    (record,) = map(json.loads, translate("--format", "srt", "--nbest", 2, stdin=FILM.format(LINE)).lines)
    assert (record["line"], record["source"], len(record["nbest"])) == (3, LINE, 2) and record[
        "word_alignment"
    ]


def test_json_has_a_record_for_each_line(translator):
    records = list(map(json.loads, translate("--json", stdin=f"{LINE}\n\n{LINE}\n").lines))
    assert [each["text"] for each in records] == translator.translate([LINE, "", LINE])
    assert records[0]["score"] < 0 and records[0]["word_alignment"] and "nbest" not in records[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.srt --output a.srt", "is an input"),
        ("a.srt --output link.srt", "is an input"),
        ("a.srt b.srt --output .", "is an input"),
        ("a.txt --glossary b.txt --output b.txt", "is an input"),
        ("a.srt b.srt", "give --output FOLDER"),
        ("a.srt b.srt --output a.txt", "must be a folder"),
        ("a.srt other/a.srt --output out", "2 outputs would be written"),
        ("a.srt --output a.vtt", "named like vtt, but the output is srt"),
        ("a.srt --json --output b.srt", "the output is JSON"),
        ("a.srt --docids a.txt", "is one document"),
        ("a.txt b.txt --docids a.txt", "for one file"),
        ("a.srt --format srt --input-format conllu", "give only one"),
        ("--output out/", "has no name"),
        ("a.PDF", "convert it to DOCX"),
        ("a.ass.gz", "convert it to SRT"),
        ("a.txt --nbest 6 --beam 5", "raise the beam"),
        ("a.docx", "written to the terminal"),
    ],
)
def test_mistakes_are_found_before_the_model_is_loaded(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, a_srt="", b_srt="", a_txt="", b_txt=""))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    (tmp_path / "link.srt").symlink_to("a.srt")
    with pytest.raises((OptionError, InputError), match=message):
        planned(parse_arguments(["model", *arguments.split()]))


@pytest.mark.parametrize("option", ["--format text", "--input-format text"])
def test_any_file_can_still_be_taken_for_lines(option):
    jobs = planned(parse_arguments(["model", "a.md", "a.json", *option.split()]))
    assert [job.format for job in jobs] == ["text", "text"]


def test_python_writes_a_file_whole_or_not_at_all(translator, tmp_path):
    write_files(
        tmp_path, a_md_gz=gzip.compress(f"# {LINE}".encode()), a_txt=LINE, bad_srt="?", out_srt="earlier"
    )
    (german,) = translator.translate([LINE])
    translate_file(translator, tmp_path / "a.md.gz", tmp_path / "b.md.gz")
    translate_file(translator, tmp_path / "a.txt", str(tmp_path / "b.txt"))
    assert gzip.decompress((tmp_path / "b.md.gz").read_bytes()).decode() == f"# {german}"
    assert (tmp_path / "b.txt").read_text() == f"{german}\n"
    with pytest.raises(InputError, match="not SRT"):
        translate_file(translator, tmp_path / "bad.srt", tmp_path / "out.srt")
    assert (tmp_path / "out.srt").read_text() == "earlier" and len(list(tmp_path.iterdir())) == 6


def test_a_warning_names_the_line_of_the_file(translator, caplog):
    with caplog.at_level(logging.WARNING):
        translate_bytes(translator, f"<p>{LINE}\n\n<p>{'the plan and ' * 60}".encode(), "html", "page.html")
    assert "page.html, line 3: " in caplog.text


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("MEGABYTE", "has over 50 MB"),
        ("MAX_SENTENCE_CHARACTERS", "line 1: a paragraph has over 10"),
        ("MAX_DOCUMENT_CHARACTERS", "has 21 characters of text"),
    ],
)
def test_a_file_past_a_limit_is_refused_before_any_of_it_is_translated(limit, message, monkeypatch):
    monkeypatch.setattr(translating, limit, 0 if limit == "MEGABYTE" else 10)
    with pytest.raises(InputError, match=message):
        translate_bytes(translator := Shouting(), LINE.encode(), "markdown")
    assert not translator.documents
