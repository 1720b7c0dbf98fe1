import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.specs.openapi.checks import positive_data_acceptance

from docctx_runtime.translator import Translator
from serving import SAMPLES, refusal

AGENDA, PLAN, REVISED = "The agenda was adopted.", "The plan was rejected.", "It was later revised."
SIE, ER = "Sie wurde später überarbeitet.", "Er wurde später überarbeitet."


def test_results_are_those_of_the_python_api(server):
    documents = [[f" {AGENDA} {REVISED}"], [], [PLAN, REVISED]]
    asked = {"documents": [{"lines": lines} for lines in documents], "word_alignment": True, "nbest": 2}
    answer = server.post("/v1/translate", json=asked).json()
    assert (answer["model"], answer["source"], answer["target"]) == ("model", "en", "de")
    translator = Translator(SAMPLES / "model", workers=1)
    for document, lines in zip(answer["documents"], documents, strict=True):
        expected = translator.results(lines, word_alignment=True, nbest=2)
        for found, line in zip(document["lines"], [each.as_json() for each in expected], strict=True):
            assert [each["text"] for each in found["nbest"]] == [each["text"] for each in line["nbest"]]
            for name in ("text", "alignment", "word_alignment"):
                assert found[name] == line[name]


def test_context_is_read_but_not_returned(server):
    assert server.texts([REVISED], [{"source": AGENDA, "target": "Die Tagesordnung wurde angenommen."}]) == [
        SIE
    ]
    assert server.texts(["", REVISED], [{"source": PLAN}]) == ["", ER]


def test_tags_come_back_on_the_translation(server):
    (line,) = server.lines([{"text": AGENDA, "tags": [{"start": 0, "end": len(AGENDA), "id": "b"}]}])
    assert line["tags"] == [{"start": 0, "end": len(line["text"]), "id": "b", "is_opaque": False}]


def test_explaining_shows_annotations_and_the_words_that_context_changed(server):
    (alone,) = server.texts([REVISED])
    before, line = server.lines([AGENDA, REVISED], explain=True)
    assert before["changed"] == [] and line["text"] == SIE
    assert line["changed"] == [{"target": [0, 3], "alone": alone.removesuffix(SIE[4:]).strip()}]
    assert {"layer": "coref", "start": 0, "end": 2, "value": "agenda"} in line["sentences"][0]["annotations"]


def test_no_request_gets_anothers_context_or_glossary(server):
    asked = [
        {"lines": [REVISED], "context": [{"source": AGENDA, "target": "Die Tagesordnung wurde angenommen."}]},
        {"lines": [REVISED], "context": [{"source": PLAN, "target": "Der Plan wurde abgelehnt."}]},
        {"lines": [PLAN], "glossary": {"plan": "Tagesordnung"}, "model": "full-model"},
        {"lines": [PLAN], "model": "full-model"},
    ]
    alone = [server.texts(**each) for each in asked]
    assert alone[:2] == [[SIE], [ER]] and "Tagesordnung" in alone[2][0] and "Plan" in alone[3][0]
    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(lambda each: server.texts(**each), asked * 15)) == alone * 15
    assert server.lines(**asked[2])[0]["terms"][0]["after"] == "Tagesordnung"


def test_a_file_is_returned_at_once_and_follows_the_glossary(server):
    fields = {"model": "full-model", "glossary": json.dumps({"plan": "Tagesordnung"}), "format": "markdown"}
    response = server.post("/v1/files", data=fields, files={"file": ("notes", f"# {PLAN}\n")})
    assert response.text.startswith("# ") and "Tagesordnung" in response.text


def test_the_models_are_described(server):
    first, second = server.get("/v1/models").json()["models"]
    assert first["directions"] == [{"source": "en", "target": "de", "glossary": False}]
    assert second["directions"][0]["glossary"] and "coref" in second["annotations"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"glosary": {}}, "glosary: extra inputs are not permitted"),
        ({"glossary": str(SAMPLES / "corpus/lexicon.tsv")}, "glossary: input should be a valid dictionary"),
        ({"glossary": {"plan": "Plan"}}, "docctx-export --consistency"),
        ({"formality": "formal"}, "has not learnt formality"),
        ({"model": "other"}, "write one of model, full-model"),
        ({"nbest": 6}, "at most 5"),
        (
            {"documents": [{"lines": ["a", {"text": 1}]}]},
            "documents.0.lines.1.text: input should be a valid string",
        ),
        (
            {"documents": [{"lines": [{"text": "a", "labels": {"speaker": "f"}}]}]},
            "documents.0.lines.0: the model",
        ),
    ],
)
def test_a_bad_request_names_its_field(server, fields, message):
    assert message in refusal(server.post("/v1/translate", json={"documents": [{"lines": [PLAN]}], **fields}))


def test_schemathesis_finds_no_fault(server, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    description = server.get("/openapi.json").json()
    # Random languages would all be refused, and nothing would be translated.
    served = {"source": ["en"], "target": ["de"], "model": ["model", "full-model"]}
    for name in ("TranslateFields", "TranslateFileFields", "TranslationRequest", "FileRequest"):
        fields = description["components"]["schemas"][name]["properties"]
        fields |= {field: {"enum": values} for field, values in served.items() if field in fields}
    operations = [result.ok() for result in schemathesis.openapi.from_dict(description).get_all_operations()]
    statuses = set()
    for operation in operations:

        @settings(max_examples=20, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
        @given(operation.as_strategy())
        def check(case):
            # A schema cannot say which labels a model has learnt, or how tags nest.
            response = case.call_and_validate(base_url=server.url, excluded_checks=[positive_data_acceptance])
            statuses.add((case.path, response.status_code))

        check()
    assert len(operations) == 11 and {("/translate", 200), ("/v1/translate", 200)} <= statuses
