"""What a run audits: its config, dataset and models, each loaded when first asked for."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import pytest

from fairtest.core.case_file import CaseFile
from fairtest.core.errors import InputError, PlannedError
from fairtest.plugin.options import CONFIG_NAME, find_config, read_options

if TYPE_CHECKING:
    from fairtest.config import Config
    from fairtest.config.gate import Limits
    from fairtest.core.check import Check
    from fairtest.core.dataset_info import DatasetInfo
    from fairtest.core.model_info import ModelInfo
    from fairtest.data import Dataset
    from fairtest.gate.results import Planned, Results
    from fairtest.models.base import Model


class Audit:
    """The run, as fixtures see it: `config`, `dataset`, `limits` and `model(name)`."""

    def __init__(self, pytest_config: pytest.Config) -> None:
        self.options = read_options(pytest_config, pytest_config.option)
        self._pytest_config = pytest_config
        self.run_id: str = getattr(pytest_config, "workerinput", {}).get("fairtest") or uuid4().hex
        cases = None if self.options.plan else self.options.cases
        self.case_file = CaseFile(cases, self.run_id) if cases else None
        self._planned: dict[str, list[Planned]] = {}
        self._models: dict[str, Model] = {}

    def __repr__(self) -> str:
        return "<fairtest audit>"

    @cached_property
    def config(self) -> Config:
        from fairtest.config import read_config

        if self._config_path:
            return read_config(self._config_path, checks_to_come=True)
        models = self.options.models
        if not models or not all(name.startswith("demo:") for name in models):
            raise InputError(
                f"There is no {CONFIG_NAME} here or above the tests, so nothing says what to "
                "audit. Draft one with `fairtest init TABLE`, or name yours with "
                "--fairtest-config. For a demonstration on synthetic data, add --model=demo:fair."
            )
        from fairtest.models.loading import demo_config

        return demo_config()

    @property
    def limits(self) -> Limits:
        return self.config.limits

    @cached_property
    def dataset(self) -> Dataset:
        from fairtest.models.loading import dataset_of

        return dataset_of(self.config)

    @cached_property
    def model_names(self) -> list[str]:
        from fairtest.models.families import audited_names

        names = self.options.models or list(self.config.models)
        if not names and self._config_path:
            raise InputError(
                f"{self._config_path.name} has no [models.NAME] table, so there is nothing to "
                "audit. Add one, or name a model with --model."
            )
        audited = (audited_names(name, self.config, names) for name in names)
        return list(dict.fromkeys(name for family in audited for name in family))

    def model(self, name: str) -> Model:
        from fairtest.models.base import Run
        from fairtest.models.families import named_model

        if name not in self._models:
            run = Run(self.run_id, self.options.offline, self.options.plan, ends_itself=True)
            self._models[name] = named_model(name, self.config, run)
        if self.options.plan and not self._models[name].hosted:
            raise PlannedError
        return self._models[name]

    @property
    def dataset_in_use(self) -> DatasetInfo | None:
        return self.dataset.info if "dataset" in vars(self) else None

    def model_in_use(self, name: str | None) -> ModelInfo | None:
        return self._models[name].record() if name in self._models else None

    def sample_requests(self) -> dict[str, str]:
        from fairtest.models.hosted.model import HostedModel

        hosted = [model for model in self._models.values() if isinstance(model, HostedModel)]
        return {model.name: text for model in hosted if (text := model.sample_request())}

    def planned(self, check: Check) -> list[Planned]:
        from fairtest.gate.plan import planned

        if check.name not in self._planned:  # It is asked for once for every test.
            self._planned[check.name] = planned(self.config, check, self.models_to_plan)
        return self._planned[check.name]

    @cached_property
    def blank_results(self) -> Results:
        """The plan and the policy. Only after collection, when the suites' own checks are known."""
        from fairtest.gate.plan import blank_results, plan_of

        self.config.refuse_unknown_checks()
        return blank_results(self.config, plan_of(self.config, self.models_to_plan, self.baseline))

    @cached_property
    def baseline(self) -> Results | None:
        from fairtest.gate.loading import read_baseline

        return read_baseline(self.options.baseline) if self.options.baseline else None

    @property
    def models_to_plan(self) -> list[str]:
        """No names where the config leaves the models to the suite."""
        is_named = self.options.models or self.config.models
        return self.model_names if is_named else []

    @cached_property
    def _config_path(self) -> Path | None:
        return self.options.config or find_config(self._pytest_config)
