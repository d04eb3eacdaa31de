"""From a plan to its forecast: each finding goes to what can foresee it, or is listed."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from fairtest.checks.context import CheckContext
from fairtest.checks.embeddings.power import shift_outlook
from fairtest.checks.few_shot.null_model import (
    FORESEEABLE,
    SEED_NOISE,
    WAVERING,
    Skill,
    fair_reruns,
)
from fairtest.checks.few_shot.power import few_shot_outlook
from fairtest.checks.power.estimate import (
    BlocksAnywayError,
    Omission,
    Outlook,
    UnforeseeableError,
)
from fairtest.checks.power.null_models import (
    FEATURE_CORRELATION,
    SCORE_CORRELATION,
    Assumed,
    Dealt,
    Expected,
    KnownModel,
    known_model,
)
from fairtest.checks.scores.power import score_outlook
from fairtest.config import Config
from fairtest.config.requirement import is_previous
from fairtest.core.check import CHECKS, Form
from fairtest.core.collate import grouped
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.measurement import Scope
from fairtest.core.metrics import METRICS, Metric
from fairtest.core.phrases import listed
from fairtest.core.result import Result
from fairtest.data import Dataset, build_dataset
from fairtest.gate.power.gate import Forecast
from fairtest.gate.results import Plan, Planned
from fairtest.models.base import Model
from fairtest.models.loading import dataset_of
from fairtest.report.plan import SLICES_TOO_SMALL
from fairtest.stats.forecast_gate import RERUNS

DEALS = 8
"""Each gives its own share of the reruns, and its own width of interval."""


def forecast_of(
    config: Config, plan: Plan, expected: Expected | None = None, table: pd.DataFrame | None = None
) -> Forecast:
    """`table` stands in for the config's. No model is called."""
    loading = _for_stand_ins(config)
    dataset = dataset_of(loading) if table is None else build_dataset(loading, table)
    asked = [
        each
        for each in plan.findings
        if each.limit is not None and each.role != "off" and not is_previous(config, each.model)
    ]
    forecaster = _Forecaster(dataset, asked, expected or Expected())
    outlooks, omissions = [], _without_limits(plan)
    # By label, so that only one label's deals are held in memory.
    for findings in grouped(asked, lambda each: each.label).values():
        forecaster.forget_deals()
        for finding in findings:
            try:
                outlooks.append(forecaster.outlook(finding))
            except NotApplicableError:
                continue
            except UnforeseeableError as error:
                blocks = isinstance(error, BlocksAnywayError)
                omissions.append(Omission(finding, str(error), blocks))
    return Forecast(config, dataset.info.patients, outlooks, omissions, forecaster.assumptions())


def _without_limits(plan: Plan) -> list[Omission]:
    """Numbers and figures for each case have no default limit, and block until they get one."""
    met = {demand for each in plan.findings if each.limit is not None for demand in each.demands}
    omissions = []
    for demand in plan.demands:
        if demand.source in ("label", "figure") and demand not in met:
            label = demand.name if demand.source == "label" else None
            finding = Planned(check="mae_gap" if label else f"{demand.name}_gap", label=label)
            reason = f"No limit can be assumed for {demand.name}. Set one under [limits]."
            omissions.append(Omission(finding, reason, blocks=True))
    return omissions


