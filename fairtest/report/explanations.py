"""What may lie behind a finding, in words."""

from fairtest.core.measurement import CaseMix, Measurement
from fairtest.core.phrases import counted, listed, quoted
from fairtest.report.formatting import rounded

NOT_ADJUSTED = {
    "overlap": "the groups overlap too little",
    "patients": "too few patients would carry the comparison",
    "strata": "that makes too many strata. Name fewer columns, or widen their bands",
}


def adjusted(found: Measurement) -> str:
    """The gap with the groups' case mix made alike, beside the raw one."""
    mix = found.case_mix
    if not mix:
        return ""
    names = ", ".join(mix.covariates)
    value, low, high = mix.estimate, mix.low, mix.high
    if value is None:
        return f"Not adjusted for {names}: {NOT_ADJUSTED[mix.obstacle or 'patients']}."
    return (
        f"Adjusted for {names}, the gap is {rounded(value)} ({rounded(low)} to {rounded(high)})"
        f"{' the other way round' if mix.is_reversed else ''}, against {rounded(found.estimate)} "
        f"raw. {_reservations(mix)}The raw gap is what gates."
    )


def _reservations(mix: CaseMix) -> str:
    text = ""
    if mix.obstacle == "overlap":
        text += (
            f"The groups overlap too little to rely on that: only {mix.overlap or 0:.0%} of the "
            "comparison is between like cases. "
        )
    if mix.groups_left_out:
        text += f"Too small to be adjusted: {listed([*map(quoted, mix.groups_left_out)], 3)}. "
    if mix.rows_left_out:
        text += f"It leaves out {counted(mix.rows_left_out, 'row')} with an excluded value. "
    return text
