import numpy as np

from fairtest.core.cache import content_key


def test_keys_tell_apart_boundaries_and_shapes():
    assert content_key(b"ab", b"c") != content_key(b"a", b"bc")
    assert content_key(np.zeros((2, 3))) != content_key(np.zeros((3, 2)))
