"""fairtest.toml, read and validated."""

import codecs
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, PrivateAttr

from fairtest.config.dataset import DatasetConfig, LabelConfig
from fairtest.config.embedding import EmbeddingShiftConfig
from fairtest.config.few_shot import FewShotConfig
from fairtest.config.gate import GateConfig, Limits, Waiver
from fairtest.config.hosted import HostedConfig
from fairtest.config.models import ModelConfig
from fairtest.config.performance import PerformanceConfig
from fairtest.config.section import Section, parse
from fairtest.errors import InputError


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
    limits: Limits = Limits()
    gate: GateConfig = GateConfig()
    waivers: list[Waiver] = []

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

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


def make_config(
    values: Mapping[str, Any], folder: Path | None = None, source: str = "the arguments"
) -> Config:
    """A config from the tables that fairtest.toml would hold."""
    config = parse(Config, values, source)
    if folder:
        config._folder = folder
    return config


def read_config(path: Path) -> Config:
    """Read a config as any editor saves it: with a BOM, in UTF-16, with CRLF."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read the config {path}: {error.strerror}. "
            "Correct the path, or draft a config with `fairtest init TABLE`."
        ) from None
    utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        values = tomllib.loads(raw.decode("utf-16" if utf16 else "utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not in UTF-8. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path.name} is not valid TOML: {error}. Text needs quotes, and a Windows path "
            "needs single quotes or forward slashes."
        ) from None
    return make_config(values, path.absolute().parent, path.name)
