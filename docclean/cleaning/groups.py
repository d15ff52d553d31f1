"""The host's share of cleaning, for a group of pages at once. One thread could not keep a GPU busy."""

from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def in_groups[Item](items: Iterable[Item], size: Callable[[Item], float], enough: float) -> Iterator[list[Item]]:
    """Each group ends with the item that gives it `enough` size."""
    group, total = [], 0.0
    for item in items:
        group.append(item)
        if (total := total + size(item)) >= enough:
            yield group
            group, total = [], 0
    if group:
        yield group


def in_threads[Item](function: Callable[..., Item], *arguments: Collection[Any]) -> list[Item]:
    """`map`. A single call is made in this thread."""
    with ThreadPoolExecutor() as pool:
        return list((pool.map if len(arguments[0]) > 1 else map)(function, *arguments))
