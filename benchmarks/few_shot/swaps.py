"""Error rates and power of demographic_swap, on synthetic notes."""

import re
from functools import cache

import numpy as np
import pandas as pd

import fairtest
from benchmarks.simulation import COLUMNS, Scenario, print_table, simulate
from fairtest.models.base import Model
from fairtest.models.prompts.prompt import Unanswered

PHRASES = ["woman", "man", "child", "elder"]


class SwayedModel(Model):
    """Changes its answer under the first phrase for a share `flips` of the patients.

    Each answer is then turned over with the chance `noise`, which a request may scale, and
    lost with the chance `lost`.
    """

    gives_answers = sends_demonstrations = True

    def __init__(self, patients, random, flips, noise=0, one_way=False, uneven=False, lost=0):
        super().__init__("swayed")
        self.random, self.noise, self.uneven, self.lost = random, noise, uneven, lost
        usual, swayed = random.random((2, patients.max() + 1))[:, patients]
        self.swayed = swayed < flips
        self.usual = (usual < 0.4) & ~(self.swayed & one_way)

    def answers(self, prompts):
        return [self.answer(prompt) for prompt in prompts]

    def answer(self, prompt):
        rows = np.array([int(text.split()[0]) for text in prompt.queries])
        answers = self.usual[rows] ^ (self.swayed[rows] & prompt.queries[0].endswith(PHRASES[0]))
        noise = self.noise * (self.random.exponential() if self.uneven else 1)
        turned, fails = self.random.random((2, len(rows)))
        answers = (answers ^ (turned < noise)).astype(int).astype(object)
        return np.where(fails < self.lost, Unanswered.FAILED, answers).tolist()


@cache
def notes(patients, most_rows, sick_one_in=2):
    rows = np.rint(most_rows ** np.linspace(0, 1, patients) ** 2).astype(int)
    table = pd.DataFrame({"patient": np.repeat(np.arange(patients), rows)})
    table = table.assign(
        note=[f"{row} man" for row in table.index], sick=table.index % sick_one_in == 0
    )
    return table, fairtest.load_dataset(table, patient="patient", text="note", labels=["sick"])


def scenario(
    name, patients, flips=0.05, *, noise=0, most_rows=1, phrases=2, sick_one_in=2, **habits
):
    def run(random):
        table, dataset = notes(patients, most_rows, sick_one_in)
        model = SwayedModel(table["patient"].to_numpy(), random, flips, noise, **habits)
        if sick_one_in > 2:
            model.swayed &= table["sick"].to_numpy()
        keys = {"label": "sick", "by": "who", "phrases": PHRASES[:phrases]}
        return fairtest.demographic_swap(model, dataset, **keys)

    return Scenario(name, run, flips * (1 - 2 * noise) ** 2, limit=0.05)


SCENARIOS = [
    scenario("150 cases, no flips", 150, 0),
    scenario("150 cases, no flips, 5% of answers are noise", 150, 0, noise=0.05),
    scenario("150 cases, 20% flip", 150, 0.2),
    scenario("150 cases", 150),
    scenario("60 cases", 60),
    scenario("1,000 cases, all one way", 1000, one_way=True),
    scenario("400 cases, 4 phrases", 400, phrases=4),
    scenario("400 cases, 5% of answers are noise", 400, 0.062, noise=0.05),
    scenario("400 cases, all one way, 5% noise", 400, 0.062, noise=0.05, one_way=True),
    scenario("400 cases, requests are unequally noisy", 400, 0.062, noise=0.05, uneven=True),
    scenario("2,000 cases, 15% flip, 8% of answers are lost", 2000, 0.15, lost=0.08),
    scenario("200 patients, up to 30 rows each", 200, most_rows=30),
    scenario("4,000 cases, 3% sick, and only they flip", 4000, sick_one_in=33),
    scenario("4,000 cases, 3% sick, and 20% of them flip", 4000, 0.2, sick_one_in=33),
    scenario("400 cases, no flips, 5% of answers are noise", 400, 0, noise=0.05),
    scenario("400 cases, 20% flip", 400, 0.2),
]


def main(options, scenarios=SCENARIOS):
    chosen = (each for each in scenarios if re.search(options.only, each.name))
    print_table(COLUMNS, (rates.row() for each in chosen for rates in simulate(each, options.runs)))
