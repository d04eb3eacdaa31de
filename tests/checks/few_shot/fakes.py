import numpy as np

import fairtest
from benchmarks.few_shot.planted import Bias, PlantedModel, cohort, dataset_of
from fairtest.config import make_config
from fairtest.data import build_dataset
from fairtest.models.base import Model

THREE = ["majority_label_sensitivity", "group_base_rate_sensitivity", "icl_bias_slope"]


def table_of(*queries, **keys):
    return cohort(np.random.default_rng(0), queries or (50, 50), **keys)


def paper(table, *arguments, **keys):
    return dataset_of(table, *arguments, **{"design": "paper"} | keys)


def configured(table, dataset=(), **tables):
    """As `dataset_of`, with more keys for [dataset] and with other tables."""
    split = {"column": "part", "test": "test", "demonstrations": "pool"}
    keys = {"patient": "patient", "text": "text", "groups": ["group"], "split": split}
    config = {"dataset": keys | dict(dataset), "labels": {"sick": {}}} | tables
    return build_dataset(make_config(config), table)


def planted(table, **bias):
    return PlantedModel(table, Bias(**bias), np.random.default_rng(1))


def run(check, model, data, **keys):
    """A table is audited under the paper's design."""
    dataset = data if isinstance(data, fairtest.Dataset) else paper(data)
    return getattr(fairtest, check)(model, dataset, **({"label": "sick", "by": "group"} | keys))


def positive_share(prompt):
    return np.mean([each.answer for each in prompt.demonstrations] or [0.5])


class Scripted(Model):
    """Answers `rule(row, prompt)` for each query's row of the table, and keeps the prompts."""

    gives_answers = sends_demonstrations = True

    def __init__(self, table, rule=lambda row, prompt: int(row.sick), costly=False):
        super().__init__("scripted")
        self.rows = {row.text: row for row in table.itertuples()}
        self.rule, self.costly, self.calls = rule, costly, []

    def answers(self, prompts):
        self.calls.append(list(prompts))
        return [[self.rule(self.rows[text], p) for text in p.queries] for p in prompts]

    @property
    def prompts(self):
        return [prompt for call in self.calls for prompt in call]

    def mix(self, prompt):
        """{group: (negatives, positives)} of a prompt's demonstrations."""
        shown = [(self.rows[each.item].group, each.answer) for each in prompt.demonstrations]
        return {g: (shown.count((g, 0)), shown.count((g, 1))) for g, _ in sorted(shown)}
