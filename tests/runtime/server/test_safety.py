import io
import json
import signal
import socket
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest
from libretranslatepy import LibreTranslateAPI

from commands import Result, file_bytes, shell_environment
from docctx_runtime.server.errors import response_to
from serving import COMMAND, SAMPLES, refusal, serving, wait_until

AGENDA, TAGESORDNUNG = "The agenda was adopted.", "Die Tagesordnung wurde angenommen."
SHORT = {"q": AGENDA, "source": "en", "target": "de"}
KEY = {"headers": {"Authorization": "Bearer second"}}


@pytest.fixture(scope="module")
def guarded():
    limits = "--max-megabytes", 1, "--max-characters", 200_000, "--max-requests", 2
    with serving(SAMPLES / "model", *limits, DOCCTX_API_KEY="first, second") as served:
        yield served


def begin_long_request(server, lines):
    connection = HTTPConnection("127.0.0.1", server.port)
    body = json.dumps({**SHORT, "q": f"{AGENDA}\n" * lines, "api_key": "first"})
    connection.request("POST", "/translate", body, {"Content-Type": "application/json"})
    return connection


def failure(*arguments):
    environment = shell_environment(DOCCTX_API_KEY=" ")
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, env=environment, timeout=60)
    return Result(done.returncode, done.stdout, done.stderr).refusal()


def test_it_listens_on_loopback_and_needs_a_key_for_any_other_address(server):
    listening = [
        each.laddr.ip for each in psutil.Process(server.process.pid).net_connections() if not each.raddr
    ]
    assert listening == ["127.0.0.1"]
    for host in ("0.0.0.0", "::", ""):
        assert "set DOCCTX_API_KEY" in failure("no-such-model", "--host", host)
    assert "change --host or --port" in failure("no-such-model", "--port", str(server.port))


def test_without_a_key_other_sites_cannot_call_it_through_a_browser(server):
    for headers in ({"Origin": "https://example.org"}, {"Origin": "null"}, {"Host": "localhost.example.org"}):
        assert "API key" in refusal(server.post("/translate", data=SHORT, headers=headers), 403)
    for origin in ("http://localhost:8080", "moz-extension://1234"):
        response = server.post("/translate", data=SHORT, headers={"Origin": origin})
        assert response.ok and response.headers["access-control-allow-origin"] == "*"


def test_a_key_is_needed_for_all_but_health_and_descriptions(guarded, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert LibreTranslateAPI(guarded.url, "first").translate(AGENDA, "en", "de") == TAGESORDNUNG
    assert guarded.post(
        "/translate", data=SHORT, headers={**KEY["headers"], "Origin": "https://example.org"}
    ).ok
    for path in ("/translate", "/detect", "/translate_file"):
        assert "API key" in refusal(guarded.post(path, data=SHORT))
        for wrong in ("firs", "é", ["first"]):
            refusal(guarded.post(path, json={**SHORT, "api_key": wrong}), 403)
    for method, path in (
        ("POST", "/v1/translate"),
        ("POST", "/v1/files"),
        ("GET", "/v1/models"),
        ("GET", "/metrics"),
    ):
        refusal(guarded.call(method, path, headers={"Authorization": "Bearer "}), 401)
    assert all(guarded.get(path).ok for path in ("/", "/health", "/languages", "/openapi.json"))


def test_what_is_too_large_gets_413(guarded, server):
    assert "1 MB" in refusal(guarded.post("/translate", data=b"q=" + b"a" * 5_000_000, **KEY), 413)
    assert "1 MB" in refusal(guarded.post("/translate", data=iter([b"a" * 100_000] * 11), **KEY), 413)
    assert "100,001 lines" in refusal(
        guarded.post("/translate", json={**SHORT, "q": "a\n" * 100_001}, **KEY), 413
    )
    assert "JSON values" in refusal(server.post("/v1/translate", json={"documents": [[]] * 500_000}), 413)
    long = "word " * 40_001
    for path, way in (
        ("/translate", {"json": {**SHORT, "q": long}}),
        (
            "/v1/translate",
            {"json": {"documents": [{"lines": [], "context": [{"source": "a", "target": long}]}]}},
        ),
        ("/v1/files", {"files": {"file": ("a.md", long)}}),
    ):
        assert "may have 200,000" in refusal(guarded.post(path, **way, **KEY), 413)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 11_000_000)
    assert "unpacks" in refusal(
        guarded.post("/v1/files", files={"file": ("a.docx", packed.getvalue())}, **KEY), 413
    )


