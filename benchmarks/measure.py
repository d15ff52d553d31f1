"""Timing a command, and watching its processes and temporary files."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent
Command = list[str | Path]


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_mib: float = 0
    """Of the largest process."""
    temporary_mib: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s" + (f", {self.peak_mib:.0f} MiB" if self.peak_mib else "")


def command(arguments: Command, watched: Path | None = None, **environment: str) -> Measured:
    """Temporary space is TMPDIR and the `watched` folder, less the ledger, which is output."""
    memory = temporary = 0
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = psutil.Popen(arguments, stdout=log, stderr=log, env=os.environ | environment | {"TMPDIR": scratch})
        while process.poll() is None:
            with suppress(psutil.Error, OSError):
                memory = max(memory, *(member.memory_info().rss for member in [process, *process.children(True)]))
                files = [path for folder in filter(None, (Path(scratch), watched)) for path in folder.rglob("*")]
                temporary = max(temporary, sum(path.stat().st_size for path in files if "ledger" not in path.name))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.2)
        seconds = time.perf_counter() - started
        log.seek(0)
        if process.returncode:
            raise RuntimeError(f"{arguments} failed:\n{log.read().decode()}")
    return Measured(seconds, memory / 2**20, temporary / 2**20)


def call(function: Callable[[], object]) -> Measured:
    started = time.perf_counter()
    function()
    return Measured(time.perf_counter() - started)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def show(what: str, ours: Measured, peer: str, theirs: Measured) -> None:
    print(f"{what}: {ours} | {peer}: {theirs} | speed ratio {theirs.seconds / ours.seconds:.2f}", flush=True)
