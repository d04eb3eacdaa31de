"""A toy encoder, whose embedding is the picture's pixels."""

import numpy as np


class Encoder:
    def __init__(self, normalise):
        self.normalise = normalise

    def embed(self, images):
        pixels = np.stack([np.asarray(image.convert("L"), float).ravel() for image in images])
        # The median pixel is skin, so dividing by it removes the skin's brightness.
        return pixels / (np.median(pixels, axis=1, keepdims=True) if self.normalise else 255)


def build(normalise=False):
    return Encoder(normalise)