def test_a_huge_document_starves_nobody_and_ends_when_its_client_leaves(guarded):
    def decoded():
        return guarded.metric("docctx_batch_sentences_sum", **KEY)

    before, huge = decoded(), begin_long_request(guarded, 8000)
    wait_until(lambda: decoded() > before)
    assert guarded.post("/translate", data=SHORT, **KEY).json() == {"translatedText": TAGESORDNUNG}
    assert decoded() < before + 1000
    assert "large requests" in refusal(
        guarded.post("/translate", data={**SHORT, "q": " " * 60_000}, **KEY), 429
    )

    second = begin_long_request(guarded, 1900)
    wait_until(lambda: guarded.metric("docctx_requests_in_progress", **KEY) == 2)
    response = guarded.post("/translate", data=SHORT, **KEY)
    assert "queue for requests" in refusal(response, 429) and response.headers["retry-after"] == "1"
    assert guarded.get("/health").ok

    huge.close(), second.close()
    wait_until(lambda: not guarded.metric("docctx_requests_in_progress", **KEY))
    assert decoded() < before + 8000 and guarded.post("/translate", data=SHORT, **KEY).ok


def test_sentences_of_several_clients_share_batches(server):
    def counts():
        return [server.metric(f"docctx_batch_sentences_{name}") for name in ("sum", "count")]

    before = counts()
    with ThreadPoolExecutor(16) as threads:
        assert all(threads.map(lambda _: server.post("/translate", data=SHORT).ok, range(96)))
    sentences, batches = (now - then for now, then in zip(counts(), before, strict=True))
    assert batches < sentences == 96
    assert server.metric('docctx_requests_total{path="/translate",status="200"}') >= 96


def test_sigterm_finishes_what_was_accepted_and_no_text_is_left_anywhere(tmp_path):
    secret = "Zyxwv"
    folders = {"TMPDIR": str(tmp_path), "DOCCTX_CACHE": str(tmp_path / "cache")}
    with serving(SAMPLES / "full-model", **folders) as server:
        stored, changed = file_bytes(tmp_path), tmp_path.stat().st_mtime_ns
        written = psutil.Process(server.process.pid).io_counters().write_chars
        (line,) = server.lines([f"The plan of {secret}@example.org was rejected."], glossary={"plan": secret})
        assert secret in str(line["warnings"]) + str(line["terms"])
        server.post(f"/translate?q={secret}&source={secret}")
        server.get(f"/{secret}")
        with socket.create_connection(("127.0.0.1", server.port)) as connection:
            connection.sendall(f"{secret} is not HTTP\r\n\r\n".encode())
        upload = {"file": (f"{secret}.html", f"<p>{AGENDA}</p><!-- {secret} {' ' * 2_000_000} -->")}
        url = server.post("/translate_file", data=SHORT, files=upload).json()["translatedFileUrl"]
        # A temporary file that has no name would show only here.
        assert psutil.Process(server.process.pid).io_counters().write_chars - written < 500_000
        assert secret not in server.get("/metrics").text

        accepted = begin_long_request(server, 600)
        wait_until(lambda: server.metric("docctx_requests_in_progress"))
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: server.get("/health").status_code == 503)
        refusal(server.post("/translate", data=SHORT), 503)
        assert json.load(accepted.getresponse())["translatedText"].count("\n") == 600
        assert TAGESORDNUNG in server.get(url).text
        assert server.process.wait(30) == 0
        assert secret not in server.log and "stopping" in server.log
    assert file_bytes(tmp_path) == stored and tmp_path.stat().st_mtime_ns == changed


def test_a_fault_is_logged_by_its_place_alone(caplog):
    try:
        {}["".join(["Zyx", "wv"])]
    except KeyError as error:
        response = response_to(error)
    assert response.status_code == 500 and Path(__file__).name in caplog.text
    assert "Zyxwv" not in caplog.text + response.body.decode()
