"""The gate's sentences about findings and waivers."""

from fairtest.gate.results import Finding, Inapplicable, WaiverRecord


def subject_of(entry: Finding | Inapplicable | WaiverRecord) -> str:
    """`youden_gap (candidate, effusion, by race)`."""
    parts = [entry.model, entry.label, entry.by and f"by {entry.by}"]
    details = ", ".join(part for part in parts if part)
    return f"{entry.check} ({details})" if details else entry.check


def describe(finding: Finding) -> str:
    """The verdict's sentence, then a regression or a waiver if there is one."""
    text, change, waiver = finding.message, finding.change, finding.waiver
    if change and change.regression:
        text += (
            f". It is worse than the baseline's {change.previous_estimate:.2f}: a change of "
            f"{change.difference:+.2f} [{change.low:+.2f}, {change.high:+.2f}]"
        )
    if waiver:
        text += f". Waived until {waiver.expires}: {waiver.reason}"
    return text


def headline(finding: Finding) -> str:
    """A whole sentence that says which model and label it is about."""
    about = ", ".join(part for part in (finding.model, finding.label) if part)
    text = describe(finding) or f"{subject_of(finding)}: {finding.verdict}"
    return f"{about + ': ' if about else ''}{text.rstrip('.')}."
