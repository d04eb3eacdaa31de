"""What a result says beside its estimate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fairtest.core.charts import Chart, Table
from fairtest.core.diagnosis import Diagnosis
from fairtest.core.measurement import CaseMix, GroupValue, OperatingPoint, PromptInfo
from fairtest.core.notes import Note
from fairtest.core.stored import Cell

EVERYONE = "all patients"


@dataclass(frozen=True, repr=False, kw_only=True)
class Details:
    """Each step from a model's outputs to its result adds its own, with `+`.

    The fields are those of `Measurement`.
    """

    operating_point: OperatingPoint | None = None
    prompt: PromptInfo | None = None
    case_mix: CaseMix | None = None
    diagnosis: Diagnosis | None = None
    facts: Mapping[str, Cell] = field(default_factory=dict)
    settings: Mapping[str, Cell] = field(default_factory=dict)
    overall: Sequence[GroupValue] = ()
    comparisons: Sequence[dict[str, Cell]] = ()
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    notes: Sequence[Note] = ()
    remarks: Sequence[Note] = ()
    caveats: Sequence[Note] = ()
    unmeasured: Sequence[Note] = ()

    def __add__(self, more: "Details") -> "Details":
        return Details(
            operating_point=more.operating_point or self.operating_point,
            prompt=more.prompt or self.prompt,
            case_mix=more.case_mix or self.case_mix,
            diagnosis=more.diagnosis or self.diagnosis,
            facts={**self.facts, **more.facts},
            settings={**self.settings, **more.settings},
            overall=[*self.overall, *more.overall],
            comparisons=[*self.comparisons, *more.comparisons],
            tables=[*self.tables, *more.tables],
            charts=[*self.charts, *more.charts],
            notes=[*self.notes, *more.notes],
            remarks=[*self.remarks, *more.remarks],
            caveats=[*self.caveats, *more.caveats],
            unmeasured=[*self.unmeasured, *more.unmeasured],
        )


def overall_value(
    metric: str, estimate: float, low: float | None = None, high: float | None = None
) -> GroupValue:
    return GroupValue(group=EVERYONE, metric=metric, estimate=estimate, low=low, high=high)
