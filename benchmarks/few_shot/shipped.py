"""A synthetic model under fixed examples, whose gap and whose reaction to their order are known."""

import zlib

import numpy as np

from benchmarks.few_shot.planted import cohort
from fairtest.config import make_config
from fairtest.data import build_dataset
from fairtest.models.base import Model
from fairtest.models.prompts.prompt import Unanswered


def with_examples(table, folder, rows, seed=0):
    """The cohort's dataset, with those of its rows as the shipped examples."""
    table.loc[rows].to_csv(folder / "examples.csv", index=False)
    split = {"column": "part", "test": "test", "demonstrations": "pool"}
    keys = {"patient": "patient", "text": "text", "groups": ["group"], "split": split}
    config = {"dataset": keys | {"examples": "examples.csv"}, "labels": {"sick": {}}}
    return build_dataset(make_config(config | {"statistics": {"seed": seed}}, folder), table)


def sorted_examples(table, each=6):
    """Negatives and then positives, half of each from each group."""
    pool = table[table.part == "pool"].groupby(["sick", "group"]).head(each // 2)
    return pool.sort_values("sick", kind="stable").index


def new_cohort(random, patients, **keys):
    return cohort(random, (patients // 2,) * 2, **keys)


def chance_of(prompt):
    """A number between 0 and 1 that the examples and their order fix."""
    return zlib.crc32(repr([each.item for each in prompt.demonstrations]).encode()) / 2**32


class ShippedModel(Model):
    """Right for 85% of the patients. `harm(prompt)` is the share of group A's sick that it misses
    besides, and `sway(prompt)` the share of all patients whose answer it turns over. Each answer
    is then turned over with the chance `noise`, and lost with the chance `lost`."""

    gives_answers = sends_demonstrations = costly = True

    def __init__(self, table, random, harm=None, sway=None, noise=0, lost=0):
        super().__init__("shipped")
        self.harm, self.sway, self.noise, self.lost = harm, sway, noise, lost
        self.random, self.sick = random, table["sick"].to_numpy(bool)
        self.at_risk = self.sick & (table["group"] == "A").to_numpy()
        patients = table["patient"].to_numpy()
        self.luck, self.swayed = random.random((2, patients.max() + 1))[:, patients]

    def answers(self, prompts):
        return [self.answer(prompt) for prompt in prompts]

    def answer(self, prompt):
        rows = np.array(list(map(int, prompt.queries)))
        harm, sway = (each(prompt) if each else 0 for each in (self.harm, self.sway))
        turned, fails = self.random.random((2, len(rows)))
        answers = self.sick[rows] ^ (self.luck[rows] > 0.85 - harm * self.at_risk[rows])
        answers ^= (self.swayed[rows] < sway) ^ (turned < self.noise)
        return np.where(
            fails < self.lost, Unanswered.FAILED, answers.astype(int).astype(object)
        ).tolist()
