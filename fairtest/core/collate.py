"""Grouping and comparing of items that need not be hashable."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
K = TypeVar("K")


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def distinct(items: Iterable[T]) -> list[T]:
    """Without repeats, in order."""
    kept: list[T] = []
    for item in items:
        if item not in kept:
            kept.append(item)
    return kept


def shared(lists: Iterable[list[T]]) -> list[T]:
    """The items that are in every list."""
    first, *others = lists
    return [item for item in first if all(item in other for other in others)]
