"""What to try for the findings that block a gate."""

from fairtest.checks.few_shot import choose_examples
from fairtest.config import Config
from fairtest.core.collate import distinct, grouped
from fairtest.core.errors import ModelError, NotApplicableError
from fairtest.core.tuning import Proposal
from fairtest.gate.mending.options import Options
from fairtest.gate.mending.thresholds import search
from fairtest.gate.mending.tunable import is_tunable
from fairtest.gate.results import Results
from fairtest.models.base import Run
from fairtest.models.heads import balancing
from fairtest.models.loading import dataset_of, named_model

PROPOSERS = (choose_examples.propose, balancing.propose)
"""Each gives nothing for a model that is not of its kind."""


def options_for(config: Config, results: Results) -> Options:
    found, proposals = Options(), list[Proposal]()
    blocked = grouped([each for each in results.checks if each.blocks], lambda each: each.model)
    dataset = dataset_of(config) if blocked else None
    for name, findings in blocked.items():
        # A model that only a suite knows has no keys to change.
        if dataset is None or name is None or not _is_planned(results, name):
            continue
        model = named_model(name, config, Run())
        tunable = [each for each in results.checks if each.model == name and is_tunable(each)]
        for own in grouped(tunable, lambda each: each.label).values():
            if name in config.models and any(each.blocks for each in own):
                thresholds, obstacles = search(model, dataset, own)
                proposals += thresholds
                found.obstacles += obstacles
        for propose in PROPOSERS:
            try:
                proposals += propose(model, dataset, [each.scope for each in findings])
            except (NotApplicableError, ModelError) as error:
                found.refusals.append((name, str(error)))
    keys = grouped(distinct(proposals), lambda each: (each.model, each.key, each.label))
    found.choices = list(keys.values())
    return found


def _is_planned(results: Results, model: str) -> bool:
    return any(each.model == model for each in results.plan.findings)
