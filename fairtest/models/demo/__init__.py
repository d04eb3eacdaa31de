"""The demonstration: a synthetic cohort and two small models. See docs/demo.md."""

from typing import Any

from fairtest.models.demo.models import demo_model
from fairtest.models.demo.patients import cohort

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

__all__ = ["DEMO_CONFIG", "cohort", "demo_model"]
