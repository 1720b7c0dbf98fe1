import bz2
import csv
import io
import json
import logging

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

from docctx.corpus.folder import find_files
from docctx.corpus.units import mention
from docctx.errors import InputError

ONE, TWO, THREE = ('"Yes," she said.', "« Oui », dit-elle."), ("It rains.", "Il pleut."), ("Go!", "Va !")
DOCUMENTS, ALONE = [[ONE, TWO], [THREE]], [[ONE], [TWO], [THREE]]
ROWS = [(*ONE, "a1"), (*TWO, "a1"), (*THREE, "b2")]


def found(folder, files, pairs=(("en", "fr"),), at="", labels=()):
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return find_files(folder / at, "corpus", pairs, (), labels)


def documents(files):
    read = []
    for row in files.rows():
        if not row.is_blank:
            read += [[]] * (row.new_document is not None)
            read[-1].append(tuple(line.text for line in row.lines))
    return read


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def tabs(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def tmx(*units):
    def unit(texts):
        return "".join(
            f'<prop type="{key}">{text}</prop>'
            if key.startswith("x-")
            else f'<tuv xml:lang="{key}"><seg>{text}</seg></tuv>'
            for key, text in texts.items()
        )

    return "<tmx><header/><body>\n" + "".join(f"<tu>{unit(each)}</tu>\n" for each in units) + "</body></tmx>"


def xliff1(*files):
    body = '<file original="{}" source-language="en-US" target-language="fr"><body>{}</body></file>'.format
    return f'<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2">{"".join(map(body, "ab", files))}</xliff>'


def pair(source, target, holder="trans-unit"):
    return f"<{holder}><source>{source}</source><target>{target}</target></{holder}>"


XLIFF2 = (
    '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="fr" trgLang="en-GB"><file id="1"><unit>'
    f"{pair(*ONE[::-1], 'segment')}{pair('-', '-', 'ignorable')}{pair(*TWO[::-1], 'segment')}</unit></file>"
    f'<file id="2"><group><unit>{pair(*THREE[::-1], "segment")}</unit></group></file></xliff>'
)
FORMS = [
    (
        "memory.tmx",
        tmx(*({"FR-ca": fr, "de": "-", "en-US": en} for en, fr, _ in ROWS)).encode("utf-16"),
        ALONE,
    ),
    ("latest.tmx", tmx(*({"x-document": name, "en": en, "fr": fr} for en, fr, name in ROWS)), DOCUMENTS),
    ("job.xlf", xliff1(f"<group>{pair(*ONE)}</group>{pair(*TWO)}", pair(*THREE)), DOCUMENTS),
    ("job.xliff", XLIFF2, DOCUMENTS),
    (
        "europarl-v10.fr-en.tsv",
        tabs([(fr, en, f"ep-{n}", "1", "", "The chair") for en, fr, n in ROWS]),
        DOCUMENTS,
    ),
    (
        "news-commentary-v18.en-fr.tsv.bz2",
        bz2.compress(tabs([ONE, TWO, ("", ""), THREE]).encode()),
        DOCUMENTS,
    ),
    ("WikiMatrix.en-fr.tsv", tabs([("1.25", en, fr) for en, fr, _ in ROWS]), ALONE),
    ("train.tsv", tabs([(fr, en) for en, fr, _ in ROWS]), ALONE),
    ("pandas.tsv", table([("en", "fr", "doc_id"), *ROWS], delimiter="\t"), DOCUMENTS),
    (
        "sheet.csv",
        "\ufeffOur texts;;\n\n" + table([("English", "Français", "Document"), *ROWS], delimiter=";"),
        DOCUMENTS,
    ),
    ("sheet.en-fr.csv", table([("id", "target", "source"), *(("7", fr, en) for en, fr, _ in ROWS)]), ALONE),
    ("gap.csv", table([("en", "fr", "doc"), ROWS[0], ("", "", ""), *ROWS[1:]]), DOCUMENTS),
    ("gap.jsonl", json_lines({"en": en, "fr": fr} for en, fr in (ONE, ("", ""), TWO, THREE)) + " \n", ALONE),
    ("sheet.en_fr.csv", table([ONE, TWO, THREE]), ALONE),
    ("train.jsonl", json_lines({"id": 1, "translation": {"fr": fr, "en": en}} for en, fr, _ in ROWS), ALONE),
    ("train.json", json_lines({"en": en, "fr_FR": fr, "docid": name} for en, fr, name in ROWS), DOCUMENTS),
]


@pytest.mark.parametrize(("name", "content", "expected"), FORMS, ids=[form[0] for form in FORMS])
def test_each_form_is_read_alone_and_in_a_folder(tmp_path, name, content, expected):
    for at in ("", name):
        (files,) = found(tmp_path, {name: content}, at=at)
        assert (files.split, documents(files)) == ("train", expected)


@pytest.mark.parametrize(
    ("stem", "split"),
    [
        ("Europarl.en-fr", "train"),
        ("europarl-v7.fr-en", "train"),
        ("opus.en-fr-train", "train"),
        ("opus.en-fr-dev", "valid"),
        ("train.en-fr", "train"),
        ("newsdev2014", "valid"),
        ("newstest2014", "test"),
        ("devices.en-fr", "train"),
    ],
)
def test_published_names_give_the_split(tmp_path, stem, split):
    for at in ("", f"{stem}.fr", stem):
        (files,) = found(tmp_path, {f"{stem}.en": "a\n", f"{stem}.fr": "b\n", "README": "c\n"}, at=at)
        assert (files.split, documents(files)) == (split, [[("a", "b")]])


def test_the_text_that_a_training_set_was_cut_from_is_not_read_with_it(tmp_path):
    names = ("train", "Europarl.en-fr", "train.tok", "newsdev2014")
    others = {"all.tmx": tmx({"en": "a", "fr": "b"}), "train.topics.tsv": "x\ty\n", "test.json": "[\n]"}
    sets = found(tmp_path, {f"{stem}.{code}": "a\n" for stem in names for code in ("en", "fr")} | others)
    assert [files.stem for files in sets] == ["train", "newsdev2014"]


def test_a_table_of_unknown_languages_is_read_only_where_it_is_meant(tmp_path):
    files = {"a.tmx": tmx({"en": "a", "fr": "b"}), "notes.tsv": "x\ty\n", "info.json": "{\n}"}
    assert [each.stem for each in found(tmp_path, files)] == ["a"]
    assert documents(*found(tmp_path, {}, at="notes.tsv")) == [[("x", "y")]]


@pytest.mark.parametrize("ending", ["gz", "xz", "bz2", "zst"])
def test_each_compression_is_read_and_damage_is_refused(tmp_path, ending):
    path = tmp_path / f"a.en-fr.tsv.{ending}"
    with xopen(path, "w", threads=0) as file:
        file.write(tabs([ONE, TWO, THREE]))
    assert documents(*found(tmp_path, {})) == ALONE
    whole = path.read_bytes()
    for damaged in (whole[:-9], b"plain\ttext\n" * 9, whole[:12] + b"\xff" * 99):
        with pytest.raises(InputError, match="cannot be decompressed"):
            documents(*found(tmp_path, {path.name: damaged}))


def test_inline_codes_are_left_out_and_their_text_is_kept(tmp_path):
    english = '<bpt i="1">&lt;b></bpt>Press<ept i="1">&lt;/b></ept> '
    english += '<ph>&lt;img alt="<sub>x</sub>"></ph>\n <hi>now</hi><ph/>.'
    (files,) = found(tmp_path, {"a.tmx": tmx({"en": english, "fr": "un<ph>&lt;br></ph>deux"})})
    assert documents(files) == [[("Press now.", "un deux")]]


def test_each_two_languages_of_a_memory_get_the_units_that_have_both(tmp_path):
    units = (
        {"en": "a", "fr-CA": "ca", "fr-FR": "fr"},
        {"en-GB": "b", "pt-PT": "pt"},
        {"en": "c", "pt-BR": "br"},
    )
    sets = found(tmp_path, {"a.tmx": tmx(*units)}, [("en", "fr"), ("fr", "en"), ("en", "pt_br")])
    assert {files.name: documents(files) for files in sets} == {
        "corpus/a.en-fr": [[("a", "fr")]],
        "corpus/a.en-pt_br": [[("c", "br")]],
    }


def test_xliff_gives_only_real_translations_and_divides_paragraphs(tmp_path):
    marks = '<mrk mtype="seg" mid="1">{}</mrk> <g id="1"><mrk mtype="seg" mid="2">{}</mrk></g>'.format
    units = (
        '<trans-unit><source>a</source><target state="new">a</target></trans-unit>'
        f"<trans-unit><source>b</source>{pair('b', 'B', 'alt-trans')}</trans-unit>"
        f'<group translate="no">{pair("c", "c")}</group>'
        f"<trans-unit><source>d e</source><seg-source>{marks(*'de')}</seg-source>"
        f"<target>{marks(*'DE')}</target></trans-unit>"
    )
    assert documents(*found(tmp_path, {"a.xlf": xliff1(units)})) == [[("d", "D"), ("e", "E")]]


cells = st.text('ab ",;\n', max_size=5).map("x{}y".format)


@pytest.mark.parametrize(("ending", "delimiter"), [("csv", ","), ("csv", ";"), ("tsv", "\t")])
@settings(max_examples=30, derandomize=True, deadline=None)
@given(rows=st.lists(st.tuples(cells, cells), min_size=1, max_size=4))
def test_what_pythons_csv_writes_comes_back(tmp_path_factory, ending, delimiter, rows):
    content = table([("en", "fr"), *rows], delimiter=delimiter)
    (files,) = found(tmp_path_factory.mktemp("c"), {f"a.{ending}": content})
    joined = [[tuple(" ".join(filter(None, cell.split("\n"))) for cell in row)] for row in rows]
    assert documents(files) == joined


def test_quotation_marks_in_published_tsv_are_text(tmp_path):
    rows = [('"It rains.', "« Il pleut."), ('Stay."', "Reste. »"), ('"Go!"', '"Va !"')]
    assert documents(*found(tmp_path, {"a.en-fr.tsv": tabs(rows)})) == [[row] for row in rows]


def test_a_rare_stray_tab_costs_only_its_row(tmp_path, caplog):
    mention.cache_clear()
    with caplog.at_level(logging.WARNING):
        read = documents(*found(tmp_path, {"a.en-fr.tsv": tabs([TWO, ("a", "b", "c"), *[TWO] * 300])}))
    assert read[:3] == [[TWO], [("a", "")], [TWO]]
    assert "line 2: 3 columns" in caplog.text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "en,fr,Speaker\na,b,f\nc,d,-\n"),
        ("a.jsonl", '{"en": "a", "fr": "b", "speaker": "f"}\n{"en": "c", "fr": "d"}\n'),
        ("a.tmx", tmx({"x-speaker": "f", "en": "a", "fr": "b"}, {"en": "c", "fr": "d"})),
    ],
)
def test_a_column_or_a_field_gives_a_label(tmp_path, name, content):
    (files,) = found(tmp_path, {name: content}, labels=("speaker", "domain"))
    assert [row.labels for row in files.rows()] == [{"speaker": "f"}, {}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tmx", tmx({"en-US": "a", "de": "b"}), "no pairs in en and fr: it has de, en"),
        ("a.tmx", tmx({"en": "a", "fr": "b"}, {"en": "a & b"}), "line 3: not well-formed"),
        ("a.tmx", "<html/>", "is not TMX"),
        ("a.csv", "en,fr\na,b\nYes, sir,Oui\n", "line 3: 3 columns where other rows have 2"),
        ("a.csv", 'en,fr\na,b\n"c,d\ne,f\n', "line 3: a cell's quotation marks do not match"),
        ("a.tsv", "en\tfr\na\tb\nc\n", "line 3: 1 columns"),
        ("a.tsv", "de\tes\na\tb\n", "it has de, es"),
        ("a.de-en.tsv", "a\tb\n", "it has de, en"),
        ("a.jsonl", '{"en": "a", "fr": "b"}\n{"en": \n', "line 2: not a JSON object"),
        ("a.jsonl", '{"en": "a", "fr": ["b"]}\n', "line 1: fr is not text"),
        ("a.en", "a\n", "is no corpus for en-fr"),
    ],
)
def test_bad_files_get_one_line(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        documents(*found(tmp_path, {name: content}, at=name))


def test_the_compliance_kit_reads_alike_in_every_encoding_and_markup(real_data):
    def read(name, pair):
        return documents(*find_files(real_data("formats") / "tmx" / f"ImportTest{name}.tmx", "", [pair], ()))

    encodings = [read(f"1{letter}", ("en_us", "en_gb")) for letter in "DEFGH"]
    assert len(encodings[0]) == 3 and encodings == encodings[:1] * 5
    assert read("2A", ("en", "fr"))[:6] == read("2B", ("en", "fr"))[:6]  # The seventh differs in a word.
    assert len(read("1J_many", ("en_us", "en_gb"))) == 2
