from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fairtest.core.cache import computed_once, content_key


def test_an_array_is_computed_once_and_again_if_its_file_is_damaged(tmp_path):
    calls = []

    def ask(_=None):
        return computed_once(tmp_path, "k", lambda: calls.append(1) or {"x": np.arange(3)})["x"]

    assert all(x.tolist() == [0, 1, 2] for x in ThreadPoolExecutor(4).map(ask, range(4)))
    assert len(calls) == 1
    next(tmp_path.rglob("k.npz")).write_bytes(b"PK\x03\x04 cut short")
    assert ask().tolist() == [0, 1, 2]
    assert len(calls) == 2


def test_keys_tell_apart_boundaries_and_shapes():
    assert content_key(b"ab", b"c") != content_key(b"a", b"bc")
    assert content_key(np.zeros((2, 3))) != content_key(np.zeros((3, 2)))
