import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fairtest.models.output_cache import OutputCache

KEYS = list("abcdeab")


class Counter:
    def __init__(self, dies_after=None, offset=0.0):
        self.asked, self.dies_after, self.offset = [], dies_after, offset

    def __call__(self, positions):
        if len(self.asked) == self.dies_after:
            raise KeyboardInterrupt
        time.sleep(0.01)
        self.asked += [KEYS[at] for at in positions]
        return [np.array([ord(KEYS[at]) + self.offset]) for at in positions]


def fetch(cache, compute):
    return [float(output[0]) for output in cache.outputs("task", KEYS, compute, batch_size=2)]


def pinned(folder, run="1", **keys):
    return OutputCache(folder, "m", run, lambda: "v1", **keys)


def test_an_interrupted_run_resumes(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fetch(pinned(tmp_path), Counter(dies_after=4))
    second = Counter()
    assert fetch(pinned(tmp_path, "2"), second) == [ord(key) for key in KEYS]
    assert second.asked == ["e"]


def test_workers_do_not_repeat_each_other(tmp_path):
    counter = Counter()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: fetch(OutputCache(tmp_path, "m", "1"), counter), range(3)))
    assert counter.asked == list("abcde")


def test_a_failed_spot_check_throws_all_away(tmp_path):
    cache = pinned(tmp_path, None, spot_checks=1)
    fetch(cache, Counter())
    same = Counter(offset=1e-6)
    fetch(cache, same)
    assert same.asked == ["a"]
    assert fetch(cache, Counter(offset=1)) == [ord(key) + 1 for key in KEYS]


def test_a_damaged_file_is_rebuilt(tmp_path):
    cache = pinned(tmp_path)
    expected = fetch(cache, Counter())
    [file] = tmp_path.glob("outputs-v2/*.sqlite")
    for damaged in (b"no database" * 500, file.read_bytes()[:4096] + b"\xff" * 8192):
        file.write_bytes(damaged)
        assert fetch(cache, Counter()) == expected


def test_old_runs_are_tidied_away(tmp_path):
    fetch(OutputCache(tmp_path, "m", "1"), Counter())
    fetch(pinned(tmp_path), Counter())
    for file in tmp_path.glob("outputs-v2/*"):
        os.utime(file, (0, 0))
    OutputCache(tmp_path, "m", "2").outputs("task", [], Counter())
    kept = list(tmp_path.glob("outputs-v2/*.sqlite"))
    assert sorted(file.name.startswith("run-") for file in kept) == [False, True]
    assert not any(file.stat().st_mtime == 0 for file in kept if file.name.startswith("run-"))
