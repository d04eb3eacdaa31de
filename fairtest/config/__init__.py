"""fairtest.toml, read and validated."""

import os
import tomllib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes
from pydantic import Field, PrivateAttr

from fairtest.config.dataset import DatasetConfig, LabelConfig
from fairtest.config.embedding import EmbeddingShiftConfig
from fairtest.config.few_shot import FewShotConfig, Swap
from fairtest.config.gate import GateConfig, Limit, Limits, ProductConfig, Rule, Waiver
from fairtest.config.hosted import HostedConfig
from fairtest.config.models import ModelConfig
from fairtest.config.monitor import MonitorConfig
from fairtest.config.performance import PerformanceConfig
from fairtest.config.section import OPEN, Section, parse, texts_in
from fairtest.core.check import CHECKS
from fairtest.core.errors import InputError, unknown
from fairtest.core.tuning import Tuned


class StatisticsConfig(Section):
    """[statistics]: what all checks share."""

    seed: int = Field(default=0, ge=0)
    resamples: int = Field(default=2000, ge=200, le=100_000)
    min_patients: int = Field(default=10, ge=2)


class Config(Section):
    dataset: DatasetConfig = DatasetConfig()
    labels: dict[str, LabelConfig] = {}
    models: dict[str, ModelConfig] = {}
    statistics: StatisticsConfig = StatisticsConfig()
    performance: PerformanceConfig = PerformanceConfig()
    embedding_shift: EmbeddingShiftConfig = EmbeddingShiftConfig()
    few_shot: FewShotConfig = FewShotConfig()
    hosted: HostedConfig = HostedConfig()
    swaps: dict[str, Swap] = {}
    given_limits: dict[str, Limit] = Field(default={}, alias="limits")
    gate: GateConfig = GateConfig()
    rules: list[Rule] = []
    product: ProductConfig = ProductConfig()
    waivers: list[Waiver] = []
    tuned: list[Tuned] = []
    monitor: MonitorConfig | None = None

    _folder: Path = PrivateAttr(default_factory=Path.cwd)
    _source: str = PrivateAttr(default="the arguments")

    @property
    def limits(self) -> Limits:
        return Limits(self.gate.regression_margin, **self.given_limits)

    def has(self, key: str) -> bool:
        """Whether a key, written as table.key, has a value. Raises AttributeError if it is none."""
        value: object = reduce(getattr, key.split("."), self)
        return value not in (None, {}, [])

    def refuse_unknown_checks(self) -> None:
        """Apart from reading, since a suite registers its own checks after the config is read."""
        named = {"limits": list(self.given_limits), "gate.require": self.gate.require}
        named["rules"] = [check for rule in self.rules for check in rule.check or ()]
        for place, checks in named.items():
            for check in checks:
                # Any check's estimate can decline since a baseline.
                declined = check.removesuffix("_decline") if place == "rules" else check
                if check not in CHECKS and declined not in CHECKS:
                    kind = "key" if place == "limits" else "check"
                    raise InputError(
                        f"In {self._source}: {place}: {unknown(kind, check, CHECKS)} "
                        "Put your own Metric or Check in conftest.py, where every run finds it."
                    )
        limits = [(f"limits.{check}", check, limit) for check, limit in self.given_limits.items()]
        limits += [("waivers", w.check, w.limit) for w in self.waivers if w.limit is not None]
        for place, check, limit in limits:
            try:
                if check in CHECKS:
                    CHECKS[check].refuse_out_of_range(limit)
            except InputError as error:
                raise InputError(f"In {self._source}: {place}: {error}") from None

    @property
    def folder(self) -> Path:
        """The folder that the config's paths are relative to."""
        return self._folder

    @property
    def cache(self) -> Path:
        """The folder for replies, embeddings and whatever else is costly to get again."""
        return Path(os.environ.get("FAIRTEST_CACHE") or self._folder / ".fairtest-cache")

    def path(self, name: str | os.PathLike[str]) -> Path:
        """A path of the config, made absolute."""
        return self._folder / Path(name).expanduser()

    def __repr__(self) -> str:
        # pytest prints arguments in tracebacks, and a config names files.
        return "<fairtest config>"


def make_config(values: Mapping[str, Any], folder: Path | None = None) -> Config:
    """A config from the tables that fairtest.toml would hold."""
    config = parse(Config, values, "the arguments")
    if folder:
        config._folder = folder
    config.refuse_unknown_checks()
    return config


def read_config(path: Path, *, checks_to_come: bool = False) -> Config:
    """Read fairtest.toml. With `checks_to_come`, call `refuse_unknown_checks` once they have."""
    try:
        values = tomllib.loads(config_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path.name} is not valid TOML: {error}. Text needs quotes, and a Windows path "
            "needs single quotes or forward slashes."
        ) from None
    for key, text in texts_in(values):
        if text == OPEN:
            raise InputError(
                f"{path.name} has a question that is not answered, at {key}. "
                f'Replace "{OPEN}": the QUESTION above that line says with what.'
            )
    config = parse(Config, values, path.name)
    config._folder, config._source = path.absolute().parent, path.name
    if not checks_to_come:
        config.refuse_unknown_checks()
    return config


def config_text(path: Path) -> str:
    try:
        text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16"], threshold=1).best()
    except OSError as error:
        raise InputError(
            f"Cannot read the config {path}: {error.strerror}. "
            "Correct the path, or draft a config with `fairtest init TABLE`."
        ) from None
    if text is None:
        raise InputError(f"{path.name} is not in UTF-8. Save it again as UTF-8.")
    return str(text)
