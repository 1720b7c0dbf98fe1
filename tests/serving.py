"""docctx-serve in a process of its own, on a free port of loopback."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager
from tempfile import TemporaryFile

import requests

from commands import ROOT, shell_environment

SAMPLES = ROOT / "tests/samples/0.2.0"
COMMAND = [sys.executable, "-c", "from docctx_runtime.cli.serve import main; main()"]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Served:
    def __init__(self, process, log):
        self.process, self._log = process, log
        wait_until(lambda: process.poll() is not None or "serving" in self.log)
        found = re.search(r"http://127\.0\.0\.1:(\d+)", self.log)
        assert found, self.log
        self.url, self.port = found[0], int(found[1])

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read().decode()

    def call(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False  # No proxy.
            return session.request(method, self.url + path.removeprefix(self.url), timeout=60, **options)

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, **options):
        return self.call("POST", path, **options)

    def lines(self, lines, context=(), **fields):
        """The results for one document."""
        response = self.post(
            "/v1/translate", json={"documents": [{"lines": lines, "context": context}], **fields}
        )
        assert response.status_code == 200, response.text
        return response.json()["documents"][0]["lines"]

    def texts(self, *arguments, **fields):
        return [line["text"] for line in self.lines(*arguments, **fields)]

    def metric(self, name, **options):
        """The sum over its labels."""
        found = re.findall(rf"^{name}(?:{{.*}})? (\S+)$", self.get("/metrics", **options).text, re.MULTILINE)
        return sum(map(float, found))


@contextmanager
def serving(*arguments, **variables):
    command = [*COMMAND, *map(str, arguments), "--port", "0", "--workers", "1", "--device", "cpu"]
    environment = shell_environment(**{"DOCCTX_API_KEY": "", **variables})
    with (
        TemporaryFile("a+b") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=environment) as process,
    ):
        try:
            yield Served(process, log)
        finally:
            process.kill()


def refusal(response, status=400):
    assert response.status_code == status, response.text
    ((name, message),) = response.json().items()
    assert name == "error" and "\n" not in message
    return message
