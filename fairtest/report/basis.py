"""What was judged: the data, the threshold and the prompt, where they may not be the deployed."""

from fairtest.core.collate import distinct, grouped
from fairtest.core.measurement import OperatingPoint, PromptInfo
from fairtest.core.phrases import counted, listed
from fairtest.core.tuning import Tuned
from fairtest.gate.results import Results
from fairtest.report.formatting import threshold_of
from fairtest.report.reasons import exceptions

BY_GROUP = (
    "A threshold for each group needs the attribute whenever the model is used, and treating "
    "groups differently may not be lawful where you deploy it."
)


def demonstration(results: Results) -> str:
    """Which part of the audit is not real. Empty if all of it is."""
    if not results.demonstration:
        return ""
    real = listed(sorted(model.name for model in results.models if not model.synthetic))
    if not any(dataset.synthetic for dataset in results.datasets):
        return "A demo model was audited, which says nothing about any real model."
    about = f"how {real} serves real patients" if real else "any real model or patient"
    return f"The data is synthetic, so this says nothing about {about}."


def basis(results: Results) -> list[str]:
    sentences = [*map(_tuned, results.tuned)] + [
        f"The findings of {model.name} rest on outputs that were reused from the cache, the oldest "
        f"from {model.reused_from}."
        for model in results.models
        if model.reused_from
    ]
    previous = results.policy.previous
    in_order = sorted(results.checks, key=lambda f: (f.is_previous, f.model or "", f.label or ""))
    for model, findings in grouped(in_order, lambda finding: finding.model).items():
        points = [(f.label, f.operating_point) for f in findings if f.operating_point]
        for alike in grouped(distinct(points), lambda p: (p[1].source, p[1].target)).values():
            sentences += _thresholds(str(model), alike)
        prompts = distinct(finding.prompt for finding in findings if finding.prompt)
        # A check that draws its own examples says nothing of the user's.
        prompts = [prompt for prompt in prompts if prompt.examples is not None] or prompts
        sentences += [_prompt(str(model), prompt) for prompt in prompts]
    sentences += [f"{name} is an earlier release: it is shown, and not gated." for name in previous]
    if left_out := results.plan.models_left_out:
        sentences.append(f"Models of the config that were not audited: {listed(left_out)}.")
    sentences += exceptions(results) + (results.baseline.differences if results.baseline else [])
    remarks = [(remark, finding) for finding in results.checks for remark in finding.remarks]
    return sentences + [
        f"{listed(distinct(str(finding.scope) for _, finding in alike), 1)}: {remark}"
        for remark, alike in grouped(remarks, lambda pair: pair[0]).items()
    ]


def _tuned(tuned: Tuned) -> str:
    subject = f"`{tuned.key}` of {tuned.model}" + (f" for {tuned.label}" if tuned.label else "")
    rows = "pool of examples" if tuned.rows == "demonstrations" else f"{tuned.rows} rows"
    text = f"`fairtest mend` set the {subject} on {tuned.date}, from the {rows}."
    return text + " New patients would be stronger evidence than those." * (tuned.rows == "test")


def _thresholds(model: str, points: list[tuple[str | None, OperatingPoint]]) -> list[str]:
    first = points[0][1]
    if first.source == "answers":
        return []
    values = listed(
        distinct(f"{label or ''} {threshold_of(point)}".strip() for label, point in points), 4
    )
    if first.source == "deployed":
        by_group = [BY_GROUP] * any(point.by_group for _, point in points)
        return [" ".join([f"{model} was judged at the deployed threshold ({values}).", *by_group])]
    aim = "false alarm rate of at most"
    aim = aim if first.source == "target_fpr" else "sensitivity of at least"
    return [
        f"{model} was judged at an automatic threshold ({values}), found on the "
        f"{first.found_on or 'test'} rows for a {aim} {first.target:g}. "
        "If another is deployed, set the model's `threshold`."
    ]


def _prompt(model: str, prompt: PromptInfo) -> str:
    words = f"its template ({prompt.template})" if prompt.template else "fairtest's own wording"
    words = "a prompt that its own code writes" if prompt.own_pipeline else words
    if prompt.examples is None:
        return f"{model} was asked in {words}."
    examples = counted(prompt.examples, "example") if prompt.examples else "no examples"
    return f"{model} was asked in {words}, with {examples} in the score checks."
