"""What may lie behind a finding, in words."""

from fairtest.core.collate import grouped
from fairtest.core.diagnosis import Diagnosis
from fairtest.core.measurement import CaseMix, Measurement
from fairtest.core.phrases import counted, listed, quoted
from fairtest.core.shift_diagnosis import Carries, ShiftDiagnosis
from fairtest.gate.results import Finding, Results
from fairtest.report.catalogue import Catalogue
from fairtest.report.formatting import rounded
from fairtest.report.states import tally_sentence
from fairtest.stats.intervals import Interval

NOT_ADJUSTED = {
    "overlap": "the groups overlap too little",
    "patients": "too few patients would carry the comparison",
    "strata": "that makes too many strata. Name fewer columns, or widen their bands",
}
CARRIES: dict[Carries, str] = {
    "yes": "also carry {}, so a classifier may mistake the group for it",
    "unsure": "may or may not carry {}",
    "no": "carry little or nothing of {}",
}


def causes(finding: Finding) -> list[str]:
    """Why a gap or a shift is there, as far as the data tells."""
    if finding.shift_diagnosis and finding.measured and finding.limit is not None:
        return _of_shift(finding.shift_diagnosis, finding.limit)
    return [_of_gap(finding.diagnosis)] if finding.diagnosis and finding.measured else []


def ranked_worse(found: Diagnosis) -> str:
    """The group with the lower AUC. It need not be the one that the gap harms."""
    return found.group if (found.estimate or 0) >= 0 else found.against


def _of_gap(found: Diagnosis) -> str:
    if found.cause == "no scores":
        return "The model only says yes or no, so there is no threshold to move."
    if found.cause == "no bearing":
        return ""
    aucs = (
        f"AUC {rounded(found.auc)} in {quoted(found.group)}, {rounded(found.other_auc)} in "
        f"{quoted(found.against)}"
    )
    return {
        "ranking": f"The cause is ranking: the model tells cases apart less well in "
        f"{quoted(ranked_worse(found))} ({aucs}), so a threshold only trades misses for false "
        "alarms.",
        "threshold": f"The model ranks cases about equally well in both groups ({aucs}), so the "
        "gap comes from where the threshold falls.",
        "unsure": f"The data cannot tell whether ranking or the threshold is the cause ({aucs}).",
    }[found.cause]


def _of_shift(found: ShiftDiagnosis, limit: float) -> list[str]:
    modes = found.separating(limit)

    def carries(disease: str) -> Carries:
        return next(each for each in CARRIES if any(m.carries(disease) == each for m in modes))

    numbers = listed([str(mode.mode) for mode in modes], 6)
    diseases = grouped(modes[0].by_disease, carries)
    said = [CARRIES[key].format(listed(diseases[key], 6)) for key in CARRIES if key in diseases]
    odd = found.odd_group
    sentences = (
        [f"Among the other groups the shift is {_with_interval(odd.among_the_rest)}."]
        if odd
        else []
    )
    sentences += [
        f"The features that separate the groups (mode{'s' * (len(modes) > 1)} {numbers}) "
        f"{'; they '.join(said)}."
        if said
        else "There is no binary label, so whether these features carry a disease is not known."
    ]
    if found.probe_auc and found.probe_group:
        source = "the modes that were given" if found.probed_modes_only else "all the features"
        sentences.append(
            f"From {source}, {quoted(found.probe_group)} is told from the other groups with an AUC "
            f"of {_with_interval(found.probe_auc)}, where 0.5 is chance."
        )
    return sentences


def odd_group(finding: Finding) -> str:
    odd = finding.shift_diagnosis.odd_group if finding.shift_diagnosis else None
    return f"{quoted(odd.group)} is the odd one out." if odd and finding.measured else ""


def errors_behind(finding: Finding, results: Results, catalogue: Catalogue) -> str:
    """What a shift means for patients: the gaps of the classifiers that use those features."""
    if not finding.shift_diagnosis:
        return ""
    gaps = [
        each
        for each in results.checks
        if each.form == "gap" and each.metric in catalogue.error_rates and each.verdict
        if each.by == finding.by
        and finding.model in (each.model, results.plan.family_of(each.model))
    ]
    subject = f"misses and false alarms by {finding.by}"
    if not gaps:
        return f"The harm to patients is unknown: the {subject} were not audited for it."
    return f"For patients, what counts is its classifiers' {subject}: {tally_sentence(gaps)}."


def _with_interval(found: Interval) -> str:
    return "{} ({} to {})".format(*map(rounded, found))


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
