"""The demonstration: a synthetic cohort and two small models. See docs/demo.md."""

from typing import Any

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.models.base import Model, Run
from fairtest.models.demo.models import demo_model
from fairtest.models.demo.patients import cohort
from fairtest.models.user_code import examples_of

DEMO_CONFIG: dict[str, Any] = {
    "dataset": {
        "table": "demo:cohort",
        "patient": "patient_id",
        "image": "image",
        "groups": ["tone", "sex"],
        "bands": {"age": [50]},
    },
    "labels": {
        "irregular": {
            "question": "Is the outline of the dark spot irregular, with lobes and notches, "
            "rather than smoothly round or oval?"
        }
    },
}

__all__ = ["DEMO_CONFIG", "cohort", "demo_model", "load_demo"]


def load_demo(name: str, target: str, keys: ModelConfig, config: Config, run: Run) -> Model:
    keys.allow_only(("examples",), name, "a demonstration")
    model = demo_model(name, target)
    model.examples = examples_of(keys, config)
    return model
