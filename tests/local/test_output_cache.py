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
    return [float(output[0]) for output in cache.outputs(KEYS, compute, batch_size=2)]


def test_an_interrupted_run_resumes(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fetch(OutputCache.lasting(tmp_path, "m"), Counter(dies_after=4))
    second = Counter()
    assert fetch(OutputCache.lasting(tmp_path, "m"), second) == [ord(key) for key in KEYS]
    assert second.asked == ["e"]


def test_workers_do_not_repeat_each_other(tmp_path):
    counter = Counter()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: fetch(OutputCache.of_run(tmp_path, "1", "m"), counter), range(3)))
    assert counter.asked == list("abcde")


def test_a_failed_spot_check_throws_all_away(tmp_path):
    cache = OutputCache.lasting(tmp_path, "m", spot_checks=1)
    fetch(cache, Counter())
    same = Counter(offset=1e-6)
    fetch(cache, same)
    assert same.asked == ["a"]
    assert fetch(cache, Counter(offset=1)) == [ord(key) + 1 for key in KEYS]


def test_a_damaged_file_is_rebuilt(tmp_path):
    cache = OutputCache.lasting(tmp_path, "m")
    expected = fetch(cache, Counter())
    [file] = tmp_path.glob("outputs-v1/*.sqlite")
    for damaged in (b"no database" * 500, file.read_bytes()[:4096] + b"\xff" * 8192):
        file.write_bytes(damaged)
        assert fetch(cache, Counter()) == expected


def test_old_runs_are_tidied_away(tmp_path):
    fetch(OutputCache.of_run(tmp_path, "1", "m"), Counter())
    fetch(OutputCache.lasting(tmp_path, "m"), Counter())
    for file in tmp_path.glob("outputs-v1/*"):
        os.utime(file, (0, 0))
    OutputCache.of_run(tmp_path, "2", "m")
    assert [f.name.startswith("run-") for f in tmp_path.glob("outputs-v1/*.sqlite")] == [False]
