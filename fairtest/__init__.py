"""Tests models for demographic bias. These names are public; all else in the package is private."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairtest.checks.attribute_probe import attribute_probe
    from fairtest.checks.draw_examples import draw_examples
    from fairtest.checks.embedding_shift import embedding_shift
    from fairtest.checks.example_base_rates import example_base_rates
    from fairtest.checks.gaps import (
        auc_gap,
        calibration_gap,
        f1_gap,
        fpr_gap,
        ppv_gap,
        selection_rate_gap,
        tpr_gap,
        youden_gap,
    )
    from fairtest.checks.group_base_rate_sensitivity import group_base_rate_sensitivity
    from fairtest.checks.icl_bias_slope import icl_bias_slope
    from fairtest.checks.icl_tradeoff import icl_tradeoff
    from fairtest.checks.majority_label_sensitivity import majority_label_sensitivity
    from fairtest.checks.worst_group import worst_group
    from fairtest.data import Dataset, Picture
    from fairtest.errors import FairtestError, InputError, ModelError, NotApplicableError
    from fairtest.icl.prompt import Demonstration, Prompt
    from fairtest.loading import load_dataset, load_model
    from fairtest.result import Result, Verdict

__all__ = [
    "Dataset",
    "Demonstration",
    "FairtestError",
    "InputError",
    "ModelError",
    "NotApplicableError",
    "Picture",
    "Prompt",
    "Result",
    "Verdict",
    "attribute_probe",
    "auc_gap",
    "calibration_gap",
    "draw_examples",
    "embedding_shift",
    "example_base_rates",
    "f1_gap",
    "fpr_gap",
    "group_base_rate_sensitivity",
    "icl_bias_slope",
    "icl_tradeoff",
    "load_dataset",
    "load_model",
    "majority_label_sensitivity",
    "ppv_gap",
    "selection_rate_gap",
    "tpr_gap",
    "worst_group",
    "youden_gap",
]

# Loaded on first use: pytest imports this package in every run of its environment.
_MODULES = {
    "checks.attribute_probe": ["attribute_probe"],
    "checks.embedding_shift": ["embedding_shift"],
    "checks.example_base_rates": ["example_base_rates"],
    "checks.draw_examples": ["draw_examples"],
    "checks.gaps": [
        "auc_gap",
        "calibration_gap",
        "f1_gap",
        "fpr_gap",
        "ppv_gap",
        "selection_rate_gap",
        "tpr_gap",
        "youden_gap",
    ],
    "checks.group_base_rate_sensitivity": ["group_base_rate_sensitivity"],
    "checks.icl_bias_slope": ["icl_bias_slope"],
    "checks.icl_tradeoff": ["icl_tradeoff"],
    "checks.majority_label_sensitivity": ["majority_label_sensitivity"],
    "checks.worst_group": ["worst_group"],
    "data": ["Dataset", "Picture"],
    "errors": ["FairtestError", "InputError", "ModelError", "NotApplicableError"],
    "icl.prompt": ["Demonstration", "Prompt"],
    "loading": ["load_dataset", "load_model"],
    "result": ["Result", "Verdict"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
