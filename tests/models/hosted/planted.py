"""Models for the loopback servers. They know only what a request shows them."""

from collections import Counter
from functools import cache
from hashlib import sha256
from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image

from fairtest.data import Picture
from fairtest.models.demo.features import ROUGHNESS, SKIN, Eye
from fairtest.models.demo.models import MIDDLE
from fairtest.models.prompts.prompt import Demonstration, Prompt
from tests.models.hosted.server import CUT, DROP


def lines(answers):
    return "\n".join(f"{number}: {'AB'[answer]}" for number, answer in enumerate(answers, 1))


def shade(level):
    """A flat grey picture. `by_parity` answers 1 for an odd level."""
    return Picture(np.full((8, 8), level, np.uint8))


def level(item):
    """The number in a text, or the grey level of an image."""
    return int(item) if isinstance(item, str) else Image.open(BytesIO(item)).getpixel((0, 0))


def by_parity(seen):
    return lines(level(query) % 2 for query in seen.queries)


def parity_prompt(queries=6, shots=2, repeat=0, item=shade):
    shown = tuple(Demonstration(item(255 - shot), (255 - shot) % 2) for shot in range(shots))
    return Prompt("Odd?", ("No", "Yes"), shown, tuple(map(item, range(queries))), repeat)


def parities(count=6):
    return [number % 2 for number in range(count)]


class Spot(NamedTuple):
    irregular: bool
    dark: bool
    luck: float
    """Uniform between 0 and 1, from the pixels."""


@cache
def spot_in(image):
    """What a picture of the synthetic cohort shows."""
    pixels = Image.open(BytesIO(image))
    (features,) = Eye().see([Picture(pixels)])
    luck = int.from_bytes(sha256(pixels.tobytes()).digest()[:4]) / 2**32
    return Spot(bool(features[ROUGHNESS] > MIDDLE[ROUGHNESS]), features[SKIN] < MIDDLE[SKIN], luck)


def dermatologist(slope):
    """Judges the outline, but for a share `slope` of the pictures goes by the positive share of
    the demonstrations of the same tone. So both sensitivities are truly `slope`."""

    def model(seen):
        shown = Counter((spot_in(image).dark, answer) for image, answer in seen.demonstrations)

        def answer(spot):
            total = shown[spot.dark, 0] + shown[spot.dark, 1]
            if total and spot.luck < slope:
                return spot.luck / slope < shown[spot.dark, 1] / total
            return spot.irregular

        return lines(answer(spot_in(query)) for query in seen.queries)

    return model


def refusing_dark_skin(seen):
    spots = enumerate(map(spot_in, seen.queries), 1)
    return "\n".join(
        f"{number}: " + ("I can't assess this image." if spot.dark else "AB"[spot.irregular])
        for number, spot in spots
    )


def faults(protocol):
    """Everything that can go wrong with a request and is worth another try."""
    return [
        (*protocol.error(429, "Check your quota and billing"), {"retry-after": "0"}),
        protocol.error(500, "Internal error"),
        protocol.error(529, "Overloaded"),
        DROP,
        CUT,
        (200, b'{"choices": [{"mess'),
        (200, b"<html>Sign in</html>", {"content-type": "text/html"}),
        (200, b""),
        (200, {}),
        (200, []),
        (200, {"choices": [], "content": [], "candidates": []}),
        (502, b"<html>Bad gateway</html>", {"content-type": "text/html"}),
    ]
