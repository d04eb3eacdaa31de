"""What a run audits: its config, dataset and models, each loaded when first asked for."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import pytest

from fairtest.errors import InputError, PlannedError
from fairtest.plugin.options import find_config, read_options

if TYPE_CHECKING:
    from fairtest.config import Config
    from fairtest.config.gate import Limits
    from fairtest.data import Dataset
    from fairtest.gate.judging import Rules
    from fairtest.models.base import Model


class Audit:
    def __init__(self, pytest_config: pytest.Config) -> None:
        self.options = read_options(pytest_config, pytest_config.option)
        self._pytest_config = pytest_config
        self._run_id = getattr(pytest_config, "workerinput", {}).get("testrunuid") or uuid4().hex
        self._models: dict[str, Model] = {}

    def __repr__(self) -> str:
        return "<fairtest audit>"

    @cached_property
    def config(self) -> Config:
        from fairtest.config import read_config

        if self._config_path:
            return read_config(self._config_path)
        from fairtest.loading import demo_config

        return demo_config()

    @property
    def limits(self) -> Limits:
        return self.config.limits

    @cached_property
    def dataset(self) -> Dataset:
        from fairtest.loading import dataset_of

        return dataset_of(self.config)

    @cached_property
    def model_names(self) -> list[str]:
        from fairtest.loading import audited_names

        names = self.options.models or list(self.config.models)
        if not names and self._config_path:
            raise InputError(
                f"{self._config_path.name} has no [models.NAME] table, so there is nothing to "
                "audit. Add one, or name a model with --model."
            )
        audited = (audited_names(name, self.config, names) for name in names or ["demo:fair"])
        return list(dict.fromkeys(name for family in audited for name in family))

    def model(self, name: str) -> Model:
        from fairtest.loading import named_model
        from fairtest.models.base import Run

        if name not in self._models:
            run = Run(self._run_id, offline=self.options.offline, plan=self.options.plan)
            self._models[name] = named_model(name, self.config, run)
        if self.options.plan and not self._models[name].hosted:
            raise PlannedError
        return self._models[name]

    @cached_property
    def rules(self) -> Rules:
        from fairtest.gate.baseline import read_baseline
        from fairtest.gate.judging import rules_of

        baseline = self.options.baseline
        return rules_of(self.config, read_baseline(baseline) if baseline else None)

    @cached_property
    def _config_path(self) -> Path | None:
        return self.options.config or find_config(self._pytest_config)
