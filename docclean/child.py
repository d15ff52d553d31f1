"""Calling functions in a process of their own, so that a crash or a hang costs one call.

Unlike multiprocessing's, this process never imports the caller's main module, and ends when its parent does.
"""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from docclean.tracebacks import frames_of

last_words: list[Callable[[], None]] = []
"""What a child does when its parent has ended without stopping it."""


class ChildDied(Exception):
    pass


class ChildTimedOut(ChildDied):
    pass


class Child:
    def __init__(self, environment: Mapping[str, str], quiet: bool = False) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({theirs.fileno()})"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL if quiet else None,
                pass_fds=[theirs.fileno()],
                env={**os.environ, **environment, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                process_group=0,  # Ctrl-C is for the parent to handle
            )
        self.connection = Connection(ours.detach())

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def call[Result](self, function: Callable[..., Result], *arguments: Any, timeout: float | None = None) -> Result:
        try:
            self.connection.send((function, arguments))
            if not self.connection.poll(timeout):
                self.kill()
                raise ChildTimedOut("it hung")
            failed, answer = self.connection.recv()
        except (EOFError, OSError) as error:
            self.kill()
            raise ChildDied(f"exit code {self.process.returncode}") from error
        if failed:
            raise answer
        return answer

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        assert self.process.stdin
        self.process.stdin.close()


def serve(descriptor: int) -> None:
    def follow_parent() -> None:
        os.read(0, 1)
        try:
            for function in last_words:
                function()
        finally:
            os._exit(0)

    (follower := threading.Thread(target=follow_parent, daemon=True)).start()
    connection = Connection(descriptor)
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send(_answer(*connection.recv()))
    follower.join()


def _answer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[bool, Any]:
    try:
        return False, function(*arguments)
    except Exception as error:
        error.add_note(frames_of(error))
        return True, error
