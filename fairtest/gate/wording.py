"""The decision's sentences, which results.json stores for scripts and reports alike."""

from fairtest.core.collate import distinct, grouped
from fairtest.core.measurement import OperatingPoint, PromptInfo, Scope, format_limit
from fairtest.core.phrases import counted, listed, quoted
from fairtest.gate.multiplicity import is_gated
from fairtest.gate.results import Change, Finding, Results, WaiverRecord


def describe(finding: Finding) -> str:
    """The verdict's sentence, then a regression, a waiver or a role that bears on it."""
    parts, waiver = [finding.message.rstrip(".")], finding.waiver
    if finding.change and finding.change.regression:
        parts += _regressions(finding.change)
    if waiver and not finding.blocks:
        parts.append(f"Waived until {waiver.expires}: {waiver.reason}")
    elif finding.state in ("screened", "reported"):
        role = "Screened, not certified" if finding.state == "screened" else "Reported, not gated"
        parts.append(f"{role}: {finding.why}" if finding.why else role)
    return ". ".join(filter(None, parts))


def headline(finding: Finding) -> str:
    """A whole sentence that says which model and label it is about."""
    about = ", ".join(part for part in (finding.model, finding.label) if part)
    text = describe(finding) or f"{finding.scope}: {finding.verdict}"
    return f"{about + ': ' if about else ''}{text.rstrip('.')}."


def _regressions(change: Change) -> list[str]:
    parts = [
        f"The {each.metric} of {quoted(each.group)} is worse than in the baseline: "
        f"{each.previous:.2f} then, {each.now:.2f} now"
        for each in change.groups
        if each.regression
    ]
    if change.estimate_regressed or not parts:
        parts.append(
            f"It is worse than the baseline's {change.previous_estimate:.2f}: a change of "
            f"{change.difference:+.2f} [{change.low:+.2f}, {change.high:+.2f}]"
        )
    return parts


def let_through(results: Results) -> list[str]:
    """What did not pass and does not block, and what a rule kept from running."""
    sentences = [
        headline(finding)
        for finding in results.checks
        if not finding.blocks and finding.verdict in ("fail", "inconclusive")
    ]
    off = grouped((p for p in results.plan.findings if p.role == "off"), lambda p: p.why)
    return sentences + [
        f"Switched off by a rule: {listed([str(each.scope) for each in findings], 3)}."
        + (f" {why}" if why else "")
        for why, findings in off.items()
    ]


def void_waivers(waivers: list[WaiverRecord]) -> list[str]:
    faults = {
        "expired": "expired on {}. Renew it or remove it.",
        "ambiguous": "matches more than one finding. Add `model`, `label`, `by` or `test`.",
    }
    return [f"{_the(w)} {faults[w.state].format(w.expires)}" for w in waivers if w.state in faults]


def _the(waiver: WaiverRecord) -> str:
    return f"The waiver of {Scope(waiver.check, waiver.model, waiver.label, waiver.by)}"


def cautions(results: Results) -> list[str]:
    """What a reviewer should know, though it does not block."""
    sentences = _unconfirmed_fails(results.checks) + _unconfirmed_losses(results.checks)
    sentences += _idle_waivers(results.waivers) + _ruled_limits(results.checks)
    remarks = [(remark, finding) for finding in results.checks for remark in finding.remarks]
    for remark, pairs in grouped(remarks, lambda pair: pair[0]).items():
        sentences.append(f"{listed(distinct(str(f.scope) for _, f in pairs), 2)}: {remark}")
    hosted = {usage.model for usage in results.usage}
    sentences += [
        f"More than one version of {model.name} answered: {', '.join(model.versions)}."
        for model in results.models
        if model.name in hosted and len(model.versions) > 1
    ]
    sentences += [
        f"Every reply of {usage.model} came from the cache. If another model now has that name, "
        "this audit did not see it."
        for usage in results.usage
        if usage.cached_requests and not usage.requests
    ]
    if results.baseline:
        sentences += results.baseline.mismatches
        if dropped := results.baseline.dropped:
            sentences.append(f"Findings of the baseline that this run lacks: {listed(dropped, 3)}.")
    return sentences


def _unconfirmed_fails(findings: list[Finding]) -> list[str]:
    return [
        f"{finding.scope} is beyond its limit {format_limit(finding.limit)}, interval and all: "
        f"{finding.estimate:.3f} [{finding.low:.3f}, {finding.high:.3f}]. Among so many screened "
        "findings that may be chance (Holm's correction), so it does not block. Certify it to "
        "judge it alone."
        for finding in findings
        if finding.state == "screened" and finding.limit is not None
        if finding.is_clearly_beyond(finding.limit)
    ]


