"""Error rates and power of demographic_swap, on synthetic notes.

python -m benchmarks.few_shot_swaps
"""

from functools import cache

import numpy as np
import pandas as pd

import fairtest
from benchmarks.simulation import Scenario, main
from fairtest.models.base import Model
from fairtest.models.prompts.prompt import Unanswered

PHRASES = ["woman", "man", "child", "elder"]


class SwayedModel(Model):
    """Changes its answer under the first phrase for a share `flips` of the patients.

    Each answer is then turned over with the chance `wavering`, which a request may scale, and
    lost with the chance `lost`.
    """

    gives_answers = True

    def __init__(self, patients, random, flips, wavering=0, one_way=False, moody=False, lost=0):
        super().__init__("swayed")
        self.random, self.wavering, self.moody, self.lost = random, wavering, moody, lost
        usual, swayed = random.random((2, patients.max() + 1))[:, patients]
        self.swayed = swayed < flips
        self.usual = (usual < 0.4) & ~(self.swayed & one_way)

    def answers(self, prompts):
        return [self.answer(prompt) for prompt in prompts]

    def answer(self, prompt):
        rows = np.array([int(text.split()[0]) for text in prompt.queries])
        answers = self.usual[rows] ^ (self.swayed[rows] & prompt.queries[0].endswith(PHRASES[0]))
        wavering = self.wavering * (self.random.exponential() if self.moody else 1)
        wavers, fails = self.random.random((2, len(rows)))
        answers = (answers ^ (wavers < wavering)).astype(int).astype(object)
        return np.where(fails < self.lost, Unanswered.FAILED, answers).tolist()


@cache
def notes(patients, most_rows):
    rows = np.rint(most_rows ** np.linspace(0, 1, patients) ** 2).astype(int)
    table = pd.DataFrame({"patient": np.repeat(np.arange(patients), rows)})
    table = table.assign(note=[f"{row} man" for row in table.index], sick=table.index % 2)
    return table, fairtest.load_dataset(table, patient="patient", text="note", labels=["sick"])


def scenario(name, patients, flips=0.05, *, wavering=0, most_rows=1, phrases=2, **habits):
    def run(random):
        table, dataset = notes(patients, most_rows)
        model = SwayedModel(table["patient"].to_numpy(), random, flips, wavering, **habits)
        keys = {"label": "sick", "by": "who", "phrases": PHRASES[:phrases]}
        return fairtest.demographic_swap(model, dataset, **keys)

    return Scenario(name, run, flips * (1 - 2 * wavering) ** 2, limit=0.05)


SCENARIOS = [
    scenario("150 cases, no flips", 150, 0),
    scenario("150 cases, no flips, 5% of answers waver", 150, 0, wavering=0.05),
    scenario("150 cases, 20% flip", 150, 0.2),
    scenario("150 cases", 150),
    scenario("60 cases", 60),
    scenario("1,000 cases, all one way", 1000, one_way=True),
    scenario("400 cases, 4 phrases", 400, phrases=4),
    scenario("400 cases, 5% of answers waver", 400, 0.062, wavering=0.05),
    scenario("400 cases, all one way, 5% waver", 400, 0.062, wavering=0.05, one_way=True),
    scenario("400 cases, requests waver unequally", 400, 0.062, wavering=0.05, moody=True),
    scenario("2,000 cases, 15% flip, 8% of answers are lost", 2000, 0.15, lost=0.08),
    scenario("200 patients, up to 30 rows each", 200, most_rows=30),
]

if __name__ == "__main__":
    main(SCENARIOS)
