"""Running a command, noting when each line of its output comes and how much memory it takes."""

import os
import re
import shlex
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Thread
from typing import IO

import psutil

SAMPLE_SECONDS = 0.5
Lines = list[tuple[float, str]]


@dataclass
class Run:
    seconds: float = 0
    peak_mb: float = 0
    output: Lines = field(default_factory=list)
    errors: Lines = field(default_factory=list)

    def find(self, pattern: str) -> list[tuple[float, re.Match[str]]]:
        """The matching lines of both streams, with the seconds since the start."""
        lines = sorted(self.output + self.errors, key=lambda line: line[0])
        found = [(at, match) for at, line in lines if (match := re.search(pattern, line))]
        if not found:
            raise SystemExit(f"error: the last command printed nothing like {pattern!r}; see its log")
        return found


def run(command: Sequence[object], log: Path, env: Mapping[str, str], until: str | None = None) -> Run:
    """The command is stopped once a line of its output matches `until`."""
    words, result, done, stopped = list(map(str, command)), Run(), Event(), Event()
    start = time.perf_counter()
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(words, env=env, start_new_session=True, **pipes)

    def stop() -> None:
        stopped.set()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def read(stream: IO[bytes], lines: Lines) -> None:
        for line in stream:
            lines.append((time.perf_counter() - start, line.decode(errors="replace").removesuffix("\n")))
            if until and re.search(until, lines[-1][1]):
                stop()

    def watch() -> None:
        while not done.wait(SAMPLE_SECONDS):
            result.peak_mb = max(result.peak_mb, _tree_bytes(process.pid) / 1e6)

    threads = [
        Thread(target=read, args=(process.stdout, result.output)),
        Thread(target=read, args=(process.stderr, result.errors)),
        Thread(target=watch),
    ]
    for thread in threads:
        thread.start()
    try:
        process.wait()
    except KeyboardInterrupt:
        stop()
        raise
    finally:
        result.seconds = time.perf_counter() - start
        done.set()
    for thread in threads:
        thread.join()
    lines = (f"{at:8.2f} {line}\n" for at, line in sorted(result.output + result.errors))
    log.write_text(f"{shlex.join(words)}\n{''.join(lines)}", encoding="utf-8")
    if process.returncode and not stopped.is_set():
        raise SystemExit(f"error: {Path(words[0]).name} ended with status {process.returncode}; see {log}")
    return result


def _tree_bytes(pid: int) -> int:
    """Shared pages count once. The kernel's high-water mark catches a peak between two samples."""
    total = highest = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for member in (root, *root.children(recursive=True)):
            total += _kilobytes(member.pid, "smaps_rollup", "Pss")
            highest = max(highest, _kilobytes(member.pid, "status", "VmHWM"))
    return 1024 * max(total, highest)


def _kilobytes(pid: int, file: str, name: str) -> int:
    try:
        found = re.search(rf"^{name}:\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE)
    except OSError:  # It has just ended.
        return 0
    return int(found[1]) if found else 0
