"""Whether the answers that an unfinished run left behind came from the model of today."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import TypeVar

from scipy.special import bdtrc

T = TypeVar("T")

MOST_ANSWERS = 200
"""Asked again in all. They show a change in 1.5% of the answers 19 times in 20."""
SHARE = 0.25
LEVEL = 0.05
MOST_NOISE = 0.05
"""Where more of two fresh askings disagree, the sample could not show a change."""


def sample_of(keys: Sequence[str], answers_each: float, checked: int) -> list[str]:
    """The keys to ask again, after `checked` answers. Keys are hashes, so their order is random."""
    room = ceil(max(MOST_ANSWERS - checked, 0) / answers_each)
    return sorted(keys)[: min(room, ceil(SHARE * len(keys)))]


def has_changed(
    kept: Sequence[T], ask: Callable[[], Sequence[T]], same: Callable[[T, T], bool]
) -> bool:
    """Whether fresh answers differ from the kept ones, unless a little noise explains it."""
    first = ask()
    if len(first) != len(kept):
        return True
    if all(map(same, kept, first)):
        return False
    # Of three answers from one model, each is as likely as the others to be the odd one out.
    kept_odd = fresh_odd = unsteady = 0
    for old, once, again in zip(kept, first, ask(), strict=False):
        if same(once, again):
            kept_odd += not same(old, once)
        else:
            fresh_odd += same(old, once) or same(old, again)
            unsteady += 1
    if not fresh_odd or unsteady > MOST_NOISE * len(kept):
        return True
    return bool(bdtrc(kept_odd - 1, kept_odd + fresh_odd, 1 / 3) < LEVEL)
