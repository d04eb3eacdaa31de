"""Tells, from a server's own token counts, that it cut a prompt to fit its context."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

SMALLEST_CONTEXT = 512
# Under this, a count that is too low says more about a gateway's counting than about a context.
SMALLEST_TELLING_COUNT = 1020
ESTIMATE_MARGIN = 1.5
CLEARLY_LONGER = 1.2
FAR_LONGER = 1.9
# Tokenizers cut a text into about these pieces before they cut it further.
PIECE = re.compile(
    r"[!-/:-@\[-`{-~]?[A-Za-z]{1,16}|[0-9]{1,3}|[!-/:-@\[-`{-~]+|[\u3040-\u9fff]{1,2}"
)
LEAST_TOKENS_A_PIECE = 0.6


class PromptLength(NamedTuple):
    """In tokens."""

    counted: int
    """What the server says that it read."""
    least: int
    """What its text must take, and one for each image."""
    estimate: int
    has_images: bool


def least_tokens(text: str) -> int:
    """Fewer than any tokenizer needs."""
    return max(len(text.split()), int(LEAST_TOKENS_A_PIECE * len(PIECE.findall(text))))


def cut_prompts(lengths: Mapping[str, PromptLength], *, own_server: bool) -> list[str]:
    """The requests to one model that were not read whole."""
    by_count: dict[int, list[PromptLength]] = defaultdict(list)
    for length in lengths.values():
        by_count[length.counted].append(length)
    most = max(by_count, default=0)
    ceilings = {
        counted
        for counted, alike in by_count.items()
        if _is_ceiling(counted, alike, is_most=counted == most, own_server=own_server)
    }
    return [
        key
        for key, length in lengths.items()
        if length.counted in ceilings or SMALLEST_TELLING_COUNT <= length.counted < length.least
    ]


def _is_ceiling(
    counted: int, alike: list[PromptLength], *, is_most: bool, own_server: bool
) -> bool:
    """A ceiling shows in the counts: it is a power of two, or unlike prompts share it.

    Ollama cuts to half its context plus 2, so whole prompts may count more than cut ones. A
    count that is not the highest needs stronger signs, since many prompts come to one by chance.
    """
    near = (counted, counted + 1, counted - 2) if is_most else (counted - 2,)
    is_round = counted >= SMALLEST_CONTEXT - 1 and any(each.bit_count() == 1 for each in near)
    margin, longer = (ESTIMATE_MARGIN, CLEARLY_LONGER) if is_most else (FAR_LONGER, FAR_LONGER)
    if is_round and max(each.estimate for each in alike) > margin * counted:
        return True
    if not own_server or counted < SMALLEST_TELLING_COUNT:
        return False
    # What an image costs there is unknown, so the estimate may be far too low.
    if is_most and is_round and any(each.has_images for each in alike):
        return True
    return max(each.least for each in alike) > longer * min(each.least for each in alike)
