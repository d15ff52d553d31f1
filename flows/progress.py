"""Showing progress: a bar on a terminal, and an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

LOG_EVERY_SECONDS = 30


def say(text: str, stream: TextIO) -> None:
    """File names may hold control codes, which a terminal would obey."""
    print(printable(text), file=stream)


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() or letter == "\n" else "?" for letter in text)


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[..., None]]:
    """Yields a function of how many are done, of how many, and optionally a status."""
    console, last_logged = Console(stderr=True), time.monotonic()
    columns = BarColumn(), MofNCompleteColumn(), unit, TimeRemainingColumn(), "left", TextColumn("{task.description}")
    with Progress(
        *columns, console=console, transient=True, speed_estimate_period=600, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)

        def show(done: int, total: int, status: str = "") -> None:
            nonlocal last_logged
            bar.update(task, completed=done, total=total, description=status)
            if not console.is_terminal and time.monotonic() - last_logged > LOG_EVERY_SECONDS:
                left, last_logged = bar.tasks[0].time_remaining, time.monotonic()
                console.out(f"{done}/{total} {unit},", "?" if left is None else timedelta(seconds=left), "left", status)

        yield show
