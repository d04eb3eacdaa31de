"""Small pieces of sentences, for messages and reports."""

import re
from collections.abc import Sequence
from typing import SupportsInt


def counted(count: SupportsInt, noun: str) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{int(count):,} {noun}{'' if int(count) == 1 else 's'}"


def listed(names: Sequence[str], most: int = 12) -> str:
    """`a, b and 3 more`."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def quoted(group: str) -> str:
    """In quotes where a name such as `under 40` would run into the figures beside it."""
    return f'"{group}"' if re.search(r"[\s\d,]", group) else group