def _for_stand_ins(config: Config) -> Config:
    """Each deal is resampled fewer times, and no rule or limit ends a study of prompts early."""
    statistics = config.statistics.model_copy(update={"resamples": RERUNS // DEALS})
    no_limits = dict.fromkeys(FORESEEABLE)
    return config.model_copy(
        update={"statistics": statistics, "rules": [], "given_limits": no_limits}
    )


class _Forecaster:
    def __init__(self, dataset: Dataset, findings: Sequence[Planned], expected: Expected) -> None:
        self._dataset, self._config, self._expected = dataset, dataset.config, expected
        previous = self._config.gate.previous
        names = [*(each.model for each in findings), *([previous] if previous else [])]
        self._models = {name: known_model(name, dataset) for name in dict.fromkeys(names)}
        self._deals: dict[tuple[Dataset, int], Dataset] = {}
        self._prompted: dict[tuple[Scope, bool], list[Result]] = {}
        self._assumed: dict[str, dict[str, None]] = {}
        self._rng = np.random.default_rng(self._config.statistics.seed)

    def forget_deals(self) -> None:
        self._deals.clear()
        self._prompted.clear()

    def outlook(self, finding: Planned) -> Outlook:
        check, known = CHECKS[finding.check], self._models[finding.model]
        if known is None:
            raise NotApplicableError("a baseline is never judged")
        if "by" in check.per and finding.by is None:
            raise UnforeseeableError("The config names no `groups` under [dataset].")
        if "label" in check.per and finding.label is None and not check.label_optional:
            if check.builtin:
                raise NotApplicableError("the config has no labels")
        elif check.name == "worst_group":
            metric = METRICS[self._config.performance.worst_group_metric]
            return self._of_metric(finding, known, metric, "floor")
        elif check.form and check.metric in METRICS:
            return self._of_metric(finding, known, METRICS[check.metric], check.form)
        if check.name == "worst_slice":
            raise UnforeseeableError(SLICES_TOO_SMALL)
        if not check.builtin:
            raise UnforeseeableError("It is a check of your own.")
        if check.topic is CHECKS["embedding_shift"].topic or check.name == "attribute_probe":
            return self._of_embeddings(finding, known)
        if "model" not in check.per:
            raise UnforeseeableError("It asks no model, so the audit settles it at no cost.")
        scores_text = bool(self._config.dataset.text) and known.scores and not known.stored
        if not ("swap" in check.per and scores_text and known.name):
            _require(known.answers)
        return self._of_prompts(finding, known)

    def assumptions(self) -> list[str]:
        unscored = [each.unscored for each in self._models.values() if each and each.unscored]
        return unscored + [
            f"Assumed of {listed(list(names))}: {what}" for what, names in self._assumed.items()
        ]

    def _of_metric(
        self, finding: Planned, known: KnownModel, metric: Metric, form: Form
    ) -> Outlook:
        compared = [known]
        if form == "decline":
            previous = self._models[self._config.gate.previous]
            if not (known.stored and previous and previous.stored):
                raise UnforeseeableError("It needs the stored outputs of both releases.")
            compared.append(previous)
        deals = [[self._exam(finding, each, deal) for each in compared] for deal in range(DEALS)]
        outlook = score_outlook(finding, metric, form, deals, is_stored=known.stored is not None)
        if not known.stored:
            sensitivity, specificity = self._expected.rates(self._config)
            self._assume(
                known,
                f"a sensitivity of {sensitivity:g} and a specificity of {specificity:g} "
                "(`fairtest plan --sensitivity` and `--specificity` set them)"
                + self._alike("scores", SCORE_CORRELATION),
            )
        return outlook

    def _of_embeddings(self, finding: Planned, known: KnownModel) -> Outlook:
        _require(known.embeds)
        exam = self._exam(finding, known, 0)
        exam.model.embeddings(exam.dataset)
        if finding.check != "embedding_shift":
            raise UnforeseeableError("It measures what the features hold, not a bias.")
        if not known.stored:
            sentence = "modes of the embedding that are well apart"
            self._assume(known, sentence + self._alike("features", FEATURE_CORRELATION))
        return shift_outlook(finding, exam, self._rng)

    def _of_prompts(self, finding: Planned, known: KnownModel) -> Outlook:
        key = (finding.scope._replace(model=None), known.only_answers)
        if key not in self._prompted:
            skill = Skill(*self._expected.rates(self._config))
            try:
                self._prompted[key] = fair_reruns(key[0], self._dataset, skill, costly=key[1])
            except InputError as error:
                raise BlocksAnywayError(str(error)) from None
        self._assume(
            known,
            f"an answer to every query, {WAVERING:.0%} of them drawn afresh at each asking, and a "
            f"shift of {SEED_NOISE:g} in a group's yes rate from each draw of examples.",
        )
        return few_shot_outlook(finding, self._prompted[key], self._rng)

    def _exam(self, finding: Planned, known: KnownModel, deal: int) -> CheckContext:
        rows = known.rows
        if (rows, deal) not in self._deals:
            self._deals[rows, deal] = rows.take(np.arange(len(rows)), "")
        model = (
            Dealt(known.stored, self._stored, rows, deal)
            if known.stored
            else Assumed(known, self._expected, deal)
        )
        return CheckContext(
            finding.check, model, self._deals[rows, deal], finding.label, finding.by
        )

    @cached_property
    def _stored(self) -> list[Model]:
        return [each.stored for each in self._models.values() if each and each.stored]

    def _alike(self, what: str, correlation: float) -> str:
        if self._dataset.info.patients == len(self._dataset):
            return "."
        return f", and a correlation of {correlation:g} between the {what} of a patient's rows."

    def _assume(self, known: KnownModel, sentence: str) -> None:
        self._assumed.setdefault(sentence, {})[known.name or "the model"] = None


def _require(ability: bool | None) -> None:
    if ability is None:
        raise UnforeseeableError("It may not apply, which only the loaded model can tell.")
    if not ability:
        raise NotApplicableError("the model cannot take it")
