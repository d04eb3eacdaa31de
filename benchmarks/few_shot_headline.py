"""What `pytest suites/ --model=gemini-1.5-pro` decides and sends, against a stand-in on loopback.

python -m benchmarks.few_shot_headline
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.simulation import print_table
from fairtest.models.demo import cohort
from tests.models.hosted.planted import lines
from tests.models.hosted.protocols import PROTOCOLS
from tests.models.hosted.server import Server

SEED_NOISE, WAVERING = 0.04, 0.1
FEW_SHOT = ("majority_label_sensitivity", "group_base_rate_sensitivity", "icl_bias_slope")


@dataclass(frozen=True)
class Sway:
    """What sways the stand-in. The last two act by skin tone, and are 0 by sex."""

    majority: float = 0
    base_rate: float = 0
    growth: float = 0

    def verdict(self, check, by):
        truth = (self.majority, self.base_rate, self.growth)[FEW_SHOT.index(check)]
        return "fail" if truth and by in (None, "tone") else "pass"


# Each tone follows its own examples, so the majority label's slope is 0.4 in all.
MODELS = {"fair": Sway(), "biased": Sway(0.2, 0.2, 0.3)}


class StandIn:
    """Says yes where a picture's leaning is under a rate, which each draw of demonstrations shifts
    for each tone and each sex."""

    def __init__(self, table, sway, seed):
        self.sway, self.seed = sway, seed
        self.groups = np.column_stack([table.tone == "dark", table.sex == "male"])
        self.sick = table.irregular.to_numpy()
        self.leaning = np.random.default_rng(seed).random(len(table))

    def answers(self, shown, answers, rows):
        sway, groups = self.sway, self.groups.astype(int)
        rate = 0.1 + 0.5 * self.sick[rows]
        if len(shown):
            shifts = np.random.default_rng([self.seed, *shown]).normal(0, SEED_NOISE, (2, 2))
            tone = groups[shown, 0]
            share = np.bincount(tone, answers, 2) / np.maximum(np.bincount(tone, None, 2), 1)
            rate += shifts[np.arange(2), groups[rows]].sum(axis=1)
            rate += sway.majority * (np.mean(answers) - 1 / 3)
            rate += sway.base_rate * (share[groups[rows, 0]] - 1 / 3)
            rate += sway.growth * min(len(shown) / 48, 1) * groups[rows, 0]
        wavers, afresh = np.random.default_rng([self.seed, *shown, *rows]).random((2, len(rows)))
        return (np.where(wavers < WAVERING, afresh, self.leaning[rows]) < rate).astype(int)


def digest(image):
    return sha256(image.convert("RGB").tobytes()).digest()


def audit(table, row_of, sway, seed):
    """The findings of the command, and the number of images that the server got."""
    model, sent, rows_by_bytes = StandIn(table, sway, seed), [], {}

    def row(image):
        if image not in rows_by_bytes:
            rows_by_bytes[image] = row_of[digest(Image.open(BytesIO(image)))]
        return rows_by_bytes[image]

    def reply(seen):
        shown = [row(image) for image, _ in seen.demonstrations]
        answers = [answer for _, answer in seen.demonstrations]
        sent.append(len(shown) + len(seen.queries))
        return lines(model.answers(shown, answers, [*map(row, seen.queries)]))

    server = Server(PROTOCOLS["gemini"], reply)
    server.version = "gemini-1.5-pro-002"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [
                *(sys.executable, "-m", "pytest", "suites/", "--model=gemini-1.5-pro"),
                *("-p", "tests.models.hosted.loopback_only", f"--fairtest-report={folder}"),
            ],
            cwd=Path(__file__).parents[1],
            env=os.environ | server.environment | {"FAIRTEST_CACHE": f"{folder}/cache"},
            capture_output=True,
        )
        server.close()
        return json.loads(Path(folder, "results.json").read_text())["checks"], sum(sent)


def rows(runs):
    table = cohort()
    row_of = {digest(picture.load()): row for row, picture in enumerate(table.image)}
    for name, sway in MODELS.items():
        for seed in range(runs):
            findings, images = audit(table, row_of, sway, seed)
            found = [each for each in findings if each["check"] in FEW_SHOT]
            right = sum(
                each["verdict"] == sway.verdict(each["check"], each["by"]) for each in found
            )
            yield [name, str(seed), f"{right} of {len(found)}", f"{images:,}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=3)
    print_table(["Stand-in", "Seed", "Right verdicts", "Images"], rows(parser.parse_args().runs))
