"""What to try for the findings that block a gate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from fairtest.config import Config
from fairtest.core.collate import distinct, grouped
from fairtest.core.errors import ModelError, NotApplicableError
from fairtest.core.measurement import Scope
from fairtest.core.tuning import Proposal
from fairtest.data import Dataset
from fairtest.gate.mending.thresholds import Obstacle, search
from fairtest.gate.mending.tunable import is_tunable
from fairtest.gate.results import Results
from fairtest.models.base import Model, Run
from fairtest.models.loading import dataset_of, named_model

PROPOSERS: list[Callable[[Model, Dataset, Sequence[Scope]], list[Proposal]]] = []
MOST_TRIALS = 2
"""Each is one more audit, and one more chance of a pass by luck."""


@dataclass
class Options:
    choices: list[list[Proposal]] = field(default_factory=list)
    """For each key that may change, its values in order of preference."""
    obstacles: list[Obstacle] = field(default_factory=list)
    refusals: list[tuple[str, str]] = field(default_factory=list)
    """A model, and why nothing could be tried for it."""

    @property
    def trials(self) -> list[list[Proposal]]:
        """First every key's preferred value, and then the next."""
        places = range(MOST_TRIALS if self.choices else 0)
        return distinct([each[: place + 1][-1] for each in self.choices] for place in places)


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
