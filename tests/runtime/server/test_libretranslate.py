import pytest
from libretranslatepy import LibreTranslateAPI

from docctx.errors import OptionError
from docctx_runtime.server.models import served_code
from serving import refusal

AGENDA, TAGESORDNUNG = "The agenda was adopted.", "Die Tagesordnung wurde angenommen."
PLAN, REVISED = "The plan was rejected.", "It was later revised."
PAIR = {"source": "en", "target": "de"}


def translated(server, q, **fields):
    response = server.post("/translate", json={"q": q, **PAIR, **fields})
    assert response.status_code == 200, response.text
    return response.json()


def test_the_real_client_translates_detects_and_lists_languages(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    client = LibreTranslateAPI(server.url, api_key="ignored by a server that has none")
    assert client.translate(AGENDA, "en", "de") == client.translate(AGENDA, "auto", "de") == TAGESORDNUNG
    best = client.detect(TAGESORDNUNG)[0]
    assert best["language"] == "de" and 90 < best["confidence"] <= 100
    assert client.languages() == [
        {"code": "de", "name": "German", "targets": []},
        {"code": "en", "name": "English", "targets": ["de"]},
    ]


def test_fields_come_as_json_a_form_or_a_query(server):
    fields = {"q": AGENDA, **PAIR}
    multipart = {name: (None, value) for name, value in fields.items()}
    for way in ({"json": fields}, {"data": fields}, {"params": fields}, {"files": multipart}):
        assert server.post("/translate", **way).json() == {"translatedText": TAGESORDNUNG}
    unescaped = server.post(
        "/translate", data="q=Köln&source=de&target=de".encode()
    )  # As `curl -d` sends it.
    assert unescaped.json() == {"translatedText": "Köln"}


def test_a_text_is_one_document_and_keeps_its_white_space(server):
    found = translated(server, [f"  {AGENDA}\r\n\r\n\t{REVISED} \n", "", f"{PLAN} {REVISED}", " \n"])
    assert found["translatedText"] == [
        f"  {TAGESORDNUNG}\r\n\r\n\tSie wurde später überarbeitet. \n",
        "",
        "Der Plan wurde abgelehnt. Er wurde später überarbeitet.",
        " \n",
    ]


def test_the_texts_of_a_list_are_no_context_for_each_other(server):
    after = {translated(server, [first, REVISED])["translatedText"][1] for first in (AGENDA, PLAN)}
    assert after == {translated(server, REVISED)["translatedText"]}


def test_html_keeps_its_markup_and_is_not_decoded_again(server):
    page = '<meta charset="{}"><p class="é">{}</p><code>a &lt; b</code>'
    found = translated(server, [page.format("latin1", AGENDA), "<br>", f"<i>{AGENDA}</i>"], format="html")
    assert found["translatedText"] == [page.format("utf-8", TAGESORDNUNG), "<br>", f"<i>{TAGESORDNUNG}</i>"]


def test_detection_and_alternatives_have_the_shape_of_q(server):
    one, several = (translated(server, q, source="auto", alternatives=2) for q in (AGENDA, [AGENDA, AGENDA]))
    detected = [one.pop("detectedLanguage"), *several.pop("detectedLanguage")]
    assert [each["language"] for each in detected] == ["en"] * 3
    assert len({one["translatedText"], *one["alternatives"]}) == 3
    assert several == {name: [value, value] for name, value in one.items()}


def test_auto_copies_the_target_language_and_refuses_one_that_is_not_served(server):
    assert translated(server, TAGESORDNUNG, source="auto")["translatedText"] == TAGESORDNUNG
    assert translated(server, "Help", source="auto")["detectedLanguage"]["language"] == "en"
    japanese = {"q": "議題は採択されましたが、その後に改訂されました。", "source": "auto", "target": "de"}
    assert "seems to be in ja" in refusal(server.post("/translate", json=japanese))


@pytest.mark.parametrize(
    ("way", "message"),
    [
        ({"json": PAIR}, "q: field required"),
        ({"json": {"q": "", **PAIR}}, "q: string should have at least 1 character"),
        ({"json": {"q": ["a", 1], **PAIR}}, "q.1: input should be a valid string"),
        ({"json": {"q": "a", **PAIR, "target": "fr"}}, "target: 'fr' is not supported; write one of de"),
        ({"json": {"q": "a", **PAIR, "format": "pdf"}}, "format: "),
        ({"json": {"q": "\ud800", **PAIR}}, "not JSON in UTF-8"),
        ({"json": {"q": "a", **PAIR, "alternatives": True}}, "alternatives: "),
        ({"json": ["a"]}, "not a JSON object"),
        ({"data": '{"q": "a"}'}, "Content-Type: application/json"),
        ({"data": "q=K%F6ln&source=en&target=de"}, "not UTF-8"),
    ],
)
def test_a_bad_request_gets_one_line(server, way, message):
    assert message in refusal(server.post("/translate", **way))


@pytest.mark.parametrize(
    ("name", "form"), [("talk.srt", "1\n00:00:01,000 --> 00:00:03,000\n{}\n"), ("ü.txt", "\ufeff{}\r\n\r\n")]
)
def test_a_file_is_fetched_from_the_url_that_is_returned(server, name, form):
    assert name[-4:] in server.get("/frontend/settings").json()["supportedFilesFormat"]
    upload = {"file": (f"folder/{name}", form.format(AGENDA).encode())}
    url = server.post("/translate_file", data={**PAIR, "source": "auto"}, files=upload).json()[
        "translatedFileUrl"
    ]
    download = server.get(url)
    assert download.content.decode().replace("\n", " ") == form.format(TAGESORDNUNG).replace("\n", " ")
    assert download.headers["content-disposition"].endswith(f".de{name[-4:]}")
    refusal(server.get(url + "0"), 404)


@pytest.mark.parametrize(("name", "message"), [("a.pdf", "not supported"), ("a.docx", "cannot be opened")])
def test_a_file_that_cannot_be_read_is_named(server, name, message):
    found = refusal(server.post("/translate_file", data=PAIR, files={"file": (name, b"%PDF")}))
    assert found.startswith(name) and message in found


def test_a_code_stands_for_a_variety_but_not_for_another_script():
    known = ["de", "pt_br", "zh"]
    typed = ["DE", "deu", "de-AT", "pb", "pt-BR", "pt", "zh-Hans"]
    assert [served_code("target", code, known) for code in typed] == ["de"] * 3 + ["pt_br"] * 3 + ["zh"]
    for code in ("zt", "zh-TW", "pt-PT"):
        with pytest.raises(OptionError, match="not supported"):
            served_code("target", code, known)
