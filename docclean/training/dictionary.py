"""Common English words, from SCOWL."""

import functools
from pathlib import Path


@functools.cache
def dictionary() -> list[str]:
    return (Path(__file__).with_name("materials") / "words.txt").read_text(encoding="utf-8").split()
