"""What may lie behind a gap, in words: the case mix and the threshold."""

from fairtest.core.measurement import CaseMix, Measurement, OtherThresholds, ThresholdCost
from fairtest.core.phrases import counted, listed, quoted
from fairtest.report.words import figure, number

MOST_GROUPS = 6
NOT_ADJUSTED = {
    "overlap": "the groups overlap too little",
    "patients": "too few patients would carry the comparison",
    "strata": "that makes too many strata. Name fewer columns, or widen their bands",
}
NO_SEARCH = {
    "no scores": "The model only says yes or no, so there is no threshold to move.",
    "no bearing": "No threshold closes this gap, since the figure does not depend on one.",
    "too few": "Half of the patients are too few to tell whether another threshold closes it.",
}


def adjusted(found: Measurement) -> str:
    """The gap with the groups' case mix made alike, beside the raw one."""
    mix = found.case_mix
    if not mix:
        return ""
    names = ", ".join(mix.covariates)
    value, low, high = (number(found.facts.get(f"adjusted{end}")) for end in ("", "_low", "_high"))
    if value is None:
        return f"Not adjusted for {names}: {NOT_ADJUSTED[mix.obstacle or 'patients']}."
    return (
        f"Adjusted for {names}, the gap is {figure(value)} ({figure(low)} to {figure(high)})"
        f"{' the other way round' if mix.is_reversed else ''}, against {figure(found.estimate)} "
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


def threshold(found: OtherThresholds | None, *, brief: bool) -> str:
    """Whether a threshold that all groups share closes a gap, and what it would cost them."""
    if not found:
        return ""
    if not (best := found.best):
        return "" if brief else NO_SEARCH[found.outcome]
    at, gap = f"{best.threshold:.6g}", f"{best.estimate:.2f} ({best.low:.2f} to {best.high:.2f})"
    text = {
        "closes": f"A shared threshold of {at} closes it, to {gap}",
        "unsure": f"No shared threshold is shown to close it: the best, {at}, leaves {gap}",
        "stays": f"No shared threshold that was tried closes it: the best, {at}, leaves {gap}",
    }[found.outcome]
    worst_first = sorted(best.costs, key=lambda cost: -max(cost.missed, cost.false_alarms))
    if brief:
        return text + (f", and {_cost(worst_first[0])} in 100." if worst_first else ".")
    text += (
        ". It was chosen on half of the patients, from those between "
        f"{best.lowest_tried:.6g} and {best.highest_tried:.6g}, and judged on the other half."
    )
    if not worst_first:
        return text
    costs = "; ".join(map(_cost, worst_first[:MOST_GROUPS]))
    more = (
        f"; {counted(len(rest), 'other group')} less" if (rest := worst_first[MOST_GROUPS:]) else ""
    )
    return f"{text} In 100 positive and 100 negative cases, {costs}{more}."


def _cost(cost: ThresholdCost) -> str:
    """What a group loses comes first."""
    changes = sorted([(cost.missed, "misses"), (cost.false_alarms, "false alarms")], reverse=True)
    said = [
        f"{abs(count)} {'more' if count > 0 else 'fewer'} {errors}"
        if count
        else f"as many {errors}"
        for share, errors in changes
        for count in [round(100 * share)]
    ]
    return f"{quoted(cost.group)} would have {' and '.join(said)}"
