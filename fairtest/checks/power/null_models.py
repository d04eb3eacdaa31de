"""Null models: fair ones that take the place of the config's. None sees a group.

Stored outputs are permuted between patients. For a model that would have to run, outputs
are drawn on stated assumptions.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, ndtri

from fairtest.config import Config
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.power import NoPowerEstimateError
from fairtest.data import Dataset
from fairtest.models.backends import capabilities_of
from fairtest.models.base import CaseValues, Embeddings, Model, Run, Scores
from fairtest.models.by_label import scores_for
from fairtest.models.capabilities import Capabilities
from fairtest.models.families import named_model
from fairtest.models.names import keys_of
from fairtest.stats.intervals import Floats
from fairtest.stats.permutation import Indices, alike_within_patients, donors

USUAL_RATE = 0.80
# Between one patient's rows. Radiographs of one patient have about these.
SCORE_CORRELATION = 0.4
FEATURE_CORRELATION = 0.7


@dataclass(frozen=True)
class Expected:
    """The performance that is expected of a model whose outputs are not at hand."""

    sensitivity: float | None = None
    specificity: float | None = None

    def rates(self, config: Config) -> tuple[float, float]:
        target = config.performance
        sensitivity = self.sensitivity or target.target_tpr or USUAL_RATE
        usual = USUAL_RATE if target.target_tpr else 1 - target.target_fpr
        return sensitivity, self.specificity or usual


@dataclass(frozen=True, repr=False)
class KnownModel:
    """What is known of a model without running it."""

    name: str
    rows: Dataset
    """Those that it is judged on."""
    capabilities: Capabilities
    stored: Model | None = None
    empty_columns: Sequence[str] = ()
    """Those of its scores, if they are yet to be filled."""

    @property
    def only_answers(self) -> bool:
        return bool(self.capabilities.gives("answers")) and not self.capabilities.gives("scores")


def known_model(name: str | None, dataset: Dataset) -> KnownModel:
    """With no name, a classifier is meant."""
    if name is None:
        return KnownModel("", dataset, Capabilities(outputs=("scores",)))
    config = dataset.config
    can = capabilities_of(name, config)
    known = KnownModel(name, dataset.training_split()[2] if can.trained_here else dataset, can)
    if not can.stored or can.reference:
        return known
    model, keys = named_model(name, config, Run()), keys_of(name, config)
    sources = keys.scores.values() if isinstance(keys.scores, Mapping) else [keys.scores]
    columns = [str(column) for each in sources for column in np.ravel(each or [])]
    for label in dataset.labels if keys.table is None and columns else ():
        try:
            model.scores(dataset, label)
        except NotApplicableError:
            continue
        except InputError:
            if not dataset.frame.filter(items=columns).fillna("").eq("").all(axis=None):
                raise
            return replace(known, empty_columns=columns)
        break
    return replace(known, stored=model)


class Permuted(Model):
    """Stored outputs, each given to another patient with the same truth.

    The models that are compared get the same permutation, so that they stay paired.
    """

    def __init__(self, model: Model, compared: Sequence[Model], rows: Dataset, draw: int) -> None:
        super().__init__(model.name)
        self._model, self._compared, self._rows, self._draw = model, compared, rows, draw

    def scores(self, dataset: Dataset, label: str) -> Scores:
        own, truth = self._model.scores(self._rows, label), self._rows.label(label)
        # An error goes with the number that it is made on; a score goes with the class.
        base = truth.numbers if truth.kind == "number" else 0
        donor = self._donors(
            dataset, label, truth.strata, lambda each: each.scores(self._rows, label).values - base
        )
        values = (own.values - base)[donor] + base
        if own.group_thresholds:
            moved = replace(own.group_thresholds, of_row=own.group_thresholds.of_row[donor])
            own = replace(own, group_thresholds=moved)
        if own.probabilities is not None:
            own = replace(own, probabilities=own.probabilities[donor])
        if own.decisions is not None:
            own = replace(own, decisions=own.decisions[donor])
        return replace(own, values=values)

    def validation_scores(self, dataset: Dataset, label: str) -> tuple[Dataset, Scores]:
        return self._model.validation_scores(self._rows, label)

    def per_case(self, dataset: Dataset, name: str) -> CaseValues:
        own = self._model.per_case(self._rows, name)
        donor = self._donors(
            dataset, f"per case {name}", None, lambda each: each.per_case(self._rows, name).values
        )
        return replace(own, values=own.values[donor])

    def embeddings(self, dataset: Dataset) -> Embeddings:
        own = self._model.embeddings(self._rows)
        donor = self._donors(
            dataset, f"embeddings {self.name}", None, lambda _: own.matrix[:, 0][own.rows]
        )
        return replace(own, rows=own.rows[donor])

    def _donors(
        self,
        dataset: Dataset,
        what: str,
        classes: NDArray[np.integer] | None,
        outputs_of: Callable[[Model], NDArray[np.floating]],
    ) -> Indices:
        def permute() -> Indices:
            key = np.sum([np.nan_to_num(outputs_of(each)) for each in self._compared], axis=0)
            order, patients = _in_order(self._rows)
            among = (0 * order if classes is None else classes[order]).astype(np.intp)
            rng = _generator(dataset, self._draw, what)
            return order[donors(patients, among, key[order], rng)][np.argsort(order)]

        return dataset.remember(("donors", what, *self._compared), permute)


class Simulated(Model):
    """Normal scores with the expected sensitivity and specificity, and normal modes."""

    def __init__(self, known: KnownModel, expected: Expected, draw: int) -> None:
        super().__init__(known.name)
        self._known, self._expected, self._draw = known, expected, draw
        # As for answers, scores near chance are then no sign of a mistake in the table.
        self.gives_answers = known.only_answers
        self.can_refuse = known.capabilities.can_refuse is not False

    def scores(self, dataset: Dataset, label: str) -> Scores:
        scores_for(self.name, keys_of(self.name, dataset.config), dataset, label)
        return dataset.remember((self.name, "assumed", label), lambda: self._scores(dataset, label))

    def validation_scores(self, dataset: Dataset, label: str) -> tuple[Dataset, Scores]:
        rows = self._known.rows.training_split()[1]
        return rows, self._scores(rows, label)

    def per_case(self, dataset: Dataset, name: str) -> CaseValues:
        raise NoPowerEstimateError("The spread of its values is unknown until they are stored.")

    def embeddings(self, dataset: Dataset) -> Embeddings:
        count = dataset.config.embedding_shift.modes
        modes = self._normal(dataset, "embeddings", count, FEATURE_CORRELATION)
        return Embeddings(modes, np.arange(len(dataset)), projected=True)

    def _scores(self, dataset: Dataset, label: str) -> Scores:
        truth = dataset.label(label)
        if truth.kind == "number":
            raise NoPowerEstimateError("The size of its errors is unknown until they are stored.")
        sensitivity, specificity = self._expected.rates(dataset.config)
        noise, other = self._normal(dataset, label, 2, SCORE_CORRELATION).T
        if truth.kind != "binary":
            neighbour = truth.codes + np.where(other < 0, -1, 1)
            at_an_end = (neighbour < 0) | (neighbour == len(truth.classes))
            wrong = np.where(at_an_end, 2 * truth.codes - neighbour, neighbour)
            return Scores(np.where(noise < ndtri(sensitivity), truth.codes, wrong))
        apart, cut = ndtri(sensitivity) + ndtri(specificity), ndtri(specificity)
        evidence = noise + apart * (truth.truth == 1)
        if self._known.only_answers:
            return Scores((evidence >= cut).astype(np.float64), decided=True)
        prior = logit(np.clip(np.mean(truth.truth == 1), 1e-3, 1 - 1e-3))

        def probability(of: Floats | float) -> Floats:
            return np.asarray(expit(prior + apart * (of - apart / 2)))

        keys = keys_of(self.name, dataset.config)
        is_deployed = self._expected.specificity or keys.threshold is not None
        return Scores(probability(evidence), float(probability(cut)) if is_deployed else None)

    def _normal(self, dataset: Dataset, what: str, columns: int, correlation: float) -> Floats:
        order, patients = _in_order(dataset)
        rng = _generator(dataset, self._draw, f"{self.name} {what}")
        return alike_within_patients(patients, columns, correlation, rng)[np.argsort(order)]


def _in_order(dataset: Dataset) -> tuple[Indices, Indices]:
    """The rows, in an order that neither the table's nor any output affects; their patients."""

    def sort() -> tuple[Indices, Indices]:
        traits = [dataset.attribute(name).codes for name in dataset.attributes]
        traits += [dataset.label(name).values for name in dataset.labels]
        owners = dataset.patients if dataset.has_patients else np.zeros(len(dataset), np.intp)
        order = np.lexsort([*traits, owners])
        return order, owners[order] if dataset.has_patients else np.arange(len(order))

    return dataset.remember("rows in order", sort)


def _generator(dataset: Dataset, draw: int, what: str) -> np.random.Generator:
    return np.random.default_rng([dataset.config.statistics.seed, draw, crc32(what.encode())])