def _unconfirmed_losses(findings: list[Finding]) -> list[str]:
    """A baseline cannot pair the patients, so it lets through losses that `previous` would find."""
    losses = [
        (each.p, each, finding)
        for finding in findings
        if finding.change and is_gated(finding) and not finding.change.regression
        for each in finding.change.groups
        if each.p is not None
    ]
    if not losses:
        return []
    _, surest, finding = min(losses, key=lambda each: each[0])
    return [
        f"Worse than the baseline by more than the margin, but within its noise: "
        f"{counted(len(losses), 'figure')}, such as the {surest.metric} of {quoted(surest.group)} "
        f"in {finding.scope}, {surest.previous:.2f} then and {surest.now:.2f} now. `previous` "
        "under [gate] compares on the same patients, and finds much smaller losses."
    ]


def _idle_waivers(waivers: list[WaiverRecord]) -> list[str]:
    sentences = []
    for waiver in waivers:
        if waiver.state == "unused":
            sentences.append(f"{_the(waiver)} matches no finding that it could waive.")
        elif waiver.state == "exceeded":
            terms = [] if waiver.limit is None else [f"to {format_limit(waiver.limit)}"]
            terms += [f"for {listed(waiver.group)}"] if waiver.group else []
            sentences.append(
                f"{_the(waiver)} does not hold: it reaches only {' and only '.join(terms)}."
            )
    return sentences


def _ruled_limits(findings: list[Finding]) -> list[str]:
    ruled = grouped((f for f in findings if f.ruled_limit), lambda f: (f.limit, f.limit_why))
    return [
        f"A rule sets the limit {format_limit(limit)} for "
        f"{listed(distinct(str(finding.scope) for finding in alike), 3)}."
        + (f" {why}" if why else "")
        for (limit, why), alike in ruled.items()
        if limit is not None
    ]


def basis(results: Results) -> list[str]:
    """What was judged, where that may not be what is deployed."""
    sentences = [
        f"The findings of {model.name} rest on outputs that were reused from the cache, the oldest "
        f"from {model.reused_from}. They hold only if the model is the same as then."
        for model in results.models
        if model.reused_from
    ]
    previous = results.policy.previous
    in_order = sorted(
        results.checks, key=lambda f: (f.model == previous, str(f.model), str(f.label))
    )
    for model, findings in grouped(in_order, lambda finding: finding.model).items():
        points = [(f.label, f.operating_point) for f in findings if f.operating_point]
        for alike in grouped(distinct(points), lambda p: (p[1].source, p[1].target)).values():
            sentences += _thresholds(str(model), alike)
        prompts = distinct(finding.prompt for finding in findings if finding.prompt)
        # A check that draws its own examples says nothing of the user's.
        prompts = [prompt for prompt in prompts if prompt.examples is not None] or prompts
        sentences += [_prompt(str(model), prompt) for prompt in prompts]
    return sentences


def _thresholds(model: str, points: list[tuple[str | None, OperatingPoint]]) -> list[str]:
    def shown(point: OperatingPoint) -> str:
        if point.by_group:
            return "/".join(f"{quoted(name)} {x:.4g}" for name, x in point.by_group.items())
        return "none" if point.threshold is None else f"{point.threshold:.4g}"

    first = points[0][1]
    if first.source == "answers":
        return []
    values = listed(distinct(f"{label} {shown(point)}" for label, point in points), 4)
    if first.source == "deployed":
        return [f"{model} was judged at the deployed threshold ({values})."]
    aim = "false-positive rate" if first.source == "target_fpr" else "sensitivity"
    return [
        f"{model} was judged at an automatic threshold ({values}), found on the "
        f"{first.found_on or 'test'} rows for a {aim} of {first.target:g}. "
        "If another is deployed, set the model's `threshold`."
    ]


def _prompt(model: str, prompt: PromptInfo) -> str:
    words = f"its template ({prompt.template})" if prompt.template else "fairtest's own wording"
    if prompt.examples is None:
        return f"{model} was asked in {words}."
    examples = counted(prompt.examples, "example") if prompt.examples else "no examples"
    return f"{model} was asked in {words}, with {examples} in the score checks."
