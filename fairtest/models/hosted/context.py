"""Tells, from a server's own token counts, that it cut a prompt to fit its context."""

from collections.abc import Mapping
from typing import NamedTuple

SMALLEST_CONTEXT = 512
# Under this, a count that is too low says more about a gateway's counting than about a context.
SMALLEST_TELLING_COUNT = 1020
ESTIMATE_MARGIN = 1.5
CLEARLY_LONGER = 1.2


class PromptLength(NamedTuple):
    """In tokens."""

    counted: int
    """What the server says that it read."""
    least: int
    """One for each word and each image."""
    estimate: int
    has_images: bool


def cut_prompts(lengths: Mapping[str, PromptLength], *, own_server: bool) -> list[str]:
    """The requests to one model that were not read whole."""
    if not lengths:
        return []
    most = max(length.counted for length in lengths.values())
    at_most = [length for length in lengths.values() if length.counted == most]
    # A ceiling shows in the counts: the highest is a power of two, or unlike prompts share it.
    is_round = most >= SMALLEST_CONTEXT - 1 and 1 in (most.bit_count(), (most + 1).bit_count())
    is_ceiling = is_round and max(each.estimate for each in at_most) > ESTIMATE_MARGIN * most
    if own_server and most >= SMALLEST_TELLING_COUNT:
        sizes = [each.least for each in at_most]
        # What an image costs there is unknown, so the estimate may be far too low.
        is_ceiling |= is_round and any(each.has_images for each in at_most)
        is_ceiling |= max(sizes) > CLEARLY_LONGER * min(sizes)
    return [
        key
        for key, length in lengths.items()
        if (is_ceiling and length.counted == most)
        or SMALLEST_TELLING_COUNT <= length.counted < length.least
    ]
